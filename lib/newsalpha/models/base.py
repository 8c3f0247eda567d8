"""What every model shares: the validation rows, class weights and calibration."""

import os
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from newsalpha.core.statistics.losses import log_loss
from newsalpha.models.calibration import Calibration
from newsalpha.models.corpus import Corpus, Documents
from newsalpha.models.parameters import ModelParameters
from newsalpha.models.pretrained import PretrainedSource
from newsalpha.models.reading import Reading
from newsalpha.storage.schemas.columns import CLASSES

VALIDATION_SHARE = 0.2  # of the rows, where `fit` is given no validation rows
_LEAST_PROBABILITY = 1e-15


class NothingToLearn(Exception):
    """The training rows give a model nothing to go by, as when the texts have no word in common."""


@dataclass(frozen=True)
class Labelled:
    """Documents and their classes."""

    corpus: Corpus
    codes: np.ndarray  # each document's place in the model's classes

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, places: np.ndarray | slice) -> "Labelled":
        return Labelled(self.corpus.take(places), self.codes[places])


@dataclass(frozen=True)
class FitData:
    """All that one fit is given."""

    training: Labelled
    validation: Labelled | None = None
    checkpoint_folder: str | None = None

    @property
    def parts(self) -> list[Labelled]:
        """The training rows, and then the validation rows if there are any."""
        return [self.training, self.validation] if self.validation else [self.training]


def log_probabilities(probabilities: np.ndarray) -> np.ndarray:
    """Turn probabilities into scores, which stay finite even for a probability of zero."""
    return np.log(probabilities + _LEAST_PROBABILITY)


