"""The daily backtest: scores and a rule in, positions and their accounts out."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np
import pyarrow as pa

from newsalpha.settings import Backtest
from newsalpha.trading.backtest.accounts import keep_accounts
from newsalpha.trading.backtest.book import Book
from newsalpha.trading.backtest.execution import Targets, execute, limits_of, step
from newsalpha.trading.backtest.market import Market
from newsalpha.trading.backtest.prepared import Prepared
from newsalpha.trading.backtest.ruin import session_of_ruin
from newsalpha.trading.backtest.scores import Scores
from newsalpha.trading.backtest.selection import Selection, select_positions
from newsalpha.trading.backtest.weights import weights_of
from newsalpha.trading.costs.charges import Costs
from newsalpha.trading.costs.conditions import Conditions


class Trader:
    """Trades one set of scores by any rule. What rules have in common is prepared once."""

    def __init__(self, scores: Scores, market: Market, conditions: Conditions) -> None:
        self.scores = scores
        self.market = market
        self.conditions = conditions
        self.chosen_rates: np.ndarray | None = None  # by session, for a rule whose `rebalance` is auto
        self.prepared = Prepared(scores, market, conditions)

    @property
    def sessions(self) -> np.ndarray:
        """Each score's row in the market, or one after the last if it has none."""
        return self.prepared.sessions

    @property
    def companies(self) -> np.ndarray:
        """Each score's column in the market."""
        return self.prepared.placed.companies

    def for_all(self, rules: Sequence[Backtest]) -> "Trader":
        """Make a trader that is ready to trade these rules from several threads at once."""
        trader = copy(self)
        trader.prepared = self.prepared.for_all(rules)
        return trader

    def with_scores(self, scores: Scores, market: Market | None = None) -> "Trader":
        """Make a trader of other scores at the same rates of rebalancing. A `market` must have the same shape."""
        trader = Trader(scores, market or self.market, self.conditions)
        trader.chosen_rates = self.chosen_rates
        return trader

    def trade(self, rule: Backtest, costs: Costs | None = None, *, is_itemised: bool = True) -> Book:
        """Trade toward the rule's targets, and keep the accounts as `book` does."""
        held = self.targets(rule)
        if rule.trades_gradually:
            limits = limits_of(rule, self.conditions, self.market.names)
            held = execute(
                held, self.prepared.signals(rule).companies, self.market, self.rates(rule), limits, rule.hedge
            )
        return self.book(rule, held.selection, held.weights, costs, is_itemised=is_itemised)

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
        signals = self.prepared.signals(rule)
        selection = select_positions(
            signals,
            candidates=self.prepared.candidates(rule),
            has_price=self.market.has_price,
            is_listed=self.market.is_listed,
            slots=rule.max_positions,
            hold=rule.hold,
        )
        return Targets(selection, weights_of(selection, signals, self.market, rule))

    def book(
        self,
        rule: Backtest,
        selection: Selection,
        weights: np.ndarray,
        costs: Costs | None = None,
        *,
        is_itemised: bool = True,
    ) -> Book:
        """Keep the accounts of these positions, until a session loses all capital, after any `costs`.

        A weight of zero is no position. Accounts that are not itemised have only each session's totals, which is
        quicker, and enough for flat costs.
        """
        book = self._book_to_the_end(rule, selection, weights, is_itemised)
        ruin = session_of_ruin(book.net_returns(costs) if costs else book.gross_returns)
        if ruin is None:
            return book
        until_ruin = np.where(book.sessions < ruin, book.weights, 0.0)
        stopped = self._book_to_the_end(rule, book.selection, until_ruin, is_itemised=True)
        return replace(stopped, session_count=ruin + 1, is_ruined=True)

    def _book_to_the_end(self, rule: Backtest, selection: Selection, weights: np.ndarray, is_itemised: bool) -> Book:
        market = self.market
        signals = self.prepared.signals(rule)
        if not weights.all():
            held = np.flatnonzero(weights)
            selection = Selection(np.searchsorted(held, selection.bounds), selection.signal_rows[held])
            weights = weights[held]
        accounts = keep_accounts(
            selection=selection,
            signals=signals,
            weights=weights,
            returns=market.returns,
            betas=market.betas,
            index_returns=market.index_returns,
            risk_free=market.risk_free,
            is_hedged=rule.hedge,
            is_itemised=is_itemised,
        )
        return Book(
            market=market,
            rule=rule,
            signals=signals,
            selection=selection,
            weights=weights,
            accounts=accounts,
            session_count=self._session_count(rule, selection),
        )

    def _session_count(self, rule: Backtest, selection: Selection) -> int:
        """Count the sessions that are reported. Prices may run on long after the news, and would dilute each figure."""
        last_entry = self.prepared.last_session + rule.delay
        last_held = int(np.searchsorted(selection.bounds, len(selection.signal_rows))) - 1
        closing_session = max(last_entry, last_held) + 1
        return min(closing_session + 1, len(self.market.days))
