"""Fitting every model on every fold, and selecting the one that is traded without a look at the test block."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from threadpoolctl import threadpool_limits

from newsalpha.core.statistics.losses import log_loss
from newsalpha.core.threads import in_threads
from newsalpha.models.base import TextModel
from newsalpha.models.catalogue import BASELINES, completed
from newsalpha.models.corpus import Corpus
from newsalpha.models.kind import built_in_kind
from newsalpha.models.training import split
from newsalpha.models.training.facts import FoldFacts, ModelFit, Period
from newsalpha.models.training.fitting import Fitted, Fitter
from newsalpha.models.training.memory import Memory
from newsalpha.models.training.outputs import OUTPUTS, SCORE, outputs_of, predictions_table
from newsalpha.models.training.split import Fold, Timeline
from newsalpha.settings import ModelSpec, Settings
from newsalpha.storage.schemas.columns import CLASSES
from newsalpha.storage.sessions import Sessions


@dataclass(frozen=True)
class Training:
    """What the protocol comes to."""

    predictions: pa.Table
    folds: list[FoldFacts]


class _Task(NamedTuple):
    spec: ModelSpec
    fold: Fold


class _Outcome(NamedTuple):
    outputs: np.ndarray  # for the fold's predicted rows
    fit: ModelFit


class Protocol:
    """Trains a study's models and the baselines. Without a `memory`, nothing is stored or taken from an earlier run."""

    def __init__(self, corpus: Corpus, sessions: Sessions, settings: Settings, memory: Memory | None = None) -> None:
        self._corpus = corpus
        self._settings = settings
        self._memory = memory
        self._timeline = Timeline(
            sessions=sessions,
            numbers=sessions.number_of(corpus.table["session"].to_numpy()),
            label_ends=sessions.number_of(corpus.table["label_end"].to_numpy()),
        )
        self._codes = np.array(pc.index_in(corpus.table["label"], pa.array(CLASSES)).fill_null(-1), int)
        checkpoint_folder = memory.checkpoint_folder if memory else None
        self._fitter = Fitter(corpus, self._timeline, self._codes, settings, checkpoint_folder)

    def run(self) -> Training:
        """Fit and predict on every fold."""
        specs = self._specs_with_baselines()
        folds = self._folds()
        all_outcomes = self._all_outcomes(specs, folds)
        tables = []
        facts = []
        for fold in folds:
            outcomes = {spec.title: all_outcomes[spec.title, fold.number] for spec in specs}
            selected = self._select(fold, outcomes)
            for title, outcome in outcomes.items():
                tables.append(predictions_table(self._corpus.table, fold, title, title == selected, outcome.outputs))
            facts.append(self._fold_facts(fold, selected, outcomes))
        return Training(pa.concat_tables(tables), facts)

    def _specs_with_baselines(self) -> list[ModelSpec]:
        listed = self._settings.models
        titles = {spec.title for spec in listed}
        return [*listed, *(completed(ModelSpec(name=name)) for name in BASELINES if name not in titles)]

    def _folds(self) -> list[Fold]:
        settings = self._settings
        kinds = [built_in_kind(member.name) for spec in settings.models for member in (spec, *spec.of)]
        refits_yearly = any(kind and kind.refits_yearly for kind in kinds)
        folds = split.make_folds(self._timeline, settings.split, refits_yearly)
        return [split.with_shortcuts(fold, self._codes, settings.shortcuts, settings.seed) for fold in folds]

    def _all_outcomes(self, specs: list[ModelSpec], folds: list[Fold]) -> dict[tuple[str, int], _Outcome]:
        """Return the outcomes by the model's title and the fold's number."""
        # The last folds have the most rows, and threads finish soonest if they start with those.
        side_by_side = [_Task(spec, fold) for spec in specs if _fits_in_threads(spec) for fold in reversed(folds)]
        one_by_one = [_Task(spec, fold) for fold in folds for spec in specs if not _fits_in_threads(spec)]
        with threadpool_limits(1):
            outcomes = list(in_threads(self._outcome, side_by_side))
        outcomes += map(self._outcome, one_by_one)
        keys = [(task.spec.title, task.fold.number) for task in side_by_side + one_by_one]
        return dict(zip(keys, outcomes, strict=True))

    def _outcome(self, task: _Task) -> _Outcome:
        if self._memory is None:
            return self._fit(task, key=None)
        key = self._memory.key(task.spec, task.fold)
        return self._recall(task, key, self._memory) or self._fit(task, key)

    def _recall(self, task: _Task, key: str, memory: Memory) -> _Outcome | None:
        """Reuse the last run's fit and its predictions, and predict only what is new. None if that cannot be done."""
        spec, fold = task
        fit = memory.same_fit(spec.title, fold, key)
        if fit is None:
            return None
        outputs = memory.outputs(spec.title, fold, self._corpus.table["document_id"])
        if np.isnan(outputs).any():
            model = memory.load(fit)
            if model is None:
                return None
            self._predict_missing(outputs, fold, model)
        memory.keep(fit.file)
        return _Outcome(outputs, fit)

    def _fit(self, task: _Task, key: str | None) -> _Outcome:
        spec, fold = task
        fitted = self._fitter.fit(spec, fold)
        file = f"models/{spec.title}-fold{fold.number}.safetensors"
        if self._memory:
            self._memory.save(file, fitted.model)
        outputs = np.full((len(fold.predicted), len(OUTPUTS)), np.nan)
        self._predict_missing(outputs, fold, fitted.model)
        loss = log_loss(outputs[: len(fold.validation)], self._codes[fold.validation])
        is_listed = spec in self._settings.models
        return _Outcome(outputs, _fit_facts(fitted, file=file, key=key, loss=loss, counts_as_trial=is_listed))

    def _predict_missing(self, outputs: np.ndarray, fold: Fold, model: TextModel) -> None:
        """Fill in the months that have a NaN, one at a time, so that later months cannot change a row's last bit."""
        rows = fold.predicted
        months = self._timeline.sessions.days[self._timeline.numbers[rows]].astype("datetime64[M]").astype(int)
        month_starts = np.flatnonzero(np.diff(months)) + 1
        test_start = len(fold.validation)
        before_refit = model.before_refit()
        for places in np.split(np.arange(len(rows)), np.union1d(month_starts, [test_start])):
            if np.isnan(outputs[places]).any():
                is_validation = places[0] < test_start
                predictor = before_refit if is_validation else model
                outputs[places] = outputs_of(predictor, self._corpus.take(rows[places]))

    def _select(self, fold: Fold, outcomes: dict[str, _Outcome]) -> str:
        """Return the title of the study's model that is traded in this fold."""
        titles = [spec.title for spec in self._settings.models]
        if "select_on_test" in self._settings.shortcuts:
            return max(titles, key=lambda title: self._test_correlation(fold, outcomes[title]))
        return min(titles, key=lambda title: _loss_for_ranking(outcomes[title].fit))

    def _test_correlation(self, fold: Fold, outcome: _Outcome) -> float:
        scores = pd.Series(outcome.outputs[len(fold.validation) :, SCORE])
        returns = pd.Series(self._corpus.take(fold.test).numbers("forward_return"))
        return float(np.nan_to_num(scores.corr(returns, "spearman"), nan=-1))

    def _fold_facts(self, fold: Fold, selected: str, outcomes: dict[str, _Outcome]) -> FoldFacts:
        is_refit_in_calendar = fold.test_end < len(self._timeline.sessions)
        return FoldFacts(
            train=self._period(fold.train, labels_to=self._last_label_end(fold.train)),
            validation=self._period(fold.validation, labels_to=self._last_label_end(fold.validation)),
            test=self._period(fold.test, labels_to=None),
            on_both_sides=len(np.intersect1d(fold.validation, fold.train)),
            refit_on=self._timeline.day(fold.test_end) if is_refit_in_calendar else None,
            majority=CLASSES[np.bincount(self._codes[fold.train]).argmax()],
            selected=selected,
            models={title: outcome.fit for title, outcome in outcomes.items()},
        )

    def _period(self, rows: np.ndarray, labels_to: date | None) -> Period:
        numbers = self._timeline.numbers
        return Period(
            first_session=self._timeline.day(numbers[rows[0]]),
            last_session=self._timeline.day(numbers[rows[-1]]),
            documents=len(rows),
            labels_to=labels_to,
        )

    def _last_label_end(self, rows: np.ndarray) -> date:
        return self._timeline.day(self._timeline.label_ends[rows].max())


def _fits_in_threads(spec: ModelSpec) -> bool:
    kind = built_in_kind(spec.name)
    return kind is not None and kind.fits_in_threads and not spec.searches


def _loss_for_ranking(fit: ModelFit) -> float:
    """A model whose loss is not a number comes last."""
    loss = fit.validation_log_loss
    return np.inf if loss is None or np.isnan(loss) else loss


def _fit_facts(fitted: Fitted, file: str, key: str | None, loss: float, counts_as_trial: bool) -> ModelFit:
    model = fitted.model
    rejected_by_search = max(len(fitted.search) - 1, 0)
    vectors = getattr(model, "features_", model)  # a network with an embedding holds its word vectors itself
    return ModelFit(
        file=file,
        key=key,
        validation_log_loss=loss,
        trials=model.trials_ + rejected_by_search if counts_as_trial else 0,
        labeling=fitted.labeling,
        C=getattr(model, "C_", None),
        epoch_losses=getattr(model, "losses_", []),
        training_losses=getattr(model, "training_losses_", []),
        losses_by_C=getattr(model, "losses_by_C_", []),
        has_word_vectors=model.has_learnt_ and hasattr(vectors, "neighbours"),
        pretrained=model.pretrained_on(),
        search=fitted.search,
    )
