"""Products of a sparse matrix with several vectors, in one pass. It may lie in a file, so it is not copied."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from newsalpha.core.kernels import kernel, kernel_part, unsigned
from newsalpha.core.wide_steps import LANES, add_scaled

_PARTIAL_SUMS = 4  # of a row, so that no addition waits for the one before
_CACHE_LINE = 64  # bytes


def gram_times(matrix: sparse.csr_array, vectors: np.ndarray) -> np.ndarray:
    """Return `matrix.T @ (matrix @ vectors)`, in float32."""
    return _by_lanes(partial(_add_gram_products, _lanes(_PARTIAL_SUMS)), matrix, vectors)


def transposed_times(matrix: sparse.csr_array, vectors: np.ndarray) -> np.ndarray:
    """Return `matrix.T @ vectors`, in float32."""
    return _by_lanes(_add_transposed_products, matrix, vectors)


def column_moments(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's sum and its sum of squares."""
    moments = np.zeros((matrix.shape[1], 2))
    _add_moments(matrix.data, matrix.indices, moments)
    return moments[:, 0], moments[:, 1]


def _by_lanes(add_products: Callable[..., None], matrix: sparse.csr_array, vectors: np.ndarray) -> np.ndarray:
    """Hand a kernel as many of the vectors at a time as the processor multiplies at once."""
    products = np.empty((matrix.shape[1], vectors.shape[1]), np.float32)
    for first in range(0, vectors.shape[1], LANES):
        some = vectors[:, first : first + LANES]
        given, found = _lanes(len(some)), _lanes(len(products))
        given[:, : some.shape[1]] = some
        add_products(matrix.data, matrix.indices, matrix.indptr, given, found)
        products[:, first : first + LANES] = found[:, : some.shape[1]]
    return products


def _lanes(rows: int) -> np.ndarray:
    """Make zeros of which each row is one line of the cache. A row across two would take twice as long to reach."""
    room = np.zeros((rows + 1) * LANES, np.float32)
    start = -room.ctypes.data % _CACHE_LINE // room.itemsize
    return room[start : start + rows * LANES].reshape(rows, LANES)


@kernel
def _add_gram_products(
    sums: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray,
    row_ends: np.ndarray,
    vectors: np.ndarray,
    products: np.ndarray,
) -> None:
    for row in range(len(row_ends) - 1):
        sums[:] = 0
        for entry in range(row_ends[row], row_ends[row + 1]):
            part = (entry - row_ends[row]) & (_PARTIAL_SUMS - 1)
            add_scaled(sums, part, values[unsigned(entry)], vectors, columns[unsigned(entry)])
        for part in range(1, _PARTIAL_SUMS):
            add_scaled(sums, 0, 1.0, sums, part)
        _spread(values, columns, row_ends[row], row_ends[row + 1], sums, 0, products)


@kernel
def _add_transposed_products(
    values: np.ndarray, columns: np.ndarray, row_ends: np.ndarray, vectors: np.ndarray, products: np.ndarray
) -> None:
    for row in range(len(row_ends) - 1):
        _spread(values, columns, row_ends[row], row_ends[row + 1], vectors, row, products)


@kernel_part
def _spread(
    values: np.ndarray, columns: np.ndarray, start: int, end: int, source: np.ndarray, row: int, products: np.ndarray
) -> None:
    """Add a row of `source`, times each of these entries, to the product of that entry's column."""
    for entry in range(start, end):
        add_scaled(products, columns[unsigned(entry)], values[unsigned(entry)], source, row)


@kernel
def _add_moments(values: np.ndarray, columns: np.ndarray, moments: np.ndarray) -> None:
    for entry in range(len(values)):
        column, value = unsigned(columns[entry]), np.float64(values[entry])
        moments[column, 0] += value
        moments[column, 1] += value * value
