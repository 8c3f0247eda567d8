"""Where the profit came from: months, companies, sectors, and the best and worst trades."""

from newsalpha.analysis.report.attribution import CompanyProfit, SectorAllocation
from newsalpha.analysis.report.page.plots import (
    CLASS_COLOURS,
    FINE_PERCENT,
    Figure,
    NamedFigures,
    bars,
    figure,
    month_axis,
    signed_bars,
)
from newsalpha.analysis.report.page.section import Section
from newsalpha.analysis.report.summary import Summary

_COMPANIES_AT_EACH_END = 10
_MOST_SECTORS = 40


def _figures(summary: Summary) -> NamedFigures:
    detail = summary.backtest.detail
    assert detail
    yield "profit_by_month", _months(detail.attribution.by_month)
    yield "profit_by_company", _companies(detail.attribution.by_company)
    if detail.allocation.sectors:
        yield "sectors", _sectors(detail.allocation.sectors[:_MOST_SECTORS])


def _months(by_month: dict[str, float]) -> Figure:
    months = list(by_month)
    trace = signed_bars(months, list(by_month.values()))
    return figure("Net return by month", [trace], x=month_axis(months), y=FINE_PERCENT)


def _companies(ranked: list[CompanyProfit]) -> Figure:
    best = ranked[:_COMPANIES_AT_EACH_END]
    others = ranked[_COMPANIES_AT_EACH_END:]
    shown = best + others[-_COMPANIES_AT_EACH_END:]
    names = [one.symbol for one in shown]
    if len(set(names)) < len(names):  # a symbol can be reused
        names = [one.company for one in shown]
    trace = signed_bars(names, [one.profit for one in shown])
    return figure("Net profit of the best and worst companies", [trace], x={"dtick": 1}, y=FINE_PERCENT)


def _sectors(sectors: list[SectorAllocation]) -> Figure:
    names = [one.sector for one in sectors]
    traces = [
        bars("long", names, [one.long for one in sectors], CLASS_COLOURS["long"]),
        bars("short", names, [one.short for one in sectors], CLASS_COLOURS["short"]),
    ]
    return figure("Mean allocation by sector", traces, y=FINE_PERCENT, barmode="relative")


SECTION = Section(
    title="Profit", position=30, is_in=lambda summary: summary.backtest.detail is not None, figures=_figures
)
