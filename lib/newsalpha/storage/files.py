"""A table's Parquet files, and reading their rows in the order in which they were written."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from newsalpha.core.instants import to_micros
from newsalpha.core.threads import in_threads
from newsalpha.errors import InputError
from newsalpha.storage import filesystem, footers
from newsalpha.storage.footers import Bounds
from newsalpha.storage.keys import BY_SOURCE, KEY_COLUMNS, in_order, key_columns_of, key_of, order_of, with_keys
from newsalpha.storage.schemas import SCHEMAS, in_schema

# Two random numbers, so that no file of the user's has such a name. A `mixed` file may hold its rows in any order.
OUR_NAME = re.compile(r"\.?(part|mixed|\d{4}-\d\d)-[0-9a-f]{8}-[0-9a-f]{12}\.parquet")
NEVER = np.iinfo(np.int64).max  # later than any instant
_ALL_TIME = (-NEVER, NEVER)
_ALL_KEYS = ("", "\U0010ffff")

TimeSpan = tuple[int, int]  # the first and last instant, in microseconds


@dataclass(frozen=True)
class DataFile:
    """One file of a table, with the ranges by which a reader can pass it over."""

    path: str
    size: int
    rows: int
    first_key: str  # no row's key lies outside these two
    last_key: str
    first_known: int  # the same for `known_at`, in microseconds
    last_known: int
    statistics: str | None = None  # for the Delta log, unless that has them already

    @classmethod
    def of_bounds(
        cls, table: str, path: str, *, size: int, rows: int, bounds: Bounds, statistics: str | None = None
    ) -> "DataFile":
        """Describe a file by its columns' bounds. Without bounds it may hold any key and any time."""
        first_key, last_key = _key_span(table, bounds)
        first_known, last_known = _known_span(bounds)
        return cls(
            path=path,
            size=size,
            rows=rows,
            first_key=first_key,
            last_key=last_key,
            first_known=first_known,
            last_known=last_known,
            statistics=statistics,
        )

    @classmethod
    def of_footer(cls, table: str, path: str, size: int, footer: pq.FileMetaData) -> "DataFile":
        """Describe a file by its own Parquet footer, which also gives the statistics for the Delta log."""
        groups = footers.row_groups(footer)
        bounds = footers.bounds_of(groups)
        statistics = footers.delta_statistics(groups, bounds)
        return cls.of_bounds(table, path, size=size, rows=footer.num_rows, bounds=bounds, statistics=statistics)

    @property
    def name(self) -> str:
        return filesystem.base_name(self.path)

    @property
    def is_plain(self) -> bool:
        """Whether it holds one key's rows, in the order in which we wrote them, so that they need no sorting."""
        has_one_key = self.first_key == self.last_key
        return has_one_key and OUR_NAME.fullmatch(self.name) is not None and not self.name.startswith("mixed")


def bounded_columns(table: str) -> list[str]:
    """Name the columns whose bounds a `DataFile` keeps, if the table has them."""
    return ["known_at", *key_columns_of(table)]


def _key_span(table: str, bounds: Bounds) -> tuple[str, str]:
    if table not in KEY_COLUMNS:
        return "", ""
    first, last = bounds.get(KEY_COLUMNS[table], (None, None))
    if not (first and last):
        return _ALL_KEYS
    return key_of(first), key_of(last)


def _known_span(bounds: Bounds) -> TimeSpan:
    first, last = bounds.get("known_at", (None, None))
    if not (first and last):
        return _ALL_TIME
    return to_micros(_in_utc(first)), to_micros(_in_utc(last)) + footers.LOST_MICROS


def _in_utc(instant: datetime) -> datetime:
    return instant if instant.tzinfo else instant.replace(tzinfo=UTC)


@contextmanager
def opened(path: str) -> Iterator[pq.ParquetFile]:
    """Open one of a table's files. If reading it fails, tell the user what to do."""
    try:
        with filesystem.open_seekable(path) as file:
            yield pq.ParquetFile(file, coerce_int96_timestamp_unit="us")
    except (pa.ArrowInvalid, OSError) as error:
        may_be_the_network = isinstance(error, OSError) and not filesystem.is_local(path)
        if may_be_the_network:
            raise
        raise InputError(f"{path}: cannot be read ({error}). If it is damaged, delete it and run again.") from None


