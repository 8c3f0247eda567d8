"""Grouping by any column that the news, or the signals, came with."""

from functools import cached_property, partial
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.analysis.slices.grouping import Bins, Grouping, by_number, by_value, encoded
from newsalpha.analysis.slices.standard import DEFAULT_BANDS, Read, months_of
from newsalpha.core.threads import in_threads
from newsalpha.inputs.market.identifiers import strings
from newsalpha.inputs.reading.cells import as_text
from newsalpha.inputs.reading.columns import fold
from newsalpha.inputs.reading.numbers import parse_numbers, plain_numbers

# A column of numbers with more distinct values is cut into bands. Whole numbers are often codes.
_MOST_WHOLE_NUMBERS = 50
_MOST_FRACTIONS = 10
_ROWS_SAMPLED = 1000  # of each chunk, for the titles


class OtherColumns:
    """The lists of `title=value` that the scored rows have."""

    def __init__(self, read: Read) -> None:
        self._read = read

    @cached_property
    def _lists(self) -> pa.ChunkedArray:
        return self._read("other_columns")

    @property
    def rows_without(self) -> int:
        """How many rows come from stories that were stored without their other columns."""
        return self._lists.null_count

    def titles(self, rows_a_chunk: int | None = None) -> list[str]:
        """List the columns' titles, from all rows or from the first of each chunk."""
        entries = [cast(pa.ListArray, chunk)[:rows_a_chunk].flatten() for chunk in self._lists.chunks]
        parts = pc.split_pattern(pa.chunked_array(entries, pa.string()).combine_chunks(), "=", max_splits=1)
        return strings(pc.list_element(parts, 0).unique())

    def values(self, name: str) -> pa.ChunkedArray | None:
        """Read the column of this title, in any spelling, or return None if no row has it."""
        values = self._values_under(name)
        for rows_a_chunk in (_ROWS_SAMPLED, None):  # listing the titles of all rows is slow
            if values.null_count < len(values):
                return values
            if spellings := [title for title in self.titles(rows_a_chunk) if fold(title) == fold(name)]:
                values = self._values_under(spellings[0])
        return values if values.null_count < len(values) else None

    def _values_under(self, title: str) -> pa.ChunkedArray:
        return pa.chunked_array(in_threads(partial(_values_after, f"{title}="), self._lists.chunks), pa.string())


def _values_after(start: str, lists: pa.ListArray) -> pa.Array:
    """Take the rest of each list's entry that starts so, or null if it has none."""
    entries = lists.flatten()
    places = np.flatnonzero(pc.starts_with(entries, start))
    place_of_row = np.full(len(lists), -1)
    place_of_row[pc.list_parent_indices(lists).to_numpy()[places]] = places
    found = entries.take(pa.array(place_of_row, mask=place_of_row < 0))
    return pc.binary_replace_slice(found, 0, len(start.encode()), "")


def by_column(texts: pa.ChunkedArray, read: Read, bins: Bins | None) -> Grouping | None:
    """Group by a column's values, or by bands if they are many numbers. Return None if `bins` meets other texts."""
    numbers = None if bins == 0 else _as_numbers(texts)
    if numbers is not None and (bins or _are_many(numbers)):
        return by_number(numbers, months_of(read), bins or DEFAULT_BANDS)
    return None if bins else by_value(*encoded(texts))


def _as_numbers(texts: pa.ChunkedArray) -> np.ndarray | None:
    """Read texts as numbers, with either decimal mark. Return None if any is not one."""
    cells = as_text(texts.combine_chunks())
    for mark in ".,":
        _, is_bad = parse_numbers(cells[:_ROWS_SAMPLED], mark)
        if is_bad.any():  # which spares a column of words the rest
            continue
        if (plain := plain_numbers(cells)) is not None:
            return plain
        numbers, is_bad = parse_numbers(cells, mark)
        if not is_bad.any():
            return numbers
    return None


def _are_many(numbers: np.ndarray) -> bool:
    ascending = np.sort(numbers[~np.isnan(numbers)])
    distinct_count = 1 + np.count_nonzero(np.diff(ascending))
    are_whole = (ascending == ascending.round()).all()
    return bool(distinct_count > (_MOST_WHOLE_NUMBERS if are_whole else _MOST_FRACTIONS))
