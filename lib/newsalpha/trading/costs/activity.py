"""What a daily portfolio did that costs money, and the view of it that a cost model is given."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import pyarrow as pa


@dataclass(frozen=True, kw_only=True)
class Activity:
    """A position is one company, held from one session to the next. All amounts are shares of capital."""

    company_names: pa.StringArray

    # By session.
    session_numbers: np.ndarray
    nights: np.ndarray  # calendar days since the session before
    traded: np.ndarray
    hedge_traded: np.ndarray
    shorts: np.ndarray  # held into the session
    position_bounds: np.ndarray  # where each session's positions start, and then where the last session's end

    # By position.
    companies: np.ndarray  # places in `company_names`
    weights: np.ndarray
    traded_to_hold: np.ndarray  # in its own session, to open it or to bring it back to its weight
    traded_to_close: np.ndarray  # in the next session, unless the company is held on

    @cached_property
    def sessions(self) -> np.ndarray:
        """Each position's place among the sessions."""
        return sessions_of(self.position_bounds)

    @cached_property
    def nights_held(self) -> np.ndarray:
        """The calendar days for which each position is held. One of the last session is held through none."""
        return np.asarray(np.append(self.nights[1:], 0)[self.sessions])

    def without_last_session_charged(self) -> "Activity":
        """Leave out the last session's trades and the night before it, for a portfolio with nothing to pay from."""
        is_charged = np.arange(len(self.nights)) < len(self.nights) - 1
        return replace(
            self,
            nights=self.nights * is_charged,
            traded=self.traded * is_charged,
            hedge_traded=self.hedge_traded * is_charged,
            traded_to_close=self.traded_to_close * is_charged[self.sessions + 1],
        )


def sessions_of(bounds: np.ndarray) -> np.ndarray:
    """Find the session of each row, where `bounds[t]` is the first row of session t."""
    return np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))


class Trades(Protocol):
    """Some trades, or short positions, with an entry in each array for each of them.

    An array is built only when it is read, so a sweep does no such work for a model that reads none.
    """

    @property
    def names(self) -> pa.StringArray:
        """The identifiers of all companies that may be among them."""

    @property
    def companies(self) -> np.ndarray:
        """Each one's place in `names`."""

    @property
    def session_numbers(self) -> np.ndarray:
        """The number of the session in which each is traded, or from which a short is held."""

    @property
    def amounts(self) -> np.ndarray:
        """Each one's size, as a share of capital. It is never negative."""


@dataclass(frozen=True)
class PositionTrades:
    """An entry for each position of a portfolio, which may have an amount of zero."""

    activity: Activity
    find_amounts: Callable[[], np.ndarray]
    sessions_later: int = 0  # than the position's own

    @cached_property
    def amounts(self) -> np.ndarray:
        return self.find_amounts()

    @property
    def names(self) -> pa.StringArray:
        return self.activity.company_names

    @property
    def companies(self) -> np.ndarray:
        return self.activity.companies

    @cached_property
    def session_numbers(self) -> np.ndarray:
        activity = self.activity
        return np.repeat(activity.session_numbers + self.sessions_later, np.diff(activity.position_bounds))


def trades_of(activity: Activity) -> tuple[PositionTrades, PositionTrades]:
    """List the trades that open or adjust each position, and those that close it."""
    holding = PositionTrades(activity, lambda: activity.traded_to_hold)
    closing = PositionTrades(activity, lambda: activity.traded_to_close, sessions_later=1)
    return holding, closing


def shorts_of(activity: Activity) -> PositionTrades:
    """List what is sold short in each position."""
    return PositionTrades(activity, lambda: np.maximum(-activity.weights, 0))
