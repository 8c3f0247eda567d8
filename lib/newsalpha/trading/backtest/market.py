"""Prices as the kernels want them: a row for each session of the backtest and a column for each company scored."""

from dataclasses import dataclass
from functools import cached_property, partial
from operator import call

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.core.kernels import kernel
from newsalpha.core.threads import in_threads
from newsalpha.engine.tables import Tables
from newsalpha.inputs.market.entry import entry_prices
from newsalpha.inputs.market.identifiers import Identifiers
from newsalpha.inputs.market.panel import Panel, by_session
from newsalpha.trading.backtest.betas import BETA_SESSIONS, past_betas
from newsalpha.trading.backtest.liquidity import Liquidity
from newsalpha.trading.backtest.scores import days_of

BLOCK_SESSIONS = 64  # are looked up at once, which keeps the temporary arrays small


@dataclass(frozen=True, kw_only=True)
class Market:
    # By session.
    days: np.ndarray
    numbers: np.ndarray  # in the exchange's calendar
    index_returns: np.ndarray
    risk_free: np.ndarray

    names: pa.StringArray  # the companies' identifiers, sorted

    # By session and company.
    has_price: np.ndarray
    is_listed: np.ndarray
    returns: np.ndarray
    betas: np.ndarray  # row t was known before session t, and there is one row more

    liquidity: Liquidity

    @classmethod
    def of(cls, tables: Tables, entry: str, scored: pd.DataFrame, until: np.datetime64 | None = None) -> "Market":
        """Read the market from the first scored session on, but only as far as both prices and index reach.

        With `until`, it ends on that session instead. Sessions still to come are taken to have the last known prices.
        """
        sessions = tables.sessions()
        prices = entry_prices(tables, entry)
        index = tables.read("index")
        index_levels = by_session(index, entry, len(sessions))

        last_priced = int(min(prices.lasts.max(), index["number"].to_numpy().max()))
        last = last_priced if until is None else int(sessions.on_or_before(until))
        end = last + 1
        first_scored = int(sessions.on_or_after(days_of(scored).min()))
        first_priced = int(prices.firsts[:-1].min())  # the last entry stands for unknown companies
        first_of_index = int(np.isnan(index_levels).argmin())
        start = min(max(first_scored, first_priced, first_of_index), end)

        start_of_betas = max(start - BETA_SESSIONS - 1, 0)
        priced_numbers = np.minimum(np.arange(start_of_betas, end), last_priced)
        names = pa.array(sorted(scored.company.unique()), pa.string())
        days = sessions.days[start:end]
        risk_free = by_session(tables.read("factors"), "risk_free", len(sessions))
        levels = levels_of(prices, names, priced_numbers)
        del prices  # as large as each of the arrays that are still to be made
        return cls.of_levels(
            days=days,
            numbers=np.arange(start, end),
            names=names,
            levels=levels,
            index_levels=index_levels[priced_numbers],
            is_listed=_is_listed(Identifiers(tables.read("companies")), names, days),
            risk_free=np.nan_to_num(risk_free[start:end]),
            liquidity=Liquidity(tables, names, start),
        )

    @classmethod
    def of_levels(
        cls,
        *,
        days: np.ndarray,
        numbers: np.ndarray,
        names: pa.StringArray,
        levels: np.ndarray,
        index_levels: np.ndarray,
        is_listed: np.ndarray,
        risk_free: np.ndarray,
        liquidity: Liquidity,
    ) -> "Market":
        """Derive returns and betas. `levels` and `index_levels` end with `days`, and start at least one earlier."""
        levels = np.ascontiguousarray(levels)
        earlier_sessions = len(index_levels) - len(days)
        # Capital is first put up at the first session's price, so that session earns nothing.
        earns = np.arange(len(days)) > 0
        works = [
            partial(held_returns, levels, earlier_sessions),
            partial(past_betas, levels, index_levels, earlier_sessions - 1),
        ]
        returns, betas = in_threads(call, works)
        return cls(
            days=days,
            numbers=numbers,
            index_returns=held_returns(index_levels[:, np.newaxis], earlier_sessions)[:, 0] * earns,
            risk_free=risk_free * earns,
            names=names,
            has_price=~np.isnan(levels[earlier_sessions:]),
            is_listed=is_listed,
            returns=returns,
            betas=betas,
            liquidity=liquidity,
        )

    def market_values(self, sessions: np.ndarray, companies: np.ndarray) -> np.ndarray:
        """Look up the last market value that was known before each of these rows, for the company of its column."""
        return self.liquidity.market_values(self.names, companies, self.numbers[sessions])

    @cached_property
    def nights(self) -> np.ndarray:
        """The calendar days from the session before to each session."""
        return np.diff(self.days, prepend=self.days[:1]).astype(int)


def levels_of(prices: Panel, names: pa.StringArray, numbers: np.ndarray) -> np.ndarray:
    """Lay prices out with a row for each of these sessions, and a column for each of these companies."""
    owners = prices.owners(names)
    levels = np.empty((len(numbers), len(names)))
    for start in range(0, len(numbers), BLOCK_SESSIONS):
        block = slice(start, start + BLOCK_SESSIONS)
        levels[block] = prices.at(owners, numbers[block, np.newaxis])
    return levels


def held_returns(levels: np.ndarray, first_session: int) -> np.ndarray:
    """Find what a holder earns: nothing while there is no price, and the whole move when there is one again."""
    returns = np.empty((len(levels) - first_session, levels.shape[1]))  # NumPy gets large arrays faster than a kernel
    _fill_returns(returns, levels, first_session)
    return returns


@kernel
def _fill_returns(returns: np.ndarray, levels: np.ndarray, first_session: int) -> None:
    last_known = np.full(levels.shape[1], np.nan)
    for t in range(len(levels)):
        prices = levels[t]
        if t >= first_session:
            row = returns[t - first_session]
            for company in range(len(prices)):
                move = np.divide(prices[company], last_known[company]) - 1  # plain division would test for zero
                row[company] = move if (last_known[company] > 0) & ~np.isnan(move) else 0.0
        for company in range(len(prices)):
            last_known[company] = last_known[company] if np.isnan(prices[company]) else prices[company]


def _is_listed(identifiers: Identifiers, names: pa.StringArray, days: np.ndarray) -> np.ndarray:
    """Say for each day and each of these companies whether one of its listings covers that day."""
    is_listed = np.zeros((len(days), len(identifiers.companies)), bool)
    starts = np.searchsorted(days, identifiers.first_days)
    ends = np.searchsorted(days, identifiers.last_days, "right")
    for company, start, end in zip(identifiers.owner[:-1], starts, ends, strict=True):
        is_listed[start:end, company] = True
    return np.ascontiguousarray(is_listed[:, identifiers.numbers(names)])
