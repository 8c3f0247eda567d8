"""A chart that several sections share."""

from newsalpha.analysis.report.page.plots import (
    ALPHA,
    BLUE,
    PALE,
    Figure,
    Trace,
    bars,
    category_axis,
    figure,
    with_whiskers,
)
from newsalpha.analysis.report.performance import PortfolioFigures
from newsalpha.analysis.report.portfolios import GrossAndNet


def alpha_bars(title: str, portfolios: dict[int, GrossAndNet], x_label: str) -> Figure:
    """Show the gross and the net alpha of numbered portfolios, with their intervals."""

    def trace(name: str, figures: list[PortfolioFigures], colour: str) -> Trace:
        alphas = bars(name, list(portfolios), [one.alpha_bps for one in figures], colour)
        return with_whiskers(alphas, [one.alpha_interval_bps for one in figures])

    traces = [
        trace("Before costs", [one.gross for one in portfolios.values()], PALE),
        trace("Net of costs", [one.net for one in portfolios.values()], BLUE),
    ]
    return figure(title, traces, category_axis(x_label), ALPHA)
