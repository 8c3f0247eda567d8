"""Yahoo's download of several symbols, in which each column has a field and a ticker.

They stand in two rows, with or without the labels Price and Ticker, or together in one title.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from newsalpha.inputs.market.layouts import Head, IsSymbol, PriceFile, PriceLayout
from newsalpha.inputs.market.layouts._series import join_sheets
from newsalpha.inputs.market.layouts._sheets import FIELDS, UNUSED, Header, Series, Sheet, read_columns
from newsalpha.inputs.market.quotes import COLUMNS, Quotes
from newsalpha.inputs.reading.columns import fold
from newsalpha.inputs.reading.times import is_date

_FIELD = r"(?P<field>Adj Close|Adjusted|Close|Open|High|Low|Volume|Dividends|Stock Splits|Capital Gains)"
_TICKER = r"(?P<ticker>\^?[A-Z0-9][A-Z0-9&.=-]*)"
# As in ('Close', 'ACME'), which is how Parquet holds it, Close_ACME and ACME.Close.
_JOINED_TITLES = [
    re.compile(rf"(\(')?{first}(', '|[_.]){second}('\))?") for first, second in ((_FIELD, _TICKER), (_TICKER, _FIELD))
]
_LABELS = ("", "Price", "Ticker", "Date", "Datetime")
_HEADER_ROWS = 10


def recognises(head: Head, is_symbol: IsSymbol) -> bool:
    # Finding the header takes long, and most files that come this way are tidy.
    may_have_two_rows = any(_are_two_rows(*rows) for rows in pairwise(head[:_HEADER_ROWS]))
    has_joined_titles = any(_split(title) for row in head[:_HEADER_ROWS] for title in row)
    # A tidy file may have a column such as Volume_20.
    may_have_one_row = has_joined_titles and not COLUMNS.fit(head, {})
    return (may_have_two_rows or may_have_one_row) and any(_series(Header.of(head)))


def read(file: PriceFile) -> Sheet:
    header = Header.of(file.head)
    return read_columns(file, header, _series(header))


def join(sheets: list[Sheet]) -> Iterator[Quotes]:
    # In this layout Close is adjusted already, unless Adj Close stands beside it.
    if any("adjusted_close" in sheet.fields for sheet in sheets):
        return join_sheets(sheets)
    return (replace(quotes, holds_dividends=True) for quotes in join_sheets(sheets))


def _series(header: Header) -> list[Series | None]:
    for upper, lower in pairwise(header.rows):
        if _are_two_rows(upper, lower):
            fields, tickers = _fields_and_tickers(upper, lower)
            return [_one_series(*titles) for titles in zip(tickers[1:], fields[1:], strict=False)]
    splits = ([_split(title) for title in row[1:]] for row in header.rows)
    return [_one_series(*found.group("ticker", "field")) if found else None for found in next(filter(any, splits), [])]


def _one_series(ticker: str, field: str) -> Series | None:
    is_series = _is_field(field) and ticker not in _LABELS
    return Series(ticker, FIELDS.get(fold(field), UNUSED)) if is_series else None


def _are_two_rows(upper: list[str], lower: list[str]) -> bool:
    """Tell whether one row has the fields and the other the tickers, under yfinance's own labels."""
    if not (_are_fields(upper) or _are_fields(lower)):
        return False
    fields, tickers = _fields_and_tickers(upper, lower)
    pairs = [(field.title(), ticker) for field, ticker in zip(fields, tickers, strict=False) if field]
    has_tickers = all(re.fullmatch(_TICKER, ticker, re.IGNORECASE) for field, ticker in pairs if _is_field(field))
    labels = {(field, ticker.title()) for field, ticker in pairs if field in _LABELS}
    has_own_labels = all(beside in _LABELS for _, beside in labels)
    # Anyone's sheet may have Close under each symbol, and its closes hold no dividends.
    is_yahoos = bool(labels) or any(field == "Low" for field, _ in pairs)
    return has_tickers and has_own_labels and is_yahoos and not any(map(is_date, tickers))


def _fields_and_tickers(upper: list[str], lower: list[str]) -> tuple[list[str], list[str]]:
    """Tell the rows apart. In a spreadsheet the upper one has merged cells, of which only the first is filled."""
    filled = list(upper)
    for place in range(1, min(len(upper), len(lower))):
        if not filled[place] and lower[place] not in _LABELS:
            filled[place] = filled[place - 1]
    return (filled, lower) if _are_fields(upper) else (lower, filled)


def _are_fields(row: list[str]) -> bool:
    """Tell whether most titles are fields. The others may be the user's own columns."""
    titles = [title for title in row if title.title() not in _LABELS]
    return 2 * sum(map(_is_field, titles)) > len(titles)


def _is_field(title: str) -> bool:
    return bool(re.fullmatch(_FIELD, title, re.IGNORECASE))


def _split(title: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.fullmatch(title) for pattern in _JOINED_TITLES)), None)


# Before the tidy layout, whose header the row of fields can be.
LAYOUT = PriceLayout(order=18, recognises=recognises, read=read, join=join, is_wide=True)
