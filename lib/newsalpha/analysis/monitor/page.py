"""The monitor's findings as a page."""

import numpy as np

from newsalpha.analysis.monitor.results import Monitoring, Returns, Series
from newsalpha.analysis.report.page.plots import BLUE, FINE_PERCENT, GREY, RED, Figure, figure, line
from newsalpha.analysis.report.page.render import render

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
    return figure("Return so far, before costs", traces, y=FINE_PERCENT)


def _with_limits(series: Series) -> Figure:
    limits = [line("limit", None, side, RED, dash="dot") | {"mode": "lines"} for side in (series.lows, series.highs)]
    return figure(series.title, [line("", series.sessions, series.values, BLUE), *limits], showlegend=False)
