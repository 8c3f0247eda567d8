"""Series under a row of symbols, as in Eikon's sheets and in anyone's own."""

import re
from itertools import zip_longest

from newsalpha.inputs.market.layouts import Head, IsSymbol, PriceFile, PriceLayout
from newsalpha.inputs.market.layouts._series import join_sheets
from newsalpha.inputs.market.layouts._sheets import FIELDS, UNUSED, Header, Series, Sheet, field_of_sheet, read_columns
from newsalpha.inputs.reading.columns import fold

_LIKE_AN_INDEX = re.compile(r"[\^.]?[A-Z0-9&.^-]+")


def recognises(head: Head, is_symbol: IsSymbol) -> bool:
    return bool(_row_of_symbols(Header.of(head), is_symbol))


def read(file: PriceFile) -> Sheet:
    header = Header.of(file.head)
    symbols = _row_of_symbols(header, file.identifiers.knows)
    titles = next((row[1:] for row in header.rows if row[1:] != symbols and _names_fields(row[1:], symbols)), [])
    series = [
        Series(symbol, FIELDS.get(fold(title), UNUSED) if title else field_of_sheet(file)) if symbol else None
        for symbol, title in zip_longest(symbols, titles, fillvalue="")
    ]
    return read_columns(file, header, series)


def _row_of_symbols(header: Header, is_symbol: IsSymbol) -> list[str]:
    """Find the first row of the header that names the series. Return an empty list if none does."""
    for row in header.rows:
        titles = [title for title in row[1:] if title]
        if not titles or _names_fields(titles, titles):
            continue
        # An index is not in the companies file, so a lone title need only look like a symbol.
        is_one_index = len(titles) == 1 and _LIKE_AN_INDEX.fullmatch(titles[0])
        if is_one_index or any(map(is_symbol, titles)):
            return row[1:]
    return []


def _names_fields(titles: list[str], symbols: list[str]) -> bool:
    """Tell whether a row says what most series hold. Among symbols a few, such as LOW, only look like that."""
    fields = [fold(title) in FIELDS for title, symbol in zip(titles, symbols, strict=False) if symbol]
    return 2 * sum(fields) > len(fields)


# Last, since the other wide layouts have a row of symbols too.
LAYOUT = PriceLayout(order=60, recognises=recognises, read=read, join=join_sheets, is_wide=True)
