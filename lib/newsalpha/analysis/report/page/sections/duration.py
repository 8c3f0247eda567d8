"""For how long the score works: its effect day by day, and what a late entry earns."""

from newsalpha.analysis.report.page.plots import (
    BLUE,
    IC,
    ORANGE,
    Axis,
    NamedFigures,
    Trace,
    bars,
    category_axis,
    figure,
    line,
    with_band,
    with_whiskers,
)
from newsalpha.analysis.report.page.section import Section
from newsalpha.analysis.report.page.sections._alphas import alpha_bars
from newsalpha.analysis.report.slices import EffectDay
from newsalpha.analysis.report.summary import Summary

_CURVES = {"from_entry": ("From the entry", BLUE), "from_open": ("From the first open", ORANGE)}


def _figures(summary: Summary) -> NamedFigures:
    decay = summary.events.facts.decay
    if decay[0].value is not None:
        trace = bars("IC with that session's return", [one.day for one in decay], [one.value for one in decay])
        traces = [with_whiskers(trace, [(one.low, one.high) for one in decay])]
        yield "decay", figure("Decay of the IC", traces, category_axis("Sessions after the entry"), IC)
    if detail := summary.backtest.detail:
        delays = {one.delay: one.figures for one in detail.portfolios.delays}
        yield "delays", alpha_bars("Alpha of a late entry", delays, "Sessions of delay")

    days = summary.slices.cumulative_effect
    x = Axis("Sessions from the news")
    y = Axis("Top less bottom fifth, bps", exact=".1f")
    if around := _curve(days, "cumulative", "From 5 sessions before", BLUE):
        yield "effect_around", figure("Cumulative effect around the news", around, x, y)
    starts = ["from_entry"] if summary.choices.entry == "open" else list(_CURVES)
    if earned := [trace for start in starts for trace in _curve(days, start, *_CURVES[start])]:
        yield "effect_after", figure("Cumulative effect that comes after it", earned, x, y)


def _curve(days: list[EffectDay], start: str, name: str, colour: str) -> list[Trace]:
    known = [day for day in days if getattr(day, f"{start}_bps") is not None]
    if not known:
        return []
    trace = line(name, [day.day for day in known], [getattr(day, f"{start}_bps") for day in known], colour, width=2)
    return with_band(trace, [(getattr(day, f"{start}_low"), getattr(day, f"{start}_high")) for day in known])


SECTION = Section(title="How long", position=35, is_in=lambda summary: any(_figures(summary)), figures=_figures)
