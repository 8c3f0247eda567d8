"""Which signals are held from each session.

Signals and positions are rows in order of session, and `bounds[t]` is the first row of session t. A session then
takes time in proportion to its positions, and not to its signals or companies, which makes sweeps cheap.
"""

from typing import NamedTuple

import numpy as np

from newsalpha.core.kernels import kernel, kernel_part, unsigned
from newsalpha.trading.backtest.signals import Placed, Signals

MAX_HALT = 60  # sessions without a price, after which a position is closed at its last one


class Selection(NamedTuple):
    """A row for each position, which is a company that is held from one session to the next."""

    bounds: np.ndarray
    signal_rows: np.ndarray  # the signal behind each position


class Candidates(NamedTuple):
    """The signals that reach one set of thresholds. Rules share them whatever their slots."""

    ends: np.ndarray  # by session, whose first signals they are
    replaced_in: np.ndarray  # by signal, as `replacements` finds it; empty for rules that hold for one session


@kernel
def ends_of_strong(signals: Signals, thresholds: np.ndarray) -> np.ndarray:
    """Find each session's first signal that is below the threshold of its fold, or else the end of its signals."""
    bounds, _, _, _, folds, strengths, _, _ = signals
    ends = np.empty(len(bounds) - 1, np.int64)
    for t in range(len(ends)):
        ends[t], too_weak = bounds[t], bounds[t + 1]
        while ends[t] < too_weak:  # a binary search
            middle = (ends[t] + too_weak) // 2
            if abs(strengths[middle]) >= thresholds[folds[middle]]:
                ends[t] = middle + 1
            else:
                too_weak = middle
    return ends


@kernel
def replacements(
    signals: Signals, placed: Placed, strengths: np.ndarray, thresholds: np.ndarray, has_price: np.ndarray
) -> np.ndarray:
    """Find for each signal the session in which a newer score of its company replaces it.

    Any score does that has a price and reaches its threshold, even one that the rule may not follow.
    """
    session_count, company_count = has_price.shape
    firsts, ends, companies, folds = placed
    bounds, signal_companies = signals.bounds, signals.companies
    replaced_in = np.empty(len(signal_companies), np.int32)
    upcoming = np.full(company_count, session_count)
    for t in range(session_count - 1, -1, -1):
        for row in range(bounds[t], bounds[t + 1]):
            replaced_in[row] = upcoming[signal_companies[row]]
        for score in range(firsts[t], ends[t]):
            company, size = companies[score], abs(strengths[score])
            replaces = has_price[t, company] & (size > 0) & (size >= thresholds[folds[score]])
            upcoming[company] = min(upcoming[company], t + session_count * (not replaces))
    return replaced_in


@kernel
def select_positions(
    signals: Signals, candidates: Candidates, has_price: np.ndarray, is_listed: np.ndarray, slots: int, hold: int
) -> Selection:
    """Fill each session's slots with the strongest of its new signals and of those that are held and still last.

    `has_price` and `is_listed` have a row for each session and a column for each company.
    """
    signal_bounds, first_halted, sessions, companies, _, strengths, _, _ = signals
    candidate_ends, replaced_in = candidates
    session_count, company_count = has_price.shape
    slots = min(slots, company_count)
    bounds = np.zeros(session_count + 1, np.int64)
    held = np.empty(session_count * slots, np.int32)  # pages that are never touched take no memory
    held_count = 0
    can_last = hold > 1
    last_priced = np.zeros(company_count, np.int64)  # the session, for each company that is held through a halt
    lasting = np.empty(slots, np.int64)  # the held signals that compete for a slot again, strongest first
    may_stay = False  # whether any position of the session before may keep its slot
    for t in range(session_count):
        lasting_count = 0
        for position in range(bounds[t - 1] if may_stay else bounds[t], bounds[t]):
            row = held[position]
            company = companies[row]
            if not has_price[t, company]:  # it cannot be sold, so it keeps its slot
                if has_price[t - 1, company]:
                    last_priced[company] = t - 1
                if is_listed[t, company] and t - last_priced[company] <= MAX_HALT:
                    held[held_count] = row
                    held_count += 1
                continue
            if not can_last or t >= min(sessions[row] + hold, replaced_in[row]):
                continue
            # An insertion sort, since they are in order already, except for one that comes back from a halt.
            place = lasting_count
            while place > 0:
                above = lasting[place - 1]
                if not _outranks(strengths[row], company, strengths[above], companies[above]):
                    break
                lasting[place] = above
                place -= 1
            lasting[place] = row
            lasting_count += 1

        # Merge the session's new signals with the lasting ones, until the slots are full.
        is_any_halted = held_count > bounds[t]
        end_of_slots = bounds[t] + slots
        new = signal_bounds[t]
        end_of_new = candidate_ends[t]
        lasting_taken = 0
        while held_count < end_of_slots and lasting_taken < lasting_count:
            rival = lasting[lasting_taken]
            if new < end_of_new and _outranks(strengths[new], companies[new], strengths[rival], companies[rival]):
                held[held_count] = new
                new += 1
            else:
                held[held_count] = rival
                lasting_taken += 1
            held_count += 1
        rest = min(end_of_new - new, end_of_slots - held_count)
        for place in range(rest):
            held[unsigned(held_count + place)] = new + place
        held_count += rest
        bounds[t + 1] = held_count
        may_stay = can_last or is_any_halted or new + rest > first_halted[t]
    return Selection(bounds, held[:held_count])


@kernel_part
def _outranks(strength: float, company: int, other_strength: float, other_company: int) -> bool:
    """Compare two signals by size. A tie goes to the company whose identifier comes first."""
    is_stronger = abs(strength) > abs(other_strength)
    wins_tie = (abs(strength) == abs(other_strength)) & (company < other_company)
    return is_stronger | wins_tie
