"""A sweep of 1,000 settings over 20 years and 1,000 synthetic stocks, beside NumPy and vectorbt.

    python -m tests.benchmarks.sweep

A fifth of the stock-days have a score. Our time runs from the prices and scores, and so holds the betas, the sorting and the
selection. vectorbt gets five of the settings, one at a time, with positions selected in pandas, and must agree on them.
"""

import resource
import sys
import time
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.settings import Backtest, Sweep
from newsalpha.trading.backtest.daily import Trader
from newsalpha.trading.backtest.liquidity import Liquidity
from newsalpha.trading.backtest.market import Market
from newsalpha.trading.backtest.scores import Scores
from newsalpha.trading.backtest.sweep import rules_of, sweep
from newsalpha.trading.costs.charges import Costs
from newsalpha.trading.costs.conditions import Conditions
from newsalpha.trading.costs.models.flat import FlatCosts

SESSIONS, STOCKS = 5040, 1000
GRID = Sweep(
    min_confidence=[0.1, 0.3, 0.5, 0.7, 0.9],
    max_positions=[10, 20, 30, 50, 100],
    hold=[1, 2, 3, 5],
    side=["long", "long_short"],
)
COSTS = [0, 2, 5, 10, 20]


def flat_costs(rule):
    return Costs(FlatCosts.for_study(rule, conditions=None), rule.cost_bps)


def trader_of(closes, rows, index=None, risk_free=0.0, listed_for=None):
    """Make a trader from a frame of closes, and rows of session, company and score."""
    session_count, company_count = closes.shape
    is_listed = np.zeros(closes.shape, bool)
    is_listed[:listed_for] = True
    levels = np.empty((session_count + 1, company_count))
    levels[0], levels[1:] = np.nan, closes.to_numpy()
    market = Market.of_levels(
        days=closes.index.to_numpy().astype("datetime64[D]"),
        numbers=np.arange(session_count),
        names=pa.array(closes.columns, pa.string()),
        levels=levels,
        index_levels=np.append(np.nan, np.ones(session_count) if index is None else index),
        is_listed=is_listed,
        risk_free=np.full(session_count, risk_free),
        liquidity=Liquidity(None),
    )
    scores = Scores(rows.assign(fold=0, centre=0.0, confidence=rows.score.abs()), [np.empty(0)])
    return Trader(scores, market, Conditions(None, Backtest()))


def weights_by_pandas(scores, rule):
    """Our rule where `hold` is 1. Beyond that it lets an evicted signal come back, which ours does not."""
    signals = scores.where(scores.abs() >= rule.min_confidence)
    signals = signals.ffill(limit=rule.hold - 1) if rule.hold > 1 else signals
    signals = signals.where(signals > 0) if rule.side == "long" else signals
    is_held = signals.abs().rank(axis=1, ascending=False, method="first") <= rule.max_positions
    return np.sign(signals).where(is_held, 0) / rule.max_positions


def with_vectorbt(closes, weights, fees=0.0):
    import vectorbt

    options = {"group_by": True, "cash_sharing": True, "call_seq": "auto", "init_cash": 1e6, "freq": "D"}
    return vectorbt.Portfolio.from_orders(closes, weights, size_type="targetpercent", fees=fees, **options)


def synthetic(sessions, stocks):
    """Make closes, and rows of scores for a fifth of the stock-days."""
    rng = np.random.default_rng(0)
    days = pd.bdate_range("2000-01-03", periods=sessions)
    levels = 100 * np.cumprod(1 + rng.normal(0, 0.02, (sessions, stocks)), axis=0)
    closes = pd.DataFrame(levels, index=days, columns=[f"S{number:04}" for number in range(stocks)])
    when, which = np.nonzero(rng.random(closes.shape) < 0.2)
    rows = {"session": days[when], "company": closes.columns[which], "score": rng.uniform(-1, 1, len(when))}
    return closes, pd.DataFrame(rows)


def our_sweep(closes, rows, grid=GRID):
    rule = Backtest(borrow_bps=0)
    return sweep(trader_of(closes, rows), rules_of(grid, rule), flat_costs(rule), COSTS).to_pandas()


