"""The intraday trades: what each delay costs."""

from itertools import cycle

from newsalpha.analysis.report.intraday import BEST_SOURCE, BOTH_SIDES, IntradayCurves, IntradaySummary
from newsalpha.analysis.report.page.plots import (
    BLUE,
    GREEN,
    PALETTE,
    RED,
    SESSIONS,
    Axis,
    Figure,
    NamedFigures,
    bars,
    category_axis,
    figure,
    line,
    menu,
    percent_axis,
)
from newsalpha.analysis.report.page.section import Section
from newsalpha.analysis.report.page.wording import title_of
from newsalpha.analysis.report.summary import Summary
from newsalpha.core.statistics.ratios import BASIS_POINTS

_SIDES = {BOTH_SIDES: ("Both sides", BLUE), "long": ("Long", GREEN), "short": ("Short", RED)}


def _figures(summary: Summary) -> NamedFigures:
    intraday = summary.intraday
    if intraday and intraday.results:
        yield "intraday_curves", _curves(intraday)
        yield "intraday_delays", _means(intraday)


def _curves(intraday: IntradaySummary) -> Figure:
    """Draw a line for each delay. A menu chooses the measure and the kind of price."""
    first = intraday.curves
    traces = [
        line(f"{delay} s late", first.day, sums, colour)
        for (delay, sums), colour in zip(first.delays.items(), cycle(PALETTE))
    ]
    views = {
        _name(view): [{"x": [view.day], "y": [view.delays.get(delay, []) for delay in first.delays]}]
        for view in (first, *intraday.other_curves)
    }
    y = percent_axis("Sum of returns")
    return figure("The trades' returns, added up", traces, SESSIONS, y, updatemenus=[menu("Measure", views)])


def _name(view: IntradayCurves) -> str:
    prices = "the best prices" if view.source == BEST_SOURCE else view.source
    return f"{title_of(view.measure, 'measure')}, at {prices}"


def _means(intraday: IntradaySummary) -> Figure:
    shown = [one for one in intraday.results if one.source == BEST_SOURCE and one.measure == intraday.measure]
    traces = []
    for side, (name, colour) in _SIDES.items():
        results = [one for one in shown if one.side == side]
        means = [one.test.mean * BASIS_POINTS for one in results]
        traces.append(bars(name, [f"{one.delay_seconds:g}" for one in results], means, colour))
    y = Axis(f"Mean {intraday.measure} return, bps", exact=".1f")
    return figure("Mean return of a trade", traces, category_axis("Delay, in seconds"), y)


SECTION = Section(title="Intraday", position=40, is_in=lambda summary: summary.intraday is not None, figures=_figures)
