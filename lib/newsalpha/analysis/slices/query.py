"""What `Study.by` and `Study.decay` do."""

from itertools import pairwise

import numpy as np
import pandas as pd

from newsalpha.analysis.slices.grouping import Bins, as_labels
from newsalpha.analysis.slices.standard import kind_of
from newsalpha.engine.output import StudyOutput
from newsalpha.errors import InputError

_MOST_BANDS = 100


def slice_study(study: StudyOutput, name: str, bins: Bins | None, horizon: int) -> pd.DataFrame:
    """Measure the score in each group of a slice, unless the table `slices` has that already."""
    bins = _checked(bins)
    if not (isinstance(horizon, int | np.integer) and horizon >= 1):
        raise InputError(f"horizon: {horizon!r} is not a whole number of sessions, from 1.")
    study.require_current("scored")
    reported = study.frame("slices")
    if reported.empty:
        raise InputError(f"{study.out}: no score of the test period has a forward return yet.")
    rows = reported[reported["slice"] == kind_of(str(name))]
    if bins is None and horizon == 1 and not rows.empty:
        return _as_slice(rows)

    from newsalpha.analysis.slices.on_request import measure_slice  # slow to import

    return measure_slice(study, str(name), bins, horizon)


def _as_slice(rows: pd.DataFrame) -> pd.DataFrame:
    labels = pd.Index(as_labels(rows.group.tolist()), name=rows["slice"].iloc[0])
    frame = rows.drop(columns=["slice", "group", "level", "note"]).set_index(labels)
    frame.attrs = {"level": float(rows.level.iloc[0]), "notes": rows.note.dropna().unique().tolist()}
    return frame


def decay_of(study: StudyOutput) -> pd.DataFrame:
    """Read the cumulative effect, indexed by day."""
    study.require_current("cumulative_effect")
    return study.frame("cumulative_effect").set_index("day").sort_index()


def _checked(bins: Bins | None) -> Bins | None:
    if bins is None:
        return None
    given = np.asarray(bins)
    if given.ndim == 0 and given.dtype.kind in "iu" and 0 <= given <= _MOST_BANDS:
        return int(given)
    are_numbers = given.ndim == 1 and given.size and given.dtype.kind in "iuf" and np.isfinite(given).all()
    if are_numbers and all(low < high for low, high in pairwise(given)):
        return tuple(given.tolist())
    raise InputError(f"bins: give a number of bands up to {_MOST_BANDS}, or the ascending values at which they meet.")
