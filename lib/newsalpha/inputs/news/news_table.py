"""Any table of news: a row is one version of a story."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.errors import InputError
from newsalpha.inputs.market.symbols import normalise, symbol_of_file
from newsalpha.inputs.news.items import BROKEN, ERROR_REPLY, SOURCE_MARK, STORY, Items, Reject, language_codes
from newsalpha.inputs.news.lost_symbols import refuse_lost_symbols
from newsalpha.inputs.reading.cells import Cells, as_text
from newsalpha.inputs.reading.clock import known_times, with_date_joined
from newsalpha.inputs.reading.columns import SYMBOL, Columns
from newsalpha.inputs.reading.envelopes import is_vendors_message
from newsalpha.inputs.reading.numbers import is_missing
from newsalpha.inputs.reading.others import packed
from newsalpha.inputs.reading.table import read_batches
from newsalpha.inputs.reading.times import TimeParser
from newsalpha.settings import NewsSource, Source
from newsalpha.storage import filesystem
from newsalpha.storage.schemas.columns import INSTANT, TEXTS

_COMPANY_COLUMNS = ["symbol", "issuer"]
COLUMNS = Columns(
    {
        "time": (
            *("published at", "release time", "published", "time published", "published utc", "publish time"),
            *("timestamp", "datetime", "time", "created at", "published date", "publish date", "pub date", "date"),
        ),
        "date": ("date", "published date"),  # beside a column that holds only the time of day
        "updated": (
            "updated at",
            "updated",
            "modified at",
            "last modified",
            "version created",
            "crawl date",
            "crawled at",
        ),
        "symbol": (*SYMBOL, "symbols", "tickers", "rics"),
        "issuer": ("issuer", "company", "company name", "bolag"),
        "headline": ("headline", "title", "article title", "ämne"),
        "body": ("body", "text", "content", "article", "story", "description", "summary"),
        "language": ("language", "lang"),
        "id": ("story id", "id", "article id", "news id", "doc id", "disclosure id"),
        "topic": ("topic", "category", "cns category", "kategori"),
        "source": ("source", "wire", "publisher", "provider", "news source", "source name"),
    },
    required=[["time"], _COMPANY_COLUMNS, ["headline", "body"]],
)
# For a file that is all about one company, which the study or the file's name gives.
COLUMNS_OF_ONE_COMPANY = replace(COLUMNS, required=[["time"], ["headline", "body"]])


class _SymbolsIfAny(Columns):
    """Takes a file that has no column of symbols. In one that has, a row without that field is still broken."""

    def missing(self, found: Mapping[str, int], given: Mapping[str, str]) -> list[Sequence[str]]:
        return [group for group in super().missing(found, given) if group != _COMPANY_COLUMNS]


_VERSION_ID_BYTES = 10
_COUNTED_CELLS = 200  # the commonest in a batch


def read_news_table(
    source: NewsSource,
    path: str,
    wanted: frozenset[str],
    exchange_zone: str,
    read_cells: Callable[[Source, str, Columns], Iterator[Cells]] = read_batches,
    id_scope: str = "",
) -> Iterator[Items]:
    """Stream the rows that name a wanted symbol or an issuer, and count the others. An untagged feed is kept whole.

    A vendor's replies bring their own `read_cells`, and an `id_scope` within which ids join versions across files.
    """
    read = partial(read_cells, source, path)
    by_text = source.tag_by == "text"
    file_symbol = None if by_text else symbol_of_file(source, path, lambda name: normalise(name) in wanted)
    columns = COLUMNS_OF_ONE_COMPANY if file_symbol or by_text else _SymbolsIfAny(COLUMNS.usual, COLUMNS.required)
    columns = replace(columns, others=source.keep_columns)
    # Ids are often just row numbers, so they join versions only within a file.
    maker = ItemMaker(source, wanted, exchange_zone, id_scope=id_scope or filesystem.base_name(path))
    began_untagged = False
    for cells in map(with_date_joined, read(columns)):
        if by_text:
            yield maker.items(_without_companies(cells))
        elif file_symbol or not is_untagged(cells):
            if began_untagged:  # a key of JSON may first appear far down the file
                raise InputError(f"{path}: only its later records have symbols. Split it, or add `tag_by: text`.")
            yield maker.items(_with_symbol_or_issuer(cells, source, file_symbol))
        else:
            if not began_untagged:
                refuse_lost_symbols(read, COLUMNS_OF_ONE_COMPANY, partial(_names_any, wanted))
            began_untagged = True
            yield maker.items(cells)


def is_untagged(cells: Cells) -> bool:
    """Tell whether these rows come from a feed without symbols, whose stories the documents stage tags by text."""
    return not any(column in cells for column in _COMPANY_COLUMNS)


def _without_companies(cells: Cells) -> Cells:
    columns = {name: values for name, values in cells.columns.items() if name not in _COMPANY_COLUMNS}
    return replace(cells, columns=columns)


def _names_any(wanted: frozenset[str], cell: str) -> bool:
    return not wanted.isdisjoint(split_symbols(cell, wanted))


def _with_symbol_or_issuer(cells: Cells, source: NewsSource, file_symbol: str | None) -> Cells:
    """Keep one of the two columns that say whom a row is about. What the study says beats what is guessed."""
    study_gives_symbol = bool(source.symbol or source.symbol_pattern)
    study_names_issuer = "issuer" in source.columns
    has_only_issuer = "issuer" in cells and "symbol" not in cells and not study_gives_symbol
    columns = dict(cells.columns)
    if study_names_issuer or has_only_issuer:
        columns.pop("symbol", None)
    else:
        columns.pop("issuer", None)
        if study_gives_symbol or "symbol" not in cells:
            columns["symbol"] = pa.repeat(file_symbol, len(cells))
    return replace(cells, columns=columns)


class ItemMaker:
    """Turns the cells of one file into items, batch by batch."""

    def __init__(self, source: NewsSource, wanted: frozenset[str], exchange_zone: str, id_scope: str) -> None:
        self._source = source
        self._wanted = wanted
        self._exchange_zone = exchange_zone
        self._id_scope = id_scope
        self._parser = TimeParser(source.date_order, source.time_format)  # it learns the order of day and month

    def items(self, cells: Cells) -> Items:
        """Make a story of each wanted row, and a reject of each that is broken or has no time."""
        known_at, has_time = self._times(cells, "time")
        unreadable = dict.fromkeys(np.flatnonzero(~has_time).tolist(), "time")  # the column, by row
        if "updated" in cells:  # the text in the file is the updated one
            updated_at, was_updated = self._times(cells, "updated")
            known_at = np.where(was_updated, np.maximum(known_at, updated_at), known_at)
            rows = np.flatnonzero(has_time & ~was_updated)
            rows = rows[~is_missing(as_text(cells.columns["updated"].take(rows)))]
            unreadable |= dict.fromkeys(rows.tolist(), "updated")
            has_time = has_time & ~np.isin(np.arange(len(cells)), rows)
        stories = stories_of(cells.where(has_time), known_at[has_time], self._wanted, self._id_scope)
        is_skipped = has_time & ~np.isin(cells.lines, stories["position"].to_numpy())
        return Items(
            stories=stories,
            rejects=_rejects(cells, unreadable),
            read=len(cells) + len(cells.broken) + cells.filtered,
            filtered=cells.filtered,
            unmatched=_commonest_symbols(cells.text("symbol").filter(is_skipped)),
            skipped_at=cells.lines[is_skipped],
            date_order=self._parser.order,
        )

    def _times(self, cells: Cells, column: str) -> tuple[np.ndarray, np.ndarray]:
        return known_times(
            cells,
            column,
            parser=self._parser,
            zone=self._source.timezone,
            exchange_zone=self._exchange_zone,
            false_zone=self._source.false_zone,
            shift_hours=self._source.shift_hours,
        )


def _commonest_symbols(cells: pa.Array) -> Counter[str]:
    """Count the symbols in the commonest of these cells."""
    encoded = cells.dictionary_encode()
    counts = np.bincount(encoded.indices.to_numpy())
    symbols: Counter[str] = Counter()
    for place in np.argsort(-counts, kind="stable")[:_COUNTED_CELLS].tolist():
        for symbol in set(split_symbols(str(encoded.dictionary[place]), frozenset())):
            symbols[symbol] += int(counts[place])
    return symbols


def _rejects(cells: Cells, unreadable: Mapping[int, str]) -> list[Reject]:
    rejects = []
    for line, cause, text in cells.broken:
        kind = ERROR_REPLY if is_vendors_message(cause) else BROKEN
        rejects.append(Reject(line, cells.place_in_file(line), cause, text, kind))
    for row, column in unreadable.items():
        line = int(cells.lines[row])
        cause = f"{cells.quote(row, column)} is not a time"
        rejects.append(Reject(line, cells.place_in_file(line), cause, cells.row_text(row)))
    return sorted(rejects)


def stories_of(cells: Cells, known_at: np.ndarray, wanted: frozenset[str], id_scope: str) -> pa.Table:
    """Make stories of the rows that name a wanted symbol or an issuer. Untagged rows all stay, with null `symbols`.

    `known_at` is in microseconds. Rows with the same id and `id_scope` are versions of one story.
    """
    encoded = cells.text("symbol").dictionary_encode()
    symbol_lists = [split_symbols(cell, wanted) for cell in encoded.dictionary.to_pylist()]
    list_is_wanted = np.array([not wanted.isdisjoint(symbols) for symbols in symbol_lists], bool)
    issuers = cells.columns.get("issuer", pa.nulls(len(cells), pa.string()))
    # Names are matched later, so that a new override needs no new reading.
    keep = list_is_wanted[encoded.indices.to_numpy()] | np.asarray(issuers.is_valid()) | is_untagged(cells)
    symbols = pa.array([None] if is_untagged(cells) else symbol_lists, TEXTS)

    kept = cells.where(keep)
    times = pa.array(known_at[keep], INSTANT)
    version_ids = _version_ids(kept, times)
    scoped_ids = _joined(id_scope, kept.text("id"), separator="/")
    stories: dict[str, pa.Array | np.ndarray] = {
        "story_id": pc.if_else(_is_empty(kept.text("id")), version_ids, scoped_ids),
        "version_id": version_ids,
        "kind": pa.repeat(STORY, len(kept)),
        "take": np.ones(len(kept), np.int32),
        "issued_at": times,
        "known_at": times,
        "language": language_codes(kept.text("language")),
        "symbols": symbols.take(encoded.indices.filter(keep)),
        "issuer": issuers.filter(keep),
        "topics": _topics(kept),
        "headline": kept.text("headline"),
        "body": kept.text("body"),
        "position": kept.lines,
        "other_columns": packed(kept.others, len(kept)),
    }
    return pa.table(stories)


def split_symbols(cell: str, wanted: frozenset[str]) -> list[str]:
    """Split a list of symbols, however it is written. A space separates, except inside a symbol like "ERIC B"."""
    symbols = []
    for written in re.split(r"[,;|]", cell):
        piece = normalise(written.strip(" []{}'\""))
        if piece in wanted:
            symbols.append(piece)
        else:
            symbols += map(normalise, piece.split())
    return symbols


def _version_ids(cells: Cells, times: pa.Array) -> pa.StringArray:
    """Hash each row's time and text, so that a version has the same id in every file that holds it."""
    written_times = times.cast(pa.int64()).cast(pa.string())
    contents = _joined(written_times, cells.text("headline"), cells.text("body"), separator="\n")
    rows = contents.cast(pa.binary()).to_numpy(zero_copy_only=False)
    return pa.array([hashlib.blake2b(row, digest_size=_VERSION_ID_BYTES).hexdigest() for row in rows], pa.string())


def _topics(cells: Cells) -> pa.ListArray:
    """List each row's topics, and after them its source."""
    sources = pc.replace_substring(cells.text("source"), "|", " ")
    marked_sources = pc.if_else(_is_empty(sources), sources, _joined(SOURCE_MARK, sources, separator=""))
    topics = pc.utf8_trim(_joined(cells.text("topic"), marked_sources, separator="|"), "|")
    # Splitting an empty text would give one empty topic.
    return cast(pa.ListArray, pc.if_else(_is_empty(topics), pa.scalar([], TEXTS), pc.split_pattern(topics, "|")))


def _is_empty(texts: pa.Array) -> pa.BooleanArray:
    return pc.equal(texts, pa.scalar(""))


def _joined(*texts: pa.Array | str, separator: str) -> pa.Array:
    """Join columns row by row. A string stands for a column that holds it in every row."""
    return pc.call_function("binary_join_element_wise", [*texts, separator])
