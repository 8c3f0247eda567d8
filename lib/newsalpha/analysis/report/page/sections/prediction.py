"""Whether the score predicts returns: the verdict's tests, and portfolios by quantile of the score."""

from newsalpha.analysis.report.page.plots import NamedFigures
from newsalpha.analysis.report.page.section import Section
from newsalpha.analysis.report.page.sections._alphas import alpha_bars
from newsalpha.analysis.report.summary import Summary


def _figures(summary: Summary) -> NamedFigures:
    detail = summary.backtest.detail
    if detail and detail.portfolios.quantiles:
        quantiles = {one.quantile: one.figures for one in detail.portfolios.quantiles}
        yield "quantiles", alpha_bars("Alpha by quantile of the score", quantiles, "Quantile, from the lowest score")


SECTION = Section(title="Prediction", position=5, figures=_figures)
