"""The same rates for every stock and session."""

from dataclasses import dataclass
from typing import Self

from newsalpha.settings import Backtest
from newsalpha.trading.costs.activity import Trades
from newsalpha.trading.costs.conditions import Conditions


@dataclass(frozen=True)
class FlatCosts:
    borrow_bps: float
    hedge_cost_bps: float

    @classmethod
    def for_study(cls, rule: Backtest, conditions: Conditions) -> Self:
        return cls(borrow_bps=rule.borrow_bps, hedge_cost_bps=rule.hedge_cost_bps)

    def half_spread_bps(self, trades: Trades) -> float:
        return 0.0

    def impact_bps(self, trades: Trades) -> float:
        return 0.0

    def borrowing_bps(self, shorts: Trades) -> float:
        return self.borrow_bps

    def hedging_bps(self) -> float:
        return self.hedge_cost_bps


COST_MODEL = FlatCosts
