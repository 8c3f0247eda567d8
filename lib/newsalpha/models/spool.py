"""Arrays that move to a temporary file when they are large, so that memory does not limit the corpus."""

import tempfile
from collections.abc import Iterator
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

IN_MEMORY_BYTES = 256 << 20


def row_slices(rows: int, at_once: int) -> Iterator[slice]:
    """Cut so many rows into slices, for work that must not hold all of them in memory."""
    for start in range(0, rows, at_once):
        yield slice(start, start + at_once)


def scratch(size: int, dtype: DTypeLike) -> np.ndarray:
    """Make an array whose values are not yet set."""
    if size * np.dtype(dtype).itemsize <= IN_MEMORY_BYTES:
        return np.empty(size, dtype)
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=size))


class Spool:
    """An array of unknown length, built from pieces."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype = np.dtype(dtype)
        self._held = np.empty(IN_MEMORY_BYTES // self._dtype.itemsize, dtype)  # pages take memory once they are written
        self._file: IO[bytes] | None = None
        self._size = 0

    def append(self, piece: np.ndarray) -> None:
        """Add a piece's values, row by row if it has several dimensions."""
        end = self._size + piece.size
        if self._file is None and end > len(self._held):
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `array`)
            self._file.write(self._held[: self._size].data)
            self._held = np.empty(0, self._dtype)
        if self._file is None:
            self._held[self._size : end] = np.ravel(piece)
        else:
            self._file.write(np.ravel(piece).astype(self._dtype, copy=False).data)
        self._size = end

    def array(self) -> np.ndarray:
        """Return all values. This is the last call."""
        if self._file is None:
            self._held.resize(self._size, refcheck=False)
            return self._held
        with self._file as file:
            file.flush()
            return np.asarray(np.memmap(file, self._dtype, "r+", shape=self._size))
