"""The work on one set of scores that rules have in common. Each part is kept under the settings that it depends on."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.core.threads import in_threads
from newsalpha.settings import Backtest
from newsalpha.trading.backtest.liquidity import asks_for_liquidity
from newsalpha.trading.backtest.market import Market
from newsalpha.trading.backtest.ranking import Ranking, ranking_of
from newsalpha.trading.backtest.scores import Scores, days_of
from newsalpha.trading.backtest.selection import Candidates, ends_of_strong, replacements
from newsalpha.trading.backtest.signals import Placed, Signals, have_prices, signals_of
from newsalpha.trading.costs.conditions import Conditions

_Key = tuple[object, ...]
_LOOKUP_ROWS = 1 << 17  # for one thread at a time


class Entries(NamedTuple):
    """What may be done with each score, after a rule's delay."""

    has_price: np.ndarray
    is_tradeable: np.ndarray  # it has a price, and the rule's least liquidity
    can_borrow: np.ndarray


class Prepared:
    """Places scores in the market, ranks them, and finds those that a rule may follow."""

    def __init__(self, scores: Scores, market: Market, conditions: Conditions) -> None:
        self._scores = scores
        self._market = market
        self._conditions = conditions
        self._day_bounds = _bounds_of_runs(scores.rows.session.to_numpy())
        days = days_of(scores.rows[["session"]].iloc[self._day_bounds[:-1]])
        rows = pd.Index(market.days.astype(np.int64)).get_indexer(pd.Index(days.astype(np.int64)))
        # A day from before the market's first session is put after its last, since neither has a price.
        self._day_sessions = np.where(rows < 0, len(market.days), rows)
        firsts, ends = np.zeros((2, len(market.days) + 1), np.int64)
        firsts[self._day_sessions] = self._day_bounds[:-1]
        ends[self._day_sessions] = self._day_bounds[1:]
        self.placed = Placed(
            firsts=firsts[:-1],
            ends=ends[:-1],
            companies=_places_in(market.names, scores.rows.company),
            folds=scores.rows.fold.to_numpy(np.int32, copy=True),
        )
        self._least_depth = 0
        self._rankings: dict[bool, Ranking] = {}
        self._thresholds: dict[_Key, np.ndarray] = {}
        self._signals: dict[_Key, Signals] = {}
        self._candidates: dict[_Key, Candidates] = {}

    @cached_property
    def sessions(self) -> np.ndarray:
        """Each score's row in the market, or one after the last if it has none."""
        return np.repeat(self._day_sessions, np.diff(self._day_bounds))

    @property
    def last_session(self) -> int:
        """The last of `sessions`."""
        return int(self._day_sessions[-1])

    def for_all(self, rules: Sequence[Backtest]) -> "Prepared":
        """Make a copy in which rules share their signals whatever their slots, and do that work for these at once."""
        shared = copy(self)
        shared._least_depth = max(rule.max_positions for rule in rules)
        for rule in rules:
            shared._ranking(rule)
            shared._thresholds_of(rule)
        in_threads(shared.signals, {shared._key_of_signals(rule): rule for rule in rules}.values())
        in_threads(shared.candidates, {shared._key_of_candidates(rule): rule for rule in rules}.values())
        return shared

    def entries(self, rule: Backtest) -> Entries:
        """Find the scores that have a price after the rule's delay, and which of those may be traded."""
        market = self._market
        lending = self._conditions.lending
        has_price = have_prices(self.placed.delayed(rule.delay), market.has_price)
        if not (asks_for_liquidity(rule) or lending.bans.values.any()):
            return Entries(has_price, is_tradeable=has_price, can_borrow=has_price)
        companies = self.placed.companies[has_price].astype(np.int64)
        numbers = market.numbers[self.sessions[has_price] + rule.delay]
        is_tradeable, can_borrow = np.zeros((2, len(has_price)), bool)
        is_tradeable[has_price] = market.liquidity.is_tradeable(market.names.take(companies), numbers, rule)
        can_borrow[has_price] = lending.can_borrow(market.names, companies, numbers)
        return Entries(has_price, is_tradeable, can_borrow)

    def signals(self, rule: Backtest) -> Signals:
        """Find the scores that the rule may follow, whatever its threshold."""
        key = self._key_of_signals(rule)
        if key not in self._signals:
            ranking = self._ranking(rule)
            entries = self.entries(rule)
            has_allowed_side = ranking.strengths > 0
            if rule.side != "long":
                has_allowed_side |= (ranking.strengths < 0) & entries.can_borrow
            may_open = entries.is_tradeable & has_allowed_side
            placed = self.placed.delayed(rule.delay)
            self._signals[key] = signals_of(ranking, placed, self._market, may_open, self._depth(rule))
        return self._signals[key]

    def candidates(self, rule: Backtest) -> Candidates:
        """Find which of the rule's `signals` reach its threshold, and when each is replaced."""
        key = self._key_of_candidates(rule)
        if key not in self._candidates:
            signals = self.signals(rule)
            thresholds = self._thresholds_of(rule)
            replaced_in = np.empty(0, np.int32)
            if rule.hold > 1:
                placed = self.placed.delayed(rule.delay)
                strengths = self._ranking(rule).strengths
                replaced_in = replacements(signals, placed, strengths, thresholds, self._market.has_price)
            self._candidates[key] = Candidates(ends_of_strong(signals, thresholds), replaced_in)
        return self._candidates[key]

    def _ranking(self, rule: Backtest) -> Ranking:
        key = rule.is_by_confidence
        if key not in self._rankings:
            self._rankings[key] = ranking_of(self._scores.strengths(key), self.placed.companies, self._day_bounds)
        return self._rankings[key]

    def _thresholds_of(self, rule: Backtest) -> np.ndarray:
        key = (rule.share, rule.min_confidence)
        if key not in self._thresholds:
            self._thresholds[key] = self._scores.thresholds(rule)
        return self._thresholds[key]

    def _depth(self, rule: Backtest) -> int:
        """Count the signals that are kept of each session. A rule can take no more than it has slots."""
        return max(rule.max_positions, self._least_depth)

    def _key_of_signals(self, rule: Backtest) -> _Key:
        return (rule.delay, rule.is_by_confidence, rule.side, rule.min_price, rule.min_traded_value, self._depth(rule))

    def _key_of_candidates(self, rule: Backtest) -> _Key:
        return (*self._key_of_signals(rule), rule.share, rule.min_confidence, rule.hold > 1)


def _places_in(names: pa.StringArray, companies: pd.Series) -> np.ndarray:
    """Find each of these companies among `names`."""
    written, known = pa.array(companies, pa.large_string()), names.cast(pa.large_string())
    stretches = [written[start : start + _LOOKUP_ROWS] for start in range(0, len(written) + 1, _LOOKUP_ROWS)]
    return np.concatenate(in_threads(lambda some: np.asarray(pc.index_in(some, known), np.int32), stretches))


def _bounds_of_runs(values: np.ndarray) -> np.ndarray:
    """Find where each run of equal values starts, and then where the last ends."""
    is_bound = np.ones(len(values) + 1, bool)
    is_bound[1:-1] = values[1:] != values[:-1]
    return np.flatnonzero(is_bound)
