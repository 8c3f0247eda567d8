"""Any table of news: a row is one version of a story."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.core import storage
from newsalpha.core.schemas import INSTANT, TEXTS
from newsalpha.ingest.items import STORY, Items, Reject, language_codes
from newsalpha.market.symbols import normalise
from newsalpha.reading.cells import Cells
from newsalpha.reading.columns import SYMBOL, Columns
from newsalpha.reading.table import read_batches
from newsalpha.reading.times import DAY, NO_ZONE, TimeParser
from newsalpha.settings import NewsSource

COLUMNS = Columns(
    {
        "time": (
            *("published at", "published", "time published", "published utc", "publish time", "release time"),
            *("timestamp", "datetime", "time", "created at", "published date", "publish date", "pub date", "date"),
        ),
        "date": ("date", "published date"),  # beside a column that holds only the time of day
        "updated": ("updated at", "updated", "modified at", "last modified", "version created"),
        "symbol": (*SYMBOL, "symbols", "tickers", "rics"),
        "headline": ("headline", "title", "article title"),
        "body": ("body", "text", "content", "article", "story", "description", "summary"),
        "language": ("language", "lang"),
        "id": ("story id", "id", "article id", "news id", "doc id", "disclosure id"),
        "topic": ("topic", "category"),
    },
    required=[["time"], ["symbol"], ["headline", "body"]],
)
_PROOF_OF_DATES = 3  # this many days that all start at midnight are dates, not times


def read_news_table(source: NewsSource, path: str, wanted: frozenset[str], exchange_zone: str) -> Iterator[Items]:
    clock = _Clock(source, exchange_zone)
    for cells in read_batches(source, path, COLUMNS):
        yield to_items(cells, clock, wanted)


class _Clock:
    """When each row became known."""

    def __init__(self, source: NewsSource, exchange_zone: str) -> None:
        self._source, self._zone = source, source.timezone or exchange_zone
        self._parser = TimeParser(source.date_order)

    def known_at(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        """Microseconds in UTC, and which rows have a time that can be read."""
        if "date" in cells:
            times = cells.text("time")
            joined = pc.utf8_trim_whitespace(pc.binary_join_element_wise(cells.text("date"), times, " "))
            lacks_date = pc.match_substring_regex(times, r"^(\d\d?:\d\d|$)")
            cells = replace(cells, columns=cells.columns | {"time": pc.if_else(lacks_date, joined, times)})
        known_at, valid = self._instants(cells, "time")
        if "updated" in cells:  # the text in the file is the updated one
            updated_at, was_updated = self._instants(cells, "updated")
            known_at = np.where(was_updated, np.maximum(known_at, updated_at), known_at)
        return known_at, valid

    def _instants(self, cells: Cells, column: str) -> tuple[np.ndarray, np.ndarray]:
        stamps = cells.stamps(column, self._parser)
        walls = stamps.wall[stamps.valid]
        # Spreadsheets and pandas save a date as its midnight, before anything of that day was known.
        if not (walls % DAY).any() and len(np.unique(walls)) >= _PROOF_OF_DATES:
            stamps.has_clock[:] = False
        if self._source.timezone is None:
            cure = "has no time zone. Add one to this input, such as `timezone: America/New_York`."
            cells.refuse(stamps.valid & stamps.has_clock & (stamps.offset == NO_ZONE), column, cure)
        return stamps.instants(self._zone), stamps.valid


def split_symbols(cell: str, wanted: frozenset[str]) -> list[str]:
    """One symbol, or a list of them however it is written. A space separates, except inside a symbol like "ERIC B"."""
    pieces = [normalise(piece.strip(" []{}'\"")) for piece in re.split(r"[,;|]", cell)]
    return [symbol for piece in pieces for symbol in ([piece] if piece in wanted else map(normalise, piece.split()))]


def to_items(cells: Cells, clock: _Clock, wanted: frozenset[str]) -> Items:
    known_at, has_time = clock.known_at(cells)
    rejects = [Reject(row.line, f"{cells.unit} {row.line}", row.cause, row.text) for row in cells.broken]
    for row in np.flatnonzero(~has_time).tolist():
        line, text = int(cells.lines[row]), ",".join(column[row].as_py() for column in cells.columns.values())
        rejects.append(Reject(line, f"{cells.unit} {line}", f"{cells.quote(row, 'time')} is not a time", text))

    encoded = cells.text("symbol").dictionary_encode()
    lists = [split_symbols(cell, wanted) for cell in encoded.dictionary.to_pylist()]
    is_wanted = np.array([not wanted.isdisjoint(symbols) for symbols in lists], bool)
    keep = has_time & is_wanted[encoded.indices.to_numpy()]
    kept, instants = cells.where(keep), pa.array(known_at[keep], INSTANT)

    content = pc.binary_join_element_wise(
        instants.cast(pa.int64()).cast(pa.string()), kept.text("headline"), kept.text("body"), "\n"
    )
    hashes = [hashlib.blake2b(row, digest_size=10).hexdigest() for row in content.cast(pa.binary()).to_pylist()]
    version_ids = pa.array(hashes, pa.string())
    # Ids are often just row numbers, so they join versions only within a file.
    scoped_ids = pc.binary_join_element_wise(storage.base_name(cells.path), kept.text("id"), "/")
    topics = kept.text("topic")
    stories = {
        "story_id": pc.if_else(pc.equal(kept.text("id"), ""), version_ids, scoped_ids),
        "version_id": version_ids,
        "kind": pa.repeat(STORY, len(kept)),
        "take": np.ones(len(kept), np.int32),
        "issued_at": instants,
        "known_at": instants,
        "language": language_codes(kept.text("language")),
        "symbols": pa.array(lists, TEXTS).take(encoded.indices.filter(keep)),
        "topics": pc.if_else(pc.equal(topics, ""), pa.scalar([], TEXTS), pc.split_pattern(topics, "|")),
        "headline": kept.text("headline"),
        "body": kept.text("body"),
        "position": kept.lines,
    }
    return Items(pa.table(stories), sorted(rejects), len(cells) + len(cells.broken))
