"""The table reader: CSV with any usual separator, JSON Lines, JSON, Parquet or Excel; gzipped or zipped."""

import io
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from typing import IO, NamedTuple, TypeVar

import numpy as np

from newsalpha.errors import InputError
from newsalpha.inputs.reading import delimited, parquet, records
from newsalpha.inputs.reading.cells import Cells, concatenate
from newsalpha.inputs.reading.columns import Columns
from newsalpha.inputs.reading.delimited import SEPARATORS, Block
from newsalpha.inputs.reading.header import HEADER_WITHIN, Header
from newsalpha.inputs.reading.quoting import MAX_FIELD_CHARS, LineTooLong, split_line, whole_line
from newsalpha.inputs.reading.record_cells import cells_of
from newsalpha.inputs.reading.sheets import peek_sheets, read_sheets
from newsalpha.inputs.reading.spreadsheet import is_spreadsheet
from newsalpha.settings import Source
from newsalpha.storage import filesystem

AnySource = TypeVar("AnySource", bound=Source)


def read_batches(source: Source, path: str, columns: Columns | int) -> Iterator[Cells]:
    """Stream a file. Empty rows are left out, and rows that cannot be read are in each batch's `broken`.

    In place of columns to look for, a number n takes all that lies below row n of `peek`, as columns "0", "1", ...
    For that, a workbook must be narrowed to one sheet by `sheets_of`.
    """
    reader = TableReader(source, path, columns)
    if parquet.is_parquet(path):
        return reader.read_parquet()
    if is_spreadsheet(path):
        return read_sheets(source, path, columns)
    return reader.read_text()


def read_table(source: Source, path: str, columns: Columns | int) -> Cells:
    """Read a whole file. A broken row is an error, and so is a file without rows."""
    batches = list(read_batches(source, path, columns))
    for batch in batches:
        batch.refuse_broken()
    if not any(len(batch) for batch in batches):
        cause = "no row passes `where`" if source.where else "the file has a header but no rows"
        raise InputError(f"{path}: {cause}.")
    return concatenate(batches)


def read_tables(source: Source | None, found: filesystem.Found, columns: Columns) -> list[Cells]:
    """Read each file of an input whole. There are none if the study lacks that input."""
    return [read_table(source, path, columns) for source, path in files_of(source, found)]


def read_json(source: Source, path: str, envelopes: Collection[str]) -> Iterator[records.Batch]:
    """Stream the records of a JSON file as they are. A long list under one of the `envelopes` keys comes in pieces."""
    with open_text(source, path) as text:
        yield from records.read_records(source, path, text, read_head(text), envelopes)


def files_of(source: AnySource | None, found: filesystem.Found) -> list[tuple[AnySource, str]]:
    """Pair an input with each of its files, if the study has that input. `found` is what each path matched."""
    if source is None:
        return []
    if not found[source.path]:
        raise InputError(f"{source.path}: no such file.")
    return [(source, file.path) for file in found[source.path]]


def peek(source: Source, path: str) -> list[list[str]]:
    """Return a file's first rows, for telling one vendor's layout from another's. JSON has none."""
    if parquet.is_parquet(path):
        with parquet.opened(path) as file:
            return [file.schema_arrow.names]
    if is_spreadsheet(path):
        return peek_sheets(source, path)
    with open_text(source, path) as text:
        head = read_head(text)
    if records.is_json(head):
        return []
    head = [line for line in head if len(line) < MAX_FIELD_CHARS]  # reading the file refuses the other
    separator = delimited.likeliest_separator(head)
    return [split_line(line, separator) for line in head]


@contextmanager
def open_text(source: Source, path: str, offset: int = 0) -> Iterator[IO[str]]:
    """Open a file, unpacked and decoded, from this byte on. Every kind of line ending is read as a newline."""
    is_utf8 = source.encoding.lower() in ("utf-8", "utf8")
    encoding = "utf-8-sig" if is_utf8 and not offset else source.encoding
    try:
        with ExitStack() as stack:
            stream = stack.enter_context(filesystem.open_unpacked(path))
            if path.lower().endswith(".zip"):
                archive = stack.enter_context(zipfile.ZipFile(stream))
                names = archive.namelist()
                if len(names) != 1:
                    raise InputError(f"{path}: holds {len(names)} files, not one. Unpack it and name the one to read.")
                stream = stack.enter_context(archive.open(names[0]))
            if offset:
                stream.seek(offset)
            yield io.TextIOWrapper(stream, encoding=encoding)
    except UnicodeError:
        raise InputError(
            f"{path}: the text is not {source.encoding}. Save it as UTF-8, or add `encoding: cp1252` "
            "(or utf-16, or whichever it is) to this input."
        ) from None
    except zipfile.BadZipFile as error:
        raise InputError(f"{path}: the zip file is damaged ({error}).") from None


