"""Word TF-IDF and logistic regression."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse, special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from newsalpha.train.tfidf import Texts, WordTfidf


def log_loss(probabilities: np.ndarray, classes: np.ndarray, labels: np.ndarray) -> float:
    given_to_truth = (probabilities * (labels[:, None] == classes)).sum(axis=1)
    return float(-np.log(np.maximum(given_to_truth, 1e-15)).mean())


class Logistic(ClassifierMixin, BaseEstimator):
    """Takes cleaned texts. The vocabulary and the idf are part of the model, so they see training rows only."""

    def __init__(
        self,
        ngrams: int = 2,
        max_features: int = 25_000,
        min_df: int = 2,
        max_df: float = 1.0,
        C: float | Sequence[float] = 1.0,
        class_weight: str | None = "balanced",
    ) -> None:
        self.ngrams, self.max_features, self.min_df, self.max_df = ngrams, max_features, min_df, max_df
        self.C, self.class_weight = C, class_weight

    def fit(self, texts: Texts, labels: Any, validation: tuple[Texts, Any] | None = None) -> Self:
        """Of several values of `C`, the one with the least log loss on `validation` is kept."""
        candidates = sorted(np.atleast_1d(self.C).tolist())
        if len(candidates) > 1 and validation is None:
            raise ValueError("choosing among several values of C needs validation=(texts, labels)")
        self.classes_, codes, counts = np.unique(np.asarray(labels, str), return_inverse=True, return_counts=True)
        self.tfidf_ = WordTfidf(self.ngrams, self.max_features, self.min_df, self.max_df).fit(texts)
        self.coef_, self.intercept_ = np.zeros((len(counts), len(self.tfidf_.terms_))), np.log(counts / counts.sum())
        self.C_, self.trials_ = candidates[0], len(candidates)
        if len(counts) < 2 or not self.tfidf_.terms_:  # nothing to learn from: the class shares are the model
            return self

        features = self.tfidf_.transform(texts)
        held_back = (self.tfidf_.transform(validation[0]), np.asarray(validation[1], str)) if validation else None
        # Weighted classes give the odds of an even mix, so the real mix is added back.
        correction = self.intercept_ if self.class_weight else np.zeros(len(counts))
        solver = LogisticRegression(class_weight=self.class_weight, warm_start=True, max_iter=200)
        fits = []
        for strength in candidates:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                solver.set_params(C=strength).fit(features, codes)
            padding = len(counts) - len(solver.coef_)  # with two classes, only the second has a row
            self.coef_ = np.pad(solver.coef_, ((padding, 0), (0, 0)))
            self.intercept_ = np.pad(solver.intercept_, (padding, 0)) + correction
            loss = log_loss(self._probabilities(held_back[0]), self.classes_, held_back[1]) if held_back else 0
            fits.append((loss, strength, self.coef_, self.intercept_))
        _, self.C_, self.coef_, self.intercept_ = min(fits, key=lambda fit: fit[:2])
        return self

    def _probabilities(self, features: sparse.csr_array) -> np.ndarray:
        return np.asarray(special.softmax(features @ self.coef_.T + self.intercept_, axis=1))

    def predict_proba(self, texts: Texts) -> np.ndarray:
        return self._probabilities(self.tfidf_.transform(texts))

    def predict(self, texts: Texts) -> np.ndarray:
        return np.asarray(self.classes_[self.predict_proba(texts).argmax(axis=1)])
