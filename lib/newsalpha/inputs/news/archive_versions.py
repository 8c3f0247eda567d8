"""The archive's messages as versions of stories: which are wanted, what kind each is, and when it became known."""

from collections import Counter
from datetime import UTC, datetime
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.core.instants import SECOND, to_micros
from newsalpha.inputs.news.items import ALERT, STORIES, STORY, TAKE, WITHDRAWAL, language_codes
from newsalpha.storage.arrays import flatten_lists, gather_lists, joined
from newsalpha.storage.schemas import in_schema, whole

_WITHDRAWN_STATUSES = ("stat:canceled", "stat:cancelled", "stat:withdrawn", "stat:withheld")
_ALERT_URGENCY = 1
_RIC = "R:"  # starts a subject that is one
_TOPIC = "N2:"
_DELISTED = "^"  # follows a RIC, before a date
_HIGHEST_TAKE = 1 << 30  # the column holds 32 bits
_KINDS = (WITHDRAWAL, ALERT, TAKE, STORY)
_NO_TIME = np.iinfo(np.int64).min

# The values of `messageType`.
_ALERT_MESSAGE = 1
_FURTHER_TAKE = 3
_CORRECTION_NOTICE = 4
_DELETION = 7

Fields = dict[str, pa.Array]


class Versions(NamedTuple):
    stories: pa.Table
    faults: dict[int, str]  # the cause, by row, for the wanted messages that have no usable time
    unmatched: Counter[str]  # the RICs of the messages that are not wanted


class _Times(NamedTuple):
    """Each message's times in microseconds, and what is wrong with those of some rows."""

    started_at: np.ndarray
    issued_at: np.ndarray
    known_at: np.ndarray
    faults: dict[int, str]