def numpy_sweep(closes, rows):
    """The Sharpe ratios of the rules with `hold` 1. It ranks once for each side, and then touches only the positions."""
    levels = closes.to_numpy()
    scores = np.zeros(levels.shape)
    scores[closes.index.get_indexer(rows.session), closes.columns.get_indexer(rows.company)] = rows.score
    days = np.arange(len(levels))[:, None]
    sharpes = {}
    for side in GRID.side:
        sizes = np.maximum(scores, 0) if side == "long" else np.abs(scores)
        top = np.argsort(-sizes, axis=1)[:, : max(GRID.max_positions)]
        ranks = np.full(levels.shape, len(closes.columns), np.int16)
        ranks[days, top] = np.arange(top.shape[1])
        next_ranks, moves = ranks[days[1:], top[:-1]], levels[days[1:], top[:-1]] / levels[days[:-1], top[:-1]] - 1
        sizes, signs = sizes[days, top], np.sign(scores[days, top])
        for least, slots in product(GRID.min_confidence, GRID.max_positions):
            weights = signs[:, :slots] * (sizes[:, :slots] >= least) / slots
            gross = np.append(0, (weights[:-1] * moves[:, :slots]).sum(1))
            drifted = weights[:-1] * (1 + moves[:, :slots]) / (1 + gross[1:, None])
            kept = weights[days[1:], np.minimum(next_ranks[:, :slots], slots - 1)] * (next_ranks[:, :slots] < slots)
            traded = np.abs(weights).sum(1) + np.append(0, (np.abs(kept - drifted) - np.abs(kept)).sum(1))
            net = gross - np.outer(COSTS, traded) / 1e4
            sharpes[least, slots, side] = net.mean(1) / net.std(1, ddof=1) * np.sqrt(252)
    return np.concatenate([sharpes[rule] for rule in product(GRID.min_confidence, GRID.max_positions, GRID.side)])


def best_of(repeats, function, *arguments):
    """Return a call's result, and its least seconds by the clock and of CPU."""
    seconds = []
    for _ in range(repeats):
        started = np.array([time.perf_counter(), time.process_time()])
        result = function(*arguments)
        seconds.append([time.perf_counter(), time.process_time()] - started)
    return result, np.min(seconds, axis=0)


def beside_numpy(closes, rows):
    table, ours = best_of(3, our_sweep, closes, rows, GRID.model_copy(update={"hold": (1,)}))
    sharpes, theirs = best_of(3, numpy_sweep, closes, rows)
    np.testing.assert_allclose(table.sharpe, sharpes, atol=1e-6)
    rules = len(table) // len(COSTS)
    for measure, own, other in zip(("clock", "CPU"), ours * 1e3 / rules, theirs * 1e3 / rules, strict=True):
        print(f"{rules} rules with hold 1, by {measure}: {own:.1f} ms each, NumPy {other:.1f} ms: {other / own:.1f}x")


def time_vectorbt(closes, rows, our_results):
    """Check that vectorbt agrees with these rows of our sweep, and return its mean seconds to select and to trade."""
    scores = rows.pivot(index="session", columns="company", values="score").reindex_like(closes)
    seconds = []
    for ours in our_results.itertuples():
        started = time.perf_counter()
        weights = weights_by_pandas(scores, ours)
        selected = time.perf_counter()
        sharpe = with_vectorbt(closes, weights).sharpe_ratio(year_freq="252 days")
        seconds.append((selected - started, time.perf_counter() - selected))
        np.testing.assert_allclose(sharpe, ours.sharpe, atol=1e-6)
    return np.mean(seconds, axis=0)


def main():
    few_closes, few_rows = synthetic(100, 20)
    our_sweep(few_closes, few_rows)  # loads the kernels
    closes, rows = synthetic(SESSIONS, STOCKS)
    started = time.perf_counter()
    table = our_sweep(closes, rows)
    seconds = time.perf_counter() - started
    ours = seconds / len(table)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"newsalpha: {len(table):,} settings in {seconds:.2f} s, {ours * 1e3:.2f} ms each; peak {peak / 1e6:.0f} MB")
    beside_numpy(closes, rows)

    with_vectorbt(few_closes, few_closes * 0).sharpe_ratio()  # compiles its kernels
    selecting, trading = time_vectorbt(closes, rows, table.query("hold == 1 and cost_bps == 0").iloc[::11])
    theirs = selecting + trading
    print(f"vectorbt:  {theirs * 1e3:.0f} ms each, of which selection {selecting * 1e3:.0f} ms: {theirs / ours:.0f}x")
    print(f"Counting one cost in five, as if costs were not free to us: {theirs / ours / len(COSTS):.0f}x")


if __name__ == "__main__":
    main()
