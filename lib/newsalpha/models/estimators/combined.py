"""Models made of other models."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from newsalpha.models.base import FitData, Labelled, TextModel, log_probabilities
from newsalpha.models.corpus import Corpus
from newsalpha.models.estimators.weights import solve_weights
from newsalpha.models.parameters import parameter_set
from newsalpha.models.pretrained import PretrainedSource
from newsalpha.models.reading import Reading
from newsalpha.models.vectorizers.covariates import CovariateColumns
from newsalpha.settings.models import Covariate

LEAST_SECTOR_ROWS = 200


class _Composite(TextModel):
    def before_refit(self) -> Self:
        earlier = copy.copy(self)
        if self.has_learnt_:
            earlier._undo_refits()
        return earlier

    def _undo_refits(self) -> None:
        """Put each member's `before_refit` in its place."""
        raise NotImplementedError

    def _scores(self, corpus: Corpus) -> np.ndarray:
        scores, _ = self._scores_and_forecast(corpus)
        return scores

    def _fitted_clone(self, member: TextModel | None, data: FitData) -> TextModel:
        validation = None
        if data.validation is not None:
            validation = (data.validation.corpus, self.classes_[data.validation.codes])
        labels = self.classes_[data.training.codes]
        return clone(member).fit(data.training.corpus, labels, validation, data.checkpoint_folder)


@parameter_set
class _Wrapper(_Composite):
    """A model made of copies of a single one."""

    estimator: TextModel | None = None

    def pretrained_on(self) -> list[PretrainedSource]:
        return [] if self.estimator is None else self.estimator.pretrained_on()

    def readings(self) -> list[Reading]:
        return [] if self.estimator is None else self.estimator.readings()


