"""From target weights to those that are held, where a session's trades are partial, capped or cannot be borrowed for.

A position may so outlast its signal. It then keeps that signal's row, but takes no slot.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from newsalpha.core.kernels import kernel
from newsalpha.settings import Backtest
from newsalpha.trading.backtest.accounts import hedge_for, session_return
from newsalpha.trading.backtest.market import Market
from newsalpha.trading.backtest.ruin import RUINOUS_RETURN
from newsalpha.trading.backtest.selection import MAX_HALT, Selection
from newsalpha.trading.costs.conditions import Conditions
from newsalpha.trading.costs.price_columns import Spans, place_before, spans_of

DUST = 0.02  # of a slot; what is left of a position without a target is closed below this


class Limits(NamedTuple):
    """What holds a trade back. The values are those of panels, and each is read as it stood before the session."""

    daily_values: np.ndarray
    value_spans: Spans
    cap_per_value: float  # the share of capital that may be traded for each unit of daily value; 0 for no cap
    bans: np.ndarray
    ban_spans: Spans
    dust: float


def limits_of(rule: Backtest, conditions: Conditions, names: pa.StringArray) -> Limits:
    """Gather a rule's limits on these companies."""
    bans = conditions.lending.bans
    ban_spans = spans_of(bans, names)
    return Limits(
        daily_values=conditions.estimates.daily_values if rule.capital else np.empty(0, np.float32),
        value_spans=conditions.spans(names) if rule.capital else ban_spans,
        cap_per_value=rule.max_participation / rule.capital if rule.capital else 0.0,
        bans=bans.values,
        ban_spans=ban_spans,
        dust=DUST / rule.max_positions,
    )


@kernel
def step(held: float, wanted: float, rate: float, limits: Limits, company: int, session: int) -> float:
    """Find a company's weight after the trades of the session of this number. `held` is its weight before them."""
    is_banned = limits.bans[place_before(limits.ban_spans, company, session)] != 0
    weight = wanted + (1 - rate) * (held - wanted)
    is_dust = wanted == 0 and abs(weight) < limits.dust
    if is_dust or (is_banned and weight < 0):
        weight = 0.0
    if not limits.cap_per_value:
        return weight
    cap = limits.cap_per_value * limits.daily_values[place_before(limits.value_spans, company, session)]
    if np.isnan(cap):  # a stock that is not known to trade may be left, but not entered
        return min(max(weight, min(held, 0.0)), max(held, 0.0))
    return float(min(max(weight, held - cap), held + cap))


class Targets(NamedTuple):
    selection: Selection
    weights: np.ndarray


class _Moves(NamedTuple):
    """The arrays of a `Market` that holding depends on."""

    numbers: np.ndarray
    returns: np.ndarray
    betas: np.ndarray
    has_price: np.ndarray
    is_listed: np.ndarray
    index_returns: np.ndarray
    risk_free: np.ndarray


def execute(
    targets: Targets, signal_companies: np.ndarray, market: Market, rates: np.ndarray, limits: Limits, is_hedged: bool
) -> Targets:
    """Trade toward the targets, by each session's rate of rebalancing, and return what is then held."""
    moves = _Moves(*(getattr(market, name) for name in _Moves._fields))
    bounds, signal_rows, weights = _execute(targets, signal_companies, moves, rates, limits, is_hedged)
    return Targets(Selection(bounds, signal_rows), weights)


@kernel
def _execute(
    targets: Targets, signal_companies: np.ndarray, market: _Moves, rates: np.ndarray, limits: Limits, is_hedged: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    target_bounds, target_rows = targets.selection
    session_count, company_count = market.returns.shape
    bounds = np.zeros(session_count + 1, np.int64)
    rows = np.empty(len(target_rows) + company_count, np.int32)
    weights = np.empty(len(rows))
    count = 0
    hedge = 0.0
    companies = np.empty(company_count, np.int64)  # first those that are held, and then the new targets
    held, wanted = np.zeros((2, company_count))
    held_rows, wanted_rows, halted_for = np.zeros((3, company_count), np.int64)
    for t in range(session_count):
        first = bounds[max(t - 1, 0)]
        concerned = count - first
        returns = market.returns[t][companies[:concerned]]
        earned = session_return(weights[first:count], returns, hedge, market.index_returns[t], market.risk_free[t])
        if earned <= RUINOUS_RETURN:
            bounds[t + 1 :] = count
            break
        for place, company in enumerate(companies[:concerned]):
            held[company] = weights[first + place] * (1 + returns[place]) / (1 + earned)
        for target in range(target_bounds[t], target_bounds[t + 1]):
            company = signal_companies[target_rows[target]]
            wanted[company] = targets.weights[target]
            wanted_rows[company] = target_rows[target]
            if held[company] == 0:
                companies[concerned] = company
                concerned += 1

        if count + concerned > len(rows):
            rows = np.concatenate((rows, rows))
            weights = np.concatenate((weights, weights))
        hedge = 0.0
        for place in range(concerned):
            company = companies[place]
            if market.has_price[t, company]:
                halted_for[company] = 0
                weight = step(held[company], wanted[company], rates[t], limits, company, market.numbers[t])
            else:
                halted_for[company] += 1
                may_return = market.is_listed[t, company] and halted_for[company] <= MAX_HALT
                weight = held[company] if may_return else 0.0
            if weight * wanted[company] > 0:
                held_rows[company] = wanted_rows[company]
            held[company] = wanted[company] = 0.0
            if weight:
                companies[count - bounds[t]] = company
                rows[count] = held_rows[company]
                weights[count] = weight
                count += 1
                hedge += hedge_for(weight, market.betas[t, company]) * is_hedged
        bounds[t + 1] = count
    return bounds, rows[:count].copy(), weights[:count].copy()
