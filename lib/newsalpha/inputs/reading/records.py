"""Finding the records in JSON: lines of them, lists of them, a mapping of columns, or under the input's `records`."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any, NamedTuple, cast

import msgspec

from newsalpha.errors import InputError
from newsalpha.inputs.reading.cells import Broken
from newsalpha.inputs.reading.delimited import BLOCK_CHARS
from newsalpha.inputs.reading.envelopes import Fault, Record, holds_records, is_bare_reply, records_in, records_under
from newsalpha.inputs.reading.json_stream import JsonStream, Keys
from newsalpha.inputs.reading.quoting import MAX_FIELD_CHARS
from newsalpha.settings import Source

__all__ = [
    "Batch",
    "Record",
    "as_text",
    "decode_json",
    "feed_items",
    "is_json",
    "is_one_per_line",
    "lines_of",
    "read_lines",
    "read_records",
]

MAX_COLUMNS_CHARS = 512 << 20  # a mapping of columns has no whole row until its end, so it is held in memory

_DOCUMENT_START = re.compile(r"\s*(\w+\(\s*)?(\{|\[\s*[{\[\]])")  # an object or a list of them, maybe in a call
_NUMBERED_ROW = re.compile(r'"\d+"\s*:')
_NUMBERED_COLUMN = re.compile(r'\s*\{\s*"[^"]*"\s*:\s*\{\s*' + _NUMBERED_ROW.pattern)
_WRAPPED_IN_A_CALL = r"\A\s*\w+\((.*)\);?\s*\Z"
_OPENS_A_VALUE = ("[", "{", ":")


class Batch(NamedTuple):
    """Records, each with its number in the file."""

    numbers: Sequence[int]
    records: Sequence[Record]
    broken: list[Broken]
    unit: str  # what the numbers count: "line" or "record"

    @classmethod
    def of(cls, numbers: Sequence[int], found: Sequence[Record | Fault], unit: str) -> "Batch":
        """Part the faults from the records."""
        if Fault not in map(type, found):
            return cls(numbers, cast(Sequence[Record], found), [], unit)
        numbered = list(zip(numbers, found, strict=True))
        return cls(
            numbers=[number for number, one in numbered if isinstance(one, dict)],
            records=[one for one in found if isinstance(one, dict)],
            broken=[Broken(number, *one) for number, one in numbered if isinstance(one, Fault)],
            unit=unit,
        )


class _Block(NamedTuple):
    """Values as they were decoded."""

    lines: list[int]  # empty unless each value is a line
    values: list[Any]


def as_text(value: object, separator: str = ",") -> str:
    """Write a value of JSON or of a spreadsheet as a cell. A list's items are joined."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return separator.join([as_text(item, separator) for item in value])
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    is_missing = value is None or value != value  # Python writes a missing number as NaN
    return "" if is_missing else str(value)


def decode_json(content: str) -> Any:
    """Decode JSON, also when it is wrapped in a call, as JSONP is."""
    return msgspec.json.decode(re.sub(_WRAPPED_IN_A_CALL, r"\1", content, flags=re.DOTALL))


def feed_items(reply: Record) -> list[Record]:
    """Return the records in a reply of Nasdaq Nordic's feed, which gives a single one without a list around it."""
    items = reply["results"].get("item") or []
    return items if isinstance(items, list) else [items]


def is_json(head: list[str]) -> bool:
    """Tell from a file's first lines whether it is JSON that could hold records."""
    return bool(_DOCUMENT_START.match("".join(head))) or is_one_per_line(head)


@contextmanager
def refusing_deep_nesting(path: str) -> Iterator[None]:
    """Turn Python's limit on recursion into an error about the file."""
    try:
        yield
    except RecursionError:
        raise InputError(f"{path}: the JSON is nested too deeply.") from None


def read_records(
    source: Source, path: str, text: IO[str], head: list[str], envelopes: Collection[str] = ()
) -> Iterator[Batch]:
    """Stream the records of a JSON file, of which `head` has been read already.

    `envelopes` are keys under which a record may hold a long list. The record then comes once for each of its items.
    """
    if is_one_per_line(head):
        return read_lines(source, path, enumerate(chain(head, lines_of(text)), 1))
    return _batches(source, _read_documents(path, text, head, _steps(source), envelopes), is_by_line=False)


def read_lines(source: Source, path: str, lines: Iterable[tuple[int, str]]) -> Iterator[Batch]:
    """Stream the records in some numbered lines of JSON Lines."""
    return _batches(source, _decode_lines(path, lines), is_by_line=True)


def lines_of(text: IO[str]) -> Iterator[str]:
    """Stream lines, of which one that is too long comes in pieces."""
    return iter(lambda: text.readline(MAX_FIELD_CHARS), "")


def _steps(source: Source) -> Keys:
    return tuple(source.records.split(".")) if source.records else ()


