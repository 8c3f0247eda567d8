"""From records of JSON to cells. A nested field goes by its dotted name, such as `publisher.name`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np
import pyarrow as pa

from newsalpha.errors import InputError
from newsalpha.inputs.reading.cells import NUMERIC, Cells
from newsalpha.inputs.reading.columns import Columns
from newsalpha.inputs.reading.delimited import Block
from newsalpha.inputs.reading.envelopes import Record, field, holds_records, path_to_records
from newsalpha.inputs.reading.header import Header
from newsalpha.inputs.reading.records import Batch, as_text, refusing_deep_nesting
from newsalpha.settings import Source

# What joins the items of a list, where a comma will not do. Between numbers it would pass for a decimal mark.
_SEPARATORS = {"topic": "|", "body": "\n", **dict.fromkeys(NUMERIC, "|")}
_DEEPEST_TITLE = 4  # a field that lies deeper is found only if the study names it


def cells_of(batches: Iterable[Batch], source: Source, path: str, columns: Columns | int) -> Iterator[Cells]:
    """Pick our columns from each batch of records."""
    titles: dict[str, None] = {}  # as an ordered set, since a key may first appear far down the file
    named = [*source.columns.values(), *source.where]
    with refusing_deep_nesting(path):
        for batch in batches:
            records = batch.records
            if not records and not batch.broken:  # an empty list, which has no columns to look for
                continue
            titles |= dict.fromkeys(_titles(records, named))
            header = _header(list(titles) or _expected_titles(columns, named), records, source, path, columns)
            separators = chain((_SEPARATORS.get(ours, ",") for ours in header.found), repeat(","))
            arrays = [_column(records, *one) for one in zip(header.titles_to_read, separators, strict=False)]
            lines = np.array(batch.numbers, np.int64)
            yield header.cells(Block(arrays, lines, batch.broken), batch.unit)


def _header(titles: list[str], records: Sequence[Record], source: Source, path: str, columns: Columns | int) -> Header:
    try:
        return Header.among([titles], source, path, columns)
    except InputError as error:
        inner = path_to_records(records[0]) if records and not source.records else None
        if inner is None:
            raise
        raise InputError(f"{error} If the records are the list under '{inner}', add `records: {inner}`.") from None


def _expected_titles(columns: Columns | int, named: Sequence[str]) -> list[str]:
    """Make up a header for a batch that has only broken records, so that they can be reported."""
    required = [] if isinstance(columns, int) else [columns.usual[group[0]][0] for group in columns.required]
    return list(dict.fromkeys([*named, *required]))


def _titles(records: Sequence[Record], named: Sequence[str]) -> Iterator[str]:
    """List the fields that hold cells. A key that holds objects gives way to their fields."""
    latest: Record = {}
    for record in records:
        latest |= record
    for key, value in latest.items():
        if value and not _is_nested(value):
            yield key
            continue
        values = [one for record in records if (one := record.get(key))]
        nested = next(filter(_is_nested, values), None)
        if nested is None or not all(map(_is_nested, values)):
            yield key
        if nested is not None:
            yield from _dotted_names(nested, key, depth=1)
    for name in named:
        if "." in name and any(field(record, name) is not None for record in records):
            yield name


def _is_nested(value: object) -> bool:
    return isinstance(value, dict) or holds_records(value)


def _dotted_names(value: Any, name: str, depth: int) -> Iterator[str]:
    if not _is_nested(value):
        yield name
    elif depth < _DEEPEST_TITLE:
        inner = value if isinstance(value, dict) else value[0]
        for key in inner:
            yield from _dotted_names(inner[key], f"{name}.{key}", depth + 1)


def _column(records: Sequence[Record], title: str, separator: str) -> pa.Array:
    values = [field(record, title) for record in records] if "." in title else [record.get(title) for record in records]
    texts = [value if isinstance(value, str) else as_text(value, separator) for value in values]
    try:
        return pa.array(texts, pa.string())
    except UnicodeEncodeError:  # JSON can spell half of a surrogate pair, as where a vendor cut a text short
        return pa.array([text.encode(errors="replace") for text in texts], pa.string())
