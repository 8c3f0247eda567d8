"""What is traded on, a model's predictions or a user's signals, and which of it is strong enough."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import special

from newsalpha.core.instants import micros
from newsalpha.engine.tables import Tables
from newsalpha.settings import Backtest

CENTRE_SESSIONS = 60
REFERENCE_MONTHS = 12
_TAILS = (0.15, 0.85)  # the quantiles at which the default share puts its two thresholds


@dataclass(frozen=True)
class Scores:
    """The scores of the test period.

    A score's strength is its signed distance from its centre, or its signed confidence. It is a signal if the size
    of that reaches the threshold of its fold.
    """

    rows: pd.DataFrame  # in order of session: session, company, fold, score, centre, confidence
    # For each fold, the sizes of earlier scores, which fix its threshold. Its own quantile would be a look ahead.
    references: list[np.ndarray]
    is_centred: bool = False
    validation: pd.DataFrame | None = None  # the same of each fold's validation period; signals have none

    @classmethod
    def of_predictions(cls, predictions: pd.DataFrame, each_item: bool = False, centre: bool = False) -> "Scores":
        """Take one model's test predictions as scores, and its validation predictions as their references.

        Several documents of one company in a session are one score, unless `each_item` is traded by itself.
        """
        if not each_item:
            predictions = by_company(predictions)
        predictions = predictions.reset_index(drop=True).assign(centre=0.0)
        is_test = (predictions.part == "test").to_numpy()
        references = []
        for fold in range(predictions.fold.max() + 1):
            is_in_fold = (predictions.fold == fold).to_numpy()
            validation = predictions.score[is_in_fold & ~is_test].to_numpy()
            if centre and len(validation):
                # Skewed scores lean to one side around their mean, so the centre is midway between the tails.
                midway = np.quantile(validation, _TAILS).mean()
                is_constant = np.ptp(validation) == 0
                skew = 0 if is_constant else midway - validation.mean()
                predictions.loc[is_in_fold, "centre"] = _earlier_means(predictions[is_in_fold]) + skew
                validation = validation - midway
            references.append(np.abs(validation))
        rows = predictions.assign(confidence=np.where(predictions.score > 0, predictions.p_up, predictions.p_down))
        rows = rows.sort_values("session", kind="stable")
        test = rows[rows.part == "test"].reset_index(drop=True)
        earlier = rows[rows.part != "test"].reset_index(drop=True)
        return cls(test, references, is_centred=centre, validation=earlier)

    @classmethod
    def of_signals(cls, signals: pd.DataFrame, each_item: bool = False, centre: bool = False) -> "Scores":
        """Take a user's signals as scores. Each month is a fold, whose references are the twelve months before it."""
        rows = signals if each_item else signals.groupby(["session", "company"], as_index=False)[["score"]].mean()
        if centre:
            rows = rows.assign(score=rows.score - _earlier_means(rows))
        sizes = rows.score.abs().to_numpy()
        months = days_of(rows).astype("datetime64[M]").astype(int)
        folds = months - months[0]
        fold_starts = np.searchsorted(folds, np.arange(folds[-1] + 1))
        references = []
        for fold, start in enumerate(fold_starts):
            earliest_fold = max(fold - REFERENCE_MONTHS, 0)
            references.append(sizes[fold_starts[earliest_fold] : start])
        return cls(rows.assign(fold=folds, centre=0.0, confidence=sizes), references, is_centred=centre)

    def strengths(self, by_confidence: bool) -> np.ndarray:
        """Find each row's signed strength."""
        scores = self.rows.score.to_numpy(float)
        if by_confidence:
            strengths: np.ndarray = np.sign(scores)
            strengths *= self.rows.confidence.to_numpy(float)
            return strengths
        return np.asarray(scores - self.rows.centre.to_numpy(float))

    def thresholds(self, rule: Backtest) -> np.ndarray:
        """Find for each fold the least size of a strength that is a signal."""
        if rule.share is None or rule.share == 1:
            return np.full(len(self.references), rule.min_confidence or 0.0)
        return np.array([self._threshold(sizes, rule.share) for sizes in self.references])

    def _threshold(self, sizes: np.ndarray, share: float) -> float:
        if not len(sizes):
            return np.inf
        of_share = float(np.quantile(sizes, 1 - share))
        if not self.is_centred:
            return of_share
        # Where a few scores dwarf the rest, filling the share would bury them under trades that only cost.
        deviation = np.sqrt(np.mean(sizes**2))
        if_normal = float(special.ndtri(1 - share / 2) * deviation)
        return max(of_share, if_normal / 2)

    def signals(self, rule: Backtest) -> pd.DataFrame:
        """Select the rows that reach their threshold, and add their signed `strength`."""
        strengths = self.strengths(rule.is_by_confidence)
        reaches_threshold = np.abs(strengths) >= self.thresholds(rule)[self.rows.fold]
        is_signal: np.ndarray = reaches_threshold & (strengths != 0)
        return self.rows.assign(strength=strengths)[is_signal]


def read_scores(tables: Tables, each_item: bool = False, centre: bool = False) -> Scores:
    """Read the selected model's predictions, or else a study's signals. With `each_item`, rows have an `id` too."""
    if not tables.has("predictions"):
        signals = tables.read("signals").to_pandas(date_as_object=False)
        return Scores.of_signals(signals.rename(columns={"signal_id": "id"}), each_item=each_item, centre=centre)
    predictions = selected_predictions(tables).rename(columns={"document_id": "id"})
    return Scores.of_predictions(predictions, each_item=each_item, centre=centre)


def selected_predictions(tables: Tables) -> pd.DataFrame:
    """Read the predictions of the model that each fold selected, which the column `headline` marks."""
    return tables.read("predictions").filter(pc.field("headline")).to_pandas(date_as_object=False)


def known_at_of(tables: Tables, items: pd.DataFrame) -> np.ndarray:
    """Look up, in microseconds, when each of these signals or documents became known. They are given by `id`."""
    table, key = ("documents", "document_id") if tables.has("predictions") else ("signals", "signal_id")
    times = tables.read(table, [key, "known_at"])
    rows = pc.index_in(pa.array(items.id, pa.string()), times[key].combine_chunks())
    return micros(times["known_at"].take(rows))


def by_company(predictions: pd.DataFrame) -> pd.DataFrame:
    """Average the predictions for each company's documents of one session."""
    keys = ["fold", "part", "session", "company"]
    return predictions.groupby(keys, as_index=False, sort=False)[["score", "p_up", "p_down"]].mean()


def days_of(rows: pd.DataFrame, column: str = "session") -> np.ndarray:
    """Take a column of dates as NumPy's days."""
    return np.asarray(rows[column].to_numpy().astype("datetime64[D]"))


def _earlier_means(rows: pd.DataFrame) -> np.ndarray:
    """Find for each row the mean score of the last sessions before its own. Without any, it is the row's own score."""
    scores = rows.score.to_numpy()
    _, sessions = np.unique(days_of(rows), return_inverse=True)
    totals_before = np.append(0, np.cumsum(np.bincount(sessions, scores)))
    counts_before = np.append(0, np.cumsum(np.bincount(sessions)))
    firsts = np.maximum(sessions - CENTRE_SESSIONS, 0)
    totals = totals_before[sessions] - totals_before[firsts]
    counts = counts_before[sessions] - counts_before[firsts]
    means = totals / np.maximum(counts, 1)
    # The mean of a constant is a few bits away from it, which must not pass for a signal.
    differs_by_rounding = np.isclose(means, scores, rtol=1e-9, atol=0)
    return np.where((counts == 0) | differs_by_rounding, scores, means)
