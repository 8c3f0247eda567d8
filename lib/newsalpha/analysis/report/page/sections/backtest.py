"""The daily backtest: equity against its benchmarks, drawdown, allocation, and rolling figures."""

from datetime import date

from newsalpha.analysis.report.attribution import Allocation
from newsalpha.analysis.report.capacity import Capacity
from newsalpha.analysis.report.page.plots import (
    BLUE,
    CLASS_COLOURS,
    FINE_PERCENT,
    GREY,
    ORANGE,
    PALE,
    PERCENT,
    RED,
    SMALL_HEIGHT,
    Figure,
    NamedFigures,
    figure,
    line,
)
from newsalpha.analysis.report.page.section import Section
from newsalpha.analysis.report.page.sections._robustness import robustness_figures
from newsalpha.analysis.report.portfolios import ROLLING_SESSIONS, START_CAPITAL, Curves, Equity
from newsalpha.analysis.report.summary import Summary

_LOG_SCALE_ABOVE = 5  # the highest equity as a multiple of the lowest


def _figures(summary: Summary) -> NamedFigures:
    detail = summary.backtest.detail
    if detail is None:
        yield from robustness_figures(summary)
        return
    sessions = detail.curves.equity.session
    drawdown = line("", sessions, detail.curves.drawdown, RED) | {"fill": "tozeroy"}
    yield "equity", _equity(detail.curves.equity)
    yield "drawdown", figure("Drawdown, net", [drawdown], y=FINE_PERCENT)
    yield "allocation", _allocation(detail.allocation, sessions)
    yield from _rolling(detail.curves)
    if detail.capacity:
        yield "capacity", _capacity(detail.capacity)


def _equity(equity: Equity) -> Figure:
    traces = [
        line("Net of costs", equity.session, equity.net, BLUE, width=2.5),
        line("Gross", None, equity.gross, PALE),
        line("Its market exposure alone", None, equity.benchmark, ORANGE, dash="dot"),
        line("Index", None, equity.index, GREY),
    ]
    if equal_weighted := equity.markets.get("equal_weighted"):
        traces.append(line("Members, equally weighted", None, equal_weighted, GREY, dash="dash"))
    if value_weighted := equity.markets.get("value_weighted"):
        traces.append(line("Members, by value", None, value_weighted, GREY, dash="dot"))
    highest = max(max(trace["y"]) for trace in traces)
    lowest = min(min(trace["y"]) for trace in traces)
    is_wide = lowest > 0 and highest / max(lowest, 1) > _LOG_SCALE_ABOVE  # a log scale would hide a ruin
    axis = {"tickformat": ",.0f", "type": "log" if is_wide else "linear"}
    return figure(f"Equity, from {START_CAPITAL:,}", traces, y=axis, height=380, hovermode="x unified")


def _allocation(allocation: Allocation, sessions: list[date]) -> Figure:
    filled = {"fill": "tozeroy", "mode": "lines"}
    traces = [
        line("long", sessions, allocation.long, CLASS_COLOURS["long"], width=0.5) | filled,
        line("short", None, allocation.short, CLASS_COLOURS["short"], width=0.5) | filled,
    ]
    return figure("Allocation, as a share of capital", traces, y=PERCENT)


def _capacity(capacity: Capacity) -> Figure:
    without_impact, *rows = capacity.by_capital
    capitals = [row.capital for row in rows]
    traces = [
        line("With impact and the cap", capitals, [row.alpha_bps for row in rows], BLUE),
        line("Without", None, [without_impact.alpha_bps] * len(rows), GREY, dash="dot") | {"mode": "lines"},
    ]
    x = {"title": "capital, in the unit of the prices", "type": "log"}
    return figure("Net alpha against capital, bps a day", traces, x=x, y={"rangemode": "tozero"})


def _rolling(curves: Curves) -> NamedFigures:
    def over_time(title: str, values: list[float | None]) -> Figure:
        trace = line("", curves.equity.session, values, BLUE)
        return figure(f"{title}, over {ROLLING_SESSIONS} sessions", [trace], height=SMALL_HEIGHT)

    rolling = curves.rolling
    has_a_full_window = rolling.beta[-1] is not None
    if has_a_full_window:
        yield "rolling_alpha", over_time("Net alpha, bps a day", rolling.alpha_bps)
        yield "rolling_alpha_t", over_time("Alpha's t", rolling.alpha_t)
        yield "rolling_beta", over_time("Beta", rolling.beta)


SECTION = Section(title="Backtest", position=10, figures=_figures)
