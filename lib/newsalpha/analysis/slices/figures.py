"""The figures of each group of the scored rows."""

from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.analysis.slices.grouping import Grouping
from newsalpha.core.statistics.groups import ScoresAndReturns
from newsalpha.core.statistics.ratios import BASIS_POINTS

OUTCOME_COLUMNS = ("number", "fold", "score", "forward_return", "is_doubtful")


class Outcomes:
    """The `OUTCOME_COLUMNS` of the scored rows. A return spans `horizon` sessions, and a null one is left out."""

    def __init__(self, scored: pa.Table, horizon: int = 1) -> None:
        self._columns = {name: scored[name].to_numpy() for name in OUTCOME_COLUMNS}
        self._horizon = horizon
        self._has_return = ~np.isnan(self._columns["forward_return"])

    def by(self, grouping: Grouping, name: str) -> pd.DataFrame:
        """Make a row for each group that is not empty. `attrs` has the `level` of each interval."""
        if grouping.rows is None and self._has_return.all():
            figures = self._all_rows.by(grouping.groups, len(grouping.labels))
        else:
            rows = np.arange(len(grouping.groups)) if grouping.rows is None else grouping.rows
            is_known = self._has_return[rows]
            figures = self._of(rows[is_known]).by(grouping.groups[is_known], len(grouping.labels))
        columns = {
            "documents": figures.rows,
            "sessions": figures.sessions.astype(int),
            "ic": figures.ic,
            "ic_low": figures.ic_low,
            "ic_high": figures.ic_high,
            "daily_ic": figures.daily_ic,
            "spread_bps": figures.spread * BASIS_POINTS,
            "spread_low": (figures.spread - figures.spread_margin) * BASIS_POINTS,
            "spread_high": (figures.spread + figures.spread_margin) * BASIS_POINTS,
        }
        filled = np.flatnonzero(figures.rows)
        labels = pd.Index([grouping.labels[group] for group in filled], name=name)
        frame = pd.DataFrame(columns).iloc[filled].set_index(labels)
        frame.attrs["level"] = figures.level
        return frame

    @cached_property
    def _all_rows(self) -> ScoresAndReturns:
        return self._of(slice(None))

    def _of(self, rows: np.ndarray | slice) -> ScoresAndReturns:
        columns = {name: values[rows] for name, values in self._columns.items()}
        return ScoresAndReturns(
            numbers=columns["number"],
            folds=columns["fold"],
            scores=columns["score"],
            returns=columns["forward_return"],
            is_doubtful=columns["is_doubtful"],
            horizon=self._horizon,
        )
