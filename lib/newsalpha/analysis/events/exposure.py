"""Which sessions of the test period a pretrained model may have read about before it scored them."""

from collections.abc import Sequence
from datetime import date

import pandas as pd

from newsalpha.models.training.facts import FoldFacts


def last_exposed_session(rows: pd.DataFrame, folds: Sequence[FoldFacts], model: str | None = None) -> date | None:
    """Find the last session of these rows that a model may know the outcome of. By default it is each fold's choice."""
    fits = [fold.models[model or fold.selected] for fold in folds]
    knows_until = pd.to_datetime(pd.Series([fit.knows_until for fit in fits], dtype=object)).to_numpy()
    exposed = rows.session[rows.session.to_numpy() <= knows_until[rows.fold.to_numpy()]]
    return None if exposed.empty else exposed.max().date()
