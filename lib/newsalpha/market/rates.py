"""The risk-free rate, from percent a year to what cash earns in each session."""

from collections.abc import Sequence

import numpy as np

from newsalpha.core.sessions import Sessions
from newsalpha.reading.cells import Cells
from newsalpha.reading.columns import DAY, Columns

COLUMNS = Columns(
    {"date": (*DAY, "period"), "rate": ("rate", "dtb3", "dgs3mo", "dtb4wk", "dff", "yield", "value", "värde")},
    required=[["date"], ["rate"]],
)


def session_rates(files: Sequence[Cells], sessions: Sessions) -> np.ndarray:
    """Interest from the close before to each close, at the last rate dated by then; NaN before the first rate."""
    days = np.concatenate([cells.days("date")[0] for cells in files])
    rates = np.concatenate([cells.numbers("rate") for cells in files])
    days, rates = days[~np.isnan(rates)], rates[~np.isnan(rates)]
    order = np.argsort(days, kind="stable")
    yearly = np.append(np.nan, rates[order])[np.searchsorted(days[order], sessions.days[:-1], side="right")]
    return np.append(np.nan, yearly / 100 * np.diff(sessions.days).astype(int) / 360)
