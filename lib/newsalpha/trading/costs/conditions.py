"""What was known, before each session, of how dear each stock is to trade and to borrow."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from newsalpha.engine.tables import Tables
from newsalpha.errors import InputError
from newsalpha.settings import Backtest
from newsalpha.trading.costs.activity import Trades
from newsalpha.trading.costs.currencies import usual_per_dollar
from newsalpha.trading.costs.estimates import LOOK_BACK, Estimates, estimate
from newsalpha.trading.costs.lending import Lending
from newsalpha.trading.costs.price_columns import PriceColumns, Spans, has_volume, spans_of, values_before


class Conditions:
    """Reads a table or a file only when it is first needed, and keeps only what the trades can need."""

    def __init__(
        self, tables: Tables, rule: Backtest, companies: pa.StringArray | None = None, first_session: int = 0
    ) -> None:
        """`companies` are all that may be traded, and `first_session` is the number of the first in which any is."""
        self.tables = tables
        self._rule = rule
        self._companies = companies
        self._first_session = first_session

    @cached_property
    def has_volume(self) -> bool:
        return has_volume(self.tables)

    @cached_property
    def per_dollar(self) -> float:
        return self._rule.per_dollar or usual_per_dollar(self.tables.sessions().zone)

    @cached_property
    def _prices(self) -> PriceColumns:
        return PriceColumns(self.tables, self._companies, self._first_session - LOOK_BACK)

    @cached_property
    def estimates(self) -> Estimates:
        if not self.has_volume:
            raise InputError("backtest.capital needs a column 'volume' in the prices.")
        return estimate(self._prices, self.per_dollar)

    @cached_property
    def lending(self) -> Lending:
        return Lending.of_file(self._rule.borrow, self.tables) if self._rule.borrow else Lending.unrestricted()

    def spans(self, companies: pa.StringArray) -> Spans:
        """Find these companies among the `estimates`."""
        return spans_of(self._prices.layout, companies)

    def before(self, values: np.ndarray, trades: Trades) -> np.ndarray:
        """Look one of the `estimates` up for each trade, as it stood before the trade's session."""
        return values_before(values, self.spans(trades.names), trades.companies, trades.session_numbers)
