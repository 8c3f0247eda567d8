"""Whether the result is luck, or something known: the deflated Sharpe ratio, factors, and the rules around it."""

from newsalpha.analysis.report.page.plots import NamedFigures
from newsalpha.analysis.report.page.section import Section
from newsalpha.analysis.report.page.sections._sweep import SweepChart, rule_in_words
from newsalpha.analysis.report.summary import Summary
from newsalpha.analysis.report.sweep import Rule, SweepRow, best_row


def _own(summary: Summary) -> Rule:
    return Rule.own(summary.choices.backtest, summary.backtest.facts.least_cost_bps)


def _best(summary: Summary) -> SweepRow | None:
    return best_row(summary.backtest.sweep, _own(summary))


def _figures(summary: Summary) -> NamedFigures:
    if best := _best(summary):
        yield "sweep", SweepChart(summary.backtest.sweep, _own(summary), best.rule).figure()


SECTION = Section(
    title="Luck",
    position=20,
    is_in=lambda summary: bool(summary.backtest.detail or _best(summary)),
    figures=_figures,
    values=lambda summary: {"own": _own(summary), "best": _best(summary), "rule_in_words": rule_in_words},
)
