"""Intervals for many estimates at once, from what each block of consecutive sessions adds to their errors.

Rows within a block may be related in any way, as where they share a day's market. Blocks count as independent.
"""

import numpy as np
from scipy import special

BLOCK_SESSIONS = 5
_NORMAL_KURTOSIS = 3
_LEAST_FREEDOM = 1


def margins_of_error(errors: np.ndarray, sizes: np.ndarray, level: float) -> np.ndarray:
    """Return half the width of each interval. Both arrays have a row for each estimate and a column for each block.

    `sizes` counts each block's rows. Student's t has the fewer degrees of freedom the more a few blocks dominate, be
    it by their size or by their errors. With under one, the result is NaN.
    """
    squares = errors**2
    variances = squares.sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        by_size = sizes.sum(axis=1) ** 2 / (sizes**2).sum(axis=1)
        by_error = _NORMAL_KURTOSIS * variances**2 / (squares**2).sum(axis=1)  # Satterthwaite's
    freedom = np.minimum(by_size, by_error) - 1
    margins = np.sqrt(variances) * special.stdtrit(freedom, (1 + level) / 2)
    return np.where(freedom >= _LEAST_FREEDOM, margins, np.nan)


def before_centring(errors: np.ndarray, sizes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Enlarge the errors of blocks by what they lost when a mean of `totals` rows, theirs among them, was taken out."""
    is_part = sizes < totals
    return np.asarray(errors / np.sqrt(1 - np.divide(sizes, totals, out=np.zeros(sizes.shape), where=is_part)))
