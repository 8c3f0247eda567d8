"""Reading some of a table's rows, with the numbers that they have in the whole file."""

import sys
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, NamedTuple

import numpy as np

from newsalpha.errors import InputError
from newsalpha.inputs.reading import delimited, parquet, records
from newsalpha.inputs.reading.cells import Cells
from newsalpha.inputs.reading.columns import Columns
from newsalpha.inputs.reading.delimited import Block
from newsalpha.inputs.reading.quoting import LineTooLong
from newsalpha.inputs.reading.record_cells import cells_of
from newsalpha.inputs.reading.table import TableReader, open_text, read_head
from newsalpha.settings import Source

NO_END = sys.maxsize


class Span(NamedTuple):
    """The rows that start on the lines from `first` up to `stop`. In Parquet, those two count row groups."""

    first: int
    stop: int
    offset: int = 0  # the byte at which line `first`, or an earlier one, starts
    line_at_offset: int = 1


class MustBeReadWhole(InputError):
    """A span's rows would not come out as they do when the file is read from its start."""


class SpanReader:
    """Stands in for `read_batches`. It gives the file's first batch, and then the span's.

    The first batch is for the caller to learn from, as when it reads the whole file, and then to drop.
    """

    def __init__(self, span: Span) -> None:
        self._span = span
        self.resumes_at = span.stop  # once all is read: where the row after the span's last one starts

    def __call__(self, source: Source, path: str, columns: Columns) -> Iterator[Cells]:
        reader = TableReader(source, path, columns)
        if parquet.is_parquet(path):
            yield from islice(reader.read_parquet(), 1)
            yield from reader.read_parquet(range(self._span.first, self._span.stop))
            return
        with open_text(source, path) as start, open_text(source, path, self._span.offset) as text:
            head = read_head(start)
            if records.is_json(head):
                yield from self._read_json(reader, records.read_records(source, path, start, head), text)
                return
            yield from islice(reader.read_text(), 1)
            try:
                yield from self._read_delimited(reader, head, text)
            except LineTooLong:
                raise MustBeReadWhole from None

    def _read_json(self, reader: TableReader, whole: Iterator[records.Batch], text: IO[str]) -> Iterator[Cells]:
        """A key that the first batch lacks may change how all later records are read, and so may a line of several."""
        self._skip_to(self._span.first, text)
        lines = zip(range(self._span.first, self._span.stop), records.lines_of(text), strict=False)
        batches = chain(islice(whole, 1), records.read_lines(reader.source, reader.path, lines))
        opening = None
        for cells in cells_of(batches, reader.source, reader.path, reader.columns):
            titles = (cells.titles, list(cells.others))
            opening = opening or titles
            if cells.unit != "line" or titles != opening:
                raise MustBeReadWhole
            yield cells

    def _read_delimited(self, reader: TableReader, head: list[str], text: IO[str]) -> Iterator[Cells]:
        header, separator, lines_above_rows = reader.layout(head)
        first = max(self._span.first, lines_above_rows + 1)
        self._skip_to(first, text)
        for block in delimited.read_blocks(text, "", first, separator, header.shape):
            starts = np.append(block.lines, [row.line for row in block.broken])
            later_starts = starts[starts >= self._span.stop]
            yield header.cells(_before(self._span.stop, block), unit="line", separator=separator)
            if len(later_starts):
                self.resumes_at = int(later_starts.min())
                return
        self.resumes_at = NO_END

    def _skip_to(self, line: int, text: IO[str]) -> None:
        for _ in islice(text, line - self._span.line_at_offset):
            pass


def _before(stop: int, block: Block) -> Block:
    """Keep the rows that start above a line."""
    count = int(np.searchsorted(block.lines, stop))
    broken = [row for row in block.broken if row.line < stop]
    return Block([column[:count] for column in block.columns], block.lines[:count], broken)
