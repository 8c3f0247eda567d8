"""Which signals are held from each session.

Signals and positions are rows in order of session, and `bounds[t]` is the first row of session t. A session then
takes time in proportion to its positions, and not to its signals or companies, which makes sweeps cheap.
"""

from typing import NamedTuple

import numpy as np

from newsalpha.core.kernels import kernel

MAX_HALT = 60  # sessions without a price, after which a position is closed at its last one
NO_ROW = -1


class Signals(NamedTuple):
    """The scores that have a price to enter at, by session and strongest first."""

    bounds: np.ndarray
    sessions: np.ndarray  # of entry, after any delay
    companies: np.ndarray
    strengths: np.ndarray  # signed; zero where the signal may end a position but open none
    sizes: np.ndarray  # what is compared with the threshold
    folds: np.ndarray
    next_rows: np.ndarray  # the company's next signal, or NO_ROW
    returns: np.ndarray  # the company's, in the session after the entry
    betas: np.ndarray  # as known after the entry


class Selection(NamedTuple):
    """A row for each position, which is a company that is held from one session to the next."""

    bounds: np.ndarray
    signal_rows: np.ndarray  # the signal behind each position


@kernel
def select_positions(
    signals: Signals, thresholds: np.ndarray, has_price: np.ndarray, is_listed: np.ndarray, slots: int, hold: int
) -> Selection:
    """Fill each session's slots with the strongest of its new signals and of those that are held and still last.

    `thresholds` are by fold. `has_price` and `is_listed` have a row for each session and a column for each company.
    """
    signal_bounds, sessions, companies, strengths, sizes, folds, next_rows, _, _ = signals
    session_count, company_count = has_price.shape
    slots = min(slots, company_count)
    bounds = np.zeros(session_count + 1, np.int64)
    held = np.empty(session_count * slots, np.int64)  # pages that are never touched take no memory
    held_count = 0
    can_last = hold > 1  # otherwise two of the signals' arrays need not be read
    halted_for = np.zeros(company_count, np.int64)
    next_signal = np.zeros(company_count, np.int64)  # of each company that is held
    lasting = np.empty(slots, np.int64)  # the held signals that compete for a slot again, strongest first
    for t in range(session_count):
        lasting_count = 0
        for position in range(bounds[max(t - 1, 0)], bounds[t]):
            row = held[position]
            company = companies[row]
            if not has_price[t, company]:  # it cannot be sold, so it keeps its slot
                halted_for[company] += 1
                if is_listed[t, company] and halted_for[company] <= MAX_HALT:
                    held[held_count] = row
                    held_count += 1
                continue
            halted_for[company] = 0
            if not can_last or t >= sessions[row] + hold:
                continue
            newer = next_signal[company]
            if newer != NO_ROW and sessions[newer] == t:
                next_signal[company] = next_rows[newer]
                if sizes[newer] >= thresholds[folds[newer]]:  # the newer signal replaces this one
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
        new = signal_bounds[t]
        lasting_taken = 0
        end_of_new = signal_bounds[t + 1]
        end_of_slots = bounds[t] + slots
        while held_count < end_of_slots:
            has_lasting = lasting_taken < lasting_count
            takes_new = new < end_of_new and strengths[new] != 0 and sizes[new] >= thresholds[folds[new]]
            if takes_new and has_lasting:
                rival = lasting[lasting_taken]
                takes_new = _outranks(strengths[new], companies[new], strengths[rival], companies[rival])
            if takes_new:
                held[held_count] = new
                if can_last:
                    next_signal[companies[new]] = next_rows[new]
                halted_for[companies[new]] = 0
                new += 1
            elif has_lasting:
                held[held_count] = lasting[lasting_taken]
                lasting_taken += 1
            else:
                break
            held_count += 1
        bounds[t + 1] = held_count
    return Selection(bounds, held[:held_count].copy())


@kernel
def _outranks(strength: float, company: int, other_strength: float, other_company: int) -> bool:
    """Compare two signals by size. A tie goes to the company whose identifier comes first."""
    is_stronger = abs(strength) > abs(other_strength)
    wins_tie = (abs(strength) == abs(other_strength)) & (company < other_company)
    return is_stronger | wins_tie


@kernel
def strongest_first(sessions: np.ndarray, companies: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """Find the order that ranks each session's rows. They must come in order of session.

    Sorting session by session is several times as fast as one sort of all rows.
    """
    order = np.empty(len(sessions), np.int64)
    start = 0
    for end in range(1, len(sessions) + 1):
        if end == len(sessions) or sessions[end] != sessions[start]:
            ranked = start  # a row without strength opens nothing, so those go last in any order
            for row in range(start, end):
                if strengths[row]:
                    order[ranked] = row
                    ranked += 1
                else:
                    order[end - 1 - (row - ranked)] = row
            rows = order[start:ranked]
            if (np.diff(companies[rows]) < 0).any():
                rows = rows[np.argsort(companies[rows], kind="mergesort")]
            order[start:ranked] = rows[np.argsort(-np.abs(strengths[rows]), kind="mergesort")]
            start = end
    return order


@kernel
def next_rows_of(companies: np.ndarray, company_count: int) -> np.ndarray:
    """Find for each row the next one of the same company, or NO_ROW."""
    next_rows = np.empty(len(companies), np.int64)
    earliest_seen = np.full(company_count, NO_ROW)
    for row in range(len(companies) - 1, -1, -1):
        next_rows[row] = earliest_seen[companies[row]]
        earliest_seen[companies[row]] = row
    return next_rows
