"""How well the predictions of the test blocks fit the labels and the forward returns."""

from collections.abc import Iterator, Sequence

import msgspec
import numpy as np
import pandas as pd

from newsalpha.analysis.report.calibration import Calibration, Precision, calibration, precision_by_share
from newsalpha.analysis.report.class_scores import PROBABILITY_COLUMNS, ClassScores, score_predictions
from newsalpha.analysis.report.interval import Interval
from newsalpha.analysis.report.plain import Inline, Record
from newsalpha.core.statistics.estimates import LEVEL, Estimate, mean_estimate, rank_correlation
from newsalpha.models.training.facts import FoldFacts

CONFIDENCES = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


class AtConfidence(Record, frozen=True):
    """The scores on the documents whose likeliest class has at least this probability."""

    confidence: float
    share: float  # of all documents
    zero_r: float
    scores: Inline[ClassScores]


class Classification(Record, frozen=True):
    """The selected model beside ZeroR, which always predicts the majority class of the training period."""

    scores: Inline[ClassScores]
    zero_r: float  # its accuracy
    zero_r_macro_f1: float
    zero_r_weighted_f1: float
    accuracy_over_majority: float | None = msgspec.field(name="leverage")
    accuracy_over_majority_interval: Interval = msgspec.field(name="leverage_interval")
    lift: float | None  # the accuracy as a multiple of ZeroR's
    by_confidence: list[AtConfidence]
    calibration: Calibration
    precision_by_share: list[Precision]


class NoClassification(Record, frozen=True):
    """Without labelled predictions, the summary still has these keys."""

    accuracy: None
    zero_r: None
    macro_f1: None


NO_CLASSIFICATION = NoClassification(accuracy=None, zero_r=None, macro_f1=None)


class Evaluation(Record, frozen=True, kw_only=True):
    documents: int | None = None  # with a label; a study of signals has no documents
    documents_without_label: int | None = None
    sessions: int
    forward_ic: float | None  # the rank correlation of the score with the forward return
    forward_ic_interval: Interval
    classification: Inline[Classification | NoClassification]


def evaluate(predictions: pd.DataFrame, folds: Sequence[FoldFacts], seed: int) -> Evaluation:
    """Evaluate the selected model on the test blocks. `predictions` are those of every model."""
    is_test = predictions.part == "test"
    selected = predictions[is_test & predictions.headline]
    labelled = selected[selected.label.notna()]
    correlation = forward_correlation(labelled, seed, LEVEL)
    classification: Classification | NoClassification = NO_CLASSIFICATION
    if not labelled.empty:
        of_zero_r = predictions[is_test & (predictions.model == "zero_r") & predictions.label.notna()]
        classification = _classification(labelled, of_zero_r, folds, seed)
    return Evaluation(
        documents=len(labelled),
        documents_without_label=len(selected) - len(labelled),
        sessions=labelled.session.nunique(),
        forward_ic=correlation.value,
        forward_ic_interval=Interval.of(correlation),
        classification=classification,
    )


def forward_correlation(rows: pd.DataFrame, seed: int, level: float) -> Estimate:
    """Estimate the rank correlation of the scores with the forward returns that are known."""
    known = rows.loc[rows.forward_return.notna(), ["session", "score", "forward_return", "fold"]]
    return rank_correlation(known.session, known.score, known.forward_return, seed, level, known.fold)


def majority_classes(rows: pd.DataFrame, folds: Sequence[FoldFacts]) -> pd.Series:
    """Return what ZeroR predicts for each row: the commonest class of its fold's training period."""
    return rows.fold.map({number: fold.majority for number, fold in enumerate(folds)})


def accuracy_lead(rows: pd.DataFrame, rival: pd.Series, seed: int, level: float) -> Estimate:
    """Estimate the rows' accuracy less that of a rival, whose predictions are for the same documents in order."""
    is_right: np.ndarray = (rows.label == rows.predicted).to_numpy(float)
    rival_is_right: np.ndarray = np.asarray(rows.label.array == rival.array, float)
    return mean_estimate(rows.session.to_numpy(), is_right - rival_is_right, seed, level)


def _classification(
    rows: pd.DataFrame, of_zero_r: pd.DataFrame, folds: Sequence[FoldFacts], seed: int
) -> Classification:
    majority = majority_classes(rows, folds)
    model = score_predictions(rows.label, rows.predicted)
    zero_r = score_predictions(rows.label, majority)
    lead = accuracy_lead(rows, majority, seed, LEVEL)
    return Classification(
        scores=model,
        zero_r=zero_r.accuracy,
        zero_r_macro_f1=zero_r.macro_f1,
        zero_r_weighted_f1=zero_r.weighted_f1,
        accuracy_over_majority=lead.value,
        accuracy_over_majority_interval=Interval.of(lead),
        lift=model.accuracy / zero_r.accuracy if zero_r.accuracy else None,
        by_confidence=list(_by_confidence(rows, majority)),
        calibration=calibration(rows, prior=calibration(of_zero_r)),
        precision_by_share=precision_by_share(rows),
    )


def _by_confidence(rows: pd.DataFrame, majority: pd.Series) -> Iterator[AtConfidence]:
    confidence = rows[PROBABILITY_COLUMNS].max(axis=1)
    majority_is_right = majority == rows.label
    for least in CONFIDENCES:
        is_sure = confidence >= least
        if not is_sure.any():
            continue
        yield AtConfidence(
            confidence=least,
            share=float(is_sure.mean()),
            zero_r=float(majority_is_right[is_sure].mean()),
            scores=score_predictions(rows.label[is_sure], rows.predicted[is_sure]),
        )
