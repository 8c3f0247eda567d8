"""Work on the three arrays of a CSR matrix, which may lie in a file: values, their columns, and each row's end."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from newsalpha.core.kernels import kernel, unsigned
from newsalpha.models.spool import Spool


def matrix_over(values: np.ndarray, columns: np.ndarray, row_ends: np.ndarray, width: int) -> sparse.csr_array:
    """Make a matrix that shares these arrays. scipy's constructor would copy them into memory."""
    matrix = sparse.csr_array((len(row_ends) - 1, width), dtype=values.dtype)
    matrix.data = values
    matrix.indices = columns
    matrix.indptr = row_ends
    return matrix


class Rows(NamedTuple):
    values: np.ndarray
    columns: np.ndarray
    row_ends: np.ndarray  # after a zero


class RowWriter:
    """Builds a matrix some rows at a time. A large one moves to files."""

    def __init__(self, width: int, most_entries: int) -> None:
        self._index_type = np.int32 if most_entries <= np.iinfo(np.int32).max else np.int64
        self._last_entry_of = np.full(width, -1, self._index_type)  # by column, counted from the matrix's first
        self._values = Spool(np.float32)
        self._columns = Spool(self._index_type)
        self._row_ends = [np.zeros(1, np.int64)]
        self._entries = 0

    def count(self, found: np.ndarray, offsets: np.ndarray) -> Rows:
        """Count the n-grams of the next texts, which must then be appended.

        For each length and place, `found` has the column of the n-gram that starts there, or -1.
        """
        values, columns = np.empty(found.size, np.float32), np.empty(found.size, np.int32)
        row_ends = np.zeros(len(offsets), np.int64)
        _fill_rows(found, offsets, self._last_entry_of, self._entries, values, columns, row_ends)
        return Rows(values[: row_ends[-1]], columns[: row_ends[-1]], row_ends)

    def append(self, rows: Rows) -> None:
        self._values.append(rows.values)
        self._columns.append(rows.columns)
        self._row_ends.append(self._entries + rows.row_ends[1:])
        self._entries += len(rows.values)

    def matrix(self) -> sparse.csr_array:
        row_ends = np.concatenate(self._row_ends).astype(self._index_type)
        return matrix_over(self._values.array(), self._columns.array(), row_ends, width=len(self._last_entry_of))


@kernel
def _fill_rows(
    found: np.ndarray,
    offsets: np.ndarray,
    last_entry_of: np.ndarray,
    earlier_entries: int,
    values: np.ndarray,
    columns: np.ndarray,
    row_ends: np.ndarray,
) -> None:
    entries = 0
    for text in range(len(offsets) - 1):
        row_start = entries
        for level in range(len(found)):
            for place in range(offsets[text], offsets[text + 1]):
                column = found[level, unsigned(place)]
                if column < 0:
                    continue
                last_entry = last_entry_of[unsigned(column)] - earlier_entries
                if last_entry < row_start:
                    last_entry_of[unsigned(column)] = earlier_entries + entries
                    values[unsigned(entries)] = 1
                    columns[unsigned(entries)] = column
                    entries += 1
                else:
                    values[unsigned(last_entry)] += 1
        row_ends[text + 1] = entries


@kernel
def weigh_rows(values: np.ndarray, columns: np.ndarray, row_ends: np.ndarray, weights: np.ndarray) -> None:
    """Multiply the values by their columns' weights, and scale each row to unit length."""
    for row in range(len(row_ends) - 1):
        squares = 0.0
        for entry in range(row_ends[row], row_ends[row + 1]):
            values[entry] *= weights[columns[entry]]
            squares += np.float64(values[entry]) ** 2
        scale = 1 / np.sqrt(squares) if squares else 0.0
        for entry in range(row_ends[row], row_ends[row + 1]):
            values[entry] *= scale
