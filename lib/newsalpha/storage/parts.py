"""Parts: the rows that are replaced together. Tasks write them to Parquet files, and the driver commits those."""

import hashlib
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from newsalpha.core.instants import micros
from newsalpha.storage import filesystem
from newsalpha.storage.files import DataFile
from newsalpha.storage.keys import BY_MONTH
from newsalpha.storage.schemas import SCHEMAS, conform, whole
from newsalpha.storage.schemas.columns import REAL

BATCH_BYTES = 16 << 20
_DIGEST_BYTES = 12
_LIST_SEPARATOR = "\x1f"
# Columns that hold long texts or identifiers. A dictionary and statistics would cost time and spare nothing.
_UNREPEATED_TEXTS = {
    "headline",
    "body",
    "text",
    "readable",
    "tokens",
    "headlines",
    "versions",
    "version_id",
    "story_id",
    "document_id",
}
# Readers skip rows by the statistics of these columns, but their values seldom repeat.
_UNREPEATED_NUMBERS = {"issued_at", "known_at", "position"}


@dataclass(frozen=True)
class Part:
    """The rows of one key. The Delta log says which files hold them."""

    table: str
    key: str
    rows: int
    size: int  # about how many bytes they take
    digest: str  # of whatever they were derived from
    first_known: int | None = None  # the span of `known_at`, in microseconds
    last_known: int | None = None
    file: DataFile | None = None  # only until it is committed


def joined_by_key(parts: Iterable[Part]) -> list[Part]:
    """Make one part of those that share a key, as when several tasks have read one large file."""
    by_key: dict[str, Part] = {}
    for part in parts:
        if earlier := by_key.get(part.key):
            ends = (earlier.first_known, earlier.last_known, part.first_known, part.last_known)
            known = [end for end in ends if end is not None]
            part = replace(
                part,
                rows=earlier.rows + part.rows,
                size=earlier.size + part.size,
                first_known=min(known, default=None),
                last_known=max(known, default=None),
            )
        by_key[part.key] = part
    return list(by_key.values())


