"""Dividends and splits, from columns of the prices or from files of their own."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.inputs.market.identifiers import Identifiers
from newsalpha.inputs.market.quotes import DIVIDEND, SPLIT, Quotes
from newsalpha.inputs.market.symbols import name_of_file, symbol_of_file
from newsalpha.inputs.reading.cells import Cells, concatenate
from newsalpha.inputs.reading.columns import DAY, SYMBOL, Columns, missing_column
from newsalpha.inputs.reading.days import exchange_days
from newsalpha.inputs.reading.numbers import is_missing
from newsalpha.inputs.reading.sheets import sheets_of
from newsalpha.inputs.reading.table import files_of, read_batches
from newsalpha.settings import SymbolSource
from newsalpha.storage.filesystem import Found
from newsalpha.storage.sessions import Sessions

COLUMNS = Columns(
    {
        "date": ("ex dividend date", "ex date", "ex div date", "execution date", "effective date", *DAY),
        "symbol": SYMBOL,
        "dividend": (*DIVIDEND, "cash amount", "amount"),
        "split": (*SPLIT, "split", "ratio"),
        "split_from": ("split from",),
        "split_to": ("split to",),
    },
    required=[["date"], ["dividend", "split", "split_to"]],
)
# As in "4:1", "3/2" or "2-for-1".
_RATIO = r"(?i)^(?P<new>[\d.,]+)\s*(?::|/|-?for-?)\s*(?P<old>[\d.,]+)$"


class Actions(NamedTuple):
    """The distinct dividends and splits of known companies.

    A row has its company's number (`owner`), its `listing`, the `number` of the first session from its day on, a
    `dividend` or 0, a `split` or 1, and for messages its `symbol` and its `place` in a file. A dividend that
    `is_declared` is for a share of its own day. Any other is on the scale of the close beside it.
    """

    rows: pd.DataFrame
    counts: dict[str, int]  # of those that were read, and those left out


def actions_beside(quotes: Quotes) -> list[pd.DataFrame]:
    """Read the columns of dividends and splits in a table of prices, if it has any."""
    has_actions = "dividend" in quotes.cells or "split" in quotes.cells
    return [_actions_in(quotes.cells, quotes.symbols, quotes.days, is_declared=False)] if has_actions else []


def read_actions(
    beside_prices: Sequence[pd.DataFrame],
    source: SymbolSource | None,
    found: Found,
    identifiers: Identifiers,
    sessions: Sessions,
) -> Actions | None:
    """Collect every dividend and split that the inputs name, or return None if they name none."""
    frames = [*beside_prices, *_from_own_files(source, found, identifiers, sessions)]
    if all(frame.empty for frame in frames):
        return None
    read = pd.concat(frames, ignore_index=True)
    days = read.day.to_numpy().astype("datetime64[D]")
    owners, listings = identifiers.company_on(pa.array(read.symbol.tolist(), pa.string()), days)
    known = read.assign(owner=owners, listing=listings, number=sessions.on_or_after(days))[owners >= 0]
    distinct = known.drop_duplicates(["owner", "listing", "number", "dividend", "split"])
    counts = {"read": len(read), "unknown_symbol": len(read) - len(known), "repeated": len(known) - len(distinct)}
    return Actions(distinct, counts)


def _from_own_files(
    source: SymbolSource | None, found: Found, identifiers: Identifiers, sessions: Sessions
) -> Iterator[pd.DataFrame]:
    tables = [(sheet, path) for one, path in files_of(source, found) for sheet in sheets_of(one, path, COLUMNS)]
    for file_source, path in tables:
        batches = list(read_batches(file_source, path, COLUMNS))
        if not batches:  # a company that never split
            continue
        cells = concatenate(batches)
        cells.refuse_broken()
        symbols = _symbols(cells, file_source, identifiers)
        is_empty = np.all([is_missing(cells.text(name)) for name in ("dividend", "split", "split_to")], axis=0)
        if is_empty.any():
            cells.fail(int(is_empty.argmax()), "this row has neither a dividend nor a split.")
        yield _actions_in(cells, symbols, exchange_days(cells, "date", sessions), is_declared=True)


def _symbols(cells: Cells, source: SymbolSource, identifiers: Identifiers) -> pa.StringArray:
    """Find each row's symbol, in a column or in the file's name."""
    if "symbol" in cells:
        return cells.filled("symbol")
    if identifiers.knows(cells.sheet) and not source.symbol:
        return pa.repeat(cells.sheet, len(cells))
    symbol = symbol_of_file(source, cells.path, identifiers.knows)
    if not symbol:
        symbol = name_of_file(cells.path).rpartition(".")[0]  # as in AAPL.dividends.csv
        if not identifiers.knows(symbol):
            raise missing_column(cells.path, ["symbol"], list(cells.titles.values()))
    return pa.repeat(symbol, len(cells))


def _actions_in(cells: Cells, symbols: pa.StringArray, days: np.ndarray, is_declared: bool) -> pd.DataFrame:
    dividends = np.nan_to_num(cells.numbers("dividend"))
    splits = _split_ratios(cells)
    cells.refuse(dividends < 0, "dividend", "is below zero.")
    rows = np.flatnonzero((dividends > 0) | (splits != 1))
    return pd.DataFrame(
        {
            "symbol": symbols.take(rows).to_pandas(),
            "day": days[rows],
            "dividend": dividends[rows],
            "split": splits[rows],
            "is_declared": is_declared,
            "place": [cells.place(line) for line in cells.lines[rows]],
        }
    )


def _split_ratios(cells: Cells) -> np.ndarray:
    """Read the new shares for one old share, written as 4, as 4:1 or in two columns. Zero stands for no split."""
    if "split_to" not in cells:
        cells = _with_split_in_two_columns(cells)
    elif "split_from" not in cells:
        raise missing_column(cells.path, ["split_from"], list(cells.titles.values()))
    new_shares = cells.numbers("split_to")
    old_shares = cells.numbers("split_from")
    is_split = new_shares > 0
    lacks_old_shares = is_split & ~(old_shares > 0)
    cells.refuse((new_shares < 0) | lacks_old_shares, "split_to", "is no ratio of a split.")
    return np.divide(new_shares, old_shares, out=np.ones(len(cells)), where=is_split)


def _with_split_in_two_columns(cells: Cells) -> Cells:
    written = cells.text("split")
    ratios = pc.extract_regex(written, _RATIO)  # null for a plain number
    new_shares = pc.coalesce(pc.struct_field(ratios, "new"), written)
    old_shares = pc.struct_field(ratios, "old").fill_null("1")
    return cells.with_columns(split_to=new_shares, split_from=old_shares)
