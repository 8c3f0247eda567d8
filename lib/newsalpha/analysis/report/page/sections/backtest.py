"""The daily backtest: equity against its benchmarks, drawdown, allocation, and rolling figures."""

from datetime import date

from newsalpha.analysis.report.attribution import Allocation
from newsalpha.analysis.report.page.plots import (
    ALPHA,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PALE,
    RED,
    SESSIONS,
    SMALL_HEIGHT,
    Axis,
    Figure,
    NamedFigures,
    Values,
    area,
    count_axis,
    figure,
    line,
    percent_axis,
)
from newsalpha.analysis.report.page.section import Section
from newsalpha.analysis.report.portfolios import ROLLING_SESSIONS, START_CAPITAL, Curves, Equity
from newsalpha.analysis.report.summary import Summary

_LOG_SCALE_ABOVE = 5  # the highest equity as a multiple of the lowest


def _figures(summary: Summary) -> NamedFigures:
    detail = summary.backtest.detail
    if detail is None:
        return
    sessions = detail.curves.equity.session
    drawdown = area("Net of costs", sessions, detail.curves.drawdown, RED)
    yield "equity", _equity(detail.curves.equity)
    yield "drawdown", figure("Drawdown", [drawdown], SESSIONS, percent_axis("Below the last peak"), SMALL_HEIGHT)
    yield "allocation", _allocation(detail.allocation, sessions)
    yield from _rolling(detail.curves)


def _equity(equity: Equity) -> Figure:
    traces = [
        line("Net of costs", equity.session, equity.net, BLUE, width=2.6) | {"zorder": 1},
        line("Before costs", None, equity.gross, PALE),
        line("Its market exposure", None, equity.benchmark, ORANGE, dash="dot"),
        line("Index", None, equity.index, GREY, width=1.2),
    ]
    if equal_weighted := equity.markets.get("equal_weighted"):
        traces.append(line("Members, equally", None, equal_weighted, GREY, width=1, dash="dash"))
    if value_weighted := equity.markets.get("value_weighted"):
        traces.append(line("Members, by value", None, value_weighted, GREY, width=1, dash="dot"))
    highest = max(max(trace["y"]) for trace in traces)
    lowest = min(min(trace["y"]) for trace in traces)
    is_wide = lowest > 0 and highest / max(lowest, 1) > _LOG_SCALE_ABOVE  # a log scale would hide a ruin
    y = count_axis("Equity, log scale").having(type="log", dtick="D2") if is_wide else count_axis("Equity")
    return figure(f"What {START_CAPITAL:,} became", traces, SESSIONS, y, height=330)


def _allocation(allocation: Allocation, sessions: list[date]) -> Figure:
    traces = [area("Long", sessions, allocation.long, GREEN), area("Short", None, allocation.short, RED)]
    return figure("Allocation", traces, SESSIONS, percent_axis("Share of capital"), SMALL_HEIGHT)


def _rolling(curves: Curves) -> NamedFigures:
    def over_time(title: str, values: Values, y: Axis) -> Figure:
        full = slice(ROLLING_SESSIONS - 1, None)
        trace = line(f"Last {ROLLING_SESSIONS} sessions", curves.equity.session[full], values[full], BLUE)
        return figure(title, [trace], SESSIONS, y.having(rangemode="tozero"), SMALL_HEIGHT)

    rolling = curves.rolling
    has_a_full_window = rolling.beta[-1] is not None
    if has_a_full_window:
        yield "rolling_alpha", over_time("Rolling net alpha", rolling.alpha_bps, ALPHA)
        yield "rolling_alpha_t", over_time("Rolling t of the alpha", rolling.alpha_t, Axis("t statistic", ".2f"))
        yield "rolling_beta", over_time("Rolling beta", rolling.beta, Axis("Beta to the index", ".2f"))


SECTION = Section(title="Returns", position=10, figures=_figures)
