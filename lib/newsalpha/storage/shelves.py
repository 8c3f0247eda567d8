"""Regrouping more rows than memory holds: they are put away as they come, and taken out by a whole number."""

import mmap
import tempfile
import threading
from contextlib import AbstractContextManager
from itertools import pairwise
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

MEMORY_BYTES = 192 << 20  # what comes after so much goes to a temporary file
_SHELF_ROWS = 1 << 18  # small tables wait until there are so many


class _Shelf(NamedTuple):
    """Rows in order of their keys."""

    rows: pa.Table | slice  # or else their bytes in the file
    keys: np.ndarray  # the distinct ones
    starts: np.ndarray  # the first row of each key, and the end


class Shelves(AbstractContextManager["Shelves"]):
    """Holds tables by their column `key`, of numbers from 0 up. Threads may share it.

    The rows of a key come out in the order in which they were put. A column that some tables lack is null there.
    """

    def __init__(self, key: str) -> None:
        self._key = key
        self._shelves: list[_Shelf] = []
        self._waiting: list[pa.Table] = []
        self._waiting_rows = 0
        self._bytes = 0
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def __exit__(self, *_: object) -> None:
        self._shelves = []
        if self._file:
            self._file.close()

    def put(self, rows: pa.Table) -> None:
        with self._lock:
            self._waiting.append(rows)
            self._waiting_rows += len(rows)
            if self._waiting_rows >= _SHELF_ROWS:
                self._shelve()

    def ranges(self, rows_each: int) -> list[range]:
        """Divide the keys from 0 to the last into ranges of about so many rows. None is without rows."""
        shelves = self._all_shelves()
        counts = np.zeros(max((shelf.keys[-1] + 1 for shelf in shelves), default=0), np.int64)
        for shelf in shelves:
            counts[shelf.keys] += np.diff(shelf.starts)
        keys = np.flatnonzero(counts)
        range_of_key = (np.cumsum(counts) - counts)[keys] // rows_each
        ends = keys[np.diff(range_of_key, append=-1) != 0] + 1
        return [range(start, end) for start, end in pairwise([0, *ends.tolist()])]

    def take(self, keys: range) -> pa.Table:
        """Read the rows of these keys, of which there must be some."""
        shelves = self._all_shelves()
        # A map of its own, so that the pages which it touches are let go with the rows.
        mapped = pa.py_buffer(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) if self._file else b"")
        found = []
        for shelf in shelves:
            start, end = shelf.starts[np.searchsorted(shelf.keys, [keys.start, keys.stop])]
            if start < end:
                rows = (
                    pa.ipc.open_stream(mapped[shelf.rows]).read_all() if isinstance(shelf.rows, slice) else shelf.rows
                )
                found.append(rows.slice(start, end - start))
        return pa.concat_tables(found, promote_options="default").combine_chunks()

    def _all_shelves(self) -> list[_Shelf]:
        with self._lock:
            self._shelve()
            return self._shelves

    def _shelve(self) -> None:
        if not self._waiting_rows:
            return
        rows = pa.concat_tables(self._waiting, promote_options="default").combine_chunks()
        self._waiting = []
        self._waiting_rows = 0
        keys = rows[self._key].to_numpy()
        if (keys[1:] < keys[:-1]).any():
            order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")  # a radix sort up to 16 bits
            rows = rows.take(order)
            keys = keys[order]
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        self._bytes += rows.nbytes
        stored = rows if self._bytes <= MEMORY_BYTES else self._written(rows)
        self._shelves.append(_Shelf(stored, keys[starts], np.append(starts, len(rows))))

    def _written(self, rows: pa.Table) -> slice:
        # It has no name, so even a killed run leaves nothing behind.
        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        start = self._file.tell()
        with pa.ipc.new_stream(self._file, rows.schema) as writer:  # type: ignore[arg-type]
            writer.write_table(rows)
        self._file.flush()
        return slice(start, self._file.tell())
