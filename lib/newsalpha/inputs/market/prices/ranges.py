"""Each day's high and low. They are adjusted as the open is, and kept only where they can be true."""

import numpy as np
import pandas as pd

from newsalpha.inputs.market.prices import gross

# Adjusting, by the vendor or by us, can put a high that equals the close this far from it.
_ROUNDING = 1e-6


def beside_close(prices: pd.DataFrame) -> list[str]:
    """Name the columns that must stay on the scale of the close."""
    return [name for name in ("open", "high", "low") if name in prices]


def with_possible_ranges(prices: pd.DataFrame) -> pd.DataFrame:
    """Remove a day's high and low together, unless they enclose its open and close and neither is gross."""
    if not ("high" in prices and "low" in prices):
        return prices.drop(columns=["high", "low"], errors="ignore")
    closes = prices.close.to_numpy()
    opens = prices.open.to_numpy()
    highest = np.fmax(opens, closes)
    lowest = np.fmin(opens, closes)
    highs = _snapped(prices.high.to_numpy(), to=highest)
    lows = _snapped(prices.low.to_numpy(), to=lowest)

    encloses = (highs >= highest) & (lows <= lowest)
    is_near_close = (highs <= closes * gross.STOCK.greatest) & (lows >= closes * gross.STOCK.least)
    is_possible = encloses & is_near_close
    return prices.assign(high=np.where(is_possible, highs, np.nan), low=np.where(is_possible, lows, np.nan))


def _snapped(values: np.ndarray, to: np.ndarray) -> np.ndarray:
    """Make equal what differs only by rounding, since estimators of the spread ask whether a price was the high."""
    return np.where(np.abs(values - to) < _ROUNDING * to, to, values)
