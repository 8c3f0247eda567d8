"""Fitting every model on every fold, and selecting the one that is traded without a look at the test block."""

from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

import msgspec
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
from newsalpha.models.entries import with_members
from newsalpha.models.kind import built_in_kind
from newsalpha.models.training import split
from newsalpha.models.training.asking import Plan, Task, ask_ahead, plans_for
from newsalpha.models.training.facts import FoldFacts, ModelFit, Period
from newsalpha.models.training.fitting import Fitter
from newsalpha.models.training.memory import Memory
from newsalpha.models.training.outputs import OUTPUTS, SCORE, outputs_of, predictions_table
from newsalpha.models.training.split import Fold, Timeline
from newsalpha.models.vintages import at_vintage
from newsalpha.settings import ModelSpec, Settings
from newsalpha.storage.schemas.columns import CLASSES
from newsalpha.storage.sessions import Sessions


@dataclass(frozen=True)
class Training:
    """What the protocol comes to."""

    predictions: pa.Table
    folds: list[FoldFacts]


class _Outcome(NamedTuple):
    outputs: np.ndarray  # for the fold's predicted rows
    twin_scores: np.ndarray  # for the same rows; NaN where there is none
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
                outputs, twin_scores, _ = outcome
                tables.append(
                    predictions_table(self._corpus.table, fold, title, title == selected, outputs, twin_scores)
                )
            facts.append(self._fold_facts(fold, selected, outcomes))
        return Training(pa.concat_tables(tables), facts)

    def plans(self) -> list[Plan]:
        """List what a run without any memory would ask of pretrained models."""
        return plans_for(self._tasks(list(self._settings.models), self._folds()), self._corpus)

    def _specs_with_baselines(self) -> list[ModelSpec]:
        listed = self._settings.models
        titles = {spec.title for spec in listed}
        return [*listed, *(completed(ModelSpec(name=name)) for name in BASELINES if name not in titles)]

    def _folds(self) -> list[Fold]:
        settings = self._settings
        kinds = [built_in_kind(member.name) for spec in settings.models for member in (spec, *spec.of)]
        has_vintages = any(spec.vintages for _, spec in with_members(settings.models))
        refits_yearly = has_vintages or any(kind and kind.refits_yearly for kind in kinds)
        folds = split.make_folds(self._timeline, settings.split, refits_yearly)
        return [split.with_shortcuts(fold, self._codes, settings.shortcuts, settings.seed) for fold in folds]

    def _tasks(self, specs: list[ModelSpec], folds: list[Fold]) -> list[Task]:
        first_days = [self._timeline.day(fold.test_start) for fold in folds]
        return [
            Task(at_vintage(spec, day), fold) for fold, day in zip(folds, first_days, strict=True) for spec in specs
        ]

    def _all_outcomes(self, specs: list[ModelSpec], folds: list[Fold]) -> dict[tuple[str, int], _Outcome]:
        """Return the outcomes by the model's title and the fold's number."""
        tasks = self._tasks(specs, folds)
        if answers := self._corpus.answers:
            ask_ahead(plans_for(filter(self._needs_a_fit, tasks), self._corpus), answers)
        # The last folds have the most rows, and threads finish soonest if they start with those.
        side_by_side = [task for task in reversed(tasks) if _fits_in_threads(task.spec)]
        one_by_one = [task for task in tasks if not _fits_in_threads(task.spec)]
        with threadpool_limits(1):
            outcomes = list(in_threads(self._outcome, side_by_side))
        outcomes += map(self._outcome, one_by_one)
        keys = [(task.spec.title, task.fold.number) for task in side_by_side + one_by_one]
        return dict(zip(keys, outcomes, strict=True))

    def _needs_a_fit(self, task: Task) -> bool:
        memory = self._memory
        return memory is None or not memory.same_fit(task.spec.title, task.fold, memory.key(task.spec, task.fold))

    def _outcome(self, task: Task) -> _Outcome:
        if self._memory is None:
            return self._fit(task, key=None)
        key = self._memory.key(task.spec, task.fold)
        return self._recall(task, key, self._memory) or self._fit(task, key)

    def _recall(self, task: Task, key: str, memory: Memory) -> _Outcome | None:
        """Reuse the last run's fit and its predictions, and predict only what is new. None if that cannot be done."""
        spec, fold = task
        fit = memory.same_fit(spec.title, fold, key)
        if fit is None:
            return None
        outputs = memory.outputs(spec.title, fold, self._corpus.table["document_id"])
        model = None
        if np.isnan(outputs).any() or fit.has_twin:
            model = memory.load(fit)
            if model is None:
                return None
            self._predict_missing(outputs, fold, model)
        memory.keep(fit.file)
        return self._completed(outputs, fold, fit, model)

    def _fit(self, task: Task, key: str | None) -> _Outcome:
        spec, fold = task
        fitted = self._fitter.fit(spec, fold)
        file = f"models/{spec.title}-fold{fold.number}.safetensors"
        if self._memory:
            self._memory.save(file, fitted.model)
        outputs = np.full((len(fold.predicted), len(OUTPUTS)), np.nan)
        self._predict_missing(outputs, fold, fitted.model)
        scored = np.flatnonzero(~np.isnan(outputs[: len(fold.validation), SCORE]))
        loss = log_loss(outputs[scored], self._codes[fold.validation[scored]]) if len(scored) else np.nan
        is_listed = any(spec.title == listed.title for listed in self._settings.models)
        fit = fitted.facts(file=file, key=key, loss=loss, counts_as_trial=is_listed)
        return self._completed(outputs, fold, fit, fitted.model)

    def _completed(self, outputs: np.ndarray, fold: Fold, fit: ModelFit, model: TextModel | None) -> _Outcome:
        """Score the test rows' twins, and count the documents that have no score."""
        twin_scores = np.full(len(outputs), np.nan)
        if fit.has_twin and model:
            twin_scores[len(fold.validation) :] = model.forecast(replace(self._corpus.take(fold.test), is_twin=True))
        unanswered = int(np.isnan(outputs[:, SCORE]).sum())
        return _Outcome(outputs, twin_scores, msgspec.structs.replace(fit, unanswered=unanswered))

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
            on_both_sides=len(np.unique(fold.validation[np.isin(fold.validation, fold.train)])),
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
