"""Quotes as rows of plain numbers, and what must be remembered beside them once their files' cells are let go."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.errors import InputError
from newsalpha.inputs.market.identifiers import strings
from newsalpha.inputs.market.quotes import Quotes
from newsalpha.inputs.reading.cells import Cells
from newsalpha.settings import PriceSource

_USUAL = ("close", "open", "volume", "traded_close")  # which every frame has


class Origin(NamedTuple):
    """A table that quotes were read from, or a stretch of a long one."""

    cells: Cells  # without rows; it can still name a line
    is_adjusted: bool
    holds_dividends: bool | None


class Origins:
    """Numbers the tables of one input, and the symbols as they spell them. Its properties are for when all is read."""

    def __init__(self, source: PriceSource) -> None:
        self._source = source
        self.tables: list[Origin] = []
        self._spellings: dict[str, int] = {}

    def rows_of(self, quotes: Quotes) -> pa.Table:
        """Make a row of each quote, with its `origin`, `line`, `spelling` and `day`. A missing number is NaN."""
        said = self._source.dividends
        emptied = replace(quotes.cells, columns={}, lines=np.empty(0, int))
        self.tables.append(Origin(emptied, quotes.is_adjusted, quotes.holds_dividends if said is None else said))
        symbols = quotes.encoded_symbols
        spellings = [self._spellings.setdefault(one, len(self._spellings)) for one in strings(symbols.dictionary)]
        columns = {
            "origin": np.full(len(quotes), len(self.tables) - 1, np.int32),
            "line": quotes.cells.lines,
            "spelling": np.array(spellings, np.int32)[symbols.indices.to_numpy()],
            "day": quotes.days.astype(np.int32),
            "close": quotes.close,
            "open": _prices_only(quotes.open),
            "volume": quotes.volume,
            "traded_close": quotes.traded_close,
            "market_value": quotes.market_value,
            "is_settlement": quotes.is_settlement,
            "is_padding": quotes.is_padding,
        }
        if quotes.high is not None and quotes.low is not None:
            columns |= {"high": _prices_only(quotes.high), "low": _prices_only(quotes.low)}
        return compact({name: values for name, values in columns.items() if values is not None})

    @cached_property
    def symbols(self) -> pa.Array:
        """Every symbol, in order. A row's `series` is its symbol's place here."""
        return pa.array(self._spellings, pa.string()).sort()

    @cached_property
    def series_of_spelling(self) -> np.ndarray:
        return pc.index_in(pa.array(self._spellings, pa.string()), self.symbols).to_numpy().astype(np.int64)

    @property
    def holds_dividends(self) -> bool | None:
        """Whether closes include dividends: as the study says, or else as all the files do. None if unknown."""
        answers = {table.holds_dividends for table in self.tables}
        return answers.pop() if len(answers) == 1 else None

    def fail(self, origin: int, line: int, cause: str) -> NoReturn:
        """Raise an error that names a row's file and line."""
        raise InputError(f"{self.tables[origin].cells.place(line)}: {cause}")


def compact(columns: Mapping[str, np.ndarray]) -> pa.Table:
    """Make a table to put away, with narrow whole numbers and without the columns that hold only NaN."""
    kept = {}
    for name, values in columns.items():
        if values.dtype.kind == "i":
            kept[name] = values.astype(np.int32, copy=False)
        elif not (np.isnan(values[0]) and np.isnan(values).all()):
            kept[name] = values
    return pa.table(kept)


def frame_of(rows: pa.Table, names: Iterable[str]) -> pd.DataFrame:
    """Undo `compact`, for those of these columns that the rows have and the usual quotes. A null is NaN, or False."""
    columns = {name: np.full(len(rows), np.nan) for name in _USUAL if name not in rows.column_names}
    for name in set(names) & set(rows.column_names):
        column = rows[name].fill_null(False) if rows[name].type == pa.bool_() else rows[name]
        columns[name] = column.to_numpy().astype(np.int64) if column.type == pa.int32() else column.to_numpy()
    return pd.DataFrame(columns, copy=False)


def _prices_only(values: np.ndarray) -> np.ndarray:
    return np.where((values > 0) & (values < np.inf), values, np.nan)
