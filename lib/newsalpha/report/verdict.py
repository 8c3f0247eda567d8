"""The verdict, in plain words. It rests on returns after the first possible trade, and never on accuracy."""

from typing import Any

from newsalpha.stats.intervals import LEAST_DAYS, LEVEL


def verdict(
    evaluation: dict[str, Any], backtest: dict[str, Any], shortcuts: list[str], subject: str = "text"
) -> dict[str, Any]:
    """An edge is claimed only if the intervals of the forward correlation and of the net alpha both lie above zero."""
    ic, (ic_low, ic_high) = evaluation["forward_ic"], evaluation["forward_ic_interval"]
    alpha, (alpha_low, alpha_high) = backtest["net"]["alpha_bps"], backtest["net"]["alpha_interval_bps"]
    predicts, pays = ic_low is not None and ic_low > 0, alpha_low is not None and alpha_low > 0

    if evaluation["sessions"] < LEAST_DAYS:
        kind, headline = (
            "too_short",
            f"Too short to tell: {evaluation['sessions']} sessions were tested, and a verdict needs {LEAST_DAYS}.",
        )
    elif predicts and pays:
        kind, headline = (
            "edge",
            f"Evidence of an edge: the {subject} predicts the next session's return, and trading on it pays "
            "after costs.",
        )
    elif predicts:
        kind, headline = (
            "predicts_only",
            f"The {subject} predicts the next session's return, but there is no evidence that trading on it pays "
            "after costs.",
        )
    else:
        kind, headline = (
            "no_evidence",
            f"No evidence of an edge: the {subject} is not shown to predict the next session's return.",
        )
    if shortcuts:
        headline = f"With shortcuts ({', '.join(shortcuts)}), so not to be believed. {headline}"

    def interval(low: float | None, high: float | None, digits: int) -> str:
        return "" if low is None else f" ({LEVEL:.0%} interval {low:+.{digits}f} to {high:+.{digits}f})"

    forward = (
        "The score's rank correlation with the forward return cannot be measured."
        if ic is None
        else f"The score's rank correlation with the forward return is {ic:+.3f}{interval(ic_low, ic_high, 3)}."
    )
    earned = (
        "No trade was made."
        if alpha is None
        else (
            f"Net alpha is {alpha:+.1f} bps a day{interval(alpha_low, alpha_high, 1)} over "
            f"{backtest['trades']:,} trades."
        )
    )
    detail = f"{forward} {earned}"
    return {
        "kind": kind,
        "edge": kind == "edge",
        "level": LEVEL,
        "headline": headline,
        "detail": detail,
        "text": f"{headline} {detail}",
    }
