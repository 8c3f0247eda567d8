"""The record of what `score` said, as it was then. Each scoring adds a Parquet file, and none is ever changed."""

import re
from dataclasses import dataclass
from datetime import date, datetime

import msgspec
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from newsalpha.errors import InputError
from newsalpha.settings import Settings
from newsalpha.settings.changes import without_paths
from newsalpha.storage import filesystem
from newsalpha.storage.parts import digest_of
from newsalpha.storage.schemas.columns import COUNT, DATE, FLAG, INSTANT, REAL, TEXT, TEXTS

FOLDER = "record"
SCHEMA = pa.schema(
    {
        "session": DATE,
        "recorded_at": INSTANT,
        "company": TEXT,
        "score": REAL,
        "centre": REAL,
        "is_signal": FLAG,
        "weight": REAL,
        "items": TEXTS,
        "content_digest": COUNT,
        "prices_digest": COUNT,
    }
)
FAULTS = (SCARCE_NEWS, STALE_PRICES) = ("scarce_news", "stale_prices")
_FILE_NAME = re.compile(r"\d{4}-\d\d-\d\d_\w+\.parquet")
_HEADER_KEY = b"newsalpha"


class Header(msgspec.Struct, frozen=True, kw_only=True):
    """What holds for a whole scoring. It lies in the file's metadata, since a scoring may have no row."""

    session: date
    recorded_at: datetime  # by the machine's clock
    known_until: datetime  # the news that had come by then was seen
    model: str | None
    corpus: str  # from `corpus_of`
    rule: str  # from `rule_of`
    has_given_positions: bool = False
    faults: dict[str, str] = {}  # in words, by their names in FAULTS
    is_refused: bool = False  # for those faults, so that no targets were written


@dataclass(frozen=True)
class Entry:
    """One scoring of one session."""

    header: Header
    rows: pa.Table


def corpus_of(settings: Settings) -> str:
    """Hash the keys that choose the news of a session and make its text."""
    return _digest(settings, {"exchange", "entry", "documents", "text", "novelty"})


def rule_of(settings: Settings) -> str:
    """Hash the keys that turn scores into weights."""
    return _digest(settings, {"backtest"})


def _digest(settings: Settings, keys: set[str]) -> str:
    """Keys at their defaults are left out, since a later release may add some."""
    return digest_of(without_paths(settings.model_dump(mode="json", include=keys, exclude_defaults=True)))


def append(folder: str, header: Header, rows: pd.DataFrame | None) -> None:
    """Add a scoring to the record in a folder of targets. A refusal has no rows."""
    table = SCHEMA.empty_table()
    if rows is not None and len(rows):
        stamped = rows.assign(session=header.session, recorded_at=header.recorded_at)
        table = pa.Table.from_pandas(stamped, SCHEMA, preserve_index=False)
    sink = pa.BufferOutputStream()
    pq.write_table(table.replace_schema_metadata({_HEADER_KEY: msgspec.json.encode(header)}), sink)
    name = f"{header.session}_{header.recorded_at:%Y%m%dT%H%M%S%fZ}.parquet"
    filesystem.write_atomically(filesystem.join(folder, FOLDER, name), sink.getvalue().to_pybytes())


def require_record(folder: str) -> list[str]:
    """List the record's files by session, and then in order of writing. Refuse a folder of targets that has none."""
    names = sorted(filesystem.names_in(filesystem.join(folder, FOLDER)))
    paths = [filesystem.join(folder, FOLDER, name) for name in names if _FILE_NAME.fullmatch(name)]
    if not paths:
        raise InputError(f"{folder}: no session has been recorded here. Run `newsalpha score --to` with this folder.")
    return paths


def read_entries(folder: str) -> list[Entry]:
    return [_read(path) for path in require_record(folder)]


def _read(path: str) -> Entry:
    try:
        rows = pq.ParquetFile(pa.BufferReader(filesystem.read_bytes(path))).read()
        header = msgspec.json.decode((rows.schema.metadata or {}).get(_HEADER_KEY, b""), type=Header)
    except (pa.ArrowInvalid, OSError, msgspec.DecodeError):
        raise InputError(f"{path}: is damaged, or `newsalpha score` did not write it. Move it away.") from None
    return Entry(header, rows.replace_schema_metadata(None))
