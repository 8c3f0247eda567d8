"""Many rules on the same scores, in one call."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product

import msgspec
import numpy as np
import pyarrow as pa

from newsalpha.core.statistics.performance import ratios_of
from newsalpha.core.threads import CORES
from newsalpha.settings import Backtest, Sweep
from newsalpha.storage.schemas import SCHEMAS
from newsalpha.trading.backtest.book import Book
from newsalpha.trading.backtest.daily import Trader
from newsalpha.trading.backtest.ruin import is_ruinous
from newsalpha.trading.costs.charges import Costs

_RULE_KEYS = ("share", "min_confidence", "max_positions", "hold", "side")
_USUAL_SHARES = (0.05, 0.1, 0.2, 0.3, 0.5, 1)
_USUAL_CONFIDENCES = (0.4, 0.5, 0.6, 0.7, 0.8)
_USUAL_HOLDS = (1, 2, 3, 5)
_USUAL_COSTS_BPS = (0, 2, 5, 10, 20)


def usual_sweep(rule: Backtest, costs: Costs) -> Sweep:
    """Make a small grid that holds the study's own rule and cost."""
    grid: dict[str, set[float]] = {"hold": {*_USUAL_HOLDS, rule.hold}, "cost_bps": {*_USUAL_COSTS_BPS, costs.cost_bps}}
    if rule.share is not None:
        grid["share"] = {*_USUAL_SHARES, rule.share}
    if rule.min_confidence is not None:
        grid["min_confidence"] = {*_USUAL_CONFIDENCES, rule.min_confidence}
    return Sweep.model_validate({key: sorted(values) for key, values in grid.items()})


def rules_of(grid: Sweep, rule: Backtest) -> list[Backtest]:
    """List a grid's rules. What it leaves out is as in `rule`. `cost_bps` changes no position, so makes no rule."""
    thresholds: list[dict[str, float | None]] = []
    thresholds += [{"share": share, "min_confidence": None} for share in grid.share]
    thresholds += [{"share": None, "min_confidence": confidence} for confidence in grid.min_confidence]
    points = product(
        thresholds or [{}],
        grid.max_positions or [rule.max_positions],
        grid.hold or [rule.hold],
        grid.side or [rule.side],
    )
    return [
        rule.model_copy(update={**threshold, "max_positions": max_positions, "hold": hold, "side": side})
        for threshold, max_positions, hold, side in points
    ]


def sweep(trader: Trader, rules: Sequence[Backtest], costs: Costs, levels_bps: Sequence[float]) -> pa.Table:
    """Backtest each rule, and make a row of its net figures for each of these values of `cost_bps`."""
    schema = SCHEMAS["sweep"]
    if not len(trader.market.days):
        return schema.empty_table()
    trader = trader.for_all(rules)
    # Rules of one side read the same signals, which stay in the processor's cache while they follow each other.
    places = sorted(range(len(rules)), key=lambda place: rules[place].side)
    with ThreadPoolExecutor(CORES) as pool:  # the kernels release the interpreter's lock
        found = list(pool.map(lambda place: _figures(trader, costs, levels_bps, rules[place]), places))
    figures_by_rule = [found[turn] for turn in np.argsort(places)]

    rule_of_row = [rule for rule in rules for _ in levels_bps]
    columns = {key: pa.array([getattr(rule, key) for rule in rule_of_row]) for key in _RULE_KEYS}
    columns["cost_bps"] = pa.array(np.tile(levels_bps, len(rules)))
    for name in figures_by_rule[0]:
        values = np.concatenate([figures[name] for figures in figures_by_rule])
        columns[name] = pa.array(values, mask=~np.isfinite(values))
    return pa.table(columns).select(schema.names).cast(schema)


def _figures(trader: Trader, costs: Costs, levels_bps: Sequence[float], rule: Backtest) -> dict[str, np.ndarray]:
    """Backtest one rule. Each column of figures has a value for each level of costs."""
    book = trader.trade(rule, is_itemised=not costs.are_flat)
    net_returns = costs.net_returns_at(levels_bps, book.gross_returns, book.activity)
    if not is_ruinous(net_returns).any():
        return _measured(book, net_returns)

    # The session of ruin may depend on the costs, so each level gets a book of its own.
    by_level = []
    for cost_bps in levels_bps:
        own_costs = replace(costs, cost_bps=cost_bps)
        own_book = trader.trade(rule, own_costs)
        by_level.append(_measured(own_book, own_book.net_returns(own_costs)[np.newaxis]))
    return {name: np.concatenate([figures[name] for figures in by_level]) for name in by_level[0]}


def _measured(book: Book, net_returns: np.ndarray) -> dict[str, np.ndarray]:
    """Measure a book at some levels of costs, each of which has a row of `net_returns`."""
    level_count = len(net_returns)
    figures = msgspec.structs.asdict(ratios_of(net_returns, book.risk_free, book.expected()))
    figures["beta"] = np.full(level_count, book.portfolio_betas.mean())
    figures["mean_size"] = np.full(level_count, book.accounts.total_size / max(len(book.weights), 1))
    if not book.accounts.trade_count:
        figures = dict.fromkeys(figures, np.full(level_count, np.nan))
    figures["trades"] = np.full(level_count, book.accounts.trade_count)
    figures["turnover"] = np.full(level_count, book.traded.mean() / 2)  # a purchase and a sale count once
    return figures
