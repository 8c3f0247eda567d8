"""Fitting every model on every fold, and choosing the headline model without a look at the test block."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsalpha.core.schemas import CLASSES, MEASURES, SCHEMAS, conform
from newsalpha.core.sessions import Sessions
from newsalpha.errors import InputError
from newsalpha.labels.measures import classify
from newsalpha.models.base import TextModel
from newsalpha.models.calibration import log_loss
from newsalpha.models.corpus import Corpus
from newsalpha.settings import ModelSpec, Settings
from newsalpha.settings.models import BASELINES
from newsalpha.train import search, split
from newsalpha.train.catalogue import make_model

COLUMNS = (
    "document_id",
    "company",
    "session",
    "value",
    "forward_return",
    "label",
    "label_end",
    *(f"value_{m}" for m in MEASURES),
)
SEARCHED_MEASURES = ("plain", "market", "jensen")
_NAMES = np.array(CLASSES)

Labeling = tuple[str, float]
Save = Callable[[str, TextModel], None]


@dataclass
class Training:
    predictions: pa.Table
    folds: list[dict[str, Any]]  # what the report says of each


class Protocol:
    def __init__(
        self, corpus: Corpus, sessions: Sessions, settings: Settings, save: Save = lambda name, model: None
    ) -> None:
        self.corpus, self.sessions, self.settings, self.save = corpus, sessions, settings, save
        self.numbers = sessions.number_of(corpus.table["session"].to_numpy())
        self.label_ends = sessions.number_of(corpus.table["label_end"].to_numpy())
        self.codes = np.array(pc.index_in(corpus.table["label"], pa.array(CLASSES)).fill_null(-1), int)

    def run(self) -> Training:
        settings, titles = self.settings, [spec.title for spec in self.settings.models]
        specs = [*settings.models, *(ModelSpec(name=name) for name in BASELINES if name not in titles)]
        predictions, described = [], []
        for number, fold in enumerate(split.make_folds(self.numbers, self.label_ends, self.sessions, settings.split)):
            fold = split.with_shortcuts(fold, self.codes, settings.shortcuts, settings.seed)
            outcomes, facts = {}, {}
            for spec in specs:
                outcomes[spec.title], facts[spec.title] = self._fit(
                    spec, fold, f"models/{spec.title}-fold{number}.safetensors"
                )
            headline = min(titles, key=lambda title: facts[title]["validation_log_loss"])
            if "select_on_test" in settings.shortcuts:
                headline = max(titles, key=lambda title: self._test_correlation(outcomes[title], fold))
            predictions += [self._table(fold, number, title, title == headline, one) for title, one in outcomes.items()]
            described.append(self._describe(fold) | {"headline": headline, "models": facts})
        return Training(pa.concat_tables(predictions), described)

    def _fit(self, spec: ModelSpec, fold: split.Fold, file: str) -> tuple[np.ndarray, dict[str, Any]]:
        """The probabilities for the validation rows and then the test rows, and the facts of the fit."""
        labels, corpus = self.settings.labels, self.corpus
        labelings: list[Labeling] = [
            (spec.baseline or labels.baseline, labels.threshold if spec.threshold is None else spec.threshold)
        ]
        if spec.labelings:
            labelings = [(measure, threshold) for measure in SEARCHED_MEASURES for threshold in labels.thresholds]
        points = search.settings_of(spec.grid)
        candidates = [make_model(spec, self.settings.seed, self.settings.text.language, point) for point in points]
        ranked = self._search(spec, candidates, labelings, fold.train) if len(points) * len(labelings) > 1 else []
        model, labeling = (
            (candidates[ranked[0]["setting"]], labelings[ranked[0]["labeling"]])
            if ranked
            else (candidates[0], labelings[0])
        )

        # Whatever labels a model learns from, it is calibrated to the study's own, so that all models compare.
        codes = self._codes(labeling)
        train = fold.train[codes[fold.train] >= 0]
        if not len(train):
            raise InputError(f"models: {spec.title}: no training document has a {labeling[0]} label.")
        model.fit(
            corpus.take(train),
            _NAMES[codes[train]],
            (corpus.take(fold.validation), _NAMES[self.codes[fold.validation]]),
        )
        self.save(file, model)

        probabilities = np.zeros((len(fold.validation) + len(fold.test), len(CLASSES)))  # even for a class never seen
        given = [model.predict_proba(corpus.take(rows)) for rows in (fold.validation, fold.test)]
        probabilities[:, np.searchsorted(_NAMES, model.classes_)] = np.concatenate(given)
        return probabilities, {
            "file": file,
            "validation_log_loss": log_loss(probabilities, self.codes[fold.validation]),
            "trials": model.trials_ + max(len(ranked) - 1, 0) if spec in self.settings.models else 0,
            "labeling": labeling,
            "C": getattr(model, "C_", None),
            "epoch_losses": getattr(model, "losses_", []),
            "pretrained": [(name, cutoff and str(cutoff)) for name, cutoff in model.pretrained_on()],
            "search": [
                row | {"setting": points[row["setting"]], "labeling": labelings[row["labeling"]]} for row in ranked
            ],
        }

    def _codes(self, labeling: Labeling) -> np.ndarray:
        return classify(self.corpus.table[f"value_{labeling[0]}"].to_numpy(), labeling[1])

    def _search(
        self, spec: ModelSpec, candidates: list[TextModel], labelings: list[Labeling], rows: np.ndarray
    ) -> list[dict[str, Any]]:
        settings = self.settings
        if "random_split" in settings.shortcuts:
            splits = split.random_folds(len(rows), spec.folds, settings.seed)
        else:
            splits = split.inner_folds(self.numbers[rows], self.label_ends[rows], spec.folds, settings.split)
        ranked = search.rank(candidates, self.corpus.take(rows), [self._codes(one)[rows] for one in labelings], splits)
        if not ranked:
            raise InputError(
                f"models: {spec.title}: {len(rows):,} training documents are too few for {spec.folds} folds."
            )
        return ranked

    def _test_correlation(self, probabilities: np.ndarray, fold: split.Fold) -> float:
        rows = self._table(fold, 0, "", False, probabilities).to_pandas().query("part == 'test'")
        return float(np.nan_to_num(rows.score.corr(rows.forward_return, "spearman"), nan=-1))

    def _table(
        self, fold: split.Fold, number: int, model: str, is_headline: bool, probabilities: np.ndarray
    ) -> pa.Table:
        copied = [name for name in self.corpus.table.column_names if name in SCHEMAS["predictions"].names]
        chosen = self.corpus.table.select(copied).take(np.append(fold.validation, fold.test))
        down, stable, up = probabilities.T
        columns = {
            "model": pa.repeat(model, len(chosen)),
            "fold": np.full(len(chosen), number),
            "part": np.repeat(["validation", "test"], [len(fold.validation), len(fold.test)]),
            "headline": np.full(len(chosen), is_headline),
            "p_down": down,
            "p_stable": stable,
            "p_up": up,
            "score": up - down,
            "predicted": pa.array(CLASSES).take(probabilities.argmax(axis=1)),
        }
        return conform(pa.table(columns | {name: chosen[name] for name in copied}), "predictions")

    def _describe(self, fold: split.Fold) -> dict[str, Any]:
        days = self.sessions.days[self.numbers]
        parts = {"train": fold.train, "validation": fold.validation, "test": fold.test}
        spans = {
            name: {"from": str(days[at[0]]), "to": str(days[at[-1]]), "documents": len(at)}
            for name, at in parts.items()
        }
        return {**spans, "majority": CLASSES[np.bincount(self.codes[fold.train]).argmax()]}
