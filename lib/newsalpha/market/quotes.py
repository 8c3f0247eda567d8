"""Daily quotes as they are in a file: tidy, or as Yahoo saves them."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from newsalpha.core import storage
from newsalpha.reading.cells import Cells
from newsalpha.reading.columns import DAY, SYMBOL, Columns
from newsalpha.reading.table import read_table
from newsalpha.settings import PriceSource

COLUMNS = Columns(
    {
        "date": DAY,
        "symbol": SYMBOL,
        "adjusted_close": ("adj close", "adjusted close", "close adj", "adj price", "total return index"),
        "close": ("close", "closing price", "close price", "close/last", "last", "px last", "price", "level", "value"),
        "open": ("open", "opening price", "open price"),
        "volume": ("volume", "total volume", "vol"),
    },
    required=[["date"], ["close", "adjusted_close"]],
)


@dataclass
class Quotes:
    cells: Cells  # to name the place of a fault
    symbols: pa.Array
    days: np.ndarray
    close: np.ndarray
    open: np.ndarray
    volume: np.ndarray
    dividends: bool | None  # whether the closes hold them, if the file tells


def name_of_file(path: str) -> str:
    return re.sub(
        r"(\.(csv|tsv|txt|json|jsonl|parquet|xls[xmb]?|ods|gz|zip))+$", "", storage.base_name(path), flags=re.I
    )


def read_quotes(source: PriceSource, path: str) -> Quotes:
    return tidy_quotes(read_table(source, path, COLUMNS))


def tidy_quotes(cells: Cells) -> Quotes:
    symbols = cells.filled("symbol") if "symbol" in cells else pa.repeat(name_of_file(cells.path), len(cells))
    close, opens = cells.numbers("close"), cells.numbers("open")
    named = cells.source.columns
    is_adjusted = "adjusted_close" in cells and ("close" not in named or "adjusted_close" in named)
    if is_adjusted:
        adjusted = cells.numbers("adjusted_close")
        with np.errstate(divide="ignore", invalid="ignore"):
            close, opens = adjusted, opens * adjusted / close
    return Quotes(cells, symbols, cells.days("date")[0], close, opens, cells.numbers("volume"), is_adjusted or None)
