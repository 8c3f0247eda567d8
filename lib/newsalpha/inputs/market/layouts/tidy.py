"""A long table with a row for each day and symbol, or a file or sheet for each symbol with a row for each day."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import pyarrow as pa

from newsalpha.inputs.market.layouts import Head, IsSymbol, PriceFile, PriceLayout
from newsalpha.inputs.market.layouts._sheets import PRICES, field_of_sheet
from newsalpha.inputs.market.layouts._stretches import read_stretches
from newsalpha.inputs.market.quotes import COLUMNS, Quotes, to_quotes
from newsalpha.inputs.market.symbols import name_of_file, symbol_of_file
from newsalpha.inputs.reading.cells import Cells, concatenate
from newsalpha.inputs.reading.columns import fold, missing_column
from newsalpha.inputs.reading.table import read_batches

_MIN_SHARE_OF_DISTINCT_DATES = 0.9  # with fewer, a file holds several series and not one with a few repeated rows
_VAGUE_TITLES = ("value", "level", "last")


def recognises(head: Head, is_symbol: IsSymbol) -> bool:
    return COLUMNS.fit(head, {})


def read(file: PriceFile) -> Iterator[Quotes]:
    """Put off the reading until the quotes are wanted. Thousands of files may wait, so their first rows are let go."""
    return _quotes_in(replace(file, head=[]))


def _quotes_in(file: PriceFile) -> Iterator[Quotes]:
    """A sheet gives none if it has no rows, or if its name says that its values are no prices."""
    if file.sheet and not file.is_chosen:
        sheet = concatenate(list(read_batches(file.source, file.path, COLUMNS)))
        sheet.refuse_broken()
        holds_prices = len(sheet) and not _holds_another_quantity(file, sheet)
        stretches: Iterable[Cells] = [sheet] if holds_prices else []
    else:
        stretches = read_stretches(file.source, file.path, COLUMNS)
    for cells in stretches:
        symbols = cells.filled("symbol") if "symbol" in cells else pa.repeat(_only_symbol(file, cells), len(cells))
        yield to_quotes(cells, symbols, file.sessions)


def _holds_another_quantity(file: PriceFile, cells: Cells) -> bool:
    is_vague = fold(cells.titles.get("close")) in _VAGUE_TITLES
    return is_vague and field_of_sheet(file) not in PRICES and not file.identifiers.knows(file.sheet)


def _only_symbol(file: PriceFile, cells: Cells) -> str:
    """Find the symbol of a table without that column, in the name of its sheet or of its file."""
    if file.sheet and not file.source.symbol and file.identifiers.knows(file.sheet):
        return file.sheet
    if symbol := symbol_of_file(file.source, file.path, file.identifiers.knows):
        return symbol
    distinct_dates = len(cells.text("date").unique())
    if distinct_dates < _MIN_SHARE_OF_DISTINCT_DATES * len(cells):
        raise missing_column(file.path, ["symbol"], list(cells.titles.values()))
    return cells.sheet or name_of_file(file.path)


LAYOUT = PriceLayout(order=20, recognises=recognises, read=read, join=chain.from_iterable)
