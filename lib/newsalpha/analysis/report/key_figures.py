"""The few figures that stand beside the verdict. They are of the same sessions as the verdict is."""

from newsalpha.analysis.events.facts import Effect
from newsalpha.analysis.report.plain import Record
from newsalpha.analysis.report.verdict import Case
from newsalpha.core.statistics.estimates import Estimate


class KeyFigures(Record, frozen=True):
    """Those of trading are unknown where no trade was made, or where all capital was lost."""

    ic: Estimate
    added_bps: Estimate  # the return for a deviation of the score, beside what was known anyway
    net_alpha_bps: Estimate = Estimate()
    net_sharpe: Estimate = Estimate()
    deflated_sharpe: Estimate = Estimate()  # a probability, which has no interval


def key_figures(case: Case) -> KeyFigures:
    ic = Estimate(**case.evidence.rank_correlation)
    added = _as_tested(case.evidence.beside)
    trading = case.trading
    if trading is None or trading.ruined_on:
        return KeyFigures(ic=ic, added_bps=added)
    is_long_enough = trading.net_alpha_interval.is_known
    return KeyFigures(
        ic=ic,
        added_bps=added,
        net_alpha_bps=Estimate(trading.net_alpha_bps, *trading.net_alpha_interval),
        net_sharpe=trading.net_sharpe if is_long_enough else Estimate(trading.net_sharpe.value),
        deflated_sharpe=Estimate(trading.deflated_sharpe if is_long_enough else None),
    )


def _as_tested(effect: Effect | None) -> Estimate:
    """Give an effect the interval that leaves out zero exactly when its test is passed."""
    if effect is None or effect.t == 0:
        return Estimate()
    margin = effect.t_needed * abs(effect.bps / effect.t)
    return Estimate(effect.bps, effect.bps - margin, effect.bps + margin)
