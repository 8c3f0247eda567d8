"""What trading costs, and how much capital the rule can hold."""

from newsalpha.analysis.report.page.plots import ALPHA, BLUE, GREY, Axis, NamedFigures, figure, line
from newsalpha.analysis.report.page.section import Section
from newsalpha.analysis.report.summary import Summary

_TICKS = {"10k": 1e4, "100k": 1e5, "1m": 1e6, "10m": 1e7, "100m": 1e8, "1bn": 1e9, "10bn": 1e10}


def _figures(summary: Summary) -> NamedFigures:
    assert summary.backtest.detail
    capacity = summary.backtest.detail.capacity
    if capacity is None:
        return
    without_impact, *rows = capacity.by_capital
    traces = [
        line("With impact and the cap", [row.capital for row in rows], [row.alpha_bps for row in rows], BLUE),
        line("Without them", None, [without_impact.alpha_bps] * len(rows), GREY, dash="dot"),
    ]
    x = Axis("Capital, in the prices' currency", exact=",.0f")
    x = x.having(type="log", tickvals=list(_TICKS.values()), ticktext=list(_TICKS))
    yield "capacity", figure("Net alpha against capital", traces, x, ALPHA.having(rangemode="tozero"))


SECTION = Section(
    title="Costs", position=15, is_in=lambda summary: summary.backtest.detail is not None, figures=_figures
)
