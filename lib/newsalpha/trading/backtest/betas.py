"""Each company's beta to the index, as it was known after each session."""

import numpy as np

from newsalpha.core.kernels import kernel, kernel_part

BETA_SESSIONS = 504  # two years
ASSUMED_BETA = 1.0  # where it is unknown
_LEAST_RETURNS = 60
_LEAST_SPREAD = 1e-12  # an index that moves less has not moved
_SUM_COUNT = 5
_COUNT, _X, _Y, _XX, _XY = range(_SUM_COUNT)  # the sums of a regression of the stock's return y on the index's x


def past_betas(levels: np.ndarray, index: np.ndarray, first_session: int) -> np.ndarray:
    """Estimate each company's beta over the window up to each session, from `first_session` on.

    `levels` has a row for each session and a column for each company. With too few returns a beta is NaN.
    """
    betas = np.empty((len(levels) - first_session, levels.shape[1]))  # NumPy gets large arrays faster than a kernel
    _fill_betas(betas, levels, index, first_session)
    return betas


@kernel
def _fill_betas(betas: np.ndarray, levels: np.ndarray, index: np.ndarray, first_session: int) -> None:
    # The loops over companies have no branch, so that several are done at once. Plain division would test for zero.
    session_count, company_count = levels.shape
    sums = np.zeros((_SUM_COUNT, company_count))
    for t in range(session_count):
        if t > 0:
            _add_session(sums, levels, index, t, 1.0)
        if t > BETA_SESSIONS:
            _add_session(sums, levels, index, t - BETA_SESSIONS, -1.0)
        if t < first_session:
            continue
        row = betas[t - first_session]
        for company in range(company_count):
            count = sums[_COUNT, company]
            spread = count * sums[_XX, company] - sums[_X, company] ** 2
            comovement = count * sums[_XY, company] - sums[_X, company] * sums[_Y, company]
            beta = np.divide(comovement, spread)
            row[company] = beta if (count >= _LEAST_RETURNS) & (spread > _LEAST_SPREAD) else np.nan


@kernel_part
def _add_session(sums: np.ndarray, levels: np.ndarray, index: np.ndarray, session: int, sign: float) -> None:
    """Add one session's returns to each company's sums, or with a sign of -1 take them out again."""
    x = index[session] / index[session - 1] - 1
    if np.isnan(x):
        return
    before, after = levels[session - 1], levels[session]
    for company in range(len(after)):
        move = np.divide(after[company], before[company]) - 1
        weight = 0.0 if np.isnan(move) else sign
        y = 0.0 if np.isnan(move) else move
        sums[_COUNT, company] += weight
        sums[_X, company] += weight * x
        sums[_Y, company] += weight * y
        sums[_XX, company] += weight * (x * x)
        sums[_XY, company] += weight * (x * y)
