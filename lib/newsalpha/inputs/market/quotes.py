"""Daily quotes as they are in a file. Every vendor's layout is brought to these columns."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from newsalpha.errors import InputError
from newsalpha.inputs.reading.cells import Cells
from newsalpha.inputs.reading.columns import DAY, SYMBOL, Columns, fold
from newsalpha.inputs.reading.days import exchange_days
from newsalpha.storage.sessions import Sessions

DIVIDEND = ("dividend", "dividends", "div cash", "dividend amount", "ex dividend", "cash dividend")
SPLIT = ("stock splits", "stock split", "split factor", "split ratio", "split coefficient", "splits")
_ADJUSTED_FOR_ALL = (
    *(
        title
        for price in ("close", "closing price", "close price", "price", "last", "prc")
        for adjusted in ("adj", "adjusted")
        for title in (f"{adjusted} {price}", f"{price} {adjusted}")
    ),
    *("total return index", "tot return index gross dvds", "adjusted", "5. adjusted close", "justerad stängningskurs"),
    "Adj Close Adjusted close price adjusted for splits and dividend and/or capital gain distributions",  # Yahoo's page
)
_ADJUSTED_FOR_SPLITS = ("split adjusted close", "split adjusted price", "split adj close", "adjustment close")
COLUMNS = Columns(
    {
        "date": DAY,
        "symbol": (*SYMBOL, "isin", "permno", "company"),
        "adjusted_close": (*_ADJUSTED_FOR_ALL, *_ADJUSTED_FOR_SPLITS),
        "close": (
            *("close", "closing price", "close price", "price close", "close/last", "last", "px last"),
            *("price", "level", "value", "stängningskurs", "4. close"),
            *("closeunadj", "unadjusted close", "Close Close price adjusted for splits"),
        ),
        "open": ("open", "opening price", "open price", "price open", "1. open"),
        "high": ("high", "high price", "price high", "2. high"),
        "low": ("low", "low price", "price low", "3. low"),
        "volume": ("volume", "total volume", "vol", "5. volume", "6. volume"),
        "market_value": ("market value", "market cap", "market capitalization", "market capitalisation", "mktcap"),
        "shares": ("shares outstanding", "shares out"),
        "dividend": DIVIDEND,
        "split": (*SPLIT, "split"),
    },
    required=[["date"], ["close", "adjusted_close"]],
)
# yfinance lists dividends and splits under these titles, beside a Close that by default holds them already.
_YFINANCE_TITLES = {"dividend": "dividends", "split": "stocksplits"}


@dataclass(frozen=True, kw_only=True)
class Quotes:
    """A file's prices, or some of them. Each array has a value for each row of `cells`, with NaN for a missing one."""

    cells: Cells  # to name the place of a fault
    symbols: pa.StringArray
    days: np.ndarray
    close: np.ndarray  # adjusted, where the file has that
    open: np.ndarray  # on the same scale
    volume: np.ndarray
    traded_close: np.ndarray  # as unadjusted as the file has it
    holds_dividends: bool | None  # whether the closes do, if the file tells
    high: np.ndarray | None = None  # on the scale of the close, as is the low
    low: np.ndarray | None = None
    market_value: np.ndarray | None = None
    is_padding: np.ndarray | None = None  # marks old prices that the vendor repeats for want of new ones
    is_settlement: np.ndarray | None = None  # marks the closes that hold a delisting return

    def __len__(self) -> int:
        return len(self.days)

    @cached_property
    def encoded_symbols(self) -> pa.DictionaryArray:
        return self.symbols.dictionary_encode()

    @property
    def is_adjusted(self) -> bool:
        """Whether the closes differ from those that were traded at."""
        return self.close is not self.traded_close and bool((np.abs(self.close - self.traded_close) > 0).any())

    def with_closes(self, closes: np.ndarray) -> "Quotes":
        """Put adjusted closes in the place of the traded ones, and bring the day's other prices to their scale."""
        with np.errstate(divide="ignore", invalid="ignore"):
            high, low = (None if one is None else one * closes / self.traded_close for one in (self.high, self.low))
            return replace(self, close=closes, open=self.open * closes / self.traded_close, high=high, low=low)


def to_quotes(cells: Cells, symbols: pa.StringArray, sessions: Sessions) -> Quotes:
    """Turn cells under the names of `COLUMNS` into quotes."""
    return quotes_on(exchange_days(cells, "date", sessions), cells, symbols)


def quotes_on(days: np.ndarray, cells: Cells, symbols: pa.StringArray) -> Quotes:
    """Make quotes of cells whose days have been read."""
    traded_closes = cells.numbers("close")
    as_traded = Quotes(
        cells=cells,
        symbols=symbols,
        days=days,
        close=traded_closes,
        open=cells.numbers("open"),
        high=optional_numbers(cells, "high"),
        low=optional_numbers(cells, "low"),
        volume=cells.numbers("volume"),
        traded_close=traded_closes,
        holds_dividends=True if _shows_dividends_in_closes(cells) else None,
        market_value=market_values(cells, traded_closes),
    )
    return as_traded.with_closes(cells.numbers("adjusted_close")) if _uses_adjusted_close(cells) else as_traded


def index_quotes(cells: Cells, name: str, days: np.ndarray, returns: np.ndarray, holds_dividends: bool) -> Quotes:
    """Chain an index's daily returns into levels."""
    by_day = np.argsort(days)
    levels = np.empty(len(days))
    levels[by_day] = np.cumprod(1 + returns[by_day])
    unknown = np.full(len(days), np.nan)
    return Quotes(
        cells=cells,
        symbols=pa.repeat(name, len(days)),
        days=days,
        close=levels,
        open=unknown,
        volume=unknown,
        traded_close=unknown,
        holds_dividends=holds_dividends,
    )


def _uses_adjusted_close(cells: Cells) -> bool:
    """An adjusted close is preferred, unless the study names only the column of the plain one."""
    named = cells.source.columns
    names_only_close = "close" in named and "adjusted_close" not in named
    return "adjusted_close" in cells and not names_only_close


def _shows_dividends_in_closes(cells: Cells) -> bool:
    if "adjusted_close" in cells:
        is_for_splits_only = fold(cells.titles.get("adjusted_close")) in map(fold, _ADJUSTED_FOR_SPLITS)
        return _uses_adjusted_close(cells) and not is_for_splits_only
    return all(fold(cells.titles.get(ours)) == title for ours, title in _YFINANCE_TITLES.items())


def market_values(cells: Cells, traded_close: np.ndarray, unit: int = 1) -> np.ndarray | None:
    """Read market values from their own column, or from the shares outstanding. Return None if there is neither."""
    values = optional_numbers(cells, "market_value")
    if values is not None:
        return values * unit
    shares = optional_numbers(cells, "shares")
    return None if shares is None else shares * (unit * traded_close)


def optional_numbers(cells: Cells, column: str) -> np.ndarray | None:
    """Read a column that few studies use. One that was only guessed and holds no numbers, as in "1.2B", is absent."""
    if column not in cells:
        return None
    try:
        return cells.numbers(column)
    except InputError:
        if column in cells.source.columns:
            raise
        return None
