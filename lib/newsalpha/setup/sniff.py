"""Telling what a file is, by trying the readers on its first rows."""

import re
from typing import NamedTuple

from newsalpha.core import storage
from newsalpha.errors import InputError
from newsalpha.ingest import news_table, nordic
from newsalpha.ingest.archive_lines import ArchiveLines
from newsalpha.market import companies, member_lists, quotes, rates
from newsalpha.market.vendors import crsp, french, wide
from newsalpha.reading.cells import Cells
from newsalpha.reading.columns import Columns
from newsalpha.reading.table import peek, read_batches
from newsalpha.reading.times import DAY, NO_ZONE, TimeParser
from newsalpha.settings import Source
from newsalpha.ticks import readers as ticks

_INDEX_NAME = re.compile(r"index|indx|benchmark|^[\^.]|^(gspc|spx|spy|sp500|omx\w*|ftse|dax|stoxx\w*)\b", re.IGNORECASE)
_NOT_DATA = re.compile(r"\.(md|ya?ml|pdf|py|ipynb|log|png|jpg|dtd|docx)$|^(licen[cs]e|readme)", re.IGNORECASE)


class Sniffed(NamedTuple):
    kind: str  # mrn, page, or a key of the study file
    needs_zone: bool = False
    symbols: tuple[str, ...] = ()


def is_data(path: str) -> bool:
    return not _NOT_DATA.search(storage.base_name(path))


def looks_like_index(path: str) -> bool:
    return bool(_INDEX_NAME.search(storage.base_name(path)))


def sniff(path: str) -> Sniffed | None:
    if not is_data(path):
        return None
    if path.lower().endswith((".html", ".htm")):
        return Sniffed("page")
    try:
        return Sniffed("mrn") if _is_archive(path) else _sniff_table(Source(path=path), path)
    except InputError:
        return None


def _is_archive(path: str) -> bool:
    with storage.open_unpacked(path) as stream:
        if b'"altId"' not in stream.read(1 << 20):
            return False
        stream.seek(0)
        return bool(ArchiveLines(path, stream))


def _sniff_table(source: Source, path: str) -> Sniffed | None:
    head = peek(source, path)

    def rows(columns: Columns) -> Cells | None:
        try:
            return None if head and not columns.fit(head, {}) else next(read_batches(source, path, columns), None)
        except InputError:
            return None

    def has_clock(cells: Cells, without_zone: bool = False) -> bool:
        stamps = TimeParser("mdy").parse(cells.text("time")[:200])
        return bool(
            (stamps.has_clock & (stamps.wall % DAY > 0) & ((stamps.offset == NO_ZONE) | (not without_zone))).any()
        )

    prices = "index" if looks_like_index(path) else "prices"
    if (cells := rows(nordic.LISTING)) and "body" not in cells and "symbol" not in cells:
        return Sniffed("listing", has_clock(cells, without_zone=True) and "CET" not in cells.titles["time"].upper())
    if cells := rows(Columns(news_table.COLUMNS.usual, [["time"], ["headline", "body"]])):
        return Sniffed(
            "news",
            has_clock(cells, without_zone=True) or "date" in cells and bool(cells.matches("time", r"^\d\d?:").any()),
        )
    if french.COLUMNS.fit(head, {}):
        return Sniffed("factors")
    if (
        (cells := rows(ticks.COLUMNS))
        and has_clock(cells)
        and len(set(cells.text("time")[:50].to_pylist())) > len({t[:10] for t in cells.text("time")[:50].to_pylist()})
    ):
        return Sniffed("ticks", has_clock(cells, without_zone=True))
    if (
        (cells := rows(rates.COLUMNS))
        and "symbol" not in quotes.COLUMNS.locate(head[0] if head else [], {})
        and prices != "index"
    ):
        return Sniffed("rates")
    if crsp.COLUMNS.fit(head, {}) or rows(quotes.COLUMNS):
        return Sniffed(prices)
    if cells := rows(companies.COLUMNS):
        return Sniffed("companies", symbols=tuple(cells.text("symbol").to_pylist()))
    if (cells := rows(member_lists.COLUMNS)) and {"date", "from", "to", "code"} & cells.columns.keys():
        return Sniffed("changes" if {"change", "removed"} & cells.columns.keys() and "date" in cells else "membership")
    return Sniffed(prices) if wide.header_rows(head) else None
