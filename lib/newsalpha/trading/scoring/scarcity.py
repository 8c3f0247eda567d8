"""Telling a dead feed from a quiet day, by what this study's own news has been like."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from newsalpha.storage.sessions import Sessions, session_numbers
from newsalpha.trading.scoring.quiet_sessions import is_quiet

USUAL_SESSIONS = 120
_FEWEST_SESSIONS = 20
_IMPLAUSIBLE = 1e-4  # the chance of so few items, below which the feed is taken to have failed
_QUIET_SHARE = 0.2  # of the usual items, that a quiet session is expected to bring
# The shape of a negative binomial is lower the more its counts vary. No feed is trusted to be steadier than this.
_STEADIEST_SHAPE = 8.0
_BURST = 3  # times the busy days' count; more than that says nothing about how low a day can be
_BUSY_QUANTILE = 0.75


@dataclass(frozen=True)
class Shortfall:
    """Implausibly few items, over one session or over several in a row."""

    first_day: np.datetime64
    last_day: np.datetime64
    items: int
    expected: float

    def __str__(self) -> str:
        is_one_session = self.first_day == self.last_day
        when = f"for {self.last_day}" if is_one_session else f"from {self.first_day} to {self.last_day}"
        return (
            f"News is implausibly scarce {when}: {self.items:,} usable items, where this study expects about "
            f"{self.expected:,.0f}. The feed may have stopped."
        )


class Scarcity:
    """Judges a session's count of items. `known_at` has the instant of each usable item, in microseconds."""

    def __init__(self, known_at: np.ndarray, sessions: Sessions, cutoffs: np.ndarray) -> None:
        self._days = sessions.days
        self._cutoffs = cutoffs
        self._is_quiet = is_quiet(sessions)
        self._numbers = session_numbers(known_at, cutoffs)
        self._time_to_cutoff = cutoffs[self._numbers] - known_at
        self._counts = np.bincount(self._numbers, minlength=len(cutoffs))

    def shortfall(self, number: int, until: int) -> Shortfall | None:
        """Judge what has come for a session by the instant `until`, against other sessions at the same hour.

        A small study has many empty sessions, so an empty one is judged together with the empty ones before it.
        """
        with_news = np.flatnonzero(self._counts[:number])
        if not len(with_news):
            return None
        end_of_news = int(with_news[-1]) + 1
        usual = np.arange(max(end_of_news - USUAL_SESSIONS, with_news[0]), end_of_news)
        usual = usual[~self._is_quiet[usual]]
        if len(usual) < _FEWEST_SESSIONS:
            return None

        is_in_time = self._time_to_cutoff >= self._cutoffs[number] - until
        so_far = np.bincount(self._numbers[is_in_time], minlength=len(self._counts))
        items = int(so_far[number])
        first = number if items else end_of_news
        shares = np.where(self._is_quiet[first : number + 1], _QUIET_SHARE, 1.0)
        whole = _without_bursts(self._counts[usual])
        partial = _without_bursts(so_far[usual])
        expected = float(whole.mean() * shares[:-1].sum() + partial.mean() * shares[-1])
        if items >= expected:
            return None

        # Slow days come in runs, so several sessions are less than as many independent draws.
        shape = _shape_of(whole if first < number else partial) * np.sqrt(len(shares))
        chance = special.betainc(shape, items + 1, shape / (shape + expected))
        if chance >= _IMPLAUSIBLE:
            return None
        return Shortfall(self._days[first], self._days[number], items, expected)


def _without_bursts(counts: np.ndarray) -> np.ndarray:
    return np.asarray(np.minimum(counts, _BURST * (np.quantile(counts, _BUSY_QUANTILE) + 1)))


def _shape_of(counts: np.ndarray) -> float:
    """Fit a negative binomial's shape to the counts' mean and variance."""
    excess_variance = counts.var(ddof=1) - counts.mean()
    if excess_variance <= 0:
        return _STEADIEST_SHAPE
    return float(min(counts.mean() ** 2 / excess_variance, _STEADIEST_SHAPE))
