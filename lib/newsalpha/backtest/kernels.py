"""The daily portfolio. Signals and positions are sparse: `bounds[t]` is the first row of session t."""

import numpy as np

from newsalpha.core.kernels import kernel

MAX_HALT = 60  # sessions without a price, after which a position is closed at its last one
BETA_SESSIONS, BETA_LEAST = 504, 60


@kernel
def select_positions(
    bounds: np.ndarray,
    companies: np.ndarray,
    strengths: np.ndarray,
    has_price: np.ndarray,
    is_listed: np.ndarray,
    slots: int,
    hold: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What is held from each close: (bounds, companies, sides). A signal's sign is its side; zero closes a position."""
    sessions, count = has_price.shape
    held_bounds = np.zeros(sessions + 1, np.int64)
    held = np.empty(sessions * min(slots, count), np.int64)
    sides = np.empty(len(held), np.int8)
    strength, last_session, halted_for = np.zeros(count), np.zeros(count, np.int64), np.zeros(count, np.int64)
    seen_in, candidates, ranked = np.full(count, -1), np.empty(count, np.int64), np.empty(count, np.int64)
    size = 0
    for t in range(sessions):
        waiting = 0
        for row in range(held_bounds[max(t - 1, 0)], held_bounds[t]):
            company = held[row]
            halted_for[company] = 0 if has_price[t, company] else halted_for[company] + 1
            if halted_for[company]:  # it cannot be sold, so it keeps its slot
                if is_listed[t, company] and halted_for[company] <= MAX_HALT:
                    held[size], sides[size] = company, sides[row]
                    size += 1
            elif t <= last_session[company]:
                seen_in[company], candidates[waiting] = t, company
                waiting += 1
        for row in range(bounds[t], bounds[t + 1]):
            company = companies[row]
            if has_price[t, company]:
                strength[company], last_session[company], halted_for[company] = strengths[row], t + hold - 1, 0
                if seen_in[company] != t:
                    seen_in[company], candidates[waiting] = t, company
                    waiting += 1

        free, chosen = slots - (size - held_bounds[t]), 0
        for company in candidates[:waiting]:
            if strength[company] == 0:
                continue
            place = chosen
            while place and _outranks(company, ranked[place - 1], strength):
                if place < free:
                    ranked[place] = ranked[place - 1]
                place -= 1
            if place < free:
                ranked[place], chosen = company, min(chosen + 1, free)
        for company in ranked[:chosen]:
            held[size], sides[size] = company, 1 if strength[company] > 0 else -1
            size += 1
        held_bounds[t + 1] = size
    return held_bounds, held[:size], sides[:size]


@kernel
def _outranks(company: int, other: int, strength: np.ndarray) -> bool:
    mine, theirs = abs(strength[company]), abs(strength[other])
    return bool(mine > theirs or mine == theirs and company < other)


@kernel
def account(
    bounds: np.ndarray, companies: np.ndarray, weights: np.ndarray, returns: np.ndarray, risk_free: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each session's gross return, and the share of capital traded at its close to reach the new weights."""
    sessions, count = returns.shape
    gross, traded, drifted = risk_free.copy(), np.zeros(sessions), np.zeros(count)
    for t in range(sessions):
        yesterday = range(bounds[max(t - 1, 0)], bounds[t])
        for row in yesterday:
            gross[t] += weights[row] * (returns[t, companies[row]] - risk_free[t])
        for row in yesterday:
            drifted[companies[row]] = weights[row] * (1 + returns[t, companies[row]]) / max(1 + gross[t], 1e-12)
        for row in range(bounds[t], bounds[t + 1]):
            traded[t] += abs(weights[row] - drifted[companies[row]])
            drifted[companies[row]] = 0
        for row in yesterday:
            traded[t] += abs(drifted[companies[row]])
            drifted[companies[row]] = 0
    return gross, traded


@kernel
def past_betas(sessions: np.ndarray, companies: np.ndarray, closes: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Each company's beta over the two years up to that close; NaN with too few returns. `closes` is by company."""
    betas = np.full(len(sessions), np.nan)
    for row in range(len(sessions)):
        stock = closes[companies[row]]
        count = sum_x = sum_y = sum_xx = sum_xy = 0.0
        for t in range(max(1, sessions[row] - BETA_SESSIONS + 1), sessions[row] + 1):
            x, y = index[t] / index[t - 1] - 1, stock[t] / stock[t - 1] - 1
            if not np.isnan(x + y):
                count, sum_x, sum_y, sum_xx, sum_xy = count + 1, sum_x + x, sum_y + y, sum_xx + x * x, sum_xy + x * y
        spread = count * sum_xx - sum_x**2
        if count >= BETA_LEAST and spread > 1e-18:
            betas[row] = (count * sum_xy - sum_x * sum_y) / spread
    return betas