def versions_of(messages: pa.Table, positions: np.ndarray, wanted: pa.Array) -> Versions:
    """Keep the messages that name a wanted RIC, and all withdrawals, as rows of the stories table."""
    fields = {name.removeprefix("data."): whole(messages[name]) for name in messages.column_names}
    symbols = _codes_after(_RIC, fields["subjects"], until=_DELISTED)
    kinds = _kinds(fields)
    is_wanted = kinds == _KINDS.index(WITHDRAWAL)
    rics, row_of_ric = flatten_lists(symbols)
    is_wanted[row_of_ric[np.asarray(pc.is_in(rics, wanted))]] = True
    times = _times(fields)
    faults = {row: cause for row, cause in times.faults.items() if is_wanted[row]}

    kind = pa.array(_KINDS).take(kinds)
    version_id = _version_ids(fields, times, kind)
    # Story numbers are reused, so the story's start is part of its id.
    story_id = joined(_filled(fields["altId"]), pa.array(times.started_at // SECOND), separator="/")
    take = _numbers(fields["takeSequence"])
    columns: dict[str, pa.Array | np.ndarray] = {
        "story_id": pc.coalesce(story_id, version_id),
        "version_id": version_id,
        "kind": kind,
        "take": np.where(take == 0, 1, take).clip(0, _HIGHEST_TAKE),
        "issued_at": times.issued_at,
        "known_at": times.known_at,
        "language": language_codes(fields["language"].fill_null("")),
        "symbols": symbols,
        "topics": _codes_after(_TOPIC, fields["subjects"]),
        "headline": fields["headline"].fill_null(""),
        "body": fields["body"].fill_null(""),
        "position": positions,
    }
    stories = in_schema(pa.table(columns), STORIES)
    unmatched = Counter(symbols.filter(~is_wanted).flatten().to_pylist())
    is_wanted[list(faults)] = False
    return Versions(stories if is_wanted.all() else stories.filter(is_wanted), faults, unmatched)


def _kinds(fields: Fields) -> np.ndarray:
    """Give each message the place of its kind in `_KINDS`. The first that fits counts."""
    message_type = _numbers(fields["messageType"])
    has_withdrawn_status = np.asarray(pc.is_in(fields["pubStatus"], pa.array(_WITHDRAWN_STATUSES)))
    is_withdrawal = (message_type == _DELETION) | has_withdrawn_status
    is_alert = (_numbers(fields["urgency"]) == _ALERT_URGENCY) | (message_type == _ALERT_MESSAGE)
    is_take_by_type = (message_type == _FURTHER_TAKE) | (message_type == _CORRECTION_NOTICE)
    is_take = np.where(message_type == 0, _numbers(fields["takeSequence"]) > 1, is_take_by_type)
    return np.select([is_withdrawal, is_alert, is_take], range(3), _KINDS.index(STORY))


def _times(fields: Fields) -> _Times:
    """Read the times. `firstCreated` alone will not do: it would put a late rewrite at the story's start."""
    stamps, stamp_rows = flatten_lists(cast(pa.ListArray, fields["timestamps"]))
    is_recorded = pc.equal(pc.struct_field(stamps, "name"), pa.scalar("recorded"))
    stamp_texts = cast(pa.Array, pc.if_else(is_recorded, pc.struct_field(stamps, "timestamp"), None))
    created_at, creation_faults = _instants(fields["versionCreated"])
    recorded_at, stamp_faults = _instants(stamp_texts)
    started_at, start_faults = _instants(fields["firstCreated"])

    dated = np.flatnonzero(recorded_at != _NO_TIME)
    recorded_rows, firsts = np.unique(stamp_rows[dated], return_index=True)
    first_recorded_at = np.full(len(created_at), _NO_TIME)
    first_recorded_at[recorded_rows] = recorded_at[dated[firsts]]
    issued_at = np.where(created_at == _NO_TIME, first_recorded_at, created_at)
    known_at = np.maximum(started_at, issued_at)
    np.maximum.at(known_at, stamp_rows, recorded_at)

    timeless = np.flatnonzero(issued_at == _NO_TIME).tolist()
    faults = start_faults | dict.fromkeys(timeless, "the item has neither versionCreated nor a recorded time")
    faults |= {int(stamp_rows[stamp]): cause for stamp, cause in stamp_faults.items()} | creation_faults
    return _Times(np.where(started_at == _NO_TIME, issued_at, started_at), issued_at, known_at, faults)


def _instants(texts: pa.Array) -> tuple[np.ndarray, dict[int, str]]:
    """Turn ISO times into microseconds, and say which texts are none. A time without a zone is in UTC."""
    try:
        return _numbers(texts.cast(pa.timestamp("us", "UTC")).cast(pa.int64()), missing=_NO_TIME), {}
    except pa.ArrowInvalid:  # Arrow knows fewer spellings, and does not say where it stopped
        pass
    instants, faults = np.full(len(texts), _NO_TIME), {}
    for place, text in enumerate(texts.to_pylist()):
        try:
            if text:
                moment = datetime.fromisoformat(text)
                instants[place] = to_micros(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
        except ValueError:
            faults[place] = f"'{str(text)[:40]}' is not a time"
    return instants, faults


def _version_ids(fields: Fields, times: _Times, kind: pa.Array) -> pa.Array:
    """Take each message's own id, or make one up."""
    own = pc.coalesce(_filled(fields["guid"]), _filled(fields["id"]))
    if not own.null_count:
        return own
    story, take = (fields[name].cast(pa.string()).fill_null("None") for name in ("altId", "takeSequence"))
    return pc.coalesce(own, joined(story, pa.array(times.issued_at), joined(kind, take, separator=""), separator="/"))


def _codes_after(prefix: str, subjects: pa.Array, until: str | None = None) -> pa.ListArray:
    """Keep each story's subjects that start with a prefix, and of each only what follows it."""
    all_codes, row_of_code = flatten_lists(cast(pa.ListArray, subjects))
    has_prefix = pc.starts_with(all_codes, prefix)
    codes = pc.binary_replace_slice(all_codes.filter(has_prefix), 0, len(prefix), "")
    if until and pc.any(pc.match_substring(codes, until)).as_py():
        codes = pc.list_element(pc.split_pattern(codes, until), 0)
    return gather_lists(codes, row_of_code[np.asarray(has_prefix)], len(subjects))


def _numbers(column: pa.Array, missing: int = 0) -> np.ndarray:
    return np.asarray(column.fill_null(missing))


def _filled(texts: pa.Array) -> pa.Array:
    """Count an empty text as missing."""
    return cast(pa.Array, pc.if_else(pc.equal(texts, pa.scalar("")), None, texts))
