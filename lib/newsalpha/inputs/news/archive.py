"""Reading the Reuters Machine Readable News archive."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from operator import attrgetter
from typing import cast

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.core.instants import SECOND
from newsalpha.inputs.news.archive_lines import ArchiveLines
from newsalpha.inputs.news.items import ALERT, STORIES, STORY, TAKE, WITHDRAWAL, Items, Reject, language_codes
from newsalpha.inputs.news.scan import SkippedRics, scan_lines, symbol_filter
from newsalpha.storage import filesystem
from newsalpha.storage.schemas import in_schema
from newsalpha.storage.schemas.columns import TEXTS

_BATCH_BYTES = 4 << 20
_UNMATCHED_A_BATCH = 200
_WITHDRAWN_STATUSES = ("stat:canceled", "stat:cancelled", "stat:withdrawn", "stat:withheld")
_ALERT_URGENCY = 1
_RIC = "R:"  # starts a subject that is one
_TOPIC = "N2:"
_DELISTED = "^"  # follows a RIC, before a date
_HIGHEST_TAKE = 1 << 30  # the column holds 32 bits

# The values of `messageType`.
_ALERT_MESSAGE = 1
_FURTHER_TAKE = 3
_CORRECTION_NOTICE = 4
_DELETION = 7


class _Timestamp(msgspec.Struct, gc=False):
    name: str | None = None
    timestamp: str | None = None


class _Data(msgspec.Struct, rename="camel", gc=False):
    id: str | None = None
    alt_id: str | None = None
    first_created: str | None = None
    version_created: str | None = None
    take_sequence: int | None = None
    urgency: int | None = None
    message_type: int | None = None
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


class _Version(msgspec.Struct, gc=False):
    """A row of the stories table, with its times in microseconds, and its symbols and topics not yet told apart."""

    story_id: str
    version_id: str
    kind: str
    take: int
    issued_at: int
    known_at: int
    language: str
    subjects: list[str]
    headline: str
    body: str
    position: int


_ONE_ITEM = msgspec.json.Decoder(_Item, strict=False)
_SEVERAL_ITEMS = msgspec.json.Decoder(list[_Item], strict=False)
_cached_filter = lru_cache(maxsize=1)(symbol_filter)


def read_archive(path: str, wanted: frozenset[str]) -> Iterator[Items]:
    """Stream the items that name a wanted RIC, and all withdrawals. Memory does not grow with the file."""
    with filesystem.open_unpacked(path) as stream:
        lines = ArchiveLines(path, stream)
        parser = _Parser(wanted, lines.first_line, lines.has_item_per_line)
        for chunk in lines:
            parser.parse(chunk)
            if parser.is_full():
                yield parser.take_batch()
    yield parser.take_batch()


class _Parser:
    """Parses the lines that the scan chooses, and keeps count of the place in the file."""

    def __init__(self, wanted: frozenset[str], first_line: int, has_item_per_line: bool) -> None:
        self._wanted = frozenset(f"{_RIC}{symbol}" for symbol in wanted)
        self._filter = _cached_filter(wanted)
        self._has_item_per_line = has_item_per_line
        self._first_line = first_line  # of the next chunk
        self._items_seen = 0
        self._skipped_rics = SkippedRics()
        self._start_batch()

    def _start_batch(self) -> None:
        self._versions: list[_Version] = []
        self._rejects: list[Reject] = []
        self._unmatched: Counter[str] = Counter()
        self._parsed_bytes = 0
        self._items_before_batch = self._items_seen

    def parse(self, chunk: np.ndarray) -> None:
        """Add a chunk of whole lines to the batch."""
        skipped = self._skipped_rics
        chosen, item_count, line_count = scan_lines(chunk, self._filter, skipped.counts, skipped.names)
        content = chunk.data
        for start, end, items_before, lines_before in chosen.tolist():
            line = content[start:end]
            position = self._items_seen + items_before + 1
            self._parsed_bytes += end - start
            try:
                self._parse_line(line, position)
            except (ValueError, RecursionError) as error:
                place = f"line {self._first_line + lines_before}" if self._has_item_per_line else f"item {position}"
                self._rejects.append(Reject(position, place, str(error), str(line, errors="replace")))
        self._items_seen += item_count
        self._first_line += line_count

    def _parse_line(self, line: memoryview, position: int) -> None:
        items = _decode(line)
        versions = [_version(item, position + number, self._wanted) for number, item in enumerate(items)]
        for item, version in zip(items, versions, strict=True):
            if version:
                self._versions.append(version)
            else:
                self._unmatched.update(_rics(item.data or item))
        self._items_seen += len(items) - 1  # the scan counts a line as one item

    def is_full(self) -> bool:
        return self._parsed_bytes >= _BATCH_BYTES

    def take_batch(self) -> Items:
        """Hand on what has been parsed since the last batch."""
        self._unmatched.update(self._skipped_rics.take(_UNMATCHED_A_BATCH))
        read = self._items_seen - self._items_before_batch
        batch = Items(_table(self._versions), self._rejects, read=read, unmatched=self._unmatched)
        self._start_batch()
        return batch


def _decode(line: memoryview) -> list[_Item]:
    try:
        return [_ONE_ITEM.decode(line)]
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        try:  # a stray byte that is not UTF-8, or items that share a line
            return _SEVERAL_ITEMS.decode(f"[{str(line, errors='replace')}]")
        except msgspec.DecodeError:
            raise ValueError(f"not a valid item: {error}") from None


@lru_cache(maxsize=1024)  # every version of a story repeats the time at which it began
def _parse_time(text: str) -> int:
    """Turn an ISO time into microseconds. One without a zone is in UTC."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"'{text[:40]}' is not a time") from None
    seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return round(seconds * SECOND)  # exact for any time before 2100, and far quicker than whole numbers


