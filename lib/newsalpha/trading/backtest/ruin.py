"""When a portfolio has lost everything. It then stops, and its returns end with that session."""

import numpy as np
import numpy.typing as npt

# A session that leaves a thousandth of its capital has lost it all. A worthless stock keeps a token price.
RUINOUS_RETURN = -0.999


def is_ruinous(earned: npt.ArrayLike) -> np.ndarray:
    """Say of each session's return whether it loses all capital."""
    return np.asarray(earned) <= RUINOUS_RETURN


def session_of_ruin(earned: npt.ArrayLike) -> int | None:
    """Find the place of the first of these daily returns that loses all capital, if any does."""
    ruinous = is_ruinous(earned)
    return int(ruinous.argmax()) if ruinous.any() else None


def sessions_lived(earned: npt.ArrayLike) -> slice:
    """Select the daily returns up to and with the first that loses all capital, or else all."""
    ruin = session_of_ruin(earned)
    return slice(None if ruin is None else ruin + 1)
