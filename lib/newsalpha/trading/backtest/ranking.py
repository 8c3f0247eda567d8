"""Each day's scores in order of size. That depends on no price, so all rules share it."""

from typing import NamedTuple

import numpy as np

from newsalpha.core.kernels import kernel
from newsalpha.core.threads import in_threads

_BLOCK_DAYS = 256  # are sorted at once, which keeps the temporary arrays small
_COMPANY_BITS = 32


class Ranking(NamedTuple):
    strengths: np.ndarray  # by score
    order: np.ndarray  # the scores by day, and strongest first


def ranking_of(strengths: np.ndarray, companies: np.ndarray, bounds: np.ndarray) -> Ranking:
    """Rank the scores between each two `bounds`. A tie goes to the company whose identifier comes first."""
    ranking = Ranking(strengths, np.empty(len(strengths), np.int32))

    def rank(block: np.ndarray) -> None:
        # NumPy sorts the rows of a table several times as fast as a kernel can, but leaves ties in any order.
        places = np.argsort(_keys(strengths, block, np.diff(block).max()), axis=1)
        if _note_order(ranking, places, block):
            _settle_ties(ranking, companies, block)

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
def _note_order(ranking: Ranking, places: np.ndarray, bounds: np.ndarray) -> bool:
    """Turn each day's places into scores, and tell whether any two of a day are of equal size."""
    strengths, order = ranking
    has_ties = False
    for day in range(len(places)):
        size_before = np.nan
        for place in range(bounds[day + 1] - bounds[day]):
            score = bounds[day] + places[day, place]
            order[bounds[day] + place] = score
            has_ties |= abs(strengths[score]) == size_before
            size_before = abs(strengths[score])
    return has_ties


def _settle_ties(ranking: Ranking, companies: np.ndarray, bounds: np.ndarray) -> None:
    """Put each day's scores of equal size in order of company."""
    order = ranking.order[bounds[0] : bounds[-1]]
    sizes = np.abs(ranking.strengths[order])
    starts_run = np.append(True, sizes[1:] != sizes[:-1])
    starts_run[bounds[:-1] - bounds[0]] = True
    keys = starts_run.cumsum() << _COMPANY_BITS | companies[order]
    order[:] = order[np.argsort(keys, kind="stable")]
