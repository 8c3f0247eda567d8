"""The stories that scoring sees: those that were ingested, and the files that have come or changed since."""

import fnmatch
import os
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

import pyarrow as pa

from newsalpha.core.instants import micros
from newsalpha.engine.tables import Tables
from newsalpha.errors import InputError
from newsalpha.inputs.news import ledger
from newsalpha.inputs.news.facts import IngestFacts, Tally
from newsalpha.inputs.news.files import LedgerRow, files_by_path, news_files, read_items
from newsalpha.inputs.news.items import Reject
from newsalpha.inputs.news.news_file import NewsFile
from newsalpha.inputs.news.tally import Tallier, set_aside_notes
from newsalpha.settings import NewsSource, Settings
from newsalpha.storage import filesystem
from newsalpha.storage.files import Piece, read_pieces
from newsalpha.storage.keys import with_keys
from newsalpha.storage.schemas import SCHEMAS, conform

_VERSION_KEY = ["version_id", "known_at"]


class News:
    """Reads the new and changed files, and writes nothing. Instants are in microseconds.

    `more_paths` are read beside the study's own news files, and `home` is its output folder.
    """

    def __init__(self, tables: Tables, settings: Settings, more_paths: Sequence[str], home: str) -> None:
        self._stored = tables.source("stories")
        changes = _changes_since_ingest(tables, settings, _files_by_path(settings, more_paths), home)

        symbols = frozenset(tables.read("symbols")["symbol"].to_numpy())
        zone = tables.sessions().zone
        read = [_read(file, symbols, zone, settings.ingest.max_broken_share) for file in changes.files_to_read]
        self._fresh = pa.concat_tables([SCHEMAS["stories"].empty_table(), *(one.stories for one in read)])
        self._broken_count = sum(one.broken_count for one in read)
        self._tallies = {file.stat.path: one.tally for file, one in zip(changes.files_to_read, read, strict=True)}

        parts = self._stored.parts("stories")
        self._unchanged_parts = [part for part in parts if part.key not in changes.replaced_sources]
        replaced_pieces = [self._stored.piece(part) for part in parts if part.key in changes.replaced_sources]
        replaced = read_pieces("stories", replaced_pieces, _VERSION_KEY)
        self.first_change = _first_difference(replaced, self._fresh.select(_VERSION_KEY))

        latest_stored = max((part.last_known or 0 for part in self._unchanged_parts), default=0)
        latest_fresh = int(micros(self._fresh["known_at"]).max(initial=0))
        self.latest = max(latest_stored, latest_fresh)

    def notes(self) -> Iterator[str]:
        """Say what was left out of the files that were read."""
        if self._broken_count:
            yield f"Broken news items left out: {self._broken_count:,}."
        yield from set_aside_notes(self._tallies)

    def between(self, first: int, end: int) -> Iterator[pa.Table]:
        """Yield, in no order, the stories that became known from the first instant on and before the other."""
        yield _known_between(self._fresh, first, end)
        parts = [
            part for part in self._unchanged_parts if (part.last_known or 0) >= first and (part.first_known or 0) < end
        ]
        sources = {part.key for part in parts}
        # Several sources may share a file, which is read once.
        files = dict.fromkeys(file for part in parts for file in self._stored.piece(part).files)
        for stories in Piece("stories", tuple(files)).stream(known_within=(first, end)):
            yield _known_between(with_keys(stories, "stories", sources), first, end)


def _known_between(stories: pa.Table, first: int, end: int) -> pa.Table:
    known_at = micros(stories["known_at"])
    return conform(stories.filter((known_at >= first) & (known_at < end)), "stories")


def _first_difference(old: pa.Table, new: pa.Table) -> int | None:
    """Find the earliest instant of a story version that only one of two tables has."""
    removed = old.join(new, _VERSION_KEY, join_type="left anti")
    added = new.join(old, _VERSION_KEY, join_type="left anti")
    instants = micros(pa.concat_tables([removed, added])["known_at"])
    return int(instants.min()) if len(instants) else None


def _files_by_path(settings: Settings, more_paths: Sequence[str]) -> dict[str, NewsFile]:
    found = {path: filesystem.find(path) for path in settings.paths(["news"])}
    files = [file for source in settings.news for file in news_files(source, found)]
    paths_of_study = {file.stat.path for file in files}
    for given in more_paths:
        matches = named_files(given)
        pattern = _source_for(filesystem.resolve(given, os.getcwd()), settings.news).path
        sources = [source for source in settings.news if source.path == pattern]  # each may take other rows
        named = [file for source in sources for file in news_files(source, {**found, pattern: matches})]
        files += [file for file in named if file.stat.path not in paths_of_study]
    return files_by_path(files)


def named_files(given: str) -> list[filesystem.FileStat]:
    """Find the files that an argument names, and refuse one that names none."""
    path = filesystem.resolve(given, os.getcwd())
    matches = filesystem.find(path)
    if not matches:
        raise InputError(f"{path}: no such file.")
    return matches


def _source_for(path: str, sources: Sequence[NewsSource]) -> NewsSource:
    """Choose how to read a file: as the entry that matches it, else as one with its extension, else as the first."""

    def likeness(source: NewsSource) -> tuple[bool, bool]:
        return fnmatch.fnmatch(path, source.path), PurePath(source.path).suffix == PurePath(path).suffix

    return max(sources, key=likeness)


class _Changes(NamedTuple):
    files_to_read: list[NewsFile]  # new or changed
    replaced_sources: set[str]  # the `source` of the stored rows that a changed file replaces


def _changes_since_ingest(tables: Tables, settings: Settings, files: dict[str, NewsFile], home: str) -> _Changes:
    facts = tables.facts_of("stories", IngestFacts)
    entries = ledger.entries_of((LedgerRow(**row) for row in tables.read("files").to_pylist()), facts)
    patterns = [source.path for source in settings.news]
    ingested = ledger.pair(entries, files, patterns, homes=(facts.home or home, home)).pairs
    changed = {path: entry for path, entry in ingested.items() if not entry.has_content_of(files[path])}
    return _Changes(
        files_to_read=[file for path, file in files.items() if path in changed or path not in ingested],
        replaced_sources={entry.row.source for entry in changed.values()},
    )


class _ReadFile(NamedTuple):
    stories: pa.Table
    broken_count: int
    tally: Tally


def _read(file: NewsFile, symbols: frozenset[str], zone: str, max_broken_share: float) -> _ReadFile:
    """Read the stories that name any of these symbols. Refuse the file if too many of its items are broken."""
    batches = [SCHEMAS["stories"].empty_table()]
    item_count = 0
    rejects: list[Reject] = []
    tallier = Tallier()
    for items in read_items(file, symbols, zone):
        item_count += items.read
        rejects += items.broken
        tallier.add_items(items)
        source = pa.repeat(file.stat.path, len(items.stories))
        batches.append(conform(items.stories.append_column("source", source), "stories"))
    if len(rejects) > max_broken_share * item_count:
        raise InputError(
            f"{file.stat.path}: {len(rejects):,} of {item_count:,} items are broken, more than "
            f"ingest.max_broken_share allows. The first is at {rejects[0].place}: {rejects[0].cause}."
        )
    return _ReadFile(pa.concat_tables(batches), broken_count=len(rejects), tally=tallier.tally())
