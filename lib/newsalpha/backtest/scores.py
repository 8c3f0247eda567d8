"""What is traded on, a model's predictions or a user's signals, and which of it is strong enough."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from newsalpha.core.context import Tables
from newsalpha.settings import Backtest

_REFERENCE_MONTHS = 12


@dataclass(frozen=True)
class Scores:
    rows: pd.DataFrame  # by session: session, company, fold, score, confidence
    # For each fold, the sizes of earlier scores, which fix its bar. Its own quantile would be a look ahead.
    references: list[np.ndarray]

    @classmethod
    def of_predictions(cls, predictions: pd.DataFrame, each_item: bool = False) -> "Scores":
        """Several stories of one company in a session are one score, unless `each_item` is traded by itself."""
        if not each_item:
            keys = ["fold", "part", "session", "company"]
            predictions = predictions.groupby(keys, as_index=False, sort=False)[["score", "p_up", "p_down"]].mean()
        validation, test = (predictions[predictions.part == part] for part in ("validation", "test"))
        sizes, folds = validation.score.abs().to_numpy(), validation.fold.to_numpy()
        rows = test.assign(confidence=np.maximum(test.p_up, test.p_down)).sort_values("session", kind="stable")
        return cls(rows.reset_index(drop=True), [sizes[folds == fold] for fold in range(predictions.fold.max() + 1)])

    @classmethod
    def of_signals(cls, signals: pd.DataFrame, each_item: bool = False) -> "Scores":
        """Each month is a fold, whose bar comes from the twelve before it."""
        rows = signals if each_item else signals.groupby(["session", "company"], as_index=False)[["score"]].mean()
        months = days_of(rows).astype("datetime64[M]").astype(int)
        folds, sizes = months - months[0], rows.score.abs().to_numpy()
        starts = np.searchsorted(folds, np.arange(folds[-1] + 1))
        references = [sizes[starts[max(fold - _REFERENCE_MONTHS, 0)] : start] for fold, start in enumerate(starts)]
        return cls(rows.assign(fold=folds, confidence=sizes), references)

    def strengths(self, by_confidence: bool) -> np.ndarray:
        scores = self.rows.score.to_numpy(float)
        return np.asarray(np.sign(scores) * self.rows.confidence.to_numpy(float)) if by_confidence else scores

    def bars(self, settings: Backtest) -> np.ndarray:
        """For each fold, the least size of a strength that is a signal."""
        if settings.share in (None, 1):
            return np.full(len(self.references), settings.min_confidence or 0.0)
        return np.array([np.quantile(sizes, 1 - settings.share) if len(sizes) else np.inf for sizes in self.references])

    def signals(self, settings: Backtest) -> pd.DataFrame:
        """The rows that pass the bar, with their signed `strength`."""
        strengths = self.strengths(settings.min_confidence is not None)
        passes = (np.abs(strengths) >= self.bars(settings)[self.rows.fold]) & (strengths != 0)
        return self.rows.assign(strength=strengths)[passes]


def days_of(rows: pd.DataFrame, column: str = "session") -> np.ndarray:
    return np.asarray(rows[column].to_numpy().astype("datetime64[D]"))


def headline_predictions(tables: Tables) -> pd.DataFrame:
    return tables.read("predictions").filter(pc.field("headline")).to_pandas(date_as_object=False)


def read_scores(tables: Tables, each_item: bool = False) -> Scores:
    """With `each_item`, rows have an `id` too."""
    if tables.has("signals"):
        signals = tables.read("signals").to_pandas(date_as_object=False)
        return Scores.of_signals(signals.rename(columns={"signal_id": "id"}), each_item)
    return Scores.of_predictions(headline_predictions(tables).rename(columns={"document_id": "id"}), each_item)
