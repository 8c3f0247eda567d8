"""Parquet files. Their numbers, dates and timestamps keep their types."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from newsalpha.errors import InputError
from newsalpha.inputs.reading.cells import NUMERIC, TEMPORAL, as_text
from newsalpha.inputs.reading.delimited import BLOCK_CHARS
from newsalpha.inputs.reading.times import is_date_or_time
from newsalpha.storage import filesystem

_MAGIC = b"PAR1"
_BUFFER_BYTES = 1 << 20  # for each column
_LEAST_BATCH_ROWS = 1 << 13
_MOST_BATCH_ROWS = 1 << 17


def is_parquet(path: str) -> bool:
    """Tell by a file's first bytes, since Parquet files have many suffixes, or none."""
    with filesystem.open_unpacked(path) as stream:
        return stream.read(len(_MAGIC)) == _MAGIC


@contextmanager
def opened(path: str) -> Iterator[pq.ParquetFile]:
    """Open a file, and turn any damage that shows while it is read into an InputError."""
    try:
        with filesystem.open_seekable(path) as file:
            # Arrow would otherwise fetch all the row groups that it is asked for before it gives the first rows.
            yield pq.ParquetFile(file, pre_buffer=False, buffer_size=_BUFFER_BYTES)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: cannot read this Parquet file: {error}") from None


def batch_rows(file: pq.ParquetFile) -> int:
    """Estimate how many rows are as large as a block of CSV."""
    metadata = file.metadata
    size = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    rows = BLOCK_CHARS * metadata.num_rows // max(size, 1)
    return int(np.clip(rows, _LEAST_BATCH_ROWS, _MOST_BATCH_ROWS))


def titles_of_no_text(file: pq.ParquetFile) -> set[str]:
    """Name the columns whose values cannot be written as a word, such as vectors and raw bytes."""
    return {column.name for column in file.schema_arrow if not _is_like_text(column.type)}


def _is_like_text(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return _is_like_text(kind.value_type)
    is_text = kind in (pa.string(), pa.large_string(), pa.string_view())
    return is_text or pa.types.is_primitive(kind) or pa.types.is_decimal(kind)


def typed_or_text(values: pa.Array, column: str | None) -> pa.Array:
    """Keep the type of values that are what our column of this name holds, and write any others as text."""
    kind = values.type
    # A float32 goes through text, which gives 0.1 where a cast would give 0.10000000149.
    is_number = pa.types.is_integer(kind) or pa.types.is_float64(kind) or pa.types.is_decimal(kind)
    is_numbered = column is not None and column.isdigit()  # as are all of a wide sheet's
    if (column in NUMERIC or is_numbered) and is_number:
        return values
    if (column in TEMPORAL or is_numbered) and is_date_or_time(kind):
        return values
    return as_text(values)
