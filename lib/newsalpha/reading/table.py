"""The table reader: CSV with any usual separator, JSON Lines, JSON, Parquet or Excel; gzipped or zipped."""

import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from newsalpha.core import storage
from newsalpha.errors import InputError
from newsalpha.reading import delimited, records
from newsalpha.reading.cells import Broken, Cells, concatenate
from newsalpha.reading.columns import Columns
from newsalpha.settings import Source

HEADER_WITHIN = 60  # lines
_PARQUET_BATCH_ROWS = 8192
_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_batches(source: Source, path: str, columns: Columns) -> Iterator[Cells]:
    """Stream a file. Empty rows are left out, and rows that cannot be read are in each batch's `broken`."""
    reader = _Reader(source, path, columns)
    with storage.open_unpacked(path) as stream:
        is_parquet = stream.read(4) == b"PAR1"
    if is_parquet:
        return reader.parquet()
    return reader.spreadsheet() if path.lower().endswith(_SPREADSHEETS) else reader.text()


def read_table(source: Source, path: str, columns: Columns) -> Cells:
    """A whole file, in which a broken row is an error."""
    batches = list(read_batches(source, path, columns))
    cells = concatenate(batches) if batches else None
    if cells is not None and cells.broken:
        raise InputError(f"{path}, {cells.unit} {cells.broken[0].line}: {cells.broken[0].cause}.")
    if not cells:
        raise InputError(f"{path}: the file has a header but no rows.")
    return cells


def files_of(source: Source, found: Sequence[storage.FileStat]) -> list[str]:
    if not found:
        raise InputError(f"{source.path}: no such file.")
    return [file.path for file in found]


@contextmanager
def open_text(source: Source, path: str) -> Iterator[IO[str]]:
    encoding = "utf-8-sig" if source.encoding.lower() in ("utf-8", "utf8") else source.encoding
    try:
        with ExitStack() as stack:
            stream = stack.enter_context(storage.open_unpacked(path))
            if path.lower().endswith(".zip"):
                archive = stack.enter_context(zipfile.ZipFile(stream))
                if len(names := archive.namelist()) != 1:
                    raise InputError(f"{path}: holds {len(names)} files, not one. Unpack it and name the one to read.")
                stream = stack.enter_context(archive.open(names[0]))
            yield io.TextIOWrapper(stream, encoding=encoding)
    except UnicodeError:
        raise InputError(
            f"{path}: the text is not {source.encoding}. Save it as UTF-8, or add `encoding: cp1252` "
            "(or utf-16, or whichever it is) to this input."
        ) from None
    except zipfile.BadZipFile as error:
        raise InputError(f"{path}: the zip file is damaged ({error}).") from None


def read_head(text: IO[str]) -> list[str]:
    return [line for _ in range(HEADER_WITHIN) if (line := text.readline(delimited.MAX_FIELD_CHARS))]


def read_sheet(path: str) -> list[list[str]]:
    """The first sheet that holds anything."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(storage.read_bytes(path)))
        sheets = (book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names)
        return [[records.as_text(cell).strip() for cell in row] for row in next(filter(None, sheets), [])]
    except CalamineError as error:
        raise InputError(f"{path}: not a spreadsheet that can be read ({error}).") from None


class _Reader:
    def __init__(self, source: Source, path: str, columns: Columns) -> None:
        self.source, self.path, self.columns = source, path, columns
        self.unit = "row"

    def _choose(self, headers: Sequence[Sequence[str]]) -> int:
        row, self.found = self.columns.choose(self.path, headers, self.source.columns)
        self.header = headers[row]
        self.places = list(self.found.values())
        required = [self.found[ours] for group in self.columns.required for ours in group if ours in self.found]
        self.least = max(required) + 1
        return row

    def _cells(self, arrays: Sequence[pa.Array], lines: np.ndarray, broken: list[Broken]) -> Cells:
        columns = {ours: pc.utf8_trim_whitespace(array) for ours, array in zip(self.found, arrays, strict=True)}
        titles = {ours: self.header[place] for ours, place in self.found.items()}
        cells = Cells(self.source, self.path, columns, lines, titles, broken, self.unit)
        return cells.where(np.any([pc.binary_length(array).to_numpy() for array in columns.values()], axis=0))

    def text(self) -> Iterator[Cells]:
        with open_text(self.source, self.path) as text:
            head = read_head(text)
            self.unit = "line"
            if records.is_one_per_line(head):
                yield from self._records(records.read_lines(text, head))
            elif "".join("".join(head)[:200].split()).startswith(("{", "[{", "[]")):
                self.unit = "record"
                yield from self._records([records.read_document(self.path, text, head)])
            else:
                yield from self._delimited(text, head)

    def _delimited(self, text: IO[str], head: list[str]) -> Iterator[Cells]:
        candidates = [delimited.split_line(line, separator) for line in head for separator in delimited.SEPARATORS]
        row, which = divmod(self._choose(candidates), len(delimited.SEPARATORS))
        rows = delimited.Records(text, delimited.SEPARATORS[which], head[row + 1 :], line=row + 2)
        for block in delimited.read_blocks(rows, len(self.header), self.least, self.places):
            yield self._cells(*block)

    def _records(self, batches: Iterable[list[tuple[int, records.Record | Broken]]]) -> Iterator[Cells]:
        keys: dict[str, Any] = {}
        for batch in batches:
            good = [(line, record) for line, record in batch if isinstance(record, dict)]
            for _, record in good:  # a key may first appear far down the file
                keys |= record
            self._choose([list(keys)])
            names = [self.header[place] for place in self.places]
            arrays = [pa.array([records.as_text(r.get(name)) for _, r in good], pa.string()) for name in names]
            broken = [record for _, record in batch if isinstance(record, Broken)]
            yield self._cells(arrays, np.array([line for line, _ in good], np.int64), broken)

    def spreadsheet(self) -> Iterator[Cells]:
        rows = read_sheet(self.path)
        first = self._choose(rows[:HEADER_WITHIN]) + 1
        yield self._cells(
            *delimited.collect(enumerate(rows[first:], first + 1), len(self.header), self.least, self.places)
        )

    def parquet(self) -> Iterator[Cells]:
        try:
            with storage.open_seekable(self.path) as file:
                parquet = pq.ParquetFile(file)
                self._choose([parquet.schema_arrow.names])
                names, row = [self.header[place] for place in self.places], 1
                for batch in parquet.iter_batches(_PARQUET_BATCH_ROWS, columns=list(set(names))):
                    yield self._cells([_as_text(batch[name]) for name in names], row + np.arange(len(batch)), [])
                    row += len(batch)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{self.path}: cannot read this Parquet file: {error}") from None


def _as_text(values: pa.Array) -> pa.Array:
    if pa.types.is_list(values.type) or pa.types.is_large_list(values.type):
        values = pc.binary_join(
            values.cast(pa.list_(pa.string())),
            ",",
        )
    elif pa.types.is_timestamp(values.type):
        values = values.cast(pa.timestamp("us", values.type.tz), safe=False)
    return values.cast(pa.string()).fill_null("")
