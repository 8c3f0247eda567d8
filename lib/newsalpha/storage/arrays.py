"""Small steps between NumPy and Arrow that readers and stages share."""

from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.storage.schemas import whole


def string_column(table: pa.Table, name: str) -> pa.StringArray:
    """Take a column of strings as one array."""
    return cast(pa.StringArray, whole(table[name]))


def list_column(table: pa.Table, name: str) -> pa.ListArray:
    """Take a column of lists as one array."""
    return cast(pa.ListArray, whole(table[name]))


def flatten_lists(lists: pa.ListArray) -> tuple[pa.Array, np.ndarray]:
    """Return the values of all the lists, and the row that each value comes from."""
    return lists.flatten(), pc.list_parent_indices(lists).to_numpy()


def gather_lists(values: pa.Array, rows: np.ndarray, row_count: int) -> pa.ListArray:
    """Put each value into the list of its row. The rows must be in ascending order."""
    offsets = np.searchsorted(rows, np.arange(row_count + 1))
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), values)


def take_or_null(values: pa.Array, places: np.ndarray) -> pa.Array:
    """Take the values at these places, with a null where the place is -1."""
    return values.take(pa.array(places, mask=places < 0))


def nan_as_null(values: np.ndarray) -> pa.Array:
    return pa.array(values, from_pandas=True)


def joined(*columns: pa.Array | pa.ChunkedArray, separator: str = ":") -> pa.StringArray:
    """Write each row's values as one text, such as a key. It is null if any value is."""
    texts = [column.cast(pa.string()) for column in columns]
    rows = pc.call_function("binary_join_element_wise", [*texts, pa.scalar(separator)])
    return cast(pa.StringArray, rows.combine_chunks() if isinstance(rows, pa.ChunkedArray) else rows)
