"""Embeddings with ridge regression on the forward return (Chen, Kelly and Xiu)."""

from typing import Any

import numpy as np
from scipy import sparse, stats

from newsalpha.errors import InputError
from newsalpha.models.base import Labelled
from newsalpha.models.corpus import Corpus
from newsalpha.models.features.choice import FeatureModel
from newsalpha.settings import parameters

PENALTIES = 10.0 ** np.arange(-5, 3)  # for each row, on standardised features
_ROWS = 1 << 14


class Ridge(parameters.Ridge, FeatureModel):
    def _fit(self, training: Labelled, held: Labelled | None) -> None:
        matrix, returns = self._fit_features(training), self._outcomes(training, "forward_return")
        if sparse.issparse(matrix):
            raise InputError("ridge: its features are sentences, word2vec, doc2vec or annotator.")
        rows, width = matrix.shape
        self.intercept_ = float(returns.mean())
        pieces = (
            (matrix[at : at + _ROWS].astype(float), returns[at : at + _ROWS] - self.intercept_)
            for at in range(0, rows, _ROWS)
        )
        moments: Any = sum(piece.T @ np.column_stack([piece, outcome]) for piece, outcome in pieces)
        # One decomposition serves every penalty. Our standardised features are divided by the root of `width`.
        values, vectors = np.linalg.eigh(moments[:, :-1])
        penalties = (PENALTIES if held else PENALTIES[5:6]) * rows / width
        fits = vectors @ ((vectors.T @ moments[:, -1])[:, None] / (values[:, None] + penalties))
        best = 0
        if held:
            ranks = stats.rankdata(self._features(held.corpus) @ fits, axis=0) - (len(held.codes) + 1) / 2
            best = int((stats.rankdata(self._outcomes(held, "forward_return")) @ ranks).argmax())
        self.coef_, self.penalty_, self.trials_ = fits[:, best], float(penalties[best]), len(penalties)

    def _scores(self, corpus: Corpus) -> np.ndarray:
        return np.asarray(self._features(corpus) @ self.coef_ + self.intercept_)
