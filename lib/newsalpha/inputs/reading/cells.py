"""Rows of a user's table under our column names, and their conversion to numbers, dates and times."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, NoReturn, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.errors import InputError
from newsalpha.inputs.reading import numbers
from newsalpha.inputs.reading.times import AmbiguousDates, Stamps, TimeParser, is_date_or_time
from newsalpha.settings import Source

# Our columns of numbers. Their cells show which decimal mark a file uses.
NUMERIC = (
    "close",
    "adjusted_close",
    "open",
    "volume",
    "rate",
    "price",
    "bid",
    "ask",
    "return",
    "market_excess",
    "mom",
    "score",
    "weight",
    "strength",
    "dividend",
    "fee",
    "fee_bps",
    "market_value",
    "price_index",
)
# Our columns of dates or times, in the inputs that can be large.
TEMPORAL = ("date", "time", "updated")

_QUOTED_CHARS = 60  # of a cell in a message


class Broken(NamedTuple):
    """A row that could not be split into cells."""

    line: int
    cause: str
    text: str


class Part(NamedTuple):
    """One of several sheets or files whose rows are numbered on from one to the next."""

    lines_before: int
    path: str
    sheet: str
    unit: str


@dataclass
class Cells:
    """A batch of rows. Each row knows its place in the file, so that an error can point to it."""

    source: Source
    path: str
    # Trimmed strings, never null. In a NUMERIC or TEMPORAL column, Parquet's own numbers, dates or timestamps.
    columns: dict[str, pa.Array]
    lines: np.ndarray  # each row's number in the file, from 1
    titles: dict[str, str]  # what the file calls each column
    broken: list[Broken] = field(default_factory=list)
    unit: str = "line"  # what `lines` counts: "line", "row" or "record"
    filtered: int = 0  # rows that the input's `where` left out
    separator: str = ""
    sheet: str = ""  # the one that this batch is from, if the workbook has several
    parts: Sequence[Part] = ()  # where `lines` run through sheets or files
    others: dict[str, pa.Array] = field(default_factory=dict)  # further columns, as text, under the file's titles

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    def text(self, column: str) -> pa.StringArray:
        """Return a column's cells as text, or empty cells if the file lacks the column."""
        if column not in self:
            return pa.repeat("", len(self))
        return as_text(self.columns[column])

    def row_text(self, row: int) -> str:
        """Write one row's cells with commas between them, to show a row that is rejected."""
        return ",".join(self._cell_text(row, column) for column in self.columns)

    def with_columns(self, **columns: pa.Array) -> "Cells":
        return replace(self, columns=self.columns | columns)

    def matches(self, column: str, pattern: str) -> np.ndarray:
        """Mark the rows whose cell contains a match of a regular expression."""
        return numbers.matches(self.text(column), pattern)

    def where(self, keep: np.ndarray) -> "Cells":
        """Keep the marked rows."""
        if keep.all():
            return self
        columns = {name: cells.filter(keep) for name, cells in self.columns.items()}
        others = {title: cells.filter(keep) for title, cells in self.others.items()}
        return replace(self, columns=columns, others=others, lines=self.lines[keep])

    def place(self, line: int) -> str:
        """Name one of `lines` for a message, as in "prices.xlsx, sheet '2019', row 7"."""
        return f"{self._part_of(line).path}, {self.place_in_file(line)}"

    def place_in_file(self, line: int) -> str:
        part = self._part_of(line)
        sheet = f"sheet '{part.sheet}', " if part.sheet else ""
        return f"{sheet}{part.unit} {line - part.lines_before}"

    def _part_of(self, line: int) -> Part:
        earlier = [part for part in self.parts if part.lines_before < line]
        return earlier[-1] if earlier else Part(0, self.path, self.sheet, self.unit)

    def fail(self, row: int, cause: str) -> NoReturn:
        """Raise an error that names the file and this row's line."""
        raise InputError(f"{self.place(self.lines[row])}: {cause}")

    def refuse(self, is_bad: np.ndarray, column: str, cause: str) -> None:
        """Raise an error that quotes the first bad cell, if there is one."""
        if is_bad.any():
            row = int(is_bad.argmax())
            self.fail(row, f"{self.quote(row, column)} {cause}")

    def refuse_broken(self) -> None:
        """Raise an error for the first broken row, if there is one."""
        if self.broken:
            first = self.broken[0]
            raise InputError(f"{self.place(first.line)}: {first.cause}.")

    def quote(self, row: int, column: str) -> str:
        """Name a cell for a message, by its text and its column's title."""
        return f"'{self._cell_text(row, column)[:_QUOTED_CHARS]}' in the column '{self._title(column)}'"

    def filled(self, column: str) -> pa.StringArray:
        """Return the text of a column in which an empty cell is an error."""
        cells = self.text(column)
        first_empty = pc.index(cells, "").as_py()
        if first_empty >= 0:
            self.fail(first_empty, f"the column '{self._title(column)}' is empty.")
        return cells

    def _title(self, column: str) -> str:
        return self.titles.get(column) or column

    def _cell_text(self, row: int, column: str) -> str:
        if column not in self:
            return ""
        return str(as_text(self.columns[column].slice(row, 1))[0])

    def numbers(self, column: str) -> np.ndarray:
        """Read a column as floats, with NaN where a value or the whole column is missing."""
        if column not in self:
            return np.full(len(self), np.nan)
        plain = self._plain_numbers.get(column)
        is_typed = not pa.types.is_string(self.columns[column].type)
        if plain is not None and (is_typed or self._decimal_mark == "."):
            return plain
        if self._decimal_mark is None:
            has_mark = self.matches(column, r"\d[.,]\d")
            self.refuse(has_mark, column, 'could be read two ways. Add `decimal: "."` or `decimal: ","` to this input.')
        values, is_bad = numbers.parse_numbers(self.text(column), self._decimal_mark or ".")
        self.refuse(is_bad, column, "is not a number.")
        return values

    @cached_property
    def _plain_numbers(self) -> dict[str, np.ndarray | None]:
        """The values of each numeric column, or None for one that is not written as a program would write it."""
        return {column: numbers.plain_numbers(self.columns[column]) for column in NUMERIC if column in self}

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark that the study names or the numbers prove, or None if it stays in doubt."""
        if self.source.decimal:
            return self.source.decimal
        if all(values is not None for values in self._plain_numbers.values()):
            return "."
        proven = numbers.decimal_mark([self.text(column) for column in self._plain_numbers])
        if proven is None and self.separator == ";":
            return ","  # files are separated by semicolons because their commas are decimal marks
        return proven

    def stamps(self, column: str, parser: TimeParser) -> Stamps:
        """Read a column of dates or times. A cell that is neither is marked as not valid."""
        if self.is_typed_time(column) and parser.pattern is None:
            return Stamps.of_typed(self.columns[column])
        cells = self.text(column)
        try:
            return parser.parse(cells)
        except AmbiguousDates as doubt:
            row = max(pc.index(cells, str(doubt)).as_py(), 0)
            cure = "Add `date_order: dmy` or `date_order: mdy` to this input."
            self.fail(row, f"{self.quote(row, column)} could have the day or the month first. {cure}")

    def is_typed_time(self, column: str) -> bool:
        """Tell whether the file itself declares a column to hold dates or timestamps."""
        return column in self and is_date_or_time(self.columns[column].type)

    def days(self, *columns: str, optional: bool = False) -> list[np.ndarray]:
        """Read columns of dates, as they are written, with NaT where an optional one is empty.

        Columns that are read together settle for each other whether the day or the month comes first.
        """
        if all(self.holds_only_dates(column) for column in columns):
            return [self.columns[column].to_numpy(zero_copy_only=False) for column in columns]
        parser = TimeParser(self.source.date_order, self.source.time_format)
        stamps = self._stacked(columns).stamps(columns[0], parser)
        days = np.split(stamps.days, len(columns))
        for column, values in zip(columns, days, strict=True):
            is_bad = np.isnat(values)
            if optional:
                is_bad &= ~numbers.is_missing(self.text(column))
            self.refuse(is_bad, column, "is not a date.")
        return days

    def holds_only_dates(self, column: str) -> bool:
        cells = self.columns.get(column)
        return cells is not None and cells.type == pa.date32() and cells.null_count == 0

    def _stacked(self, columns: Sequence[str]) -> "Cells":
        """Put these columns one below the other, under the name of the first."""
        if len(columns) == 1:
            return self
        stacked = pa.concat_arrays([self.text(column) for column in columns])
        return replace(self, columns={columns[0]: stacked}, lines=np.tile(self.lines, len(columns)))


def as_text(values: pa.Array) -> pa.StringArray:
    """Write a column of any type as text. A null becomes an empty cell, and a list's items are joined by commas."""
    if isinstance(values, pa.StringArray) and values.null_count == 0:
        return values
    if pa.types.is_list(values.type) or pa.types.is_large_list(values.type):
        values = pc.call_function("binary_join", [values.cast(pa.list_(pa.string())), pa.scalar(",")])
    elif pa.types.is_timestamp(values.type):
        values = values.cast(pa.timestamp("us", values.type.tz), safe=False)
        if values.type.tz == "UTC":  # Arrow writes a time with a zone ten times as slowly as one without
            without_zone = values.view(pa.timestamp("us")).cast(pa.string())
            values = pc.call_function("binary_join_element_wise", [without_zone, pa.scalar("Z"), pa.scalar("")])
    return cast(pa.StringArray, values.cast(pa.string()).fill_null(""))


