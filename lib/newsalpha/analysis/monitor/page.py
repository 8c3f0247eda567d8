"""The monitor's findings as a page."""

from datetime import date

import numpy as np

from newsalpha.analysis.monitor.results import Monitoring, Returns, Series
from newsalpha.analysis.report.page.plots import BLUE, FINE_PERCENT, GREY, RED, Axis, Figure, figure, line
from newsalpha.analysis.report.page.render import render

_MOST_NAMED_DAYS = 7
_MOST_DIFFERENCES = 200  # that are listed; monitor.json has all


def render_monitoring(result: Monitoring) -> str:
    tests = {name: _with_limits(series) for name, series in result.series.items() if series.sessions}
    returns = {"returns": _returns(result.returns)} if result.returns.sessions else {}
    return render(
        "monitor.html",
        returns | tests,
        name=result.name,
        result=result,
        totals=[float(np.prod(np.add(daily, 1)) - 1) for daily in (result.returns.record, result.returns.backtest)],
        latest_differences=result.differences[::-1][:_MOST_DIFFERENCES],
        test_plots=list(tests),
    )


def _returns(returns: Returns) -> Figure:
    def so_far(daily: list[float]) -> list[float | None]:
        return list(np.cumprod(np.add(daily, 1)) - 1)

    traces = [
        line("backtest", returns.sessions, so_far(returns.backtest), GREY, width=4),
        line("record", None, so_far(returns.record), BLUE),
    ]
    return figure("Return so far, before costs", traces, _day_axis(returns.sessions), FINE_PERCENT)


def _with_limits(series: Series) -> Figure:
    limits = [line("limit", None, side, RED, dash="dot") | {"mode": "lines"} for side in (series.lows, series.highs)]
    traces = [line("", series.sessions, series.values, BLUE), *limits]
    return figure(series.title, traces, _day_axis(series.sessions), showlegend=False)


def _day_axis(days: list[date]) -> Axis:
    """Name each of a few days, since a time scale would mark their hours."""
    return {"type": "date" if len(days) > _MOST_NAMED_DAYS else "category"}
