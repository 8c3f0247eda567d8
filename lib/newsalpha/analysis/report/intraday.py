"""The intraday trades, by delay, side, kind of price and measure."""

from collections.abc import Iterator
from datetime import date

import numpy as np
import pandas as pd
from scipy import special

from newsalpha.analysis.report.plain import Inline, Record, days
from newsalpha.core.statistics.estimates import finite
from newsalpha.core.statistics.ratios import deviation, t_statistic

BEST_SOURCE = "best"  # each order at the best kind of price that there is for it
BOTH_SIDES = "both"
_MEASURES = ("plain", "market", "hedged")
_LEAST_GROUPS = 10
_ONE_SIDED_LEVEL = 0.95


class TTest(Record, frozen=True):
    """A one-sided test of whether the trades' mean return is above zero."""

    trades: int
    groups: int  # of trades that were open together
    mean: float
    deviation: float | None
    plain_t: float | None  # as if the trades were independent
    t: float | None  # None with too few groups
    significant: bool


class IntradayResult(Record, frozen=True):
    source: str  # the kind of price
    side: str
    delay_seconds: float
    measure: str
    test: Inline[TTest]
    net_mean: float | None
    delay_within_bar: bool  # some of the bars are longer than the delay


class IntradayCurves(Record, frozen=True):
    source: str
    measure: str
    day: list[date]
    delays: dict[str, list[float]]  # by the delay in seconds, the sum of the trades' returns up to each day


class IntradaySummary(Record, frozen=True):
    signals: int
    orders: dict[str, int]  # by status
    without_hedge_price: int
    filled_before_order: int  # which only a shortcut allows
    measure: str  # that of `curves`: hedged, if the hedge has prices
    results: list[IntradayResult]
    curves: IntradayCurves  # at the best prices
    other_curves: list[IntradayCurves]  # of every other measure and kind of price


def summarise_intraday(fills: pd.DataFrame) -> IntradaySummary:
    orders = fills[fills.preferred]
    trades = fills[fills.plain.notna()]
    best_trades = trades[trades.preferred]
    is_hedged = trades.hedged.notna().any()
    measure = "hedged" if is_hedged else "plain"
    return IntradaySummary(
        signals=fills.signal_id.nunique(),
        orders={str(status): int(count) for status, count in orders.status.value_counts().items()},
        without_hedge_price=int(best_trades.hedged.isna().sum()) if is_hedged else 0,
        filled_before_order=int((orders.entered_at < orders.ordered_at).sum()),
        measure=measure,
        results=list(_results(trades)),
        curves=_curves(best_trades, BEST_SOURCE, measure),
        other_curves=[one for one in _every_curve(trades) if (one.source, one.measure) != (BEST_SOURCE, measure)],
    )


def t_test(returns: np.ndarray, groups: np.ndarray) -> TTest:
    """Test the mean return. Trades of one group share their market, so the groups are the independent draws."""
    mean = returns.mean()
    spread = deviation(returns)
    _, group_numbers = np.unique(groups, return_inverse=True)
    residual_sums = np.bincount(group_numbers, weights=returns - mean)
    group_count = len(residual_sums)
    t = np.nan
    is_significant = False
    if group_count >= _LEAST_GROUPS:
        error_of_sum = np.sqrt(residual_sums @ residual_sums * group_count / (group_count - 1))
        t = float(t_statistic(returns.sum(), error_of_sum, 1))
        is_significant = bool(t > special.stdtrit(group_count - 1, _ONE_SIDED_LEVEL))
    return TTest(
        trades=len(returns),
        groups=group_count,
        mean=float(mean),
        deviation=finite(float(spread)),
        plain_t=finite(float(t_statistic(mean, spread, len(returns)))),
        t=finite(t),
        significant=is_significant,
    )


def overlapping(trades: pd.DataFrame) -> np.ndarray:
    """Give each trade a number, shared by those that were open together, directly or through others."""
    entries = trades.entered_at.to_numpy("datetime64[us]")
    exits = trades.left_at.to_numpy("datetime64[us]")
    order = np.argsort(entries, kind="stable")
    entries = entries[order]
    open_until = np.maximum.accumulate(exits[order])
    earlier_have_left = entries[1:] >= open_until[:-1]
    enters_later = entries[1:] > entries[:-1]
    starts_a_group = np.append(True, earlier_have_left & enters_later)
    groups = np.empty(len(trades), int)
    groups[order] = np.cumsum(starts_a_group)
    return groups


def _with_best_source(trades: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([trades[trades.preferred].assign(source=BEST_SOURCE), trades])


def _results(trades: pd.DataFrame) -> Iterator[IntradayResult]:
    """Test each kind of price, side, delay and measure. The best prices and both sides are groups of their own."""
    by_source = _with_best_source(trades)
    by_side = pd.concat([by_source.assign(side=BOTH_SIDES), by_source])
    for _, group in by_side.groupby(["source", "side", "delay_seconds"]):
        first = group.iloc[0]
        for measure in _MEASURES:
            known = group.dropna(subset=measure)
            if known.empty:
                continue
            yield IntradayResult(
                source=first.source,
                side=first.side,
                delay_seconds=float(first.delay_seconds),
                measure=measure,
                test=t_test(known[measure].to_numpy(), overlapping(known)),
                net_mean=finite(_net_returns(group, measure).mean()),
                delay_within_bar=bool((group.bar_seconds > first.delay_seconds).any()),
            )


def _net_returns(trades: pd.DataFrame, measure: str) -> pd.Series:
    """Take off the cost of each trade, and of as much of the index as the measure sets against it."""
    hedge_sizes: dict[str, float | pd.Series] = {"plain": 0, "market": 1, "hedged": trades.hedge_ratio.abs()}
    return trades[measure] - trades.cost - trades.hedge_cost * hedge_sizes[measure]


def _every_curve(trades: pd.DataFrame) -> Iterator[IntradayCurves]:
    for source, group in _with_best_source(trades).groupby("source", sort=False):
        for measure in _MEASURES:
            if group[measure].notna().any():
                yield _curves(group, str(source), measure)


def _curves(trades: pd.DataFrame, source: str, measure: str) -> IntradayCurves:
    dated = trades.assign(day=trades.left_at.dt.tz_localize(None).dt.normalize())
    daily = dated.pivot_table(measure, index="day", columns="delay_seconds", aggfunc="sum", fill_value=0)
    sums = daily.cumsum().round(6)
    delays = {f"{delay:g}": sums[delay].tolist() for delay in sums}
    return IntradayCurves(source=source, measure=measure, day=days(sums.index), delays=delays)
