"""What cutting the inputs cannot show. Each check looks at what the study did, and not at its settings."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from newsalpha.analysis.audit.results import Finding
from newsalpha.analysis.events.evidence import TOO_GOOD
from newsalpha.analysis.events.facts import EventsFacts
from newsalpha.analysis.events.survivors import DEATHS_A_YEAR, deaths_in
from newsalpha.engine.runner import Runner
from newsalpha.models.training.facts import FoldFacts, TrainingFacts

_STANDARD_ERRORS_BEYOND_LUCK = 4


def checks(study: Runner) -> Iterator[Finding]:
    """Run those of the checks that bear on this study."""
    if study.has("predictions"):
        folds = study.facts_of("predictions", TrainingFacts).folds
        yield Finding.of("Copies across a split", _first_copies(folds), "no document is on both sides.")
        yield Finding.of(
            "Order of the splits", _first_overlap(folds), "each part's labels end before the next part starts."
        )
    yield from _too_good(study)
    yield _survivors(study)
    if study.has("fills"):
        yield _early_fills(study)
    returns = study.frame("returns")
    if returns.traded.any() and not returns.trading_cost.any():
        yield Finding("Costs", "note", "the trades cost nothing. That is no look-ahead, but it flatters the result.")


def _first_copies(folds: Sequence[FoldFacts]) -> str | None:
    """Describe the first fold that validates on documents that it was trained on."""
    for number, fold in enumerate(folds):
        if fold.on_both_sides:
            return f"in fold {number}, {fold.on_both_sides:,} documents were both trained and validated on."
    return None


def _first_overlap(folds: Sequence[FoldFacts]) -> str | None:
    """Describe the first part of a fold whose labels reach into the next part."""
    for number, fold in enumerate(folds):
        parts = {"train": fold.train, "validation": fold.validation, "test": fold.test}
        for earlier, later in pairwise(parts):
            labels_end = parts[earlier].labels_to
            next_start = parts[later].first_session
            assert labels_end  # only the test part lacks it
            if labels_end >= next_start:
                return (
                    f"in fold {number}, the {earlier} labels run to {labels_end}, but the {later} "
                    f"rows start on {next_start}."
                )
    return None


def _too_good(study: Runner) -> Iterator[Finding]:
    """Check that the score does not follow the forward return too closely, if their correlation is known."""
    evidence = study.facts_of("event_study", EventsFacts).evidence
    correlation = evidence.rank_correlation["value"]
    if correlation is None:
        return
    if evidence.finding == "too_short":
        # A short study has no interval, but its rows can still be too many for such a correlation to be luck.
        reach_of_luck = _STANDARD_ERRORS_BEYOND_LUCK / math.sqrt(evidence.rows)
        is_too_good = abs(correlation) > max(TOO_GOOD, reach_of_luck)
    else:
        is_too_good = evidence.finding == "too_good"
    check = "Too good a score" if study.has("predictions") else "Too good a signal"
    detail = f"its rank correlation with the forward return is {correlation:+.2f}"
    if is_too_good:
        yield Finding(check, "failed", f"{detail}: it seems to know that return.")
    else:
        yield Finding(check, "passed", f"{detail}, which is not enough to show that it knows that return.")


def _survivors(study: Runner) -> Finding:
    """Check that enough companies die for the universe not to have been chosen with hindsight."""
    check = "Dead companies"
    deaths = deaths_in(study)
    if deaths.count:
        detail = f"the prices of {deaths.count:,} of {deaths.members:,} members end early"
    else:
        detail = "no member's prices end early"
    detail += f", in {deaths.company_years:,.0f} company-years"
    if deaths.outcome == "enough":
        return Finding(check, "passed", f"{detail}.")
    detail += f". If {DEATHS_A_YEAR:.0%} die each year, so few have a chance of {deaths.chance:.1%}"
    if deaths.outcome == "too_few":
        return Finding(check, "failed", f"{detail}: the universe seems to have been chosen among survivors.")
    return Finding(check, "note", f"{detail}, so this is too little to tell.")


def _early_fills(study: Runner) -> Finding:
    fills = study.frame("fills")
    early = fills[fills.entered_at < fills.ordered_at]
    if early.empty:
        return Finding("Fills", "passed", f"none of {fills.entered_at.count():,} uses a price from before its order.")
    first = early.iloc[0]
    return Finding(
        "Fills",
        "failed",
        f"{len(early):,} fills use a price from before their order. The first, for {first.signal_id}, was "
        f"ordered at {first.ordered_at} and filled at {first.entered_at}.",
    )
