"""How the verdict words its figures."""

from newsalpha.analysis.events.facts import Effect
from newsalpha.analysis.report.interval import Interval
from newsalpha.core.statistics.estimates import LEVEL

TYPICAL_CORRELATION = 0.02  # of a real news signal with the next return


def effect_in_words(effect: Effect) -> str:
    return f"{effect.bps:+z.1f} bps (t {effect.t:z.1f}, where {effect.t_needed:.1f} is needed)"


def interval_in_words(interval: Interval, digits: int) -> str:
    if not interval.is_known:
        return ""
    return f" ({LEVEL:.0%} interval {interval.low:+.{digits}f} to {interval.high:+.{digits}f})"


def power_in_words(smallest_found: float) -> str:
    if smallest_found >= 1:  # which no correlation reaches
        return "So few scores or returns stand out that this study could not have found an effect of any size."
    return (
        f"The smallest effect that this study could have found, four times in five, is a correlation of "
        f"{smallest_found:.3f}. A typical one, {TYPICAL_CORRELATION}, {_data_needed_in_words(smallest_found)}."
    )


def _data_needed_in_words(smallest_found: float) -> str:
    """Say how much more data a typical effect needs. The smallest one that is found shrinks with the root of that."""
    times_as_much = (smallest_found / TYPICAL_CORRELATION) ** 2
    if times_as_much <= 1:
        return "would have shown"
    digits = 1 if times_as_much < 10 else 0
    return f"needs about {times_as_much:,.{digits}f} times as much data"
