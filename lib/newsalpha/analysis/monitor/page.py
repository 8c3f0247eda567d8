"""The monitor's findings as a page."""

from datetime import date

import numpy as np

from newsalpha.analysis.monitor.results import Monitoring, Returns, Series
from newsalpha.analysis.report.page.plots import (
    BLUE,
    GREY,
    RED,
    SESSIONS,
    SMALL_HEIGHT,
    Axis,
    Figure,
    category_axis,
    figure,
    line,
    percent_axis,
    see_through,
)
from newsalpha.analysis.report.page.render import render
from newsalpha.analysis.report.page.wording import title_of
from newsalpha.analysis.report.symbols import Symbols

_MOST_NAMED_DAYS = 7
_MOST_DIFFERENCES = 200  # that are listed; monitor.json has all


def render_monitoring(result: Monitoring, symbols: Symbols) -> str:
    tests = {name: _with_limits(name, series) for name, series in result.series.items() if series.sessions}
    returns = {"returns": _returns(result.returns)} if result.returns.sessions else {}
    return render(
        "monitor.html",
        returns | tests,
        name=result.name,
        result=result,
        symbols=symbols,
        totals=[float(np.prod(np.add(daily, 1)) - 1) for daily in (result.returns.record, result.returns.backtest)],
        latest_differences=result.differences[::-1][:_MOST_DIFFERENCES],
        test_plots=list(tests),
    )


def _returns(returns: Returns) -> Figure:
    def so_far(daily: list[float]) -> list[float | None]:
        return list(np.cumprod(np.add(daily, 1)) - 1)

    traces = [
        line("The backtest", returns.sessions, so_far(returns.backtest), see_through(GREY, 0.6), width=4),
        line("The record", None, so_far(returns.record), BLUE),
    ]
    return figure("Return so far, before costs", traces, _day_axis(returns.sessions), percent_axis("Return"))


def _with_limits(name: str, series: Series) -> Figure:
    traces = [line("Measured", series.sessions, series.values, BLUE)]
    for title, limit in (("Lower limit", series.lows), ("Upper limit", series.highs)):
        if any(value is not None for value in limit):
            traces.append(line(title, None, limit, RED, dash="dot"))
    return figure(series.title, traces, _day_axis(series.sessions), Axis(title_of(name), exact=".3~r"), SMALL_HEIGHT)


def _day_axis(days: list[date]) -> Axis:
    """Name each of a few days, since a time scale would mark their hours."""
    return SESSIONS if len(days) > _MOST_NAMED_DAYS else category_axis(SESSIONS.label)
