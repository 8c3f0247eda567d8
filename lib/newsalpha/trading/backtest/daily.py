"""The daily backtest: scores and a rule in, positions and their accounts out."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.settings import Backtest
from newsalpha.trading.backtest.accounts import keep_accounts, stocks_of
from newsalpha.trading.backtest.book import Book
from newsalpha.trading.backtest.execution import Targets, execute, limits_of, step
from newsalpha.trading.backtest.market import Market
from newsalpha.trading.backtest.ruin import session_of_ruin
from newsalpha.trading.backtest.scores import Scores, days_of
from newsalpha.trading.backtest.selection import Selection, Signals, next_rows_of, select_positions, strongest_first
from newsalpha.trading.backtest.weights import weights_of
from newsalpha.trading.costs.charges import Costs
from newsalpha.trading.costs.conditions import Conditions


class Entries(NamedTuple):
    """The scores that have a price to enter at."""

    rows: np.ndarray  # among the scores
    is_tradeable: np.ndarray
    can_borrow: np.ndarray


class Trader:
    """Trades one set of scores by any rule. What rules have in common is prepared once."""

    def __init__(self, scores: Scores, market: Market, conditions: Conditions) -> None:
        self.scores = scores
        self.market = market
        self.conditions = conditions
        self.chosen_rates: np.ndarray | None = None  # by session, for a rule whose `rebalance` is auto
        # Each score's row and column in the market. One from before the market's first session is put after its
        # last, since neither has a price.
        rows = pd.Index(market.days.astype(np.int64)).get_indexer(pd.Index(days_of(scores.rows).astype(np.int64)))
        self.sessions = np.where(rows < 0, len(market.days), rows)
        self.companies = np.array(pc.index_in(pa.array(scores.rows.company, pa.string()), market.names), np.int64)
        # Both are kept under the settings that they depend on.
        self._signals: dict[tuple[object, ...], Signals] = {}
        self._thresholds: dict[tuple[object, ...], np.ndarray] = {}

    def with_scores(self, scores: Scores, market: Market | None = None) -> "Trader":
        """Make a trader of other scores at the same rates of rebalancing. A `market` must have the same shape."""
        trader = Trader(scores, market or self.market, self.conditions)
        trader.chosen_rates = self.chosen_rates
        return trader

    def trade(self, rule: Backtest, costs: Costs | None = None) -> Book:
        """Trade toward the rule's targets, and keep the accounts as `book` does."""
        held = self.targets(rule)
        if rule.trades_gradually:
            limits = limits_of(rule, self.conditions, self.market.names)
            held = execute(held, self._signals_of(rule).companies, self.market, self.rates(rule), limits, rule.hedge)
        return self.book(rule, held.selection, held.weights, costs)

    def last_step(self, rule: Backtest, companies: pa.StringArray, held: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Trade these companies from the weights `held` toward those `wanted`, in the market's last session."""
        limits = limits_of(rule, self.conditions, companies)
        rate = self.rates(rule)[-1]
        session = self.market.numbers[-1]
        return np.array([step(held[row], wanted[row], rate, limits, row, session) for row in range(len(companies))])

    def rates(self, rule: Backtest) -> np.ndarray:
        """Give each session the share of the way to its target that a position moves."""
        if rule.rebalance != "auto":
            return np.full(len(self.market.days), float(rule.rebalance))
        assert self.chosen_rates is not None, "`trader_and_costs` chooses the rates"
        return self.chosen_rates

    def targets(self, rule: Backtest) -> Targets:
        """Select the rule's positions, and weigh them."""
        signals = self._signals_of(rule)
        selection = select_positions(
            signals,
            thresholds=self._thresholds_of(rule),
            has_price=self.market.has_price,
            is_listed=self.market.is_listed,
            slots=rule.max_positions,
            hold=rule.hold,
        )
        return Targets(selection, weights_of(selection, signals, self.market, rule))

    def book(self, rule: Backtest, selection: Selection, weights: np.ndarray, costs: Costs | None = None) -> Book:
        """Keep the accounts of these positions, until a session loses all capital, after any `costs`.

        A weight of zero is no position.
        """
        book = self._book_to_the_end(rule, selection, weights)
        ruin = session_of_ruin(book.net_returns(costs) if costs else book.gross_returns)
        if ruin is None:
            return book
        stopped = self._book_to_the_end(rule, book.selection, np.where(book.sessions < ruin, book.weights, 0.0))
        return replace(stopped, session_count=ruin + 1, is_ruined=True)

    def _book_to_the_end(self, rule: Backtest, selection: Selection, weights: np.ndarray) -> Book:
        market = self.market
        signals = self._signals_of(rule)
        if not weights.all():
            held = np.flatnonzero(weights)
            selection = Selection(np.searchsorted(held, selection.bounds), selection.signal_rows[held])
            weights = weights[held]
        stocks = stocks_of(selection, signals, market.returns, market.betas)
        accounts = keep_accounts(
            bounds=selection.bounds,
            stocks=stocks,
            weights=weights,
            betas=market.betas,
            index_returns=market.index_returns,
            risk_free=market.risk_free,
            is_hedged=rule.hedge,
        )
        return Book(
            market=market,
            rule=rule,
            signals=signals,
            selection=selection,
            companies=stocks.companies,
            weights=weights,
            accounts=accounts,
            session_count=self._session_count(rule, selection),
        )

    def entries(self, rule: Backtest) -> Entries:
        """Find the scores that have a price after the rule's delay, and which of those may be traded."""
        market = self.market
        sessions = self.sessions + rule.delay
        in_market = np.flatnonzero(sessions < len(market.days))
        cells = sessions * len(market.names) + self.companies
        rows = in_market[market.has_price.take(cells[in_market])]
        companies = self.companies[rows]
        numbers = market.numbers[sessions[rows]]
        return Entries(
            rows=rows,
            is_tradeable=market.liquidity.is_tradeable(market.names.take(companies), numbers, rule),
            can_borrow=self.conditions.lending.can_borrow(market.names, companies, numbers),
        )

    def prepare(self, rule: Backtest) -> None:
        """Do the work that this rule may share with others, so that threads which trade them do not each do it."""
        self._signals_of(rule)

    @staticmethod
    def key_of_signals(rule: Backtest) -> tuple[object, ...]:
        """Gather the settings that `prepare` depends on."""
        return (rule.delay, rule.is_by_confidence, rule.side, rule.min_price, rule.min_traded_value)

    def _thresholds_of(self, rule: Backtest) -> np.ndarray:
        key = (rule.share, rule.min_confidence)
        if key not in self._thresholds:
            self._thresholds[key] = self.scores.thresholds(rule)
        return self._thresholds[key]

    def _signals_of(self, rule: Backtest) -> Signals:
        key = self.key_of_signals(rule)
        if key not in self._signals:
            self._signals[key] = self._sorted_signals(rule)
        return self._signals[key]

    def _sorted_signals(self, rule: Backtest) -> Signals:
        market = self.market
        entries = self.entries(rule)
        strengths = self.scores.strengths(rule.is_by_confidence)[entries.rows]
        has_side = strengths != 0
        rows = entries.rows[has_side]
        strengths = strengths[has_side]
        sessions = self.sessions[rows] + rule.delay

        # A signal that the rule may not follow stays, with no strength, since it still ends the company's position.
        may_sell_short = entries.can_borrow[has_side] & (rule.side != "long")
        may_open = entries.is_tradeable[has_side] & ((strengths > 0) | may_sell_short)
        opening_strengths = strengths * may_open

        order = strongest_first(sessions, self.companies[rows], opening_strengths)
        rows = rows[order]
        companies = self.companies[rows]
        next_cells = (sessions + 1) * len(market.names) + companies
        return Signals(
            bounds=np.searchsorted(sessions, np.arange(len(market.days) + 1)),
            sessions=sessions,
            companies=companies,
            strengths=opening_strengths[order],
            sizes=np.abs(strengths[order]),
            folds=self.scores.rows.fold.to_numpy(np.int64)[rows],
            next_rows=next_rows_of(companies, len(market.names)),
            returns=market.returns.take(next_cells, mode="clip"),  # that after the last session is never read
            betas=market.betas.take(next_cells),
        )

    def _session_count(self, rule: Backtest, selection: Selection) -> int:
        """Count the sessions that are reported. Prices may run on long after the news, and would dilute each figure."""
        last_entry = self.sessions[-1] + rule.delay
        last_held = np.searchsorted(selection.bounds, len(selection.signal_rows)) - 1
        closing_session = int(max(last_entry, last_held)) + 1
        return min(closing_session + 1, len(self.market.days))
