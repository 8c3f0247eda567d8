"""A daily series for each company, looked up many at a time. Its memory follows the rows, not companies × sessions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view

from newsalpha.storage.parts import digest_of
from newsalpha.storage.sessions import Sessions


def by_session(table: pa.Table, column: str, length: int) -> np.ndarray:
    """Lay a column out by session number, with NaN for the sessions that the table lacks."""
    values = np.full(length, np.nan)
    values[table["number"].to_numpy()] = table[column].to_numpy()
    return values


def session_returns(levels: np.ndarray) -> np.ndarray:
    """Turn levels into returns. They are NaN on either side of a missing level, so that none bridges a halt."""
    return np.append(np.nan, levels[1:] / levels[:-1] - 1)


def month_span(sessions: Sessions, first: str, last: str, before: int, after: int) -> slice:
    """Find the sessions from one month to another, with so many `before` and `after` them."""
    starts = np.array([np.datetime64(first), np.datetime64(last) + 1], "datetime64[D]")
    start, end = sessions.on_or_after(starts).tolist()
    return slice(max(start - before, 0), end + after)


def month_digests(sessions: Sessions, series: Sequence[np.ndarray], before: int, after: int) -> Callable[[str], str]:
    """Make a function that hashes these series over a month's sessions, and so many `before` and `after` them."""

    def digest(month: str) -> str:
        span = month_span(sessions, month, month, before, after)
        return digest_of([values[span].tobytes().hex() for values in series])

    return digest


@dataclass(frozen=True, kw_only=True)
class Panel:
    """Each company's values from its first session to its last, laid end to end with a NaN between two companies.

    A company's number, or `owner`, is its place in `names`. The arrays by owner have one more entry, without any
    value, which answers for owner -1: a company that is unknown.
    """

    names: pa.Array
    firsts: np.ndarray  # by owner: the number of its first session
    lasts: np.ndarray  # by owner: the number of its last session
    offsets: np.ndarray  # by owner: what to add to a session's number to find its place in `values`
    values: np.ndarray

    @classmethod
    def of(cls, rows: pa.Table, values: str | np.ndarray) -> "Panel":
        """Lay out rows that have a `company` and a session's `number`. `values` is a column's name, or its like."""
        companies = rows["company"]
        numbers = rows["number"].to_numpy().astype(np.int32, copy=False)
        # A company's rows mostly follow each other, and each such run is looked up once.
        starts_run = np.ones(len(rows), bool)
        starts_run[1:] = pc.not_equal(companies[1:], companies[:-1]).to_numpy()
        run_starts = np.flatnonzero(starts_run)
        of_runs = companies.filter(starts_run).combine_chunks().dictionary_encode()
        owners = of_runs.indices.to_numpy()

        entries = len(of_runs.dictionary) + 1
        firsts = np.full(entries, np.iinfo(np.int32).max, np.int32)
        np.minimum.at(firsts, owners, np.minimum.reduceat(numbers, run_starts))
        firsts[-1] = 0
        lasts = np.full(entries, -1, np.int32)
        np.maximum.at(lasts, owners, np.maximum.reduceat(numbers, run_starts))

        lengths = lasts - firsts + 2  # with the NaN before each
        ends = np.cumsum(lengths, dtype=np.int64)
        places_of_firsts = ends - lengths + 1
        offsets = places_of_firsts - firsts
        laid_out = np.full(ends[-1] + 1, np.nan)
        places = np.repeat(offsets[owners], np.diff(run_starts, append=len(rows)))
        places += numbers
        laid_out[places] = rows[values].to_numpy() if isinstance(values, str) else values
        return cls(names=of_runs.dictionary, firsts=firsts, lasts=lasts, offsets=offsets, values=laid_out)

    @classmethod
    def blank(cls, names: pa.Array, first: int, end: int) -> tuple["Panel", np.ndarray]:
        """Make a panel without values, and the grid of its companies by these sessions through which to fill it."""
        entries = len(names) + 1
        length = end - first + 1  # with the NaN before each
        values = np.full(entries * length + 1, np.nan)
        panel = cls(
            names=names,
            firsts=np.full(entries, first),
            lasts=np.full(entries, end - 1),
            offsets=np.arange(entries) * length + 1 - first,
            values=values,
        )
        return panel, values[:-1].reshape(entries, length)[:-1, 1:]

    def owners(self, companies: pa.Array | pa.ChunkedArray) -> np.ndarray:
        """Number these companies as the panel does, with -1 for those that it lacks."""
        return np.asarray(pc.index_in(companies, self.names).fill_null(-1).to_numpy())

    def at(self, owners: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """Look up each owner's value on a session, or NaN if it has none. The two arrays broadcast."""
        # A session outside an owner's span lands on the NaN beside it.
        clipped = np.clip(numbers, self.firsts[owners] - 1, self.lasts[owners] + 1)
        return np.asarray(self.values[self.offsets[owners] + clipped])

    def returns(self, owners: np.ndarray, firsts: np.ndarray, count: int) -> np.ndarray:
        """Make a row for each owner, of its returns in `count` sessions from its entry in `firsts` on."""
        is_inside = (self.firsts[owners] <= firsts) & (firsts + count - 1 <= self.lasts[owners])
        levels = np.empty((len(owners), count + 1))
        if is_inside.any():  # such a row is copied whole, which is much faster than looking up each of its values
            starts = self.offsets[owners] + firsts - 1
            levels[is_inside] = sliding_window_view(self.values, count + 1)[starts[is_inside]]
        levels[~is_inside] = self.at(owners[~is_inside, None], firsts[~is_inside, None] + np.arange(-1, count))
        return np.asarray(levels[:, 1:] / levels[:, :-1] - 1)
