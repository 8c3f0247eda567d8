"""The summary's part on a study that has both a model and a signal of the user's."""

from newsalpha.analysis.events.facts import Addition, HeadToHead, Rivalry
from newsalpha.analysis.report.figures_in_words import effect_in_words, interval_in_words
from newsalpha.analysis.report.interval import Interval
from newsalpha.analysis.report.plain import Inline, Record
from newsalpha.inputs.signals.facts import SignalsFacts


class RivalSummary(Record, frozen=True):
    text: str
    model_adds: bool
    signal_adds: bool
    tests: Inline[Rivalry]
    funnel: SignalsFacts


def summarise_rival(rivalry: Rivalry, funnel: SignalsFacts) -> RivalSummary:
    sentences = [
        _addition_in_words(rivalry.model, "model", other="signal"),
        _addition_in_words(rivalry.signal, "signal", other="model"),
        _lead_in_words(rivalry.shared),
    ]
    return RivalSummary(
        text=" ".join(sentences),
        model_adds=_sign(rivalry.model) > 0,
        signal_adds=_sign(rivalry.signal) > 0,
        tests=rivalry,
        funnel=funnel,
    )


def _sign(addition: Addition) -> int:
    """A score adds something only if it predicts without the other too. Else it may merely cancel the other's noise."""
    if addition.beside is None or addition.without is None or addition.beside.sign != addition.without.sign:
        return 0
    return addition.beside.sign


def _addition_in_words(addition: Addition, name: str, other: str) -> str:
    if addition.without is None:
        return f"The {name} has too few scores in the test period, or too little variation, to be tested."
    if addition.beside is None:
        return f"The {name} repeats the {other}, and adds nothing to it."
    beside = effect_in_words(addition.beside)
    if _sign(addition) > 0:
        return f"The {name} adds to the {other}: {beside} for a deviation."
    if _sign(addition) < 0:
        return f"Beside the {other}, the {name} predicts the opposite of what it says: {beside} for a deviation."
    if addition.beside.sign:
        return f"The {name} is not shown to add to the {other}, since by itself it has no such effect."
    return f"The {name} is not shown to add to the {other}: {beside} for a deviation."


def _lead_in_words(shared: HeadToHead) -> str:
    interval = Interval.of(shared.lead)
    if not interval.is_known:
        return f"They share {shared.events:,} scores of a company and session, too few to say which is better."
    better = "neither is shown to be better"
    if interval.is_above_zero:
        better = "the model is better"
    elif interval.is_below_zero:
        better = "the signal is better"
    return (
        f"On the {shared.events:,} scores of a company and session that they share, {better}: the model's IC less the "
        f"signal's is {shared.lead.value:+.3f}{interval_in_words(interval, digits=3)}."
    )
