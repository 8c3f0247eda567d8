"""From the cells of a file of ticks or bars to rows of the ticks table."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from newsalpha.core.instants import SECOND
from newsalpha.inputs.market.symbols import name_of_file, normalise, symbol_of_file
from newsalpha.inputs.reading.cells import Cells
from newsalpha.settings import TickSource
from newsalpha.storage.schemas import conform
from newsalpha.storage.schemas.columns import INSTANT

# As ACME, ACMEb.ST and 7203.T are, and Sheet1, 2019 and Q1 are not.
_LIKE_A_SYMBOL = re.compile(r"[.^]?[A-Z][A-Z&-]*|[A-Z0-9&-]+[a-z]?\.[A-Z]{1,2}")


class TickBatch(NamedTuple):
    rows: pa.Table  # of the ticks table
    rows_read: int  # in the file, with those that were left out


def tick_batch(source: TickSource, cells: Cells, times: np.ndarray, price_scale: int = 1) -> TickBatch:
    """Keep the rows that have a price. `times` are their stamps in UTC, and prices are divided by `price_scale`."""
    cells.refuse_broken()
    last_price = "price" if "price" in cells else "close"
    read_from = {"open": "open", "bid": "bid", "ask": "ask", "price": last_price}
    prices = {name: cells.numbers(column) / price_scale for name, column in read_from.items()}
    has_price = np.any([values > 0 for values in prices.values()], axis=0)
    # A correction restates an old trade, which must not be traded on at the later time.
    is_void = cells.matches("type", "(?i)^(correction|cancel)") | cells.matches("suspicious", "^1$")

    # A bar's close is known when the bar ends. Unless told otherwise a stamp is its start, which cannot be too early.
    bar_length = round((source.bar_seconds or 0) * SECOND)
    starts = times - bar_length if source.stamped_at == "end" else times
    columns: dict[str, pa.Array] = {
        "symbol": _symbols(source, cells),
        "known_at": pa.array(starts + bar_length, INSTANT),
        "starts_at": pa.array(starts, INSTANT) if bar_length else pa.nulls(len(cells), INSTANT),
        **{name: pa.array(values, mask=~(values > 0)) for name, values in prices.items()},
        "volume": pa.array(cells.numbers("volume"), from_pandas=True),
        "source": pa.repeat(cells.path, len(cells)),
        "position": pa.array(cells.lines),
    }
    kept = pa.table(columns).filter(has_price & ~is_void)
    return TickBatch(conform(kept, "ticks"), rows_read=len(cells) + cells.filtered)


def _symbols(source: TickSource, cells: Cells) -> pa.Array:
    """Find each row's symbol: in its column, or else in the study, the sheet's name or the file's."""
    if "symbol" not in cells:
        is_one_sheet_each = len(cells.parts) > 1 and _LIKE_A_SYMBOL.fullmatch(cells.sheet) and not source.symbol
        in_sheet_name = cells.sheet if is_one_sheet_each else None
        symbol = in_sheet_name or symbol_of_file(source, cells.path, bool) or name_of_file(cells.path)
        return pa.repeat(normalise(symbol), len(cells))
    encoded = cells.text("symbol").dictionary_encode()
    distinct = [normalise(str(symbol)) for symbol in encoded.dictionary.to_pylist()]
    return pa.array(distinct, pa.string()).take(encoded.indices)
