"""A study's models side by side, and beside the baselines."""

import math
from collections.abc import Sequence

import msgspec
import pandas as pd

from newsalpha.analysis.report.class_scores import score_predictions
from newsalpha.analysis.report.evaluation import accuracy_lead, forward_correlation, majority_classes
from newsalpha.analysis.report.interval import Interval
from newsalpha.analysis.report.plain import Record
from newsalpha.core.statistics.estimates import LEVEL
from newsalpha.core.threads import in_threads
from newsalpha.models.catalogue import BASELINES
from newsalpha.models.training.facts import FoldFacts

_COLUMNS = ["document_id", "company", "session", "fold", "label", "predicted", "score", "forward_return"]
SIGNALS = "signals"  # the title of the user's own scores


class Standing(Record, frozen=True):
    """One model's figures. Those of the test period are None while none of its documents has a label.

    The user's signal predicts no class, so it has only its forward IC.
    """

    model: str
    documents: int  # of the test period, with a label and a score
    validation_log_loss: float | None  # the mean over the folds
    validation_macro_f1: float | None
    accuracy: float | None
    macro_f1: float | None
    accuracy_over_majority: float | None = msgspec.field(name="leverage")
    accuracy_over_majority_interval: Interval | None = msgspec.field(name="leverage_interval")
    forward_ic: float | None
    forward_ic_interval: Interval
    over_company: float | None  # its accuracy less that of the baseline that sees only the company
    over_company_interval: Interval


class Leaderboard(Record, frozen=True):
    level: float  # of the intervals, raised to allow for the number of models
    models: list[Standing]


def leaderboard(
    predictions: pd.DataFrame, signals: pd.DataFrame | None, folds: Sequence[FoldFacts], seed: int
) -> Leaderboard:
    """Rank the models by validation loss, by which one is selected too. The user's signal follows, then baselines."""
    is_labelled = predictions.label.notna()
    titles = sorted(predictions.model[is_labelled].unique())
    is_test = predictions.part == "test"

    def rows_of(title: str, in_test: bool) -> pd.DataFrame:
        return predictions.loc[is_labelled & (predictions.model == title) & (is_test == in_test), _COLUMNS]

    contenders = len(set(titles) - set(BASELINES)) + (signals is not None)
    level = 1 - (1 - LEVEL) / max(1, contenders)
    by_company = rows_of("company", in_test=True)

    def standing(title: str) -> Standing:
        validation, test = rows_of(title, in_test=False), rows_of(title, in_test=True)
        return _standing(title, validation, test, by_company, folds, seed, level)

    standings = in_threads(standing, titles)
    if signals is not None:
        standings.append(_standing_of_signals(signals, by_company, seed, level))
    return Leaderboard(level=level, models=sorted(standings, key=_rank))


def _rank(standing: Standing) -> tuple[bool, float]:
    loss = standing.validation_log_loss
    return standing.model in BASELINES, math.inf if loss is None else loss


def _standing(
    title: str,
    validation: pd.DataFrame,
    test: pd.DataFrame,
    by_company: pd.DataFrame,
    folds: Sequence[FoldFacts],
    seed: int,
    level: float,
) -> Standing:
    scores = None if test.empty else score_predictions(test.label, test.predicted)
    over_majority = accuracy_lead(test, majority_classes(test, folds), seed, level)
    if len(test) < len(by_company):  # a prompted model has no row for a document that it left unanswered
        by_company = by_company[by_company.document_id.isin(test.document_id)]
    over_company = accuracy_lead(test, by_company.predicted, seed, level)
    correlation = forward_correlation(test, seed, level)
    return Standing(
        model=title,
        documents=len(test),
        validation_log_loss=_mean_validation_loss(title, folds),
        validation_macro_f1=score_predictions(validation.label, validation.predicted).macro_f1,
        accuracy=scores.accuracy if scores else None,
        macro_f1=scores.macro_f1 if scores else None,
        accuracy_over_majority=over_majority.value,
        accuracy_over_majority_interval=Interval.of(over_majority) if scores else None,
        forward_ic=correlation.value,
        forward_ic_interval=Interval.of(correlation),
        over_company=over_company.value,
        over_company_interval=Interval.of(over_company),
    )


def _standing_of_signals(signals: pd.DataFrame, test: pd.DataFrame, seed: int, level: float) -> Standing:
    """Judge the signal on those documents of the test period whose company and session it scores."""
    scores = signals.groupby(["session", "company"], as_index=False).score.mean()
    rows = test.drop(columns="score").merge(scores, how="inner", on=["session", "company"])
    correlation = forward_correlation(rows, seed, level)
    return Standing(
        model=SIGNALS,
        documents=len(rows),
        validation_log_loss=None,
        validation_macro_f1=None,
        accuracy=None,
        macro_f1=None,
        accuracy_over_majority=None,
        accuracy_over_majority_interval=None,
        forward_ic=correlation.value,
        forward_ic_interval=Interval.of(correlation),
        over_company=None,
        over_company_interval=Interval(),
    )


def _mean_validation_loss(title: str, folds: Sequence[FoldFacts]) -> float | None:
    losses = [fold.models[title].validation_log_loss for fold in folds]
    known = [loss for loss in losses if loss is not None]
    return sum(known) / len(known) if len(known) == len(losses) else None
