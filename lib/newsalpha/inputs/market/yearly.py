"""The table `entry_prices`: the prices at which a study trades, with a row for each company and year.

It is stored by year, so a task reads the prices around its own months and is sent none.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.engine.context import Context
from newsalpha.engine.scans import scan
from newsalpha.inputs.market.entry import lacks_entry
from newsalpha.inputs.market.identifiers import strings
from newsalpha.inputs.market.panel import Panel
from newsalpha.storage.files import Piece, read_pieces
from newsalpha.storage.sessions import Sessions

TABLE = "entry_prices"
_BIT_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, as in Fibonacci hashing


def yearly_rows(prices: pa.Table, entry: str, sessions: Sessions) -> pa.Table:
    """Make the table's rows from prices that are in order of `owner` and `number`."""
    _, starts, year_of_session, lengths = np.unique(
        sessions.days.astype("datetime64[Y]"), return_index=True, return_inverse=True, return_counts=True
    )
    numbers = prices["number"].to_numpy()
    years = year_of_session[numbers]
    firsts = np.flatnonzero(np.diff(prices["owner"].to_numpy() * len(starts) + years, prepend=-1))
    offsets = np.append(0, np.cumsum(lengths[years[firsts]]))
    first_numbers = starts[years[firsts]]

    values = np.full(offsets[-1], np.nan)
    shifts = np.repeat(offsets[:-1] - first_numbers, np.diff(firsts, append=len(prices)))
    values[numbers + shifts] = prices[entry].to_numpy()
    columns = {
        "company": prices["company"].take(firsts),
        "session": sessions.days[first_numbers],
        "number": first_numbers,
        "prices": pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), pa.array(values)),
    }
    has_a_price = np.logical_or.reduceat(~np.isnan(values), offsets[:-1])
    return pa.table(columns).filter(has_a_price)


@dataclass(frozen=True)
class YearlyPrices:
    """Where each year's prices lie. It is small enough to send to every task."""

    pieces: dict[int, Piece]

    @classmethod
    def of(cls, context: Context) -> Self:
        """Find the prices. Refuse a study whose prices or index have none of the column `entry`."""
        entry = context.settings.entry
        market = context.source("prices")  # the table only repeats `prices`, whose digest stands for both
        if not market.parts(TABLE):
            raise lacks_entry("prices", entry)
        index = context.read("index", [entry])
        if index[entry].null_count == len(index):
            raise lacks_entry("index", entry)
        return cls({int(part.key[:4]): market.piece(part) for part in market.parts(TABLE)})

    def panel(self, sessions: Sessions, span: slice) -> Panel:
        """Read the prices in a span of sessions. The panel knows of no others."""
        first, end, _ = span.indices(len(sessions))
        first_year, last_year = (sessions.days[number].item().year for number in (first, end - 1))
        years = [_read_year(self.pieces[year]) for year in self.pieces if first_year <= year <= last_year]
        companies = pa.chunked_array([year.companies for year in years], pa.string()).unique()
        panel, grid = Panel.blank(companies, first, end)
        for year in years:
            shared_first = max(first, year.first)
            shared_end = min(end, year.first + year.prices.shape[1])
            wanted = year.prices[:, shared_first - year.first : shared_end - year.first]
            grid[panel.owners(year.companies), shared_first - first : shared_end - first] = wanted
        return panel

    def session_hashes(self, context: Context, length: int) -> np.ndarray:
        """Make a number for each session that changes when any company's price on it does."""
        return np.asarray(np.sum(scan(context, partial(_hashes, length=length), list(self.pieces.values())), axis=0))


class _Year(NamedTuple):
    companies: pa.Array
    first: int  # the number of its first session
    prices: np.ndarray  # a row for each company


def _read_year(piece: Piece) -> _Year:
    rows = read_pieces(TABLE, [piece])
    prices = pc.list_flatten(rows["prices"]).to_numpy()
    return _Year(rows["company"].combine_chunks(), rows["number"][0].as_py(), prices.reshape(len(rows), -1))


def _hashes(years: Sequence[Piece], length: int) -> np.ndarray:
    hashes = np.zeros(length, np.uint64)
    for names, start, prices in map(_read_year, years):
        odd_hashes = np.array([2 * crc32(name.encode()) + 1 for name in strings(names)], np.uint64)
        bits = np.where(np.isnan(prices), 0, prices).view(np.uint64)
        bits *= odd_hashes[:, None]  # an odd factor loses no bit
        bits ^= bits >> np.uint64(32)
        hashes[start : start + prices.shape[1]] = bits.sum(axis=0) * _BIT_MIXER
    return hashes
