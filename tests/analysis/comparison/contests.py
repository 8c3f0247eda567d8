"""Synthetic contests whose truth is known: a study and its variants, each a score on the same stocks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from newsalpha import Study
from newsalpha.analysis.comparison.contest import Entrant, standings
from newsalpha.core.statistics.ranks import daily_ic
from tests.helpers import new_york


@dataclass(frozen=True)
class Contest:
    """Returns are fat-tailed, and their volatility comes in spells. Only the last variant may know anything."""

    days: int = 250
    likeness: float = 0.0  # the correlation of two variants' scores
    holds: tuple = (1,)  # taken in turn, from the study on
    horizon: int = 1
    persistence: float = 0.0  # of a score, from one day to the next
    cost_bps: float = 0.0
    skill: float = 0.0  # the correlation of the last variant's score with the next return
    variants: int = 20
    stocks: int = 20

    def draw(self, seed):
        """Return the daily returns, and each run's scores. Both have a row for each day and a column for each stock."""
        rng = np.random.default_rng(seed)
        shape = self.days + self.horizon, self.stocks
        shocks = rng.standard_t(5, shape) * np.sqrt(3 / 5)
        volatility = 0.015 * np.exp(0.4 * _persistent(rng.normal(size=(shape[0], 1)), 0.95))
        common, *own = (_persistent(rng.normal(size=shape), self.persistence) for _ in range(self.variants + 2))
        scores = [np.sqrt(self.likeness) * common + np.sqrt(1 - self.likeness) * one for one in own]
        scores[-1] = np.sqrt(1 - self.skill**2) * scores[-1] + self.skill * np.roll(shocks, -1, axis=0)
        return shocks * volatility, [one[: self.days] for one in scores]

    def standings(self, seed):
        return standings(self.entrants(seed), self.horizon)

    def entrants(self, seed):
        """Trade each score in overlapping books, and measure it as `compare` does."""
        returns, all_scores = self.draw(seed)
        ahead = sum(returns[later : self.days + later] for later in range(1, self.horizon + 1))
        days = np.repeat(np.arange(self.days), self.stocks)
        entrants = []
        for number, scores in enumerate(all_scores):
            hold = self.holds[number % len(self.holds)]
            weights = lfilter(np.ones(hold) / hold, 1, np.sign(scores) / self.stocks, axis=0)
            costs = self.cost_bps * np.abs(np.diff(weights, axis=0, prepend=0)).sum(axis=1)
            alpha = pd.Series(1e4 * (weights * returns[1 : self.days + 1]).sum(axis=1) - costs)
            ic = pd.Series(daily_ic(days, scores.ravel(), ahead.ravel()).pooled)
            own = {"net_return_bps": alpha, "net_alpha_bps": alpha, "ic": ic}
            first = entrants[0].own if entrants else own
            entrants.append(Entrant(own, {measure: own[measure] - first[measure] for measure in own}, hold))
        return entrants

    def study(self, seed, out):
        """Return a study of the first score, and the other scores as frames for its key `signals`."""
        returns, all_scores = self.draw(seed)
        calendar = new_york().days
        days = calendar[calendar >= np.datetime64("2002-01-01")][: len(returns)]
        symbols = [f"S{number:04}X" for number in range(self.stocks)]
        index = np.cumprod(1 + np.random.default_rng([seed, 1]).normal(0, 0.008, len(days)))
        closes = 100 * index[:, None] * np.cumprod(1 + returns, axis=0)
        noons = pd.DatetimeIndex(days[: self.days]).tz_localize("America/New_York") + pd.Timedelta(hours=12)
        rows = pd.MultiIndex.from_product([noons, symbols], names=["time", "symbol"]).to_frame(index=False)
        first, *others = (rows.assign(score=scores.ravel()) for scores in all_scores)
        prices = pd.DataFrame(closes, pd.Index(days, name="date"), pd.Index(symbols, name="symbol")).stack()
        study = Study(
            exchange="XNYS",
            signals=first,
            companies=pd.DataFrame({"symbol": symbols, "name": symbols}),
            prices={"path": prices.rename("close").reset_index(), "dividends": True},
            index={"path": pd.DataFrame({"date": days, "close": 1000 * index}), "dividends": True},
            backtest={"hold": self.holds[0], "cost_bps": self.cost_bps, "borrow_bps": 0},
            out=out,
        )
        return study, others


def _persistent(shocks, persistence):
    """Filter shocks into a series of variance 1 that keeps this share of itself each day."""
    scale = np.sqrt(1 - persistence**2)
    return lfilter([scale], [1, -persistence], shocks, axis=0, zi=(1 - scale) * shocks[:1])[0]