def _batches(source: Source, blocks: Iterable[_Block], is_by_line: bool) -> Iterator[Batch]:
    steps = _steps(source)
    named = [*source.columns.values(), *source.where]
    count = 0
    for lines, values in blocks:
        if steps:
            found: Sequence[Record | Fault] = list(records_under(values, steps, named))
        else:
            found = records_in(values)
        # Records go by their lines for as long as each line is one.
        is_by_line = is_by_line and len(found) == len(lines) and not steps and list not in map(type, values)
        numbers = lines if is_by_line else range(count + 1, count + 1 + len(found))
        count = numbers[-1] if numbers else count
        yield Batch.of(numbers, found, unit="line" if is_by_line else "record")


def is_one_per_line(head: list[str]) -> bool:
    """Tell JSON Lines, whose first lines may be broken, from one document, which may have a record on each line."""
    lines = [line.strip() for line in head if not line.isspace()]
    if len(lines) < 2 or any(len(line) >= MAX_FIELD_CHARS for line in head):
        return False
    if lines[0].startswith("["):
        first = _decode_line(lines[0])
        return first == [] or holds_records(first)
    for line in lines:
        if line.endswith(_OPENS_A_VALUE):
            return False
        if line.startswith("{") and isinstance(_decode_line(line), dict):
            return True
    return False


def _decode_lines(path: str, lines: Iterable[tuple[int, str]]) -> Iterator[_Block]:
    """Decode JSON Lines, a block at a time."""
    block = _Block([], [])
    block_chars = 0
    for number, line in lines:
        if len(line) >= MAX_FIELD_CHARS:
            raise InputError(f"{path}, line {number}: a line of JSON Lines is longer than {MAX_FIELD_CHARS >> 20} MB.")
        if not line.isspace():
            block.lines.append(number)
            block.values.append(_decode_line(line))
            block_chars += len(line)
        if block_chars >= BLOCK_CHARS:
            yield block
            block = _Block([], [])
            block_chars = 0
    yield block


def _decode_line(line: str) -> Any:
    """Decode a line, or return a Fault."""
    content = line.strip().removesuffix(",")
    try:
        try:
            return msgspec.json.decode(content)
        except msgspec.DecodeError:  # Python's own decoder is slower, but takes the NaN that Python writes
            return json.loads(content)
    except ValueError as error:
        return Fault(f"the JSON is malformed or cut short: {str(error).partition(':')[0]}", line)
    except RecursionError:
        return Fault("JSON is nested too deeply", line)


def _read_documents(
    path: str, text: IO[str], head: list[str], steps: Keys, envelopes: Collection[str]
) -> Iterator[_Block]:
    """Decode JSON that is laid out in any way, a block at a time."""
    start = "".join(head)
    if not steps and _NUMBERED_COLUMN.match(start):
        yield _Block([], _read_columns(path, text, start))
        return

    def leads_to_records(keys: Keys) -> bool:
        return keys == steps[: len(keys)] or keys[-1] in envelopes

    stream = JsonStream(path, text, start, leads_to_records)
    values = []
    block_start = 0
    for value in stream:
        rows = value if steps else _with_rows_found(value)
        values += rows if isinstance(rows, list) else [rows]
        if stream.chars_read - block_start >= BLOCK_CHARS:
            yield _Block([], values)
            values = []
            block_start = stream.chars_read
    yield _Block([], values)


def _with_rows_found(document: Any) -> Any:
    """Turn a reply of the Nordic feed, or a mapping of columns, into a list of records. Leave all else as it is."""
    if not isinstance(document, dict) or not document:
        return document
    if isinstance(document.get("results"), dict) and "count" in document:
        return feed_items(document)
    columns = list(document.values())
    is_by_column = all(isinstance(column, dict) for column in columns)
    if not is_by_column:
        return document
    maps_to_replies = is_bare_reply(columns[0]) or any(map(holds_records, columns[0].values()))
    return document if maps_to_replies else _rows_of(document)


def _read_columns(path: str, text: IO[str], start: str) -> list[Record]:
    """Read {column: {row: cell}}, which is how pandas saves a table."""
    chunks = [start]
    chars = len(start)
    while chunk := text.read(MAX_FIELD_CHARS):
        chunks.append(chunk)
        chars += len(chunk)
        if len(chunk) == MAX_FIELD_CHARS and not _NUMBERED_ROW.search(chunk):
            raise InputError(f"{path}: a cell is longer than {MAX_FIELD_CHARS >> 20} MB.")
        if chars > MAX_COLUMNS_CHARS:
            raise InputError(
                f"{path}: a mapping of columns is read up to {MAX_COLUMNS_CHARS >> 20} MB. Save it as JSON Lines."
            )
    try:
        return _rows_of(msgspec.json.decode("".join(chunks), type=dict[str, Record]))
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: it starts as a mapping of columns, but is none: {error}.") from None


def _rows_of(columns: dict[str, Record]) -> list[Record]:
    rows = dict.fromkeys(row for column in columns.values() for row in column)
    return [{name: column.get(row) for name, column in columns.items()} for row in rows]
