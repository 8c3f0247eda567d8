"""What the wide layouts share: finding a sheet's header, and turning its series into a long table."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from newsalpha.errors import InputError
from newsalpha.inputs.market.layouts import Head, PriceFile
from newsalpha.inputs.market.layouts._stretches import STRETCH_ROWS
from newsalpha.inputs.market.quotes import COLUMNS
from newsalpha.inputs.reading.cells import Cells, as_text
from newsalpha.inputs.reading.columns import DAY, fold
from newsalpha.inputs.reading.days import exchange_days
from newsalpha.inputs.reading.numbers import matches
from newsalpha.inputs.reading.table import read_table
from newsalpha.inputs.reading.times import is_date

PRICES = ("adjusted_close", "close")
_QUANTITIES = (*PRICES, "open", "high", "low", "volume", "market_value")
UNUSED = "unused"  # a quantity that no study reads
_UNUSED_TITLES = (
    *("bid", "ask", "vwap", "turnover", "return", "ret", "dividend", "split", "stock split"),
    *("capital gain", "shares", "shares outstanding", "weight", "eps", "pe", "dividend yield", "yield", "rate"),
)
# Our name for each title that says what a series holds.
FIELDS = {fold(title): UNUSED for title in _UNUSED_TITLES}
FIELDS |= {fold(title): ours for ours in _QUANTITIES for title in COLUMNS.usual[ours]}
FIELDS |= {"mv": "market_value", "mcap": "market_value", "vo": "volume", "ri": "adjusted_close", "p": "close"}
# Words that give a longer name away, as in "Daily volumes 2019". The first that it has counts.
_TELLING_WORDS = {
    "adjclose|adjustedclose|returnindex": "adjusted_close",
    "openingprice|openprice": "open",
    "highprice|lowprice": UNUSED,
    "price|close|closing": "close",
    "volume": "volume",
    "marketcap|marketvalue": "market_value",
    "return|dividend|turnover": UNUSED,
}
# What stands above the dates: their own title, or else the label of a row of the header.
_TITLES_ABOVE_DATES = ({*map(fold, DAY)}, {"name", "code", "dscd", "datatype", "price"})
_PROOF_OF_DATES = 5  # rows


class Series(NamedTuple):
    """What one column, or one row, of a sheet holds."""

    symbol: str
    field: str  # one of _QUANTITIES, or UNUSED


def field_of_sheet(file: PriceFile) -> str:
    """Tell from its name what a sheet holds. It is closes unless the name says otherwise."""
    name = fold(file.sheet)
    telling = (field for words, field in _TELLING_WORDS.items() if re.search(words, name))
    field = FIELDS.get(name) or FIELDS.get(name.removesuffix("s")) or next(telling, "close")
    return "close" if file.is_chosen and field in (UNUSED, "high", "low") else field


@dataclass(frozen=True)
class Header:
    """The rows above a sheet's first date. There are none if it has no column of dates."""

    rows: Head  # each with its cell from the column of dates moved to the front, as the row's label
    date_column: int

    @classmethod
    def of(cls, head: Head) -> "Header":
        if len(head) == 1:
            return cls._of_titles(head[0])
        cells = [(place, fold(cell)) for row in head for place, cell in enumerate(row) if cell[:1].isalpha()]
        titled = [place for titles in _TITLES_ABOVE_DATES for place, title in cells if title in titles]
        for column in dict.fromkeys([*titled, 0]):
            rows = [[*row[column : column + 1], *row[:column], *row[column + 1 :]] for row in head]
            if first_dated := _first_dated(rows):
                return cls(rows[:first_dated], column)
        return cls([], 0)

    @classmethod
    def _of_titles(cls, titles: list[str]) -> "Header":
        """Of a Parquet file there are only the titles. pandas stores an index without a name as a column of its own."""
        for place, title in enumerate(titles):
            if fold(title) in _TITLES_ABOVE_DATES[0] or title == "__index_level_0__":
                return cls([[title, *titles[:place], *titles[place + 1 :]]], date_column=place)
        return cls([], date_column=0)

    def titles(self, label: str) -> list[str] | None:
        """Return what the row with this label says of each series, or None if there is no such row."""
        return next((row[1:] for row in self.rows if row and fold(row[0]) == label), None)


