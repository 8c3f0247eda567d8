"""Taking wrong prices out of the rows, so that every later stage sees a gap and needs no rule of its own."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from newsalpha.inputs.market.prices import gross
from newsalpha.inputs.market.prices.rows import PriceRows

PAST_ZERO_HINT = "Its adjusted closes pass through zero, so their ratios are no returns. Give the plain closes."

_STEP_SESSIONS = 20  # from which a series' usual daily step is known
_MOST_STEPS = 10  # a change of sign by more usual steps than this is a slip or a code, such as -999
_VALUE_SESSIONS = 250  # from which a stock's usual number of shares is known


def remove_gross(rows: PriceRows, keys: Sequence[str], limits: gross.Limits) -> None:
    """Remove the gross prices of the series that `keys` tell apart, and keep each series in its first unit."""
    prices = rows.frame
    starts_series = series_starts(prices, keys)
    found = gross.find_gross(prices, starts_series, limits)
    if found is None:
        return
    is_gross_close = rows.report("gross", found.gross_closes)
    is_gross_open = rows.report("gross_open", found.gross_opens)

    scales = pd.Series(found.rescalings).groupby(np.cumsum(starts_series)).cumprod().to_numpy()
    scales_at_open = scales / found.rescalings
    of_the_close = {
        "close": prices.close * scales,
        "traded_close": prices.traded_close.fillna(prices.close.where(scales != 1)),
        **{name: prices[name] * scales for name in ("high", "low") if name in prices},
        **{name: prices[name] for name in ("volume", "market_value") if name in prices},
    }
    rows.frame = prices.assign(
        open=(prices.open * scales_at_open).mask(is_gross_open | _awaits_split(prices, is_gross_close)),
        **{name: values.mask(is_gross_close) for name, values in of_the_close.items()},
    )
    # A good open stays, since the close was not known by then.
    rows.drop(gross_error=rows.frame.close.isna() & rows.frame.open.isna())


def _awaits_split(prices: pd.DataFrame, lacks_close: np.ndarray) -> np.ndarray:
    """Mark the rows of a declared split that have no close to show whether the prices hold it already."""
    if "declared_splits" not in prices:
        return np.zeros(len(prices), bool)
    return np.asarray(lacks_close & (prices.declared_splits.groupby(prices.owner).diff().abs() > 0))


def series_starts(prices: pd.DataFrame, keys: Sequence[str]) -> np.ndarray:
    """Mark the first row, and each that differs from the one before it in any of these columns."""
    starts = np.zeros(len(prices), bool)
    starts[:1] = True
    for key in keys:
        values = prices[key].to_numpy()
        starts[1:] |= values[1:] != values[:-1]
    return starts


def remove_gross_market_values(rows: PriceRows) -> None:
    """Remove the market values that have leapt away from the price, as they do while it is in the wrong unit."""
    prices = rows.frame
    if "market_value" not in prices:
        return
    is_known = (prices.market_value > 0) & (prices.close > 0) & ~prices.is_last_listed
    if "is_settlement" in prices:
        is_known &= ~prices.is_settlement
    owners = prices.owner[is_known]
    shares = prices.market_value[is_known] / prices.close[is_known]
    leaps = gross.STOCK.are_broken_by((shares / shares.shift()).to_numpy()) & (owners == owners.shift())
    if not leaps.any():
        return
    suspects = shares[owners.isin(owners[leaps])]
    usual = suspects.groupby(owners).transform(lambda one: one.rolling(_VALUE_SESSIONS, min_periods=1).median())
    has_leapt = leaps.groupby(owners).cummax()
    ratios = (suspects / usual).where(has_leapt).reindex(prices.index).to_numpy()
    is_gross = rows.report("gross_value", np.where(gross.STOCK.are_broken_by(ratios), ratios, np.nan))
    rows.frame = prices.assign(market_value=prices.market_value.mask(is_gross))


def remove_past_zero(rows: PriceRows, below_zero: pd.DataFrame) -> None:
    """Leave out each series from the session on which it is seen to pass through zero.

    A vendor that adjusts by subtracting dividends can push old closes below zero. Every close of such a series is too
    low by an unknown amount, so each return is too large, and near zero without bound. `below_zero` has the negative
    closes, with their `owner` and `series`.
    """
    if below_zero.empty:
        return
    keys = ["owner", "series"]
    prices = rows.frame[[*keys, "number", "close"]]
    suspects = prices.merge(below_zero[keys].drop_duplicates())
    closes = pd.concat([suspects, below_zero[prices.columns]]).sort_values([*keys, "number"], ignore_index=True)
    crossings = closes[_passes_zero(closes, series_starts(closes, keys))].drop_duplicates(keys)
    rows.removed.append(crossings[["owner", "number"]].assign(fault="past_zero", size=crossings.close))
    crossed_at = prices[keys].merge(crossings, how="left", on=keys).number.to_numpy()
    rows.drop(past_zero=prices.number.to_numpy() >= crossed_at)


def _passes_zero(closes: pd.DataFrame, starts_series: np.ndarray) -> pd.Series:
    """Mark the closes that change sign by an ordinary step, as judged by the steps before.

    A change of sign with no step before it is judged, and marked, at the first ordinary step after it.
    """
    series = np.cumsum(starts_series)
    steps = closes.close.diff().abs().mask(starts_series)
    changes_sign = closes.close * closes.close.shift() < 0
    ordinary_steps = steps.where(~changes_sign & (steps > 0))
    usual_steps = ordinary_steps.groupby(series).transform(
        lambda one: one.rolling(_STEP_SESSIONS, min_periods=1).median()
    )
    is_first_step = ordinary_steps.notna() & (ordinary_steps.notna().groupby(series).cumsum() == 1)
    last_crossings = steps.where(changes_sign).groupby(series).ffill()
    return (changes_sign | is_first_step) & (last_crossings <= _MOST_STEPS * usual_steps)