@parameter_set
class Average(_Composite):
    """Take the mean of several models' calibrated probabilities, and of their forecasts if all have one.

    Parameters
    ----------
    members : list of TextModel
        A clone of each is fitted to the same rows, and kept in `members_`.
    seed, class_weight, calibrate
        As for every `TextModel`. The members keep their own.

    Examples
    --------
    >>> from newsalpha.models import Logistic, NaiveBayes
    >>> model = Average(members=[Logistic(), NaiveBayes()])
    >>> model.fit(["profit rose", "profit fell"] * 20, ["up", "down"] * 20).predict(["sales rose"]).tolist()
    ['up']
    """

    members: Sequence[TextModel] = ()

    def forecasts(self) -> bool:
        return self.has_learnt_ and all(member.forecasts() for member in self.members_)

    def pretrained_on(self) -> list[PretrainedSource]:
        return [source for member in self.members for source in member.pretrained_on()]

    def readings(self) -> list[Reading]:
        return [reading for member in self.members for reading in member.readings()]

    def _fit(self, data: FitData) -> None:
        self.members_: list[TextModel] = [self._fitted_clone(member, data) for member in self.members]
        self.trials_ = sum(member.trials_ for member in self.members_)

    def _scores_and_forecast(self, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
        outputs = [member.proba_and_forecast(corpus) for member in self.members_]
        probabilities, forecasts = zip(*outputs, strict=True)
        return log_probabilities(np.mean(probabilities, axis=0)), np.mean(forecasts, axis=0)

    def _undo_refits(self) -> None:
        self.members_ = [member.before_refit() for member in self.members_]


class PerSector(_Wrapper):
    """Fit a model for each sector that has 200 training rows and every class, and one of all rows for the rest.

    It needs a table with a `sector` column.

    Parameters
    ----------
    estimator : TextModel
        Its fitted clones are kept in `by_sector_` and `pooled_`.
    seed, class_weight, calibrate
        As for every `TextModel`. The estimator keeps its own.

    Examples
    --------
    >>> import pandas as pd
    >>> from newsalpha.models import NaiveBayes
    >>> texts = ["oil rose", "oil fell", "oil rose", "oil fell"]
    >>> rows = pd.DataFrame({"tokens": texts * 150, "sector": ["energy", "energy", "airlines", "airlines"] * 150})
    >>> model = PerSector(estimator=NaiveBayes()).fit(rows, ["up", "down", "down", "up"] * 150)
    >>> model.predict(rows[:4]).tolist()
    ['up', 'down', 'down', 'up']
    """

    def forecasts(self) -> bool:
        return self.has_learnt_ and self.pooled_.forecasts()

    def _fit(self, data: FitData) -> None:
        self.pooled_: TextModel = self._fitted_clone(self.estimator, data)
        self.by_sector_: dict[str, TextModel] = {}
        named_sectors = set(_sectors(data.training.corpus).tolist()) - {""}
        for sector in sorted(named_sectors):
            training = _in_sector(data.training, sector)
            has_every_class = len(set(training.codes)) == len(self.classes_)
            if len(training) >= LEAST_SECTOR_ROWS and has_every_class:
                validation = _in_sector(data.validation, sector) if data.validation else None
                of_sector = replace(data, training=training, validation=validation)
                self.by_sector_[sector] = self._fitted_clone(self.estimator, of_sector)
        self.trials_ = self.pooled_.trials_

    def _scores_and_forecast(self, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
        sectors = _sectors(corpus)
        probabilities, forecasts = self.pooled_.proba_and_forecast(corpus)
        for sector, model in self.by_sector_.items():
            is_inside = sectors == sector
            probabilities[is_inside], forecasts[is_inside] = model.proba_and_forecast(corpus.take(is_inside))
        return log_probabilities(probabilities), forecasts

    def _undo_refits(self) -> None:
        self.pooled_ = self.pooled_.before_refit()
        self.by_sector_ = {sector: model.before_refit() for sector, model in self.by_sector_.items()}


def _sectors(corpus: Corpus) -> np.ndarray:
    """Return each document's sector, which is empty where it is unknown."""
    sectors = corpus.column("sector")
    if sectors is None:
        raise ValueError("this model needs a table with a `sector` column")
    return np.array([sector or "" for sector in sectors], str)


def _in_sector(rows: Labelled, sector: str) -> Labelled:
    return rows.take(_sectors(rows.corpus) == sector)


@parameter_set
class WithCovariates(_Wrapper):
    """Multiply the odds of any model of the text by those of a logistic regression on the covariates.

    Parameters
    ----------
    estimator : TextModel
        Its fitted clone is kept in `of_text_`.
    covariates : tuple of str
        Any of "returns", "volatility", "source", "time_of_day", "stories" and "novelty".
    seed, class_weight, calibrate
        As for every `TextModel`. The estimator keeps its own.

    Examples
    --------
    >>> import pandas as pd
    >>> from newsalpha.models import NaiveBayes
    >>> rows = pd.DataFrame({"tokens": "results are out", "source": ["wire", "blog"] * 20})
    >>> model = WithCovariates(estimator=NaiveBayes(), covariates=("source",)).fit(rows, ["up", "down"] * 20)
    >>> model.predict(rows[:2]).tolist()
    ['up', 'down']
    """

    covariates: tuple[Covariate, ...] = ()

    def _fit(self, data: FitData) -> None:
        training = data.training
        self.of_text_: TextModel = self._fitted_clone(self.estimator, data)
        self.trials_ = self.of_text_.trials_
        self.columns_ = CovariateColumns(self.covariates).fit(training.corpus)
        columns = self.columns_.transform(training.corpus)
        if self.columns_.any_varies():
            self.coef_ = solve_weights(LogisticRegression(), columns, training.codes, np.ones(len(training))).coef
        else:
            self.coef_ = np.zeros((1, columns.shape[1]))

    def _scores(self, corpus: Corpus) -> np.ndarray:
        of_text = log_probabilities(self.of_text_.predict_proba(corpus))
        of_covariates = self._by_class(self.columns_.transform(corpus) @ self.coef_.T)
        return of_text + of_covariates

    def _undo_refits(self) -> None:
        self.of_text_ = self.of_text_.before_refit()