def _kind(data: _Data) -> str:
    if data.message_type == _DELETION or data.pub_status in _WITHDRAWN_STATUSES:
        return WITHDRAWAL
    if data.urgency == _ALERT_URGENCY or data.message_type == _ALERT_MESSAGE:
        return ALERT
    if data.message_type:
        return TAKE if data.message_type in (_FURTHER_TAKE, _CORRECTION_NOTICE) else STORY
    return TAKE if (data.take_sequence or 1) > 1 else STORY


def _rics(data: _Data) -> list[str]:
    return [code.partition(_DELISTED)[0].removeprefix(_RIC) for code in data.subjects or () if code.startswith(_RIC)]


def _names_any(wanted: frozenset[str], subjects: list[str]) -> bool:
    """Tell whether any subject is wanted. Most that are, are written just so."""
    return not wanted.isdisjoint(subjects) or any(code.partition(_DELISTED)[0] in wanted for code in subjects)


def _version(item: _Item, position: int, wanted: frozenset[str]) -> _Version | None:
    """Turn an item into a version of a story, unless it has none of the `wanted` subjects."""
    data = item.data or item
    if data is item and not (item.alt_id or item.version_created):
        raise ValueError("not a valid item: it has neither `data` nor the fields of a live message")
    subjects = data.subjects or []
    kind = _kind(data)
    if kind != WITHDRAWAL and not _names_any(wanted, subjects):
        return None

    recorded = [stamp.timestamp for stamp in item.timestamps or () if stamp.name == "recorded"]
    # `firstCreated` alone will not do: it would put a late rewrite at the story's start.
    times = [_parse_time(text) for text in (data.version_created, *recorded) if text]
    if not times:
        raise ValueError("the item has neither versionCreated nor a recorded time")
    issued_at = times[0]
    started_at = _parse_time(data.first_created) if data.first_created else issued_at
    version_id = item.guid or data.id or f"{data.alt_id}/{issued_at}/{kind}{data.take_sequence}"
    return _Version(
        # Story numbers are reused, so the story's start is part of its id.
        story_id=f"{data.alt_id}/{started_at // SECOND}" if data.alt_id else version_id,
        version_id=version_id,
        kind=kind,
        take=min(max(data.take_sequence or 1, 0), _HIGHEST_TAKE),
        issued_at=issued_at,
        known_at=max(started_at, *times),
        language=data.language or "",
        subjects=subjects,
        headline=data.headline or "",
        body=data.body or "",
        position=position,
    )


def _table(versions: list[_Version]) -> pa.Table:
    types = {field.name: field.type for field in STORIES} | {"subjects": TEXTS}
    columns = {
        name: pa.array(list(map(attrgetter(name), versions)), types[name]) for name in _Version.__struct_fields__
    }
    subjects = cast(pa.ListArray, columns.pop("subjects"))
    columns["symbols"] = _codes_after(_RIC, subjects, until=_DELISTED)
    columns["topics"] = _codes_after(_TOPIC, subjects)
    columns["language"] = language_codes(columns["language"])
    return in_schema(pa.table(columns), STORIES)


def _codes_after(prefix: str, subjects: pa.ListArray, until: str | None = None) -> pa.ListArray:
    """Keep each story's subjects that start with a prefix, and of each only what follows it."""
    has_prefix = pc.starts_with(subjects.values, prefix)
    codes = pc.utf8_slice_codeunits(subjects.values.filter(has_prefix), len(prefix))
    if until:
        codes = pc.list_element(pc.split_pattern(codes, until), 0)
    kept_before = np.append(0, np.cumsum(np.asarray(has_prefix)))
    return pa.ListArray.from_arrays(pa.array(kept_before[subjects.offsets.to_numpy()], pa.int32()), codes, TEXTS)
