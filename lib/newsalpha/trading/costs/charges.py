"""The choice of a study's cost model, and all arithmetic on its rates. Costs are shares of capital.

Where a model quotes one rate for all trades, it is applied to each session's total and no trade is ever listed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from newsalpha.core.kernels import kernel
from newsalpha.core.registry import Registry
from newsalpha.settings import Backtest, Settings
from newsalpha.trading.costs.activity import Activity, Trades, shorts_of, trades_of
from newsalpha.trading.costs.conditions import Conditions
from newsalpha.trading.costs.models.flat import FlatCosts
from newsalpha.trading.costs.protocol import CostModel, Rates

COST_MODELS: Registry[type[CostModel]] = Registry(
    noun="cost model", package="newsalpha.trading.costs.models", attribute="COST_MODEL"
)
_BASIS_POINT = 1e-4
_DAYS_A_YEAR = 360  # by the convention of stock lending
_TRADES_A_ROUND_TRIP = 2


@dataclass(frozen=True)
class Costs:
    """A cost model at one value of `cost_bps`."""

    model: CostModel
    cost_bps: float

    @classmethod
    def of_study(cls, settings: Settings, conditions: Conditions) -> "Costs":
        if "no_costs" in settings.shortcuts:
            return cls(FlatCosts(borrow_bps=0.0, hedge_cost_bps=0.0), cost_bps=0.0)
        return cls.of_rule(settings.backtest, conditions)

    @classmethod
    def of_rule(cls, rule: Backtest, conditions: Conditions) -> "Costs":
        """Take the first model by name that suits the rule. The flat one suits any, so it is asked last."""
        others = [kind for kind in COST_MODELS.all().values() if kind is not FlatCosts]
        for kind in others:
            model = kind.for_study(rule, conditions)
            if model is not None:
                return cls(model, rule.cost_bps)
        return cls(FlatCosts.for_study(rule, conditions), rule.cost_bps)

    @property
    def are_flat(self) -> bool:
        """Whether all stocks have the same rates, so that each session's totals are enough to charge."""
        return isinstance(self.model, FlatCosts)

    def net_returns(self, gross: np.ndarray, activity: Activity) -> np.ndarray:
        """Take each session's costs from its gross return."""
        return np.asarray(self.net_returns_at([self.cost_bps], gross, activity)[0])

    def net_returns_at(self, levels_bps: Sequence[float], gross: np.ndarray, activity: Activity) -> np.ndarray:
        """Return a row of net returns for each of several values of `cost_bps`."""
        return np.asarray(gross - self._trading_by_session(levels_bps, activity) - self.borrowing_by_session(activity))

    def trading_by_session(self, activity: Activity) -> np.ndarray:
        """Add up the cost of the trades at each session's own price, with those of the hedge."""
        return np.asarray(self._trading_by_session([self.cost_bps], activity)[0])

    def _trading_by_session(self, levels_bps: Sequence[float], activity: Activity) -> np.ndarray:
        levels = np.array(levels_bps, float)
        count = len(activity.traded)
        stocks_bps = np.zeros((len(levels), count + 1))
        for trades in trades_of(activity):
            spreads = self.model.half_spread_bps(trades)
            impacts = self.model.impact_bps(trades)
            if np.ndim(spreads) == np.ndim(impacts) == 0:
                stocks_bps[:, :count] = np.outer(np.fmax(levels, spreads) + impacts, activity.traded)
                break
            paid = stocks_bps[:, trades.sessions_later :]
            spreads = np.broadcast_to(spreads, len(trades.amounts))
            _add_spreads(paid, activity.position_bounds, trades.amounts, spreads, levels)
            if np.any(impacts):
                paid[:, :count] += _sums(trades.amounts * impacts, activity.sessions, count)
        hedge_bps = activity.hedge_traded * self.model.hedging_bps()
        return np.asarray((stocks_bps[:, :count] + hedge_bps) * _BASIS_POINT)

    def _rates_bps(self, trades: Trades) -> Rates:
        rates: Rates = np.fmax(self.model.half_spread_bps(trades), self.cost_bps) + self.model.impact_bps(trades)
        return rates

    def trading_by_position(self, activity: Activity) -> np.ndarray:
        """Add up the cost of the trades that take up and close each position."""
        holding, closing = (trades.amounts * self._rates_bps(trades) for trades in trades_of(activity))
        return np.asarray((holding + closing) * _BASIS_POINT)

    def borrowing_by_session(self, activity: Activity) -> np.ndarray:
        """Add up the fees for the shorts that were held into each session."""
        shorts = shorts_of(activity)
        rates = self.model.borrowing_bps(shorts)
        if not isinstance(rates, np.ndarray):
            return _fees(activity.shorts, rates, activity.nights)
        fees = _fees(shorts.amounts, rates, activity.nights_held)
        return _sums(fees, activity.sessions + 1, len(activity.nights) + 1)[:-1]

    def borrowing_by_position(self, activity: Activity) -> np.ndarray:
        """Find the fee for holding each position until the next session. A long one pays none."""
        shorts = shorts_of(activity)
        return _fees(shorts.amounts, self.model.borrowing_bps(shorts), activity.nights_held)

    def mean_trading_bps(self, activity: Activity) -> float:
        """Find the mean rate that was paid on the stocks traded."""
        return _mean_of_trades(self._rates_bps, activity)

    def mean_impact_bps(self, activity: Activity) -> float:
        """Find the part of that rate which is impact."""
        return _mean_of_trades(self.model.impact_bps, activity)

    def has_spreads(self, activity: Activity) -> bool:
        """Tell whether the model quotes each trade a spread of its own."""
        holding, _ = trades_of(activity)
        return isinstance(self.model.half_spread_bps(holding), np.ndarray)

    def share_without_spread(self, activity: Activity) -> float:
        """Find the share of the amount traded for which the model knew no spread."""
        return _mean_of_trades(lambda trades: np.isnan(self.model.half_spread_bps(trades)) * 1.0, activity)

    def mean_borrowing_bps(self, activity: Activity) -> float:
        """Find the mean yearly rate that was paid on shorts."""
        shorts = shorts_of(activity)
        return _mean_rate(self.model.borrowing_bps(shorts), shorts.amounts * activity.nights_held)

    def round_trips(self, trades: Trades, is_at_quotes: np.ndarray) -> np.ndarray:
        """Find the cost of entering and leaving each stock within its session, as a share of the amount.

        A trade at the bid and the ask has paid its spread in its prices.
        """
        rates = np.where(is_at_quotes, self.cost_bps + self.model.impact_bps(trades), self._rates_bps(trades))
        return np.asarray(_TRADES_A_ROUND_TRIP * (rates * _BASIS_POINT))

    def hedge_round_trip(self) -> float:
        """Find the cost of entering and leaving the hedge, as a share of the amount."""
        return _TRADES_A_ROUND_TRIP * (self.model.hedging_bps() * _BASIS_POINT)


