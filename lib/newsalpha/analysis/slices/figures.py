"""The figures of each group of the scored rows."""

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.analysis.slices.grouping import Grouping
from newsalpha.core.statistics.groups import ScoredRows, measure_groups
from newsalpha.core.statistics.ratios import BASIS_POINTS

OUTCOME_COLUMNS = ("number", "fold", "score", "forward_return", "is_doubtful")  # of `scored`, as in ScoredRows


def outcomes_of(scored: pa.Table) -> ScoredRows:
    return ScoredRows(*(scored[name].to_numpy() for name in OUTCOME_COLUMNS))


def figures_by(grouping: Grouping, outcomes: ScoredRows, horizon: int = 1) -> pd.DataFrame:
    """Make a row for each group that is not empty, indexed by its label. A return that is NaN is left out."""
    groups = grouping.groups
    if grouping.rows is not None:
        outcomes = outcomes.take(grouping.rows)
    is_known = ~np.isnan(outcomes.returns)
    if not is_known.all():
        outcomes = outcomes.take(is_known)
        groups = groups[is_known]
    figures = measure_groups(outcomes, groups, len(grouping.labels), horizon)
    columns = {
        "documents": figures.rows,
        "sessions": figures.sessions,
        "ic": figures.ic,
        "ic_low": figures.ic_low,
        "ic_high": figures.ic_high,
        "daily_ic": figures.daily_ic,
        "spread_bps": figures.spread * BASIS_POINTS,
        "spread_low": (figures.spread - figures.spread_margin) * BASIS_POINTS,
        "spread_high": (figures.spread + figures.spread_margin) * BASIS_POINTS,
    }
    filled = np.flatnonzero(figures.rows).tolist()
    frame = pd.DataFrame(columns).iloc[filled].set_index(pd.Index([grouping.labels[group] for group in filled]))
    frame.attrs = {"level": figures.level, "notes": [grouping.note] if grouping.note else []}
    return frame
