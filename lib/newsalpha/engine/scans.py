"""Summing up a table that grows with the study, without bringing its rows to the driver."""

from collections.abc import Callable, Sequence

from newsalpha.core.threads import CORES, Result, in_threads
from newsalpha.engine.context import Context
from newsalpha.storage.files import Piece

JOB_BYTES = 32 << 20


def scan(context: Context, summarise: Callable[[Sequence[Piece]], Result], pieces: Sequence[Piece]) -> list[Result]:
    """Call the function on groups of the pieces, and return its results in any order. Each must be small."""
    size = _size(pieces)
    count = min(len(pieces), max(CORES, size // JOB_BYTES))
    jobs = [pieces[first::count] for first in range(count)]
    if size <= JOB_BYTES:  # this is read sooner than a task starts
        return in_threads(summarise, jobs)
    return context.engine.run(summarise, jobs, _size)


def _size(pieces: Sequence[Piece]) -> int:
    return sum(piece.size for piece in pieces)
