"""Where a large table can be cut into spans.

Text is surveyed first, in stretches that are read side by side, since a span must know the number of its first line.
"""

import codecs
import io
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from newsalpha.inputs.reading import parquet, records
from newsalpha.inputs.reading.columns import Columns
from newsalpha.inputs.reading.quoting import CarefulRows
from newsalpha.inputs.reading.spans import NO_END, Span
from newsalpha.inputs.reading.spreadsheet import is_spreadsheet
from newsalpha.inputs.reading.table import TableReader, open_text, read_head
from newsalpha.settings import Source
from newsalpha.storage import filesystem

_BLOCK_BYTES = 4 << 20
_CHARS_JUDGED = 1 << 18
_ROWS_IN_A_RUN = 4  # of the header's width, one after another, which the lines of a quoted text hardly ever are
_NEWLINE, _RETURN = b"\n\r"
# The encodings in which a newline's byte is part of no other character, and means the same wherever it stands.
_ENCODINGS_TO_CUT = re.compile(r"utf-8|ascii|iso8859-\d+|cp125\d|mac-roman")


class Stretch(NamedTuple):
    """Some consecutive bytes of a file."""

    start: int
    size: int


class Cut(NamedTuple):
    """The start of a line within a stretch."""

    offset: int
    line_breaks_before: int  # in the stretch
    lines_to_a_row: int  # from there on to one on which a row seems to start


class Survey(NamedTuple):
    """What a stretch holds."""

    stretch: Stretch
    checksum: int
    line_breaks: int
    cut: Cut | None


def can_be_cut(source: Source, path: str) -> bool:
    """Tell whether a table is Parquet, or unpacked text in which each row starts on a line of its own."""
    with filesystem.open_seekable(path) as file:
        is_gzip = file.read(len(filesystem.GZIP_MAGIC)) == filesystem.GZIP_MAGIC
    if is_gzip or path.lower().endswith(".zip") or is_spreadsheet(path):
        return False
    if parquet.is_parquet(path):
        return True
    with open_text(source, path) as text:
        head = read_head(text)
    is_by_line = not records.is_json(head) or (records.is_one_per_line(head) and not source.records)
    return is_by_line and bool(_ENCODINGS_TO_CUT.fullmatch(codecs.lookup(source.encoding).name))


def stretches_of(size: int, most_bytes: int) -> list[Stretch]:
    """Divide a file into stretches of about the same length."""
    count = -(-size // most_bytes)
    ends = [size * number // count for number in range(count + 1)]
    return [Stretch(start, end - start) for start, end in pairwise(ends)]


def survey(source: Source, path: str, columns: Columns, stretch: Stretch) -> Survey:
    """Sum a stretch's bytes. In text, count its line breaks too, and find where a row seems to start."""
    from isal import isal_zlib

    is_text = not parquet.is_parquet(path)
    checksum = 0
    line_breaks = 0
    cut = None
    for offset, block, byte_before in _blocks(path, stretch):
        checksum = isal_zlib.crc32(block, checksum)
        if not is_text:
            continue
        if cut is None and (line_end := block.find(_NEWLINE) + 1):
            before = line_breaks + _line_breaks(block[:line_end], byte_before)
            cut = Cut(offset + line_end, before, _lines_to_a_row(TableReader(source, path, columns), offset + line_end))
        line_breaks += _line_breaks(block, byte_before)
    return Survey(stretch, checksum, line_breaks, cut)


def checksum_of(surveys: Sequence[Survey]) -> int:
    """Compute the CRC of the whole file from those of its stretches, in their order."""
    from isal import isal_zlib

    checksum = 0
    for one in surveys:
        checksum = isal_zlib.crc32_combine(checksum, one.checksum, one.stretch.size)
    return checksum


def spans_of(path: str, surveys: Sequence[Survey]) -> list[Span]:
    """Cut a file into about one span for each of its stretches."""
    if parquet.is_parquet(path):
        return _spans_of_row_groups(path, len(surveys))
    starts = [Span(first=1, stop=NO_END)]
    breaks_before = accumulate(one.line_breaks for one in surveys)
    for one, before in zip(surveys[1:], breaks_before, strict=False):
        if one.cut:
            line = 1 + before + one.cut.line_breaks_before
            first = line + one.cut.lines_to_a_row
            if first > starts[-1].first:
                starts.append(Span(first, NO_END, offset=one.cut.offset, line_at_offset=line))
    return [span._replace(stop=following.first) for span, following in pairwise(starts)] + starts[-1:]


def _spans_of_row_groups(path: str, count: int) -> list[Span]:
    with parquet.opened(path) as file:
        groups = file.num_row_groups
    ends = sorted({groups * number // count for number in range(count + 1)})
    return [Span(first, stop) for first, stop in pairwise(ends)]


def _blocks(path: str, stretch: Stretch) -> Iterator[tuple[int, bytes, bytes]]:
    """Stream a stretch's blocks, each with its offset and the byte before it."""
    end = stretch.start + stretch.size
    with filesystem.open_seekable(path) as file:
        byte_before = file.read_at(1, stretch.start - 1) if stretch.start else b""
        for offset in range(stretch.start, end, _BLOCK_BYTES):
            block = file.read_at(min(_BLOCK_BYTES, end - offset), offset)
            yield offset, block, byte_before
            byte_before = block[-1:]


def _line_breaks(block: bytes, byte_before: bytes) -> int:
    """Count line breaks of every kind. One of two bytes counts where its first is."""
    codes = np.frombuffer(block, np.uint8)
    is_newline = codes == _NEWLINE
    count = np.count_nonzero(is_newline) - (byte_before + block[:1] == b"\r\n")
    if _RETURN in block:
        is_return = codes == _RETURN
        count += np.count_nonzero(is_return) - np.count_nonzero(is_return[:-1] & is_newline[1:])
    return int(count)


def _lines_to_a_row(reader: TableReader, offset: int) -> int:
    """Guess how many lines below this byte a row starts. The byte may lie within a quoted field.

    Only reading from the top could tell for certain, so the guess is checked against where the span above ends.
    """
    with open_text(reader.source, reader.path) as text:
        head = read_head(text)
    if records.is_json(head):
        return 0
    header, separator, _ = reader.layout(head)
    with open_text(reader.source, reader.path, offset) as text:
        rows = CarefulRows(text.read(_CHARS_JUDGED), io.StringIO(), separator, first_line=0)
    run = 0
    for line, row in rows:
        run = run + 1 if isinstance(row, list) and len(row) == header.shape.width else 0
        if run == _ROWS_IN_A_RUN:
            return line
    return 0
