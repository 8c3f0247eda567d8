"""Fitting one model on one fold, after a search among its settings and labelings if its entry asks for one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from newsalpha.corpus.labels.measures import classify
from newsalpha.errors import InputError
from newsalpha.models.base import TextModel
from newsalpha.models.building import make_model
from newsalpha.models.corpus import Corpus
from newsalpha.models.entries import grid_points
from newsalpha.models.training import search, split
from newsalpha.models.training.facts import Labeling, ModelFit, Trial
from newsalpha.models.training.split import Fold, Timeline
from newsalpha.settings import ModelSpec, Settings
from newsalpha.storage.schemas.columns import CLASSES, Measure

SEARCHED_MEASURES: tuple[Measure, ...] = ("plain", "market", "jensen")
_CLASS_NAMES = np.array(CLASSES)


class Fitted(NamedTuple):
    model: TextModel
    labeling: Labeling  # which it learnt from
    search: list[Trial]  # the best first; empty without a search

    def facts(self, file: str, key: str | None, loss: float, counts_as_trial: bool) -> ModelFit:
        """Describe the fit for later stages."""
        model = self.model
        rejected_by_search = max(len(self.search) - 1, 0)
        vectors = getattr(model, "features_", model)  # a network with an embedding holds its word vectors itself
        with_twins = [reading for reading in model.readings() if reading.has_twin]
        return ModelFit(
            file=file,
            key=key,
            validation_log_loss=loss,
            trials=model.trials_ + rejected_by_search if counts_as_trial else 0,
            labeling=self.labeling,
            C=getattr(model, "C_", None),
            epoch_losses=getattr(model, "losses_", []),
            training_losses=getattr(model, "training_losses_", []),
            epoch_accuracies=getattr(model, "accuracies_", []),
            training_accuracies=getattr(model, "training_accuracies_", []),
            losses_by_C=getattr(model, "losses_by_C_", []),
            has_word_vectors=model.has_learnt_ and hasattr(vectors, "neighbours"),
            pretrained=model.pretrained_on(),
            search=self.search,
            has_twin=bool(with_twins),
            is_masked=bool(with_twins) and with_twins[0].is_masked,
        )


@dataclass(frozen=True)
class Fitter:
    corpus: Corpus
    timeline: Timeline
    codes: np.ndarray  # each document's class by the study's own labels, or -1
    settings: Settings
    checkpoint_folder: str | None

    def fit(self, spec: ModelSpec, fold: Fold) -> Fitted:
        """Fit the entry's best setting to its best labeling. The fold's test rows play no part."""
        labelings = self._labelings(spec)
        points = grid_points(spec.grid)
        language = self.settings.text.language
        candidates = [make_model(spec, self.settings.seed, language, point) for point in points]
        if len(points) == 1 and len(labelings) == 1:
            ranked = []
            model = candidates[0]
            labeling = labelings[0]
        else:
            ranked = self._search(spec, candidates, labelings, fold.train)
            model = candidates[ranked[0].candidate]
            labeling = labelings[ranked[0].labeling]

        codes = self._codes_by(labeling)
        train = fold.train[codes[fold.train] >= 0]
        if len(train) == 0:
            raise InputError(f"models: {spec.title}: no training document has a {labeling.measure} label.")
        # Whatever labels a model learns from, it is calibrated to the study's own, so that all models compare.
        validation = (self.corpus.take(fold.validation), _CLASS_NAMES[self.codes[fold.validation]])
        model.fit(self.corpus.take(train), _CLASS_NAMES[codes[train]], validation, self.checkpoint_folder)
        return Fitted(model, labeling, [_trial(result, points, labelings) for result in ranked])

    def _labelings(self, spec: ModelSpec) -> list[Labeling]:
        labels = self.settings.labels
        if spec.labelings:
            return [Labeling(measure, threshold) for measure in SEARCHED_MEASURES for threshold in labels.thresholds]
        threshold = labels.threshold if spec.threshold is None else spec.threshold
        return [Labeling(spec.baseline or labels.baseline, threshold)]

    def _codes_by(self, labeling: Labeling) -> np.ndarray:
        values = self.corpus.table[f"value_{labeling.measure}"].to_numpy()
        return classify(values, labeling.threshold)

    def _search(
        self, spec: ModelSpec, candidates: list[TextModel], labelings: list[Labeling], rows: np.ndarray
    ) -> list[search.Result]:
        settings = self.settings
        if "random_split" in settings.shortcuts:
            folds = split.random_folds(len(rows), spec.folds, settings.seed)
        else:
            timeline = self.timeline
            folds = split.inner_folds(timeline.numbers[rows], timeline.label_ends[rows], spec.folds, settings.split)
        codes = [self._codes_by(labeling)[rows] for labeling in labelings]
        ranked = search.rank(candidates, self.corpus.take(rows), codes, folds, self.checkpoint_folder)
        if not ranked:
            raise InputError(
                f"models: {spec.title}: {len(rows):,} training documents are too few for {spec.folds} folds."
            )
        return ranked


def _trial(result: search.Result, points: Sequence[dict[str, object]], labelings: Sequence[Labeling]) -> Trial:
    return Trial(
        setting=points[result.candidate],
        labeling=labelings[result.labeling],
        accuracy=result.accuracy,
        accuracy_over_majority=result.accuracy_over_majority,
        log_loss=result.log_loss,
    )
