"""Where the profit came from: months, companies, sectors, and the best and worst trades."""

from newsalpha.analysis.report.attribution import CompanyProfit, SectorAllocation
from newsalpha.analysis.report.page.plots import (
    GREEN,
    RED,
    Axis,
    Figure,
    NamedFigures,
    bars,
    figure,
    gains_and_losses,
    month_axis,
    percent_axis,
    rows_figure,
)
from newsalpha.analysis.report.page.section import Section
from newsalpha.analysis.report.summary import Summary

_COMPANIES_AT_EACH_END = 8
_MOST_SECTORS = 16


def _figures(summary: Summary) -> NamedFigures:
    detail = summary.backtest.detail
    assert detail
    yield "profit_by_month", _months(detail.attribution.by_month)
    yield "profit_by_company", _companies(detail.attribution.by_company)
    if detail.allocation.sectors:
        yield "sectors", _sectors(detail.allocation.sectors)


def _months(by_month: dict[str, float]) -> Figure:
    months = list(by_month)
    traces = gains_and_losses(months, list(by_month.values()))
    return figure("Net return by month", traces, month_axis(months), percent_axis("Net return"), barmode="relative")


def _companies(ranked: list[CompanyProfit]) -> Figure:
    best = ranked[:_COMPANIES_AT_EACH_END]
    others = ranked[_COMPANIES_AT_EACH_END:]
    shown = best + others[-_COMPANIES_AT_EACH_END:]
    traces = gains_and_losses([one.symbol for one in shown], [one.profit for one in shown])
    return rows_figure("The best and worst companies", traces, Axis("Company"), percent_axis("Net profit"))


def _sectors(sectors: list[SectorAllocation]) -> Figure:
    largest = sorted(sectors, key=lambda one: one.short - one.long)[:_MOST_SECTORS]
    names = [one.sector for one in largest]
    traces = [
        bars("Long", names, [one.long for one in largest], GREEN),
        bars("Short", names, [one.short for one in largest], RED),
    ]
    title = (
        "Allocation by sector" if len(largest) == len(sectors) else f"Allocation to the {len(largest)} largest sectors"
    )
    return rows_figure(title, traces, Axis("Sector"), percent_axis("Mean share of capital"))


SECTION = Section(
    title="Trades", position=45, is_in=lambda summary: summary.backtest.detail is not None, figures=_figures
)
