"""Daily quotes as they are in a file. Every vendor's layout is brought to these columns."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from newsalpha.reading.cells import Cells
from newsalpha.reading.columns import DAY, SYMBOL, Columns

COLUMNS = Columns(
    {
        "date": DAY,
        "symbol": (*SYMBOL, "isin", "permno", "company"),
        "adjusted_close": ("adj close", "adjusted close", "close adj", "adj price", "total return index"),
        "close": (
            *("close", "closing price", "close price", "price close", "close/last", "last", "px last"),
            *("price", "level", "value", "stängningskurs"),
        ),
        "open": ("open", "opening price", "open price", "price open"),
        "volume": ("volume", "total volume", "vol"),
    },
    required=[["date"], ["close", "adjusted_close"]],
)


@dataclass
class Quotes:
    cells: Cells  # to name the place of a fault
    symbols: pa.Array
    days: np.ndarray
    close: np.ndarray  # adjusted, where the file has that
    open: np.ndarray  # on the same scale
    volume: np.ndarray
    traded_close: np.ndarray  # as unadjusted as the file has it
    is_padding: np.ndarray  # an old price that the vendor repeats for want of a new one
    dividends: bool | None  # whether the closes hold them, if the file tells


def to_quotes(cells: Cells, symbols: pa.Array) -> Quotes:
    close = traded = cells.numbers("close")
    opens, named = cells.numbers("open"), cells.source.columns
    is_adjusted = "adjusted_close" in cells and ("close" not in named or "adjusted_close" in named)
    if is_adjusted:
        close = cells.numbers("adjusted_close")
        with np.errstate(divide="ignore", invalid="ignore"):
            opens = opens * close / traded
    days, volume = cells.days("date")[0], cells.numbers("volume")
    return Quotes(cells, symbols, days, close, opens, volume, traded, np.zeros(len(cells), bool), is_adjusted or None)
