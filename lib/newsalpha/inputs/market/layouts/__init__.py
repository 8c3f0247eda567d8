"""The layouts in which daily prices come. Each module here is one, and holds it as `LAYOUT`.

The table reader does the reading. A layout says how its tables are recognised, and turns their cells into `Quotes`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.core.registry import Registry
from newsalpha.errors import InputError
from newsalpha.inputs.market import companies
from newsalpha.inputs.market.identifiers import Identifiers
from newsalpha.inputs.market.quotes import COLUMNS, Quotes
from newsalpha.inputs.reading.cells import Cells
from newsalpha.inputs.reading.sheets import sheets_of
from newsalpha.inputs.reading.table import peek, read_batches, read_table
from newsalpha.settings import PriceSource, Source
from newsalpha.storage.sessions import Sessions

Head = list[list[str]]  # a table's first rows, as text
IsSymbol = Callable[[str], bool]  # tells whether a column's title is a company's symbol
Part = TypeVar("Part")  # what a layout makes of one table


@dataclass(frozen=True, kw_only=True)
class Table:
    """A file, or one sheet of a workbook."""

    source: Source  # for a workbook, narrowed to that sheet
    path: str
    head: Head  # empty for JSON

    @property
    def sheet(self) -> str:
        """The sheet's name, which is empty outside a workbook."""
        return self.source.sheet[0] if self.source.sheet else ""


MakeListings = Callable[[Sequence[Table], Sessions], Cells]


@dataclass(frozen=True, kw_only=True)
class PriceFile(Table):
    """A table to be read as prices, with what a layout may need to read it."""

    source: PriceSource
    identifiers: Identifiers
    sessions: Sessions
    is_index: bool  # whether it is read for the index, and not for the stocks
    is_chosen: bool  # whether the study names this sheet alone


@dataclass(frozen=True, kw_only=True)
class PriceLayout(Generic[Part]):
    """One way in which files lay out daily prices."""

    order: int  # Layouts are tried from the lowest on. The first that recognises a table reads it.
    recognises: Callable[[Head, IsSymbol], bool]
    read: Callable[[PriceFile], Part]
    # Makes quotes of all that was read for one input. By default each table gives its own.
    join: Callable[[list[Any]], Iterable[Quotes]] = list
    # A sheet with a column or a row for each series. No fixed titles prove it, so `init` tries other inputs first.
    is_wide: bool = False
    # These are for a vendor whose files say more than the prices of stocks.
    inputs: Callable[[Head], set[str]] = lambda head: set()  # the keys of a study that a table can serve
    listings: MakeListings | None = None  # makes a companies file of all the tables
    exchange: Callable[[Sequence[Table]], str | None] = lambda tables: None


LAYOUTS: Registry[PriceLayout[Any]] = Registry(noun="price layout", package=__name__, attribute="LAYOUT")
# It reads what no layout recognises, since its errors name the column that is missing.
_DEFAULT = "tidy"
_LIKE_A_SYMBOL = re.compile(r"[A-Z][A-Z0-9&-]{0,6}([a-z]?\.[A-Z]{1,2})?")


def read_prices(
    files: Sequence[tuple[PriceSource, str]], identifiers: Identifiers, sessions: Sessions, is_index: bool = False
) -> Iterator[Quotes]:
    """Read the files of one input, each table in whichever layout its first rows show. Long ones come in pieces."""
    parts = defaultdict(list)
    for source, path in files:
        for layout, table in _price_tables(source, path, identifiers.knows):
            file = PriceFile(
                source=source.model_copy(update={"sheet": table.source.sheet}),
                path=path,
                head=table.head,
                identifiers=identifiers,
                sessions=sessions,
                is_index=is_index,
                is_chosen=len(source.sheet) == 1,
            )
            parts[layout].append(layout.read(file))
    quotes: Iterable[Quotes] = (one for layout, read in parts.items() for one in layout.join(read) if len(one))
    source = files[0][0]
    is_empty = True
    for one in _only_series(list(quotes), source.symbol) if source.symbol else quotes:
        is_empty = False
        yield one
    if is_empty:
        raise InputError(f"{source.path}: none of its series holds prices.")