def _first_dated(rows: Head) -> int:
    """Find the first row that starts with a date, or return 0. Most rows after it must too, or it may be a code."""
    labels = [(number, row[0]) for number, row in enumerate(rows) if row and row[0]]
    for place, (number, label) in enumerate(labels):
        if is_date(label):
            following = [is_date(label) for _, label in labels[place : place + _PROOF_OF_DATES]]
            if 2 * sum(following) >= len(following):
                return number
    return 0


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """A sheet's series, each with a value for each day."""

    cells: Cells
    days: np.ndarray
    lines: np.ndarray  # a row with the line of each day, or a column with each series'
    series: Sequence[Series | None]  # None for one to pass over
    values: Sequence[pa.Array]  # of each series: text, or a Parquet file's own numbers

    @cached_property
    def places(self) -> dict[str, dict[str, int]]:
        """The place among `values` of each symbol's fields."""
        by_symbol: dict[str, dict[str, int]] = defaultdict(dict)
        for place, (one, cells) in enumerate(zip(self.series, self.values, strict=False)):
            if one is None or one.field == UNUSED or not _has_a_number(cells):  # remarks, or nothing
                continue
            first_of_its_kind = by_symbol[one.symbol].setdefault(one.field, place)
            if first_of_its_kind != place and not self.values[first_of_its_kind].equals(cells):
                raise InputError(f"{self.cells.path}: {one.symbol} has two different series of the same kind.")
        return dict(by_symbol)

    @cached_property
    def fields(self) -> set[str]:
        return {field for places in self.places.values() for field in places}

    def melt(self, symbols: Sequence[str]) -> Cells:
        """Make a row of numbers for each day and each of these symbols that the sheet has."""
        by_symbol = {symbol: self.places[symbol] for symbol in symbols if symbol in self.places}
        first_places = [min(places.values()) for places in by_symbol.values()]
        lines = np.broadcast_to(self.lines, (len(self.values), len(self.days)))[first_places].ravel()
        stacked = {field: self._stacked([places.get(field) for places in by_symbol.values()]) for field in self.fields}
        written = replace(self.cells, columns=stacked, lines=lines, titles={})

        columns: dict[str, pa.Array] = {field: pa.array(written.numbers(field)) for field in sorted(self.fields)}
        columns["date"] = pa.array(np.tile(self.days.astype(np.int32), len(by_symbol))).view(pa.date32())
        symbol_of_row = np.repeat(np.arange(len(by_symbol)), len(self.days))
        columns["symbol"] = pa.array(list(by_symbol), pa.string()).take(symbol_of_row)
        return replace(written, columns=columns)

    def _stacked(self, places: Sequence[int | None]) -> pa.Array:
        """Put series one below the other, as numbers if they all are. One that is None is empty."""
        empty = pa.nulls(len(self.days), pa.float64())
        series = [empty if place is None else self.values[place] for place in places]
        if all(pa.types.is_float64(one.type) or pa.types.is_integer(one.type) for one in series):
            return pa.concat_arrays([empty[:0], *(one.cast(pa.float64(), safe=False) for one in series)])
        return pa.concat_arrays([as_text(one) for one in series])


def read_columns(file: PriceFile, header: Header, series: Sequence[Series | None]) -> Sheet:
    """Read a sheet with a column for each series. `series` describes each column but the dates."""
    cells = read_table(file.source, file.path, len(header.rows) - 1)
    values = list(cells.columns.values())
    dates = values.pop(header.date_column)
    days = exchange_days(cells.with_columns(date=dates), "date", file.sessions)
    return Sheet(cells=cells, days=days, lines=cells.lines, series=series, values=values)


def long_tables(sheets: Sequence[Sheet]) -> Iterator[list[Cells]]:
    """Melt the sheets some symbols at a time, since a long table is several times as large."""
    symbols = sorted({symbol for sheet in sheets for symbol in sheet.places})
    group_count = max(1, sum(len(sheet.places) * len(sheet.days) for sheet in sheets) // STRETCH_ROWS)
    group_size = max(1, math.ceil(len(symbols) / group_count))
    for first in range(0, len(symbols), group_size):
        yield [sheet.melt(symbols[first : first + group_size]) for sheet in sheets]


def _has_a_number(cells: pa.Array) -> bool:
    """Look for a digit, but not in the code of one of Datastream's errors, which start with $$."""
    if cells.null_count == len(cells):
        return False
    is_last_a_number = str(cells[-1])[:1].isdigit()  # as it mostly is, which spares the search
    if is_last_a_number or pa.types.is_float64(cells.type):
        return True
    return bool(matches(as_text(cells), r"^\$?([^$].*)?\d").any())