def concatenate(batches: Sequence[Cells]) -> Cells:
    """Join batches of one file. A column that some lack is empty in their rows."""
    first = batches[0]
    kinds = {name: column.type for batch in batches for name, column in batch.columns.items()}
    other_titles = dict.fromkeys(title for batch in batches for title in batch.others)
    return replace(
        first,
        others={title: pa.concat_arrays([_other(batch, title) for batch in batches]) for title in other_titles},
        columns={name: pa.concat_arrays([_or_empty(batch, name, kinds[name]) for batch in batches]) for name in kinds},
        titles={name: title for batch in reversed(batches) for name, title in batch.titles.items()},
        lines=np.concatenate([batch.lines for batch in batches]),
        broken=[row for batch in batches for row in batch.broken],
        filtered=sum(batch.filtered for batch in batches),
    )


def stack(tables: Sequence[Cells]) -> Cells:
    """Join tables of several files or sheets, so that each row can still name its place."""
    parts = []
    renumbered = []
    lines_before = 0
    for table in tables:
        parts.append(Part(lines_before, table.path, table.sheet, table.unit))
        renumbered.append(replace(table, lines=table.lines + lines_before))
        lines_before += int(table.lines.max(initial=0))
    return replace(concatenate(renumbered), parts=parts)


def _other(batch: Cells, title: str) -> pa.Array:
    return batch.others[title] if title in batch.others else pa.repeat("", len(batch))


def _or_empty(batch: Cells, column: str, kind: pa.DataType) -> pa.Array:
    if column in batch:
        return batch.columns[column]
    return batch.text(column) if pa.types.is_string(kind) else pa.nulls(len(batch)).cast(kind)
