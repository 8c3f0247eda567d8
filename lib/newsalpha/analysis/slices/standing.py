"""Where a company stood among the members, by size and by liquidity, when a month began."""

import numpy as np
import pyarrow as pa

from newsalpha.engine.tables import Tables
from newsalpha.inputs.market.history import History
from newsalpha.inputs.market.identifiers import Identifiers
from newsalpha.inputs.market.membership import member_spells
from newsalpha.inputs.market.panel import Panel
from newsalpha.trading.backtest.liquidity import Liquidity


class Standings:
    """Ranks some rows, each a company and the number of a session, by what was known before their month.

    A rank is the share of that time's members whose value was lower. It is NaN if the company had no value.
    """

    def __init__(self, tables: Tables, companies: pa.StringArray, numbers: np.ndarray) -> None:
        self._tables = tables
        sessions = tables.sessions()
        identifiers = Identifiers(tables.read("companies"))
        _, month_starts = sessions.month_starts()
        starts, month_of_row = np.unique(np.searchsorted(month_starts, numbers, side="right") - 1, return_inverse=True)
        self._places = (month_of_row, identifiers.numbers(companies))

        # The grid has a row for each month and a column for each company. It is kept flat.
        self._shape = (len(starts), len(identifiers.companies))
        months, owners = np.indices(self._shape).reshape(2, -1)
        self._companies = identifiers.names(owners)
        self._numbers = month_starts[starts[months]]
        spells = member_spells(tables.read("membership"), identifiers)
        self._is_member = spells.find(owners, sessions.days[self._numbers]) >= 0

    def by_size(self) -> np.ndarray:
        """Rank by the last market value."""
        rows = self._tables.read("market_values")
        if not len(rows):
            return self._ranks(np.full(len(self._numbers), np.nan))
        values = Panel.of(rows, "market_value")
        owners = values.owners(self._companies)
        latest = History(prices=values, index=np.empty(0)).last_priced(owners, self._numbers - 1)
        return self._ranks(values.at(owners, latest))

    def by_liquidity(self) -> np.ndarray:
        """Rank by the median value traded in a session."""
        return self._ranks(Liquidity(self._tables).before(self._companies, self._numbers).median_traded_values)

    def _ranks(self, values: np.ndarray) -> np.ndarray:
        is_known = ~np.isnan(values)
        is_peer = (self._is_member & is_known).reshape(self._shape)
        ranks = np.full(self._shape, np.nan)
        for month, of_month in enumerate(values.reshape(self._shape)):
            peers = np.sort(of_month[is_peer[month]])
            if len(peers):
                lower = np.searchsorted(peers, of_month, side="left")
                not_higher = np.searchsorted(peers, of_month, side="right")
                ranks[month] = (lower + not_higher) / (2 * len(peers))
        return np.where(is_known.reshape(self._shape), ranks, np.nan)[self._places]
