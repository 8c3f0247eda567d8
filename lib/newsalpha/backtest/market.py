"""Prices as the kernels want them: a row for each session and a column for each company."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.core.sessions import Sessions
from newsalpha.market.identifiers import Identifiers
from newsalpha.market.panel import by_session


@dataclass(frozen=True)
class Market:
    days: np.ndarray
    identifiers: Identifiers
    closes: np.ndarray  # NaN where there is none
    is_listed: np.ndarray
    index: np.ndarray
    risk_free: np.ndarray

    @classmethod
    def of(
        cls, sessions: Sessions, companies: pa.Table, prices: pa.Table, index: pa.Table, factors: pa.Table
    ) -> "Market":
        """From the first price to the last session that has both a price and an index level."""
        identifiers, numbers = Identifiers(companies), prices["number"].to_numpy()
        first, end = numbers.min(), min(numbers.max(), index["number"].to_numpy().max()) + 1
        days = sessions.days[first:end]

        closes = np.full((numbers.max() + 1 - first, len(identifiers.companies)), np.nan)
        closes[numbers - first, identifiers.numbers(prices["company"])] = prices["close"].to_numpy()
        is_listed = np.zeros((len(days), len(identifiers.companies)), bool)
        spans = (
            np.searchsorted(days, identifiers.first_days),
            np.searchsorted(days, identifiers.last_days, side="right"),
        )
        for company, start, stop in zip(identifiers.owner[:-1], *spans, strict=True):
            is_listed[start:stop, company] = True
        risk_free = np.nan_to_num(by_session(factors, "risk_free", len(sessions))[first:end])
        return cls(
            days,
            identifiers,
            closes[: len(days)],
            is_listed,
            by_session(index, "close", len(sessions))[first:end],
            risk_free,
        )


def held_returns(levels: np.ndarray) -> np.ndarray:
    """What a holder earns: nothing while there is no price, and the whole move when there is one again."""
    marked = pd.DataFrame(levels).ffill().to_numpy()
    returns = np.zeros(marked.shape)
    returns[1:] = np.nan_to_num(marked[1:] / marked[:-1] - 1)
    return returns.reshape(levels.shape)
