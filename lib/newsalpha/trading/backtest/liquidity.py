"""What was known of a stock's price, trading, size and sector before a session."""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from newsalpha.core.kernels import kernel
from newsalpha.core.statistics.ratios import SESSIONS_A_YEAR
from newsalpha.engine.tables import Tables
from newsalpha.errors import InputError
from newsalpha.inputs.market.facts import MarketFacts
from newsalpha.inputs.market.identifiers import as_listed
from newsalpha.inputs.market.panel import Panel
from newsalpha.settings import Backtest
from newsalpha.trading.costs.estimates import LIQUIDITY_SESSIONS
from newsalpha.trading.costs.price_columns import PriceColumns, Spans, has_volume, place_before, spans_of

_CHUNK_ROWS = 100_000


class RecentTrading(NamedTuple):
    """From the `LIQUIDITY_SESSIONS` before each of some sessions. A figure is NaN where they hold none."""

    last_prices: np.ndarray
    median_traded_values: np.ndarray  # of price times volume


class _Panels(NamedTuple):
    prices: Panel  # as they were traded, where the file gives that
    traded_values: Panel


def asks_for_liquidity(rule: Backtest) -> bool:
    """Tell whether a rule leaves out stocks that are too cheap or too little traded."""
    return bool(rule.min_price or rule.min_traded_value)


class Liquidity:
    """Reads a table only when it is first needed. `numbers` are always the numbers of sessions."""

    def __init__(self, tables: Tables, companies: pa.StringArray | None = None, first_session: int = 0) -> None:
        """`companies` are all that will be asked about, and `first_session` is the earliest."""
        self._tables = tables
        self._companies_asked = companies
        self._first_session = first_session

    @cached_property
    def _panels(self) -> _Panels:
        columns = PriceColumns(self._tables, self._companies_asked, self._first_session - LIQUIDITY_SESSIONS)
        prices = columns.traded_closes()
        traded_values = columns.values("volume")
        traded_values *= prices
        return _Panels(prices=columns.panel(prices), traded_values=columns.panel(traded_values))

    def before(self, companies: pa.StringArray, numbers: np.ndarray) -> RecentTrading:
        """Look up how each company had been trading before its session."""
        panels = self._panels
        owners = panels.prices.owners(companies)[:, None]
        last_prices = np.empty(len(numbers))
        medians = np.empty(len(numbers))
        for start in range(0, len(numbers), _CHUNK_ROWS):
            chunk = slice(start, start + _CHUNK_ROWS)
            latest_first = numbers[chunk, None] - np.arange(1, LIQUIDITY_SESSIONS + 1)
            last_prices[chunk] = _first_known(panels.prices.at(owners[chunk], latest_first))
            medians[chunk] = _median_of_known(panels.traded_values.at(owners[chunk], latest_first))
        return RecentTrading(last_prices=last_prices, median_traded_values=medians)

    def is_tradeable(self, companies: pa.StringArray, numbers: np.ndarray, rule: Backtest) -> np.ndarray:
        """Say for each company whether it had the rule's least price and traded value before its session."""
        if not asks_for_liquidity(rule):
            return np.ones(len(numbers), bool)
        if rule.min_traded_value and not has_volume(self._tables):
            raise InputError("backtest.min_traded_value needs a column 'volume' in the prices.")
        if rule.min_price and self.price_levels == "adjusted":
            raise InputError(
                "backtest.min_price needs prices as they were traded, and these are adjusted, so their level knows "
                "later splits. Add the unadjusted close to the prices, or the splits as `actions`, or use "
                "backtest.min_traded_value, which no split changes."
            )
        recent = self.before(companies, numbers)
        has_the_price = np.nan_to_num(recent.last_prices) >= rule.min_price
        has_the_trading = np.nan_to_num(recent.median_traded_values) >= rule.min_traded_value
        return np.asarray(has_the_price & has_the_trading)

    @cached_property
    def price_levels(self) -> Literal["as_traded", "adjusted", "assumed"]:
        """Whether the closes that `min_price` reads are known to be free of later splits, or known not to be."""
        facts = self._tables.facts_of("prices", MarketFacts)
        if facts.actions:  # the market stage has undone the splits among them
            return "as_traded"
        traded_closes = self._tables.read("prices", ["traded_close"])["traded_close"]
        has_only_adjusted_closes = traded_closes.null_count == len(traded_closes)
        return "adjusted" if has_only_adjusted_closes else "assumed"

    @cached_property
    def _companies(self) -> pa.Table:
        return self._tables.read("companies")

    def sectors(self, companies: pa.StringArray, days: np.ndarray) -> np.ndarray:
        """Give each company a number for its sector on its day. Those without one are a sector of their own."""
        if self._companies["sector"].null_count == len(self._companies):
            raise InputError("backtest.neutral: sector needs a `sector` column in the companies file.")
        listings = as_listed(companies, days, self._companies)
        names = listings["sector"].combine_chunks().fill_null(pa.scalar(""))
        return np.asarray(names.dictionary_encode().indices)

    def market_values(self, names: pa.StringArray, companies: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """Find the last market value before each session, from up to a year back. A company is a place in `names`."""
        panel = self._market_values
        return _recent_values(panel.values, spans_of(panel, names), companies, numbers)

    @cached_property
    def _market_values(self) -> Panel:
        rows = self._tables.read("market_values")
        if not len(rows):
            raise InputError(
                "backtest.weights: value needs a column 'market_value' or 'shares_outstanding' in the prices. If it "
                "has another name there, add `columns: {shares: NAME}` to that input."
            )
        return Panel.of(rows, "market_value")


@kernel
def _recent_values(values: np.ndarray, spans: Spans, companies: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    found = np.full(len(companies), np.nan)
    for row, company in enumerate(companies):
        earliest = spans.offsets[company] + max(numbers[row] - 1 - SESSIONS_A_YEAR, spans.firsts[company])
        for place in range(place_before(spans, company, numbers[row]), earliest - 1, -1):
            if not np.isnan(values[place]):
                found[row] = values[place]
                break
    return found


def _first_known(values: np.ndarray) -> np.ndarray:
    """Take each row's first value that is not NaN."""
    return np.asarray(values[np.arange(len(values)), np.isnan(values).argmin(axis=1)])


def _median_of_known(values: np.ndarray) -> np.ndarray:
    """Find the median of each row's values that are not NaN. `np.nanmedian` is slow on many short rows."""
    ascending = np.sort(values)  # NaN comes last
    counts = (~np.isnan(ascending)).sum(axis=1)
    rows = np.arange(len(values))
    return np.asarray((ascending[rows, (counts - 1) // 2] + ascending[rows, counts // 2]) / 2)
