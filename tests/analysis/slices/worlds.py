"""Synthetic scores and returns whose truth is known. The score predicts in group 0 alone, and each world tries to fool."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.signal import lfilter

from newsalpha.analysis.events.controls import Surroundings
from newsalpha.analysis.slices.effect import cumulative_effect
from newsalpha.core.statistics.groups import ScoredRows, measure_groups, sides_of
from newsalpha.core.statistics.ranks import SortedValues
from newsalpha.engine.tables import Tables
from newsalpha.storage.schemas import SCHEMAS
from tests.helpers import new_york


@dataclass(frozen=True)
class World:
    sizes: tuple[int, ...] = (2000,) * 6  # of the groups
    days: int = 250
    shared: float = 0  # the size of the shocks that a group's scores, and apart from them its returns, share in a day
    unequal: bool = False  # volatility differs by group, over time and with the score's size
    lumpy: bool = False  # most rows fall on a few days
    fold_days: int = 10_000  # each refit moves all scores, and each fold has its own mean return
    ties: bool = False
    horizon: int = 1  # over which the shared shocks overlap, while the scores' persist
    effect: float = 0.15

    def draw(self, seed):
        rng = np.random.default_rng(seed)
        groups = np.repeat(np.arange(len(self.sizes)), self.sizes)
        chances = rng.pareto(1.2, self.days) + 0.05 if self.lumpy else np.ones(self.days)
        days = rng.choice(self.days, len(groups), p=chances / chances.sum())
        folds = days // self.fold_days
        shape = len(self.sizes), self.days + self.horizon

        memory = 1 - 1 / self.horizon
        moods = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=shape))
        shocks = lfilter(np.ones(self.horizon) / np.sqrt(self.horizon), 1, rng.normal(size=shape))[:, self.horizon :]
        own_scores = rng.normal(size=len(days))
        if self.ties:
            own_scores = np.sign(own_scores) * (np.abs(own_scores) > 1.5) * 2.5
        scores = own_scores + self.shared * moods[groups, days]
        returns = rng.standard_t(3, len(days)) / np.sqrt(3) + self.shared * shocks[groups, days]
        returns += self.effect * own_scores * (groups == 0)
        if self.unequal:
            returns *= 2.0**groups * np.exp(rng.normal(size=self.days))[days] * (0.5 + np.abs(scores))
        if folds.any():
            scores += 3 * rng.normal(size=folds.max() + 1)[folds]
            returns += 0.3 * rng.normal(size=folds.max() + 1)[folds]
        rows = ScoredRows(days, folds, scores, returns, is_doubtful=np.zeros(len(days), bool))
        return measure_groups(rows, groups, len(self.sizes), self.horizon)

    def outcome(self, seed):
        """Say whether the IC finds the planted group, whether it finds another, and the same of the spread."""
        figures = self.draw(seed)
        spreads = figures.spread - figures.spread_margin, figures.spread + figures.spread_margin
        intervals = (figures.ic_low, figures.ic_high), spreads
        return [found for low, high in intervals for found in (low[0] > 0, (low * high > 0)[1:].any())]


WORLDS = {
    "independent rows": World(),
    "shared days": World(shared=0.7, effect=0.4),
    "30 small groups": World(sizes=(2000, *(60,) * 30)),
    "small groups on shared days": World(sizes=(2000, *(80,) * 20), days=60, shared=0.7, effect=0.8),
    "unequal volatility": World(unequal=True),
    "most rows on a few shared days": World(lumpy=True, shared=0.7, effect=0.8),
    "a refit every month, small groups": World(sizes=(2000, *(80,) * 20), days=500, fold_days=21),
    "mostly tied scores": World(ties=True),
    "returns of 10 sessions": World(days=750, shared=0.7, horizon=10, effect=0.6),
}


class PriceTables(Tables):
    """The market's tables, from returns with a row for each session and a column for each stock."""

    FIRST = 12_000  # the number of the first session

    def __init__(self, returns, index):
        count, stocks = returns.shape
        numbers = self.FIRST + np.arange(count)
        closes = 100 * np.cumprod(1 + returns, axis=0)
        self.names = pa.array([f"S{stock}" for stock in range(stocks)])
        self.tables = {
            "sessions": new_york().to_table(),
            "price_faults": SCHEMAS["price_faults"].empty_table(),
            "index": pa.table({"number": numbers, "close": np.cumprod(1 + index), "open": np.full(count, np.nan)}),
            "prices": pa.table(
                {
                    "company": self.names.take(np.repeat(np.arange(stocks), count)),
                    "number": np.tile(numbers, stocks),
                    "close": closes.T.ravel(),
                    "open": np.full(closes.size, np.nan),
                }
            ),
        }

    def read(self, table, columns=None):
        return self.tables[table].select(columns) if columns else self.tables[table]

    def has(self, table):
        return table in self.tables

    def source(self, table):
        raise NotImplementedError


def effect_on_noise(seed, days=400, stocks=40, share=0.3):
    """The cumulative effect of a useless score that lasts for months, in stocks that move with their sectors."""
    rng = np.random.default_rng(seed)
    sectors = np.arange(stocks) % 4
    index = rng.normal(0, 0.01, days)
    own = rng.standard_t(4, (days, stocks)) * rng.uniform(0.004, 0.02, stocks)
    returns = index[:, None] * rng.uniform(0.5, 1.5, stocks) + rng.normal(0, 0.01, (days, 4))[:, sectors] + own
    noise = rng.normal(size=(days, stocks)) + rng.normal(size=(days, 4))[:, sectors]
    day, stock = np.nonzero(rng.random((days, stocks)) < share)
    scores = lfilter([1], [1, -0.98], noise, axis=0)[day, stock]
    tables = PriceTables(returns, index)
    around = Surroundings(tables=tables, entry="close", companies=tables.names.take(stock), numbers=tables.FIRST + day)
    folds = np.zeros(len(day), np.intp)
    sides = sides_of(SortedValues(scores).centred_ranks(folds), folds)
    return cumulative_effect(around, sides, np.zeros(len(day), bool)).set_index("day")