class TextModel(ClassifierMixin, BaseEstimator, ModelParameters):
    """A classifier of cleaned texts. A subclass supplies `_fit` and `_scores`.

    Parameters
    ----------
    seed : int, default=0
        Decides all random draws.
    class_weight : "balanced" or None, default="balanced"
        Whether each class counts as much as any other in training, however rare it is.
    calibrate : bool, default=True
        Whether to fit the probabilities to the validation rows, which also undoes the class weights.

    Attributes
    ----------
    classes_ : ndarray
        The labels, in the order of the columns of `predict_proba`.
    trials_ : int
        How many variants were tried on the validation rows.
    """

    def fit(
        self,
        X: Documents,
        y: ArrayLike,
        validation: tuple[Documents, ArrayLike] | None = None,
        checkpoint_folder: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Learn from labelled documents.

        Parameters
        ----------
        X : list of str, or DataFrame
            Cleaned texts in time order, or rows like those of a study's `features` table.
        y : array-like
            A label for each document, such as "down", "stable" or "up".
        validation : (X, y), optional
            Later documents, for early stopping and calibration. By default the last fifth of `X` is held back.
        checkpoint_folder : str or Path, optional
            Where a network saves each epoch. The same fit goes on from there after an interruption.

        Returns
        -------
        self
        """
        rows = self._learn_classes(Corpus.of(X), np.asarray(y))
        if validation is None:
            training, held_back = self._hold_back(rows)
        else:
            training = rows
            held_back = self._of_known_classes(*validation)
        folder = None if checkpoint_folder is None else os.fspath(checkpoint_folder)
        data = FitData(training, validation=held_back or None, checkpoint_folder=folder)

        self.shares_: np.ndarray = np.bincount(training.codes, minlength=len(self.classes_)) / len(training)
        self.calibration_: Calibration | None = None
        self.trials_ = 1
        self.has_learnt_ = len(self.classes_) > 1
        if self.has_learnt_:
            try:
                self._fit(data)
            except NothingToLearn:
                self.has_learnt_ = False
        if data.validation and self.calibrate and self.has_learnt_:
            scores = self.before_refit().decision_function(data.validation.corpus)
            is_scored = ~np.isnan(scores).any(axis=1)  # a language model may fail to answer
            if is_scored.any():
                self.calibration_ = Calibration().fit(scores[is_scored], data.validation.codes[is_scored], self.shares_)
        return self

    def predict(self, X: Documents) -> np.ndarray:
        """Return each document's likeliest class."""
        probabilities = self.predict_proba(X)
        if np.isnan(probabilities).any():
            raise ValueError("the model has no answer for some documents, for which `predict_proba` gives NaN")
        return self.classes_[probabilities.argmax(axis=1)]

    def predict_proba(self, X: Documents) -> np.ndarray:
        """Return probabilities, with a row for each document and a column for each of `classes_`."""
        return self._probabilities(self.decision_function(X))

    def decision_function(self, X: Documents) -> np.ndarray:
        """Return uncalibrated scores, with a row for each document and a column for each of `classes_`."""
        check_is_fitted(self, "classes_")
        corpus = Corpus.of(X)
        if not self.has_learnt_ or len(corpus) == 0:
            return np.tile(np.log(self.shares_), (len(corpus), 1))
        return self._by_class(self._scores(corpus))

    def forecast(self, X: Documents) -> np.ndarray:
        """Return the score that is traded: a forecast of the forward return, or without one P(up) - P(down)."""
        _, forecast = self.proba_and_forecast(X)
        return forecast

    def proba_and_forecast(self, X: Documents) -> tuple[np.ndarray, np.ndarray]:
        """Return the results of `predict_proba` and of `forecast`, from one reading of the texts."""
        check_is_fitted(self, "classes_")
        corpus = Corpus.of(X)
        if self.forecasts() and len(corpus):
            scores, forecast = self._scores_and_forecast(corpus)
            return self._probabilities(self._by_class(scores)), forecast
        probabilities = self.predict_proba(corpus)
        if not self._has_standard_classes():
            return probabilities, probabilities @ self._directions()
        # Sums, since the training rows may have lacked either class.
        up = probabilities[:, self.classes_ == "up"].sum(axis=1)
        down = probabilities[:, self.classes_ == "down"].sum(axis=1)
        return probabilities, up - down

    def forecasts(self) -> bool:
        """Say whether the fitted model has a forecast of the forward return, and supplies `_scores_and_forecast`."""
        return False

    def before_refit(self) -> Self:
        """Return the model as it was before it learnt from the validation rows too. Most models never do."""
        return self

    def pretrained_on(self) -> list[PretrainedSource]:
        """List what the model uses that was made elsewhere."""
        return []

    def readings(self) -> list[Reading]:
        """List what the model asks of frozen models. This works before a fit too."""
        return []

    def _fit(self, data: FitData) -> None:
        """Learn from the training rows, or raise NothingToLearn."""
        raise NotImplementedError

    def _scores(self, corpus: Corpus) -> np.ndarray:
        """Return a column for each class, or a single one that rises from the first class to the last."""
        raise NotImplementedError

    def _scores_and_forecast(self, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError

    def _learn_classes(self, corpus: Corpus, labels: np.ndarray) -> Labelled:
        if len(labels) == 0 or len(labels) != len(corpus):
            raise ValueError(f"{len(corpus)} documents and {len(labels)} labels")
        holds_python_strings = labels.dtype.kind in "OT"
        if holds_python_strings:
            labels = labels.astype(str)
        self.classes_: np.ndarray = np.unique(labels)
        return Labelled(corpus, np.searchsorted(self.classes_, labels))

    def _hold_back(self, rows: Labelled) -> tuple[Labelled, Labelled | None]:
        """Part the last rows from the others for calibration, unless training would then lack a class."""
        training_rows = len(rows) - int(VALIDATION_SHARE * len(rows))
        has_every_class = len(np.unique(rows.codes[:training_rows])) == len(self.classes_)
        if self.calibrate and has_every_class:
            return rows.take(slice(training_rows)), rows.take(slice(training_rows, None))
        return rows, None

    def _of_known_classes(self, documents: Documents, y: ArrayLike) -> Labelled:
        """Keep the documents whose label the training rows have too."""
        labels = np.asarray(y).astype(self.classes_.dtype.kind)
        is_known = np.isin(labels, self.classes_)
        return Labelled(Corpus.of(documents).take(is_known), np.searchsorted(self.classes_, labels[is_known]))

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        if self.calibration_:
            return self.calibration_.predict_proba(scores)
        return special.softmax(scores, axis=1)

    def _by_class(self, scores: np.ndarray) -> np.ndarray:
        """Spread a single column of scores over the classes by their directions."""
        scores = np.asarray(scores, float).reshape(len(scores), -1)
        if scores.shape[1] == 1:
            return scores * self._directions() / 2
        return scores

    def _has_standard_classes(self) -> bool:
        return set(self.classes_.tolist()) <= set(CLASSES)

    def _directions(self) -> np.ndarray:
        """Return -1 for down, 0 for stable and 1 for up. Other classes are spread over that range in their order."""
        if self._has_standard_classes() and len(self.classes_) > 2:
            return np.array([CLASSES.index(name) - 1.0 for name in self.classes_])
        return np.linspace(-1, 1, len(self.classes_))

    def _returns(self, rows: Labelled, column: str) -> np.ndarray:
        """Read a column of returns. Where the rows have no such column, each class's direction stands in."""
        values = rows.corpus.column(column)
        if values is None:
            return self._directions()[rows.codes]
        return np.nan_to_num(values.astype(float))

    def _row_weights(self, codes: np.ndarray) -> np.ndarray:
        if not self.class_weight:
            return np.ones(len(codes))
        counts = np.bincount(codes)
        return len(codes) / (np.count_nonzero(counts) * counts[codes])

    def _validation_loss(self, scores: np.ndarray, validation: Labelled) -> float:
        """Return the log loss that these scores have once they are calibrated."""
        return log_loss(self._calibrated(scores, validation), validation.codes)

    def _calibrated(self, scores: np.ndarray, validation: Labelled) -> np.ndarray:
        scores = self._by_class(scores)
        return Calibration().fit(scores, validation.codes, self.shares_).predict_proba(scores)
