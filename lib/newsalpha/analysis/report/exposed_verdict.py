"""The verdict on a model that may know how the test period's stories ended."""

from dataclasses import replace

from msgspec import structs

from newsalpha.analysis.events.facts import AfterCutoff
from newsalpha.analysis.report.trading_outcome import TradingResult
from newsalpha.analysis.report.verdict import Case, Verdict


def case_after_cutoff(whole: Case, after: AfterCutoff, trading_after: TradingResult | None) -> Case | None:
    """Narrow a case to the time after the model's knowledge ends, or return None if that is too short."""
    if after.evidence is None or after.evidence.finding == "too_short":
        return None
    return replace(whole, evidence=after.evidence, trading=trading_after)


def verdict_after_cutoff(whole: Case, after: AfterCutoff, trading_after: TradingResult | None) -> Verdict:
    """Judge only the time after the model's knowledge ends. If that is too short, nothing can be claimed."""
    day = after.last_exposed
    if fair := case_after_cutoff(whole, after, trading_after):
        verdict = fair.verdict()
        scope = (
            f"The model may know how stories up to {day} ended, so this verdict rests on the "
            f"{fair.evidence.sessions:,} sessions after that. The charts and tables cover the whole test period."
        )
        return structs.replace(verdict, judged_after=day).reworded(verdict.headline, advice=[scope, *verdict.advice])

    verdict = whole.verdict()
    how_much = f"up to {day}, and too few sessions follow" if after.evidence else "throughout the test period"
    remedy = (
        "Give the model its `knowledge_cutoff`, which counts as today if it is unknown, and test on the time after it. "
        "Or use dated `vintages`."
    )
    if verdict.finding != "predicts":
        exposure = f"The model may know how the stories ended, {how_much}."
        return verdict.reworded(verdict.headline, advice=[f"{exposure} {remedy}", *verdict.advice])
    headline = f"Cannot be judged: the score goes with later returns, but the model may know them, {how_much}."
    exposed = structs.replace(verdict, kind="exposed", edge=False)
    return exposed.reworded(whole.with_warning(headline), advice=[remedy, *verdict.advice])
