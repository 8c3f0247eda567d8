"""Any table of news, and vendors' saved replies. It is the format of an input that names none."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from newsalpha.inputs.news.items import Items
from newsalpha.inputs.news.news_file import NewsFile
from newsalpha.inputs.news.protocol import CLOCK_KEYS, NewsFormat, Recognised
from newsalpha.settings import SymbolSource

if TYPE_CHECKING:
    from newsalpha.inputs.news.sample import FileSample

_ROWS_JUDGED = 10
_LEAST_SPACES_IN_PROSE = 9


class Format(NewsFormat):
    version = 2
    keys = CLOCK_KEYS.union(SymbolSource.model_fields, {"table", "tag_by", "keep_columns"})
    reads_file_name = True  # it can give the symbol, and ids join versions only within a file
    can_be_shared = True
    recognises_loosely = True

    def read(self, file: NewsFile, wanted: frozenset[str], exchange_zone: str) -> Iterator[Items]:
        from newsalpha.inputs.news.news_table import read_news_table
        from newsalpha.inputs.news.vendor_news import read_vendor_news

        arguments = (file.source, file.stat.path, wanted, exchange_zone)
        return read_vendor_news(*arguments) or read_news_table(*arguments)

    def recognise(self, sample: "FileSample") -> Recognised | None:
        from newsalpha.inputs.news.news_table import COLUMNS, COLUMNS_OF_ONE_COMPANY, is_untagged
        from newsalpha.inputs.news.sample import lacks_zone
        from newsalpha.inputs.replies.reader import Opening, Replies

        if replies := Replies.recognise(sample.source, sample.path, Opening.of(sample.source, sample.path)):
            return Recognised(is_untagged="symbol" not in replies.vendor.fields)
        if cells := sample.rows(COLUMNS_OF_ONE_COMPANY) or sample.inner_rows(COLUMNS_OF_ONE_COMPANY):
            records = cells.source.records or ""
            return Recognised(needs_zone=lacks_zone(cells), is_untagged=is_untagged(cells), records=records)
        prose = _column_of_prose(sample.head)
        if not prose:
            return None
        if cells := sample.rows(replace(COLUMNS, required=[["time"]])):
            return Recognised(needs_zone=lacks_zone(cells), body_column=prose, is_untagged=is_untagged(cells))
        return None


def _column_of_prose(head: list[list[str]]) -> str:
    """Find the title of a column whose first cells are all sentences. It is empty if there is no such column."""
    whole_rows = [row for row in head[:_ROWS_JUDGED] if len(row) == len(head[0])]
    for title, *cells in zip(*whole_rows, strict=True):
        if cells and all(cell.count(" ") >= _LEAST_SPACES_IN_PROSE for cell in cells):
            return str(title)
    return ""
