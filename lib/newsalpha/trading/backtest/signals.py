"""The scores that a rule may follow, with what holding each of them needs to know.

Rows are in order of session, and `bounds[t]` is the first row of session t. They are few and lie close together,
since a sweep spends more time waiting for memory than computing.
"""

from typing import NamedTuple

import numpy as np

from newsalpha.core.kernels import kernel, unsigned
from newsalpha.trading.backtest.market import Market
from newsalpha.trading.backtest.ranking import Ranking


class Placed(NamedTuple):
    """Where the scores lie in the market."""

    # By session: the scores that are entered in it.
    firsts: np.ndarray
    ends: np.ndarray

    # By score.
    companies: np.ndarray
    folds: np.ndarray

    def delayed(self, delay: int) -> "Placed":
        """Enter each score so many sessions later."""
        firsts, ends = np.pad([self.firsts, self.ends], [(0, 0), (delay, 0)])
        return self._replace(firsts=firsts[: len(self.firsts)], ends=ends[: len(self.ends)])


class Signals(NamedTuple):
    """The scores that may open a position, by session and strongest first."""

    bounds: np.ndarray
    first_halted: np.ndarray  # by session: its first row without a price in the next, or else the end of its rows
    sessions: np.ndarray  # of entry, after any delay
    companies: np.ndarray
    folds: np.ndarray
    strengths: np.ndarray  # signed; the size is what is compared with the threshold
    returns: np.ndarray  # the company's, in the session after the entry
    betas: np.ndarray  # as known after the entry


@kernel
def have_prices(placed: Placed, has_price: np.ndarray) -> np.ndarray:
    """Say of each score whether it has a price to enter at."""
    firsts, ends, companies, _ = placed
    found = np.zeros(len(companies), np.bool_)
    for t in range(len(firsts)):
        for score in range(firsts[t], ends[t]):
            found[score] = has_price[t, companies[score]]
    return found


def signals_of(ranking: Ranking, placed: Placed, market: Market, may_open: np.ndarray, depth: int) -> Signals:
    """Lay out the scores that `may_open` marks, but only the `depth` strongest of each session."""
    most_rows = np.minimum(placed.ends - placed.firsts, depth).sum()
    by_session = np.zeros((2, len(market.days) + 1), np.int64)
    signals = Signals(*by_session, *np.empty((3, most_rows), np.int32), *np.empty((3, most_rows)))
    _choose(signals, ranking, placed, may_open, depth)
    _look_up(signals, market.has_price, market.returns, market.betas)
    by_row = (values[: signals.bounds[-1]] for values in signals[len(by_session) :])
    return Signals(*by_session, *by_row)


@kernel
def _choose(signals: Signals, ranking: Ranking, placed: Placed, may_open: np.ndarray, depth: int) -> None:
    strengths, order = ranking
    firsts, ends, companies, folds = placed
    bounds, _, signal_sessions, signal_companies, signal_folds, signal_strengths, _, _ = signals
    chosen = np.empty(len(order) + 1, np.int32)  # pages that are never touched take no memory
    for t in range(len(firsts)):
        count = 0
        for rank in range(firsts[t], ends[t]):
            chosen[count] = order[rank]
            count += may_open[order[rank]]  # a branch would be guessed wrong too often
            if count == depth:
                break
        start = bounds[t]
        bounds[t + 1] = start + count
        for place in range(count):
            row, score = unsigned(start + place), unsigned(chosen[place])
            signal_sessions[row] = t
            signal_companies[row] = companies[score]
            signal_folds[row] = folds[score]
            signal_strengths[row] = strengths[score]


@kernel
def _look_up(signals: Signals, has_price: np.ndarray, returns: np.ndarray, betas: np.ndarray) -> None:
    bounds, first_halted, _, companies, _, _, signal_returns, signal_betas = signals
    for t in range(len(returns)):
        next_session = min(t + 1, len(returns) - 1)  # what is held after the last earns nothing
        first_halted[t] = bounds[t + 1]
        # Each of these loops is short, so that the processor can wait for many of its reads at once.
        for row in range(unsigned(bounds[t]), unsigned(bounds[t + 1])):
            signal_returns[row] = returns[next_session, unsigned(companies[row])]
        for row in range(unsigned(bounds[t]), unsigned(bounds[t + 1])):
            signal_betas[row] = betas[t + 1, unsigned(companies[row])]
        for row in range(bounds[t], bounds[t + 1]):
            if not has_price[next_session, unsigned(companies[row])]:
                first_halted[t] = row
                break