class PartWriter:
    """Writes one or more parts to one file, which is made only if there are rows.

    The file's name is new each time, so a retried task is harmless. Where several writers share a key, each has its
    `turn`, from 0, by which their files' names sort, and so their rows are read.
    """

    def __init__(self, table: str, folder: str, key: str, run_id: str, prefix: str = "part", turn: int = 0) -> None:
        self.table = table
        self.key = key
        if table in BY_MONTH and key:
            prefix = key
        self._path = filesystem.join(folder, f"{prefix}-{run_id}-{turn:04x}{uuid.uuid4().hex[:8]}.parquet")
        self._writer: pq.ParquetWriter | None = None
        self._waiting: list[pa.Table] = []  # for the next row group
        self._waiting_bytes = 0
        self._ended_parts: list[Part] = []
        self._rows_in_part = 0
        self._known_extremes: list[int] = []  # the first and last `known_at` of each batch in the part

    def write(self, rows: pa.Table) -> None:
        """Add rows to the present part. They need the table's columns, in any order."""
        if not rows.num_rows:
            return
        rows = conform(rows, self.table)
        self._rows_in_part += rows.num_rows
        if "known_at" in rows.column_names:
            extremes = pc.min_max(rows["known_at"].cast(pa.int64())).as_py()
            self._known_extremes += extremes.values()
        self._waiting.append(rows)
        self._waiting_bytes += rows.nbytes
        if self._waiting_bytes >= BATCH_BYTES:
            self._flush()

    def end_part(self, key: str, digest: str) -> None:
        """Record the rows since the last part as this key's. `digest` stands for whatever they were derived from."""
        if self._rows_in_part:
            part = Part(
                table=self.table,
                key=key,
                rows=self._rows_in_part,
                size=0,  # known once the file is closed
                digest=digest,
                first_known=min(self._known_extremes, default=None),
                last_known=max(self._known_extremes, default=None),
            )
            self._ended_parts.append(part)
        self._rows_in_part = 0
        self._known_extremes = []

    def close(self, digest: str = "") -> list[Part]:
        """End the last part, which has the writer's own key. Finish the file, and return all of its parts."""
        self.end_part(self.key, digest)
        if self._waiting:
            self._flush()
        if self._writer is None:
            return []
        self._writer.close()
        file = DataFile.of_footer(self.table, self._path, size=self._sink.tell(), footer=self._writer.writer.metadata)
        self._sink.close()
        return [replace(part, size=file.size * part.rows // file.rows, file=file) for part in self._ended_parts]

    def _flush(self) -> None:
        rows = pa.concat_tables(self._waiting)
        self._waiting = []
        self._waiting_bytes = 0
        if self._writer is None:
            self._sink = filesystem.create(self._path)
            described = _described_columns(self.table)
            repeating = [name for name in described if name not in _UNREPEATED_NUMBERS]
            self._writer = pq.ParquetWriter(
                self._sink, rows.schema, compression="snappy", use_dictionary=repeating, write_statistics=described
            )
        self._writer.write_table(rows)


def _described_columns(table: str) -> list[str]:
    """Name the columns that get statistics, and most of them a dictionary.

    Of real numbers only the prices of ticks repeat. Looking for repeats among others takes half the time of a write.
    """
    reals_repeat = table == "ticks"
    columns = [column for column in SCHEMAS[table] if column.name not in _UNREPEATED_TEXTS]
    return [column.name for column in columns if reals_repeat or column.type != REAL]


class MonthWriter:
    """Writes rows that arrive in order of session to one part a month. `digests` has one for each month.

    Tasks may share a month, each with a run of whole sessions. Their files take turns by their first days.
    """

    def __init__(self, table: str, folder: str, digests: dict[str, str], run_id: str) -> None:
        self._table = table
        self._folder = folder
        self._digests = digests
        self._run_id = run_id
        self._month_writer: PartWriter | None = None
        self._parts: list[Part] = []

    def write(self, rows: pa.Table) -> None:
        month_of_row = rows["session"].to_numpy().astype("datetime64[M]")
        months, starts, counts = np.unique(month_of_row, return_index=True, return_counts=True)
        for month, start, count in zip(months, starts, counts, strict=True):
            self._writer_for(str(month), first_day=rows["session"][start].as_py().day).write(rows.slice(start, count))

    def close(self) -> list[Part]:
        """Finish the last month's file, and return the parts of all months."""
        self._end_month()
        return self._parts

    def _writer_for(self, month: str, first_day: int) -> PartWriter:
        if self._month_writer is None or self._month_writer.key != month:
            self._end_month()
            self._month_writer = PartWriter(self._table, self._folder, key=month, run_id=self._run_id, turn=first_day)
        return self._month_writer

    def _end_month(self) -> None:
        if self._month_writer is not None:
            self._parts += self._month_writer.close(self._digests[self._month_writer.key])
            self._month_writer = None


def digest_of(*values: object) -> str:
    """Hash some values by their repr, which must therefore be the same in every process and every release."""
    return hashlib.blake2b(repr(values).encode(), digest_size=_DIGEST_BYTES).hexdigest()


def content_digest(rows: pa.Table) -> str:
    """Hash a table's values, to the same digest however they are chunked or sliced."""
    digest = hashlib.sha256()  # which most processors have instructions for
    for column in rows.columns:
        for content in _canonical_arrays(whole(column)):
            digest.update(np.ascontiguousarray(content).view(np.uint8).data)
    return digest.hexdigest()[: 2 * _DIGEST_BYTES]


def _canonical_arrays(values: pa.Array) -> Iterator[np.ndarray]:
    """Yield where a column's nulls are, and then its other values. Arrow's own buffers would differ with slicing."""
    yield np.packbits(values.is_valid().to_numpy(zero_copy_only=False))
    if pa.types.is_list(values.type):
        values = pc.binary_join(values, _LIST_SEPARATOR)  # type: ignore[assignment]
    values = values.drop_null()
    if pa.types.is_string(values.type):
        encoded = values.dictionary_encode()
        yield np.frombuffer(repr(encoded.dictionary.to_pylist()).encode(), np.uint8)
        yield encoded.indices.to_numpy(zero_copy_only=False)
    elif pa.types.is_timestamp(values.type):
        yield micros(values)
    else:
        yield values.to_numpy(zero_copy_only=False)


def batched(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Join small tables into batches of some megabytes, keeping the order of their rows."""
    waiting: list[pa.Table] = []
    waiting_bytes = 0
    for rows in tables:
        waiting.append(rows)
        waiting_bytes += rows.nbytes
        if waiting_bytes >= BATCH_BYTES:
            yield pa.concat_tables(waiting)
            waiting = []
            waiting_bytes = 0
    if waiting:
        yield pa.concat_tables(waiting)
