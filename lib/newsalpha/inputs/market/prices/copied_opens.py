"""Opens that nobody traded at: some vendors fill a missing open with the last close."""

import numpy as np
import pandas as pd

# Copying is a habit where over this share of the opens equal the last close. On real stocks about 7% do, by chance.
_HABIT_SHARE = 0.15
_WINDOW_SESSIONS = 250
_MIN_OPENS = 20  # in the window, to judge by
_TOLERANCE = 1e-7  # of the relative gap between two prices that count as equal


def repeats_close(prices: pd.DataFrame) -> np.ndarray:
    """Mark the opens that equal the close of the row before, as the file has them or as adjusted."""
    opens = prices.open.to_numpy()
    closes = prices.close.to_numpy()
    traded_closes = prices.traded_close.to_numpy()
    adjusted_gaps = opens[1:] / closes[:-1] - 1
    traded_opens = opens[1:] / closes[1:] * traded_closes[1:]
    traded_gaps = traded_opens / traded_closes[:-1] - 1
    return np.append(False, (np.abs(adjusted_gaps) < _TOLERANCE) | (np.abs(traded_gaps) < _TOLERANCE))


def count_opens(prices: pd.DataFrame, session_count: int) -> np.ndarray:
    """Make two rows of counts by session: the opens that equal the last close, and all that follow one."""
    numbers = prices.number.to_numpy()
    return np.array(
        [np.bincount(numbers[marks], minlength=session_count) for marks in _repeats_and_opens(prices)], np.int32
    )


def _repeats_and_opens(prices: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    follows_a_close = np.diff(prices.owner.to_numpy(), prepend=-1) == 0
    is_comparable = follows_a_close & ~np.isnan(prices.open.to_numpy())
    return is_comparable & prices.repeats_close.to_numpy(), is_comparable


def is_copied_open(prices: pd.DataFrame, counts_of_input: np.ndarray) -> np.ndarray:
    """Mark the opens that equal the last close, where that was a habit of the whole input or of the stock.

    `prices` are sorted by `owner` and `number`, and have the column `repeats_close`. `counts_of_input` is the sum of
    `count_opens` over all stocks. A habit is judged on earlier sessions only.
    """
    owners = prices.owner.to_numpy()
    numbers = prices.number.to_numpy()
    is_repeat, is_comparable = _repeats_and_opens(prices)
    suspects = np.flatnonzero(is_repeat)

    is_habit_of_input = _was_habit(
        repeats=counts_of_input[0],
        opens=counts_of_input[1],
        starts=np.maximum(numbers[suspects] - _WINDOW_SESSIONS, 0),
        ends=numbers[suspects],
    )
    first_rows_of_stocks = np.searchsorted(owners, owners[suspects])
    is_habit_of_stock = _was_habit(
        repeats=is_repeat,
        opens=is_comparable,
        starts=np.maximum(suspects - _WINDOW_SESSIONS, first_rows_of_stocks),
        ends=suspects,
    )
    is_copied = np.zeros(len(prices), bool)
    is_copied[suspects] = is_habit_of_input | is_habit_of_stock
    return is_copied


def _was_habit(*, repeats: np.ndarray, opens: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Judge each window, from its start up to its end, by the counts of repeats and of all opens within it."""

    def sums_in_windows(counts: np.ndarray) -> np.ndarray:
        running = np.append(0, np.cumsum(counts))
        return np.asarray(running[ends] - running[starts])

    opens_seen = sums_in_windows(opens)
    return (opens_seen >= _MIN_OPENS) & (sums_in_windows(repeats) > _HABIT_SHARE * opens_seen)
