"""Each day's scores in order of size. That depends on no price, so all rules share it."""

from typing import NamedTuple

import numpy as np

from newsalpha.core.kernels import kernel
from newsalpha.core.threads import in_threads

_BLOCK_DAYS = 256  # are sorted at once, which keeps the temporary arrays small


class Ranking(NamedTuple):
    strengths: np.ndarray  # by score
    order: np.ndarray  # the scores by day, and strongest first


def ranking_of(strengths: np.ndarray, companies: np.ndarray, bounds: np.ndarray) -> Ranking:
    """Rank the scores between each two `bounds`. A tie goes to the company whose identifier comes first."""
    ranking = Ranking(strengths, np.empty(len(strengths), np.int32))

    def rank(block: np.ndarray) -> None:
        # NumPy sorts the rows of a table several times as fast as a kernel can, but leaves ties in any order.
        places = np.argsort(_keys(strengths, block, np.diff(block).max()), axis=1)
        _note_order(ranking, places, companies, block)

    in_threads(rank, [bounds[day : day + _BLOCK_DAYS + 1] for day in range(0, len(bounds) - 1, _BLOCK_DAYS)])
    return ranking


@kernel
def _keys(strengths: np.ndarray, bounds: np.ndarray, width: int) -> np.ndarray:
    """Make a row for each day, in which a stronger score has a lower key, and what fills the row has the highest."""
    keys = np.empty((len(bounds) - 1, width))
    for day in range(len(keys)):
        count = bounds[day + 1] - bounds[day]
        for place in range(count):
            size = abs(strengths[bounds[day] + place])
            keys[day, place] = -size if size > 0 else 0.0
        for place in range(count, width):
            keys[day, place] = place + 1
    return keys


@kernel
def _note_order(ranking: Ranking, places: np.ndarray, companies: np.ndarray, bounds: np.ndarray) -> None:
    """Turn each day's places into scores, and put those of equal size in order of company."""
    strengths, order = ranking
    for day in range(len(places)):
        first, end = bounds[day], bounds[day + 1]
        for row in range(first, end):
            order[row] = first + places[day, row - first]
        first_tied = first
        for row in range(first + 1, end + 1):
            if row < end and abs(strengths[order[row]]) == abs(strengths[order[first_tied]]):
                continue
            if row > first_tied + 1:
                tied = order[first_tied:row].copy()
                for rank, place in enumerate(np.argsort(companies[tied])):
                    order[first_tied + rank] = tied[place]
            first_tied = row
