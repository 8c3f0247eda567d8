"""The archive's lines of JSON as one table of messages."""

from typing import Annotated, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from newsalpha.storage.schemas.columns import TEXTS

_WholeNumber = Annotated[int, msgspec.Meta(ge=-(1 << 63), le=(1 << 63) - 1)]


class _Timestamp(msgspec.Struct, gc=False):
    name: str | None = None
    timestamp: str | None = None


class _Data(msgspec.Struct, rename="camel", gc=False):
    id: str | None = None
    alt_id: str | None = None
    first_created: str | None = None
    version_created: str | None = None
    take_sequence: _WholeNumber | None = None
    urgency: _WholeNumber | None = None
    message_type: _WholeNumber | None = None
    pub_status: str | None = None
    language: str | None = None
    subjects: list[str] | None = None
    headline: str | None = None
    body: str | None = None


class _Item(_Data, gc=False):
    """The archive has a message's fields under `data`. The live feed has them bare."""

    data: _Data | None = None
    guid: str | None = None
    timestamps: list[_Timestamp] | None = None


def _arrow_struct(record: type[msgspec.Struct]) -> pa.DataType:
    types = {str | None: pa.string(), _WholeNumber | None: pa.int64(), list[str] | None: TEXTS}
    return pa.struct([(field.encode_name, types[field.type]) for field in msgspec.structs.fields(record)])


_SCHEMA = pa.schema(
    {"guid": pa.string(), "timestamps": pa.list_(_arrow_struct(_Timestamp)), "data": _arrow_struct(_Data)}
)
_PARSING = arrow_json.ParseOptions(explicit_schema=_SCHEMA, unexpected_field_behavior="ignore")
_ONE_ITEM = msgspec.json.Decoder(_Item, strict=False)
_SEVERAL_ITEMS = msgspec.json.Decoder(list[_Item], strict=False)


class Messages(NamedTuple):
    """What some lines hold. A line is known by its place among them."""

    table: pa.Table  # `guid`, `timestamps`, and the fields of `data`
    lines: np.ndarray  # the line of each row
    broken: dict[int, str]  # the cause, for each line that has no row


def messages_in(content: np.ndarray, ends: np.ndarray) -> Messages:
    """Parse lines that end at these places, each with a newline.

    Arrow parses them all at once, but only if each is one flawless item. Otherwise they are first rewritten one by one.
    """
    try:
        table = _parsed(pa.py_buffer(content.data))
        if len(table) == len(ends) and _is_whole(table):
            return Messages(table.flatten(), np.arange(len(ends)), broken={})
    except pa.ArrowInvalid:
        pass
    items, lines, broken = [], [], {}
    for number, line in enumerate(np.split(content, ends)[:-1]):
        try:
            found = [_as_archived(item) for item in _decode(line.data)]
        except (ValueError, RecursionError) as error:
            broken[number] = str(error)
        else:
            items += found
            lines += [number] * len(found)
    table = _parsed(pa.py_buffer(msgspec.json.Encoder().encode_lines(items)))
    return Messages(table.flatten(), np.array(lines, np.int64), broken)


def _parsed(lines: pa.Buffer) -> pa.Table:
    if not lines.size:
        return _SCHEMA.empty_table()
    reading = arrow_json.ReadOptions(use_threads=False, block_size=lines.size)
    return arrow_json.read_json(pa.BufferReader(lines), reading, _PARSING)


def _is_whole(table: pa.Table) -> bool:
    """Tell whether Arrow has let nothing pass that `_decode` would mend or refuse."""
    table.validate(full=True)  # older releases of Arrow pass bytes that are not UTF-8
    subjects = pc.struct_field(table["data"], "subjects")
    columns = (table["data"], pc.list_flatten(subjects), pc.list_flatten(table["timestamps"]))
    return not any(column.null_count for column in columns)


def _decode(line: memoryview) -> list[_Item]:
    try:
        return [_ONE_ITEM.decode(line)]
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        try:  # a stray byte that is not UTF-8, or items that share a line
            return _SEVERAL_ITEMS.decode(f"[{str(line, errors='replace')}]")
        except msgspec.DecodeError:
            raise ValueError(f"not a valid item: {error}") from None


def _as_archived(item: _Item) -> dict[str, object]:
    if item.data is None and not (item.alt_id or item.version_created):
        raise ValueError("not a valid item: it has neither `data` nor the fields of a live message")
    return {"guid": item.guid, "timestamps": item.timestamps, "data": item.data or item}
