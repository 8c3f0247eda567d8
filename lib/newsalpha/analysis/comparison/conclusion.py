"""What a comparison comes to, in plain words."""

from collections.abc import Collection, Iterator, Sequence

from newsalpha.analysis.comparison.records import Row
from newsalpha.core.statistics.estimates import LEAST_DAYS, LEVEL
from newsalpha.settings.trading import COST_KEYS

WAYS_IN_WORDS = {"net_alpha_bps": "net alpha", "ic": "IC"}


def conclusion_of(table: Sequence[Row], best: Row | None, differing_keys: Collection[str]) -> str:
    """Say whether any run wins against the first, and how far the highest net alpha stands out."""
    first, *others = table
    if all(row.alpha_p is None and row.ic_p is None for row in others) and not first.caveat:
        return f"Too short to tell: a test needs {LEAST_DAYS} common sessions."
    lines = [*_on_winners(first, others, best), *_on_the_leader(table), *_on_caveats(table)]
    if any(f"backtest.{key}" in differing_keys for key in COST_KEYS):
        lines.append("The runs assume different costs, so a lead in net alpha may be no more than that assumption.")
    return "\n".join(lines)


def _on_winners(first: Row, others: Sequence[Row], best: Row | None) -> Iterator[str]:
    level = f"at {LEVEL:.0%} confidence for all {len(others) + 1} runs together"
    if best is None:
        yield f"No run wins against [{first.name}]."
        yield f"None is shown to be above both it and zero, in net alpha or in IC, {level}."
        return
    yield f"[{best.name}] wins against [{first.name}]."
    yield f"It is above both that and zero in {best.wins_on}, {level}."
    if (winner_count := sum(row.wins for row in others)) > 1:
        yield f"Of the {winner_count} that win, it has the highest net alpha."


def _on_the_leader(table: Sequence[Row]) -> Iterator[str]:
    contenders = [row for row in table if not row.caveat and row.net_alpha_bps is not None]
    if len(contenders) < 2:
        return
    leader = max(contenders, key=lambda row: row.net_alpha_bps or 0)
    rival_count = sum(row.may_be_best for row in contenders if row is not leader)
    if rival_count == 0:
        standing = "and every other run is shown not to be the best"
    elif rival_count == 1:
        standing = "but one other may be as good"
    else:
        standing = f"but {rival_count} others may be as good"
    yield f"The highest net alpha is that of [{leader.name}], {leader.net_alpha_bps:+.1f} bps a day, {standing}."


def _on_caveats(table: Sequence[Row]) -> Iterator[str]:
    names_by_caveat: dict[str, list[str]] = {}
    for row in table:
        if row.caveat:
            names_by_caveat.setdefault(row.caveat, []).append(row.name)
    for caveat, names in names_by_caveat.items():
        subject = f"[{names[0]}]" if len(names) == 1 else f"Each of {len(names)} runs"
        yield f"{subject} {caveat}, and so cannot win."
