"""What the wide layouts share: finding a sheet's header, and turning its series into a long table."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from newsalpha.errors import InputError
from newsalpha.inputs.market.layouts import Head, PriceFile
from newsalpha.inputs.market.quotes import COLUMNS
from newsalpha.inputs.reading.cells import Cells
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
        cells = [(place, fold(cell)) for row in head for place, cell in enumerate(row) if cell[:1].isalpha()]
        titled = [place for titles in _TITLES_ABOVE_DATES for place, title in cells if title in titles]
        for column in dict.fromkeys([*titled, 0]):
            rows = [[*row[column : column + 1], *row[:column], *row[column + 1 :]] for row in head]
            if first_dated := _first_dated(rows):
                return cls(rows[:first_dated], column)
        return cls([], 0)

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


def read_columns(file: PriceFile, header: Header, series: Sequence[Series | None]) -> Cells:
    """Read a sheet as a long table. `series` describes each column but the dates, with None for one to pass over."""
    sheet = read_table(file.source, file.path, len(header.rows) - 1)
    values = [sheet.text(column) for column in sheet.columns]
    del values[header.date_column]
    dated = sheet.with_columns(date=sheet.text(str(header.date_column)))
    days = exchange_days(dated, "date", file.sessions)
    return melt(sheet, days=days, lines=sheet.lines, series=series, values=values)


def melt(
    sheet: Cells,
    *,
    days: np.ndarray,
    lines: np.ndarray,
    series: Sequence[Series | None],
    values: Sequence[pa.StringArray],
) -> Cells:
    """Make a row of numbers for each symbol and day.

    `values` has an array for each series. `lines` is a row with the line of each day, or a column with each series'.
    """
    by_symbol = _places_by_symbol(sheet, series, values)
    fields = {field for places in by_symbol.values() for field in places}
    or_empty = [*values, pa.repeat("", len(days))]
    texts: dict[str, pa.Array] = {
        field: pa.concat_arrays([or_empty[places.get(field, -1)] for places in by_symbol.values()]) for field in fields
    }
    first_places = [min(places.values()) for places in by_symbol.values()]
    lines = np.broadcast_to(lines, (len(values), len(days)))[first_places].ravel()
    written = replace(sheet, columns=texts, lines=lines, titles={})

    columns: dict[str, pa.Array] = {field: pa.array(written.numbers(field)) for field in sorted(fields)}
    columns["date"] = pa.array(np.tile(days, len(by_symbol)))
    symbol_of_row = np.repeat(np.arange(len(by_symbol)), len(days))
    columns["symbol"] = pa.array(list(by_symbol), pa.string()).take(symbol_of_row)
    return replace(written, columns=columns)


def _places_by_symbol(
    sheet: Cells, series: Sequence[Series | None], values: Sequence[pa.StringArray]
) -> dict[str, dict[str, int]]:
    """Find the place among `values` of each symbol's fields."""
    by_symbol: dict[str, dict[str, int]] = defaultdict(dict)
    for place, (one, cells) in enumerate(zip(series, values, strict=False)):
        if one is None or one.field == UNUSED or not _has_a_number(cells):  # remarks, or nothing
            continue
        first_of_its_kind = by_symbol[one.symbol].setdefault(one.field, place)
        if not values[first_of_its_kind].equals(cells):
            raise InputError(f"{sheet.path}: {one.symbol} has two different series of the same kind.")
    return by_symbol


def _has_a_number(cells: pa.StringArray) -> bool:
    """Look for a digit, but not in the code of one of Datastream's errors, which start with $$."""
    is_last_a_number = str(cells[-1])[:1].isdigit()  # as it mostly is, which spares the search
    return is_last_a_number or bool(matches(cells, r"^\$?([^$].*)?\d").any())