def break_even_bps(paid_bps: float, net_alpha_bps: float, mean_traded: float) -> float:
    """Find the flat trading cost at which net alpha would be zero.

    `paid_bps` is the mean rate that was paid, and `mean_traded` the share of capital that is traded in a session.
    """
    return paid_bps + net_alpha_bps / mean_traded


def _fees(amounts: np.ndarray, yearly_bps: Rates, nights: np.ndarray) -> np.ndarray:
    return np.asarray(amounts * (yearly_bps * _BASIS_POINT * nights / _DAYS_A_YEAR))


def _sums(values: np.ndarray, places: np.ndarray, length: int) -> np.ndarray:
    """Add each value to its place in an array of zeros."""
    return np.bincount(places, weights=values, minlength=length).astype(float)


@kernel
def _add_spreads(
    paid: np.ndarray, bounds: np.ndarray, amounts: np.ndarray, spreads: np.ndarray, least_rates: np.ndarray
) -> None:
    """Add what each session's trades pay to its column of `paid`, which has a row for each of the least rates."""
    for t in range(len(bounds) - 1):
        for level, least in enumerate(least_rates):
            total = 0.0
            for row in range(bounds[t], bounds[t + 1]):
                total += amounts[row] * (spreads[row] if spreads[row] > least else least)
            paid[level, t] += total


def _mean_of_trades(rates_of: Callable[[Trades], Rates], activity: Activity) -> float:
    holding, closing = trades_of(activity)
    rates = rates_of(holding)
    if isinstance(rates, np.ndarray):
        rates = np.append(rates, rates_of(closing))
    return _mean_rate(rates, np.append(holding.amounts, closing.amounts))


def _mean_rate(rates: Rates, amounts: np.ndarray) -> float:
    if not isinstance(rates, np.ndarray):
        return float(rates)
    return float(np.average(rates, weights=amounts)) if amounts.any() else 0.0
