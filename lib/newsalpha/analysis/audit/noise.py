"""Telling the noise of arithmetic from look-ahead, in the predictions of a rerun.

The least noise can break a tie or cross a threshold, and so change a position. A rerun therefore trades on the earlier
run's predictions wherever its own are within the noise of them. Whatever differs after that is not noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa

from newsalpha.analysis.audit.comparison import TOLERANCE
from newsalpha.engine.tables import Tables
from newsalpha.models.training.facts import FoldFacts, TrainingFacts

_KEYS = ["model", "fold", "part", "document_id"]
_VALUES = ["p_down", "p_stable", "p_up", "score"]
_MARGIN = 4  # times the largest gap between a few reruns, since the next may stray further


@dataclass(frozen=True)
class Predictions:
    """What all of a run's models said, and which of them each fold selected."""

    values: pd.DataFrame  # indexed by model, fold, part and document
    folds: list[FoldFacts]

    @classmethod
    def of(cls, run: Tables) -> "Predictions":
        values = _indexed(run.read("predictions", _KEYS + _VALUES))
        values = values[~values.index.duplicated()]  # `upsample_first` validates on copies of a document
        return cls(values, run.facts_of("predictions", TrainingFacts).folds)


def largest_gaps(runs: Sequence[Predictions]) -> pd.DataFrame:
    """Find for each model, and each of its values, how far apart any two of these runs are at most."""
    gaps = pd.concat((one.values - other.values).abs() for one, other in combinations(runs, 2))
    return gaps.groupby("model").max().fillna(0)


def tolerances_for(runs: Sequence[Predictions]) -> pd.DataFrame:
    """Allow each model for rounding, and for what it moves between these runs on the same inputs."""
    gaps = largest_gaps([runs[0], *runs])  # one run has no gap from itself
    return (_MARGIN * gaps).where(gaps > TOLERANCE, TOLERANCE)


class Denoiser:
    """Gives a rerun's rows of `predictions` the values of an earlier run, where only noise sets them apart."""

    def __init__(self, earlier: Predictions, rerun: Predictions, tolerances: pd.DataFrame) -> None:
        then = earlier.values.reindex(rerun.values.index)
        allowed = tolerances.reindex(then.index.get_level_values("model")).to_numpy()
        is_close = np.asarray(np.isclose(rerun.values, then, rtol=0, atol=allowed, equal_nan=True).all(axis=1))
        self._values = rerun.values.copy()
        self._values[is_close] = then[is_close]

        moved = then.index[~is_close].to_frame()
        validated_otherwise = set(moved.fold[moved.part == "validation"])
        self._selected = [fold.selected for fold in rerun.folds]
        for number, folds in enumerate(zip(earlier.folds, rerun.folds, strict=False)):
            # If both runs took their best model, on like predictions, then it was noise that decided between the two.
            if number not in validated_otherwise and all(map(_selected_its_best, folds)):
                self._selected[number] = folds[0].selected

        selects_alike = self._selected == [fold.selected for fold in rerun.folds]
        self.changes_nothing = selects_alike and self._values.equals(rerun.values)

    def __call__(self, rows: pa.Table) -> pa.Table:
        frame = rows.to_pandas()
        frame[_VALUES] = self._values.loc[_indexed(rows).index].to_numpy()
        frame["headline"] = frame.model == np.array(self._selected)[frame.fold]
        return pa.Table.from_pandas(frame, rows.schema, preserve_index=False)


def _indexed(rows: pa.Table) -> pd.DataFrame:
    return rows.select(_KEYS + _VALUES).to_pandas().set_index(_KEYS)


def _selected_its_best(fold: FoldFacts) -> bool:
    candidates = (fit for fit in fold.models.values() if fit.trials)
    losses = [fit.validation_log_loss for fit in candidates if fit.validation_log_loss is not None]
    return fold.selected_fit.validation_log_loss == min(losses, default=None)
