"""The intraday trades: what each delay costs."""

from newsalpha.analysis.report.intraday import BEST_SOURCE, BOTH_SIDES, IntradaySummary
from newsalpha.analysis.report.page.plots import (
    BLUE,
    FINE_PERCENT,
    GREEN,
    PALETTE,
    RED,
    Figure,
    NamedFigures,
    bars,
    figure,
    line,
)
from newsalpha.analysis.report.page.section import Section
from newsalpha.analysis.report.summary import Summary

_SIDE_COLOURS = {BOTH_SIDES: BLUE, "long": GREEN, "short": RED}


def _figures(summary: Summary) -> NamedFigures:
    intraday = summary.intraday
    if intraday and intraday.results:
        yield "intraday_curves", _curves(intraday)
        yield "intraday_delays", _means(intraday)


def _curves(intraday: IntradaySummary) -> Figure:
    """Draw a line for each delay. A menu chooses the measure and the kind of price."""
    views = [intraday.curves, *intraday.other_curves]
    lines = [(view, delay) for view in views for delay in view.delays]
    traces = []
    for view, delay in lines:
        colour = PALETTE[list(view.delays).index(delay) % len(PALETTE)]
        traces.append(line(f"{delay} s", view.day, view.delays[delay], colour) | {"visible": view is views[0]})
    buttons = [
        {
            "label": f"{view.measure}, {view.source}",
            "method": "restyle",
            "args": [{"visible": [owner is view for owner, _ in lines]}],
        }
        for view in views
    ]
    menu = {"buttons": buttons, "x": 0, "xanchor": "left", "y": -0.15, "yanchor": "top", "direction": "up"}
    return figure("Sum of the trades' returns, by delay", traces, y=FINE_PERCENT, updatemenus=[menu])


def _means(intraday: IntradaySummary) -> Figure:
    shown = [one for one in intraday.results if one.source == BEST_SOURCE and one.measure == intraday.measure]
    traces = []
    for side, colour in _SIDE_COLOURS.items():
        results = [one for one in shown if one.side == side]
        delays = [f"{one.delay_seconds:g} s" for one in results]
        traces.append(bars(side, delays, [one.test.mean for one in results], colour))
    return figure(f"Mean {intraday.measure} return, by delay", traces, y={"tickformat": ".3~%"})


SECTION = Section(title="Intraday", position=40, is_in=lambda summary: summary.intraday is not None, figures=_figures)
