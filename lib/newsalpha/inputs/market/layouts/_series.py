"""Joining the long tables of wide sheets. A stock's prices, volumes and market values may each have their own."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from newsalpha.inputs.market.layouts._sheets import PRICES, Sheet, long_tables
from newsalpha.inputs.market.quotes import Quotes, quotes_on
from newsalpha.inputs.reading.cells import Cells, stack

_KEYS = ("date", "symbol")


def join_sheets(sheets: Sequence[Sheet]) -> Iterator[Quotes]:
    """Make the quotes of some stocks at a time."""
    for tables in long_tables(sheets):
        yield from join_series(tables)


def join_series(sheets: Iterable[Cells]) -> list[Quotes]:
    """Make the quotes of the stocks that have an adjusted close, and those of the others."""
    filled = [sheet for sheet in sheets if len(sheet)]
    if not any(price in sheet for sheet in filled for price in PRICES):
        return []
    cells = filled[0] if len(filled) == 1 else _one_row_a_day(stack(filled))
    is_adjusted = _has_whole_adjusted_series(cells)
    plain = replace(cells, columns={name: column for name, column in cells.columns.items() if name != "adjusted_close"})
    groups = [cells.where(is_adjusted), plain.where(~is_adjusted)]
    return [quotes_on(group.days("date")[0], group, group.text("symbol")) for group in groups if len(group)]


def _one_row_a_day(cells: Cells) -> Cells:
    """Merge the rows that a symbol has for one day. Two values of one quantity are an error."""
    stocks = cells.text("symbol").dictionary_encode().indices.to_numpy().astype(np.int64)
    days = cells.days("date")[0].astype(np.int64)
    keys = stocks * (np.ptp(days) + 1) + days
    _, first_rows, merged_row = np.unique(keys, return_index=True, return_inverse=True)

    columns = {key: cells.columns[key].take(first_rows) for key in _KEYS}
    for field in sorted(cells.columns.keys() - _KEYS):
        values = cells.numbers(field)
        rows = np.flatnonzero(~np.isnan(values))
        merged = np.full(len(first_rows), np.nan)
        merged[merged_row[rows]] = values[rows]
        clashes = rows[merged[merged_row[rows]] != values[rows]]
        if len(clashes):
            _refuse_clash(cells, field, rows[merged_row[rows] == merged_row[clashes[0]]])
        columns[field] = pa.array(merged)
    return replace(cells, columns=columns, lines=cells.lines[first_rows])


def _refuse_clash(cells: Cells, field: str, rows: np.ndarray) -> None:
    symbol, day = cells.text("symbol")[rows[0]], cells.text("date")[rows[0]]
    cells.fail(
        rows[-1],
        f"a second, different {field} for {symbol} on {day}. The first is in {cells.place(cells.lines[rows[0]])}. "
        "If these are different quantities, name the sheet of prices with `sheet`, or only its file with `path`.",
    )


def _has_whole_adjusted_series(cells: Cells) -> np.ndarray:
    """Mark the rows of the stocks whose adjusted closes span all of their plain ones. The two are never spliced."""
    if "adjusted_close" not in cells or "close" not in cells:
        return np.full(len(cells), "adjusted_close" in cells)
    stocks = cells.text("symbol").dictionary_encode().indices.to_numpy()
    days = cells.days("date")[0].astype(np.int64).astype(float)

    def earliest(times: np.ndarray, field: str) -> np.ndarray:
        found = np.full(stocks.max() + 1, np.inf)
        np.minimum.at(found, stocks, np.where(np.isnan(cells.numbers(field)), np.inf, times))
        return found

    starts_in_time = earliest(days, "adjusted_close") <= earliest(days, "close")
    lasts_as_long = earliest(-days, "adjusted_close") <= earliest(-days, "close")
    return np.asarray((starts_in_time & lasts_as_long)[stocks])
