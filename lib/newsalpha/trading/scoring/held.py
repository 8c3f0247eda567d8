"""A user's file of the positions that are held."""

import os
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from newsalpha.errors import InputError
from newsalpha.inputs.market.identifiers import Identifiers
from newsalpha.inputs.reading.cells import Cells
from newsalpha.inputs.reading.columns import SYMBOL, Columns
from newsalpha.inputs.reading.table import read_batches
from newsalpha.settings import Source
from newsalpha.storage import filesystem

HEDGE = "(index)"  # in place of a company
COLUMNS = Columns(
    usual={
        "company": ("company", *SYMBOL),
        "session": ("session",),
        "weight": ("weight",),
        "strength": ("strength",),
        "signalled_on": ("signalled_on",),
    },
    required=[["company"], ["weight"], ["strength"], ["signalled_on"]],
)
_TEXT_MARK = "'"  # put before a cell that a spreadsheet would take for a formula


def positions_frame(
    companies: ArrayLike | Sequence[str | None], weights: ArrayLike, strengths: ArrayLike, signalled_on: ArrayLike
) -> pd.DataFrame:
    """Make a row for each position, with the signal behind it."""
    columns = {
        "company": pd.Series(np.asarray(companies, object), dtype=str),
        "weight": np.asarray(weights, float),
        "strength": np.asarray(strengths, float),
        "signalled_on": np.asarray(signalled_on, "datetime64[D]"),
    }
    return pd.DataFrame(columns)


def read_held(path: str, identifiers: Identifiers, last_session: np.datetime64) -> pd.DataFrame:
    """Read the positions that were taken in the last session."""
    path = filesystem.resolve(path, os.getcwd())
    if not filesystem.exists(path):
        raise InputError(f"{path}: no such file.")
    batches = [_positions(cells, identifiers, last_session) for cells in read_batches(Source(path=path), path, COLUMNS)]
    return pd.concat([positions_frame([], [], [], []), *batches], ignore_index=True)


def _positions(cells: Cells, identifiers: Identifiers, last_session: np.datetime64) -> pd.DataFrame:
    """Check a batch of the file's rows, and take each stock that is held."""
    cells.refuse_broken()
    weights = cells.numbers("weight")
    cells.refuse(np.isnan(weights), "weight", "is not a number.")
    if "session" in cells:
        (sessions,) = cells.days("session")
        cells.refuse(sessions != last_session, "session", f"is not the last session, {last_session}.")

    is_stock = np.asarray(cells.text("company")) != HEDGE
    held = cells.where(is_stock & (weights != 0))
    owners = identifiers.sole_owner(pc.utf8_ltrim(held.filled("company"), _TEXT_MARK))
    held.refuse(owners < 0, "company", "is not one company of the companies file.")
    held.refuse(pd.Series(owners).duplicated().to_numpy(), "company", "is there twice.")

    (signalled_on,) = held.days("signalled_on")
    strengths = held.numbers("strength")
    held.refuse(signalled_on > last_session, "signalled_on", f"is after the last session, {last_session}.")
    has_sign_of_weight = strengths * held.numbers("weight") > 0
    held.refuse(~has_sign_of_weight, "strength", "is not a number with the weight's sign.")
    return positions_frame(identifiers.names(owners).to_pylist(), held.numbers("weight"), strengths, signalled_on)
