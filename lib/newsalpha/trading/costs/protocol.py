"""What a cost model must answer."""

from typing import Protocol, Self, TypeAlias

import numpy as np

from newsalpha.settings import Backtest
from newsalpha.trading.costs.activity import Trades
from newsalpha.trading.costs.conditions import Conditions

# In basis points: an array with a rate for each trade, or one number that holds for all of them.
Rates: TypeAlias = np.ndarray | float


class CostModel(Protocol):
    """Quotes the rates of trading and borrowing, from what was known before each session.

    A trade pays the larger of `cost_bps` and its half spread, and then its impact. A sweep asks one model from several
    threads at once.
    """

    @classmethod
    def for_study(cls, rule: Backtest, conditions: Conditions) -> Self | None:
        """Set the model up from a study's settings and market, or return None if it does not suit the study."""

    def half_spread_bps(self, trades: Trades) -> Rates:
        """Quote half of the bid-ask spread for each trade, or NaN where it is unknown."""

    def impact_bps(self, trades: Trades) -> Rates:
        """Quote how far each trade moves the price against itself."""

    def borrowing_bps(self, shorts: Trades) -> Rates:
        """Quote the yearly fee for each short position."""

    def hedging_bps(self) -> float:
        """Quote the cost of trading the hedge, on the amount traded."""