@dataclass(frozen=True)
class Piece:
    """Some of a table's rows, which a task can read by itself: those of one key, or all that are in some files."""

    table: str
    files: tuple[DataFile, ...]
    key: str | None = None

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    def stream(self, columns: Sequence[str] | None = None, known_within: TimeSpan | None = None) -> Iterator[pa.Table]:
        """Read a row group at a time. Those whose `known_at` lies wholly outside a span may be passed over."""
        names = _names(self.table, columns)
        if self.key is None or self._has_only_plain_files():
            return self._row_groups(names, known_within)
        return self._rows_of_key(self.key, names, known_within)

    def read_in_order(self, columns: Sequence[str] | None = None) -> pa.Table:
        """Read all of the files' rows, in the order in which they were written."""
        names = _names(self.table, columns)
        whole_files = [Piece(self.table, (file,)) for file in self.files]
        if self._has_only_plain_files():
            return read_pieces(self.table, whole_files, names)
        rows = read_pieces(self.table, whole_files, self._with_sorting_columns(names))
        return in_order(rows, self.table).select(names)

    def take(self, column: str, rows: np.ndarray) -> Iterator[pa.ChunkedArray]:
        """Read a column's values in these rows, which ascend. Row groups that hold none of them are not read."""
        if not self._has_only_plain_files():
            yield read_pieces(self.table, [self], [column])[column].take(rows)
            return
        start = 0
        for file in self.files:
            with opened(file.path) as parquet:
                for number, group in enumerate(footers.row_groups(parquet.metadata)):
                    end = start + group.num_rows
                    first, last = np.searchsorted(rows, [start, end])
                    if first < last:
                        values = parquet.read_row_group(number, [column])[column]
                        yield values.take(rows[first:last] - start)
                    start = end

    def _has_only_plain_files(self) -> bool:
        return all(file.is_plain for file in self.files)

    def _rows_of_key(self, key: str, names: list[str], known_within: TimeSpan | None) -> Iterator[pa.Table]:
        """Pick one key's rows out of files that may hold others too, and put them back in order."""
        groups = self._row_groups(self._with_sorting_columns(names), known_within)
        picked = (with_keys(rows, self.table, {key}) for rows in groups)
        filled = (rows for rows in picked if len(rows))
        if self.table in BY_SOURCE:  # a source file's rows may not fit in memory, and their positions order them
            for rows in filled:
                yield in_order(rows, self.table).select(names)
        elif all_groups := list(filled):
            yield in_order(pa.concat_tables(all_groups), self.table).select(names)

    def _with_sorting_columns(self, names: list[str]) -> list[str]:
        return list(dict.fromkeys([*names, *key_columns_of(self.table), *order_of(self.table)]))

    def _row_groups(self, names: list[str], known_within: TimeSpan | None) -> Iterator[pa.Table]:
        schema = pa.schema([SCHEMAS[self.table].field(name) for name in names])
        for file in self.files:
            may_hold_other_keys = bool(self.key) and not file.is_plain
            can_skip_groups = known_within is not None or may_hold_other_keys
            with opened(file.path) as parquet:
                for number in range(parquet.num_row_groups):
                    if can_skip_groups and not self._may_be_wanted(parquet.metadata.row_group(number), known_within):
                        continue
                    yield in_schema(parquet.read_row_group(number, columns=names), schema)

    def _may_be_wanted(self, group: pq.RowGroupMetaData, known_within: TimeSpan | None) -> bool:
        """Tell by its statistics whether a row group may hold rows of this piece's key and of the span."""
        bounds = footers.bounds_of([group], bounded_columns(self.table))
        first_key, last_key = _key_span(self.table, bounds)
        first_known, last_known = _known_span(bounds)
        first_wanted, last_wanted = known_within or _ALL_TIME
        may_hold_key = self.key is None or first_key <= self.key <= last_key
        return may_hold_key and first_known <= last_wanted and last_known >= first_wanted


def read_pieces(table: str, pieces: Iterable[Piece], columns: Sequence[str] | None = None) -> pa.Table:
    """Read some pieces in threads, and join their rows in the given order."""

    def read(piece: Piece) -> list[pa.Table]:
        return list(piece.stream(columns))

    pieces = list(pieces)
    groups_by_piece = in_threads(read, pieces) if len(pieces) > 1 else map(read, pieces)
    groups = [group for of_piece in groups_by_piece for group in of_piece]
    if not groups:
        return SCHEMAS[table].empty_table().select(_names(table, columns))
    return pa.concat_tables(groups)


def _names(table: str, columns: Sequence[str] | None) -> list[str]:
    return list(columns or SCHEMAS[table].names)