def read_head(text: IO[str]) -> list[str]:
    """Read the lines among which a header is looked for. The last may be only the start of a very long one."""
    lines: list[str] = []
    chars = 0
    while len(lines) < HEADER_WITHIN and chars < MAX_FIELD_CHARS and (line := text.readline(MAX_FIELD_CHARS)):
        lines.append(line)
        chars += len(line)
    return lines


class Layout(NamedTuple):
    """How delimited text is laid out."""

    header: Header
    separator: str
    lines_above_rows: int


@dataclass(frozen=True)
class TableReader:
    """Reads one file. The method for each kind of file finds the header, and hands it blocks of rows."""

    source: Source
    path: str
    columns: Columns | int

    def read_parquet(self, groups: range | None = None) -> Iterator[Cells]:
        """Stream these row groups, or all."""
        with parquet.opened(self.path) as file:
            header = self._header_among([file.schema_arrow.names]).without_others(parquet.titles_of_no_text(file))
            titles = header.titles_to_read
            first_row = 1 + sum(file.metadata.row_group(group).num_rows for group in range(groups[0] if groups else 0))
            numbers = None if groups is None else list(groups)
            for batch in file.iter_batches(parquet.batch_rows(file), row_groups=numbers, columns=list(set(titles))):
                # The columns that `where` tests and the others come last, and have no name of ours.
                named = zip_longest(titles, header.found)
                arrays = [parquet.typed_or_text(batch[title], ours) for title, ours in named]
                yield header.cells(Block(arrays, first_row + np.arange(len(batch)), broken=[]), unit="row")
                first_row += len(batch)

    def read_text(self) -> Iterator[Cells]:
        with open_text(self.source, self.path) as text:
            head = read_head(text)
            if records.is_json(head):
                batches = records.read_records(self.source, self.path, text, head)
                yield from cells_of(batches, self.source, self.path, self.columns)
                return
            try:
                yield from self._read_delimited(text, [whole_line(line, number) for number, line in enumerate(head, 1)])
            except LineTooLong as number:
                cause = f"the line is longer than {MAX_FIELD_CHARS >> 20} MB"
                raise InputError(f"{self.path}, line {number}: {cause}.") from None

    def _read_delimited(self, text: IO[str], head: list[str]) -> Iterator[Cells]:
        header, separator, skipped = self.layout(head)
        ahead = "".join(head[skipped:])
        for block in delimited.read_blocks(text, ahead, skipped + 1, separator, header.shape):
            yield header.cells(block, unit="line", separator=separator)

    def layout(self, head: list[str]) -> Layout:
        """Find the header and the separator among the first lines of delimited text."""
        if self.source.header or isinstance(self.columns, int):
            separator = delimited.likeliest_separator(head)
            header, skipped = self._header_and_rows_to_skip([split_line(line, separator) for line in head])
        else:  # the separator is the one that brings out a header with our columns
            header = self._header_among([split_line(line, separator) for line in head for separator in SEPARATORS])
            lines_above, separator_number = divmod(header.row, len(SEPARATORS))
            separator = SEPARATORS[separator_number]
            skipped = lines_above + 1
        return Layout(header, separator, skipped)

    def _header_and_rows_to_skip(self, head: list[list[str]]) -> tuple[Header, int]:
        """The data starts below the header, or at the top if the study supplies the header."""
        if self.source.header:
            return self._header_among([self.source.header]), 0
        header = self._header_among(head)
        return header, header.row + 1

    def _header_among(self, candidates: Sequence[Sequence[str]]) -> Header:
        return Header.among(candidates, self.source, self.path, self.columns)