def read_companies(files: Sequence[tuple[Source, str]], sessions: Sessions) -> list[Cells]:
    """Read the files of `companies`: lists of them, or a vendor's files of prices that name their companies."""
    lists = []
    by_vendor: dict[MakeListings, list[Table]] = defaultdict(list)
    for source, path in files:
        tables = [] if _is_described(source) else _tables(source, path)
        layout = _first_layout(tables)
        if layout and layout.listings and not (layout.is_wide and any(map(_lists_companies, tables))):
            by_vendor[layout.listings] += tables
        else:
            lists.append(read_table(source, path, companies.COLUMNS))
    return [*lists, *(listings(tables, sessions) for listings, tables in by_vendor.items())]


def guess_layout(source: Source, path: str, head: Head) -> PriceLayout[Any] | None:
    """Find the layout that would read a file, before any company is known. Return None if it holds no prices."""
    layout = _first_layout(_tables(source, path))
    default = _layouts()[_DEFAULT]
    # JSON has no first rows to recognise, and a tidy header may have nothing under it.
    if not head or layout is default:
        return default if _has_tidy_rows(source, path) else None
    return layout


def inputs_in(source: Source, path: str) -> set[str]:
    """Say which of "prices", "index" and "companies" a vendor's own file can serve. For any other file it is none."""
    served: set[str] = set()
    for table in _tables(source, path):
        if layout := _first_layout([table]):
            served |= layout.inputs(table.head)
    return served


def exchange_of(source: Source, path: str) -> str | None:
    """Name the exchange of the stocks in a vendor's own file, if the file tells."""
    tables = _tables(source, path)
    layout = _first_layout(tables)
    return layout.exchange(tables) if layout else None


@cache
def _layouts() -> dict[str, PriceLayout[Any]]:
    """Return every layout by its name, in the order in which they are tried."""
    return dict(sorted(LAYOUTS.all().items(), key=lambda named: named[1].order))


def _tables(source: Source, path: str) -> list[Table]:
    return [Table(source=sheet, path=path, head=peek(sheet, path)) for sheet in sheets_of(source, path)]


def _is_described(source: Source) -> bool:
    return bool(source.columns or source.header)


def _price_tables(source: Source, path: str, is_symbol: IsSymbol) -> list[tuple[PriceLayout[Any], Table]]:
    """Pair each table of a file with its layout. A sheet that has none is passed over, unless the study names it."""
    default = _layouts()[_DEFAULT]
    if _is_described(source):
        return [(default, Table(source=sheet, path=path, head=[])) for sheet in sheets_of(source, path, COLUMNS)]
    tables = _tables(source, path)
    layouts = [_recognise(table.head, is_symbol) for table in tables]
    if source.sheet or not any(layouts):
        return [(layout or default, table) for layout, table in zip(layouts, tables, strict=True)]
    return [(layout, table) for layout, table in zip(layouts, tables, strict=True) if layout]


def _recognise(head: Head, is_symbol: IsSymbol) -> PriceLayout[Any] | None:
    if not head:
        return None
    return next((layout for layout in _layouts().values() if layout.recognises(head, is_symbol)), None)


def _first_layout(tables: Sequence[Table]) -> PriceLayout[Any] | None:
    """Find the first of the layouts that recognises any of these tables, before any company is known."""
    layouts = (_recognise(table.head, lambda title: bool(_LIKE_A_SYMBOL.fullmatch(title))) for table in tables)
    return min(filter(None, layouts), key=lambda layout: layout.order, default=None)


def _lists_companies(table: Table) -> bool:
    return companies.COLUMNS.fit(table.head, {})


def _has_tidy_rows(source: Source, path: str) -> bool:
    try:
        sheet = sheets_of(source, path, COLUMNS)[0]
        return bool(next(read_batches(sheet, path, COLUMNS), None))
    except InputError:
        return False


def _only_series(files: list[Quotes], symbol: str) -> list[Quotes]:
    """Blank the closes of all other series. An input without this symbol is taken to hold it under another name."""
    others = [np.asarray(pc.not_equal(quotes.symbols, pa.scalar(symbol))) for quotes in files]
    if all(is_other.all() for is_other in others):
        return files
    return [
        replace(quotes, close=np.where(is_other, np.nan, quotes.close))
        for quotes, is_other in zip(files, others, strict=True)
    ]
