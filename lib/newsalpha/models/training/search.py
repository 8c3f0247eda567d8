"""Grid search over a model's parameters and over labelings, by cross-validation inside the training rows.

A labeling is given as each row's class code, or -1 where it has none.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from sklearn.base import clone

from newsalpha.core.statistics.losses import log_loss
from newsalpha.models.base import TextModel
from newsalpha.models.calibration import Calibration
from newsalpha.models.corpus import Corpus
from newsalpha.models.training.linear_search import Scored, groups_that_share_counts, scores_from_shared_counts
from newsalpha.models.training.split import InnerFold


@dataclass(frozen=True)
class Result:
    """How one candidate did with one labeling, over all folds. Both are given by number."""

    candidate: int
    labeling: int
    accuracy: float
    accuracy_over_majority: float
    log_loss: float


@dataclass
class _Tally:
    rows: int = 0
    hits: int = 0
    majority_hits: int = 0  # of always guessing the commonest class of the training rows
    loss: float = 0.0

    def add(self, scores: np.ndarray, training_codes: np.ndarray, test_codes: np.ndarray) -> None:
        """Add one fold. A test row of a class that training never saw, or without a score, counts as a miss."""
        classes, counts = np.unique(training_codes[training_codes >= 0], return_counts=True)
        is_known = np.isin(test_codes, classes) & ~np.isnan(scores).any(axis=1)
        if not is_known.any():
            return
        truth = np.searchsorted(classes, test_codes[is_known])
        scores = scores[is_known].astype(float)
        probabilities = Calibration().fit(scores, truth, counts / counts.sum()).predict_proba(scores)
        self.rows += int((test_codes >= 0).sum())
        self.hits += int((probabilities.argmax(axis=1) == truth).sum())
        self.majority_hits += int((truth == counts.argmax()).sum())
        self.loss += log_loss(probabilities, truth) * len(truth)


def rank(
    candidates: Sequence[TextModel],
    corpus: Corpus,
    labelings: Sequence[np.ndarray],
    folds: Sequence[InnerFold],
    checkpoint_folder: str | None = None,
) -> list[Result]:
    """Rank each pair of a candidate and a labeling by accuracy over the majority class. Log loss breaks ties."""
    tallies: dict[tuple[int, int], _Tally] = defaultdict(_Tally)
    for scored in cross_scores(candidates, corpus, labelings, folds, checkpoint_folder):
        codes = labelings[scored.labeling]
        train, test = folds[scored.fold]
        tallies[scored.candidate, scored.labeling].add(scored.scores, codes[train], codes[test])
    results = [
        Result(
            candidate=candidate,
            labeling=labeling,
            accuracy=tally.hits / tally.rows,
            accuracy_over_majority=(tally.hits - tally.majority_hits) / tally.rows,
            log_loss=tally.loss / tally.rows,
        )
        for (candidate, labeling), tally in tallies.items()
        if tally.rows
    ]
    return sorted(results, key=lambda one: (-one.accuracy_over_majority, one.log_loss, one.candidate, one.labeling))


def cross_scores(
    candidates: Sequence[TextModel],
    corpus: Corpus,
    labelings: Sequence[np.ndarray],
    folds: Sequence[InnerFold],
    checkpoint_folder: str | None = None,
) -> Iterator[Scored]:
    """Fit each candidate to each labeling on each fold, and yield its scores for the fold's test rows."""
    remaining = dict(enumerate(candidates))
    for group in groups_that_share_counts(candidates):
        yield from scores_from_shared_counts(group, corpus, labelings, folds)
        for candidate in group:
            del remaining[candidate]

    for candidate, labeling, fold in product(remaining, range(len(labelings)), range(len(folds))):
        codes = labelings[labeling]
        train, test = folds[fold]
        labelled = train[codes[train] >= 0]
        if len(labelled):
            model = clone(candidates[candidate])
            model.fit(corpus.take(labelled), codes[labelled], checkpoint_folder=checkpoint_folder)
            yield Scored(candidate, labeling, fold, model.decision_function(corpus.take(test)))
