"""The default model: ridge regressions on the words, blended with the figures and the covariates."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa
from scipy import sparse
from sklearn.base import clone

from newsalpha.corpus.text.figures import FIGURES, figures_of
from newsalpha.models.base import FitData, Labelled
from newsalpha.models.corpus import Corpus
from newsalpha.models.estimators import sparse_ridge
from newsalpha.models.estimators.blend import Days, blend
from newsalpha.models.estimators.features import NgramModel
from newsalpha.models.estimators.forecaster import Forecaster, days_of
from newsalpha.models.estimators.sparse_products import column_moments
from newsalpha.models.estimators.untrained import Untrained
from newsalpha.models.kinds.stack import StackParameters
from newsalpha.models.parameters import parameter_set
from newsalpha.models.pretrained import PretrainedSource
from newsalpha.models.reading import Reading
from newsalpha.models.vectorizers.covariates import CLIP, CovariateColumns
from newsalpha.models.vectorizers.sparse_rows import matrix_over

# The ridges, which are the first columns of the predictors, by what each learns.
FORWARD = 0  # the forward return, less its day's part
FEW_TERMS = 1  # the same, from only the terms that stand out, and hardly shrunk
DAY = 2  # the day's part of the forward return
TONE = 3  # the same day's move
MOVED = 4  # whether the label is a move; for the probabilities only
RIDGES = 5

_BLOCKS = 3
_FEW_TERMS_PENALTY = 1
# The evidence that earns a weight. The figures and covariates are many, so some would pass a lower test by luck.
_LEAST_T_OF_RIDGES = {FORWARD: 1, FEW_TERMS: 2, DAY: 2, TONE: 2}
_LEAST_T_OF_INPUTS = 2
_LEAST_T_OF_THE_REST = 3
_FIGURE_SCALE = 0.2  # a change of 100% says little more than one of 40%
_TEXT_COLUMNS = RIDGES + 2 * len(FIGURES)  # the predictors that come from the text alone, before any inputs
_LEAST_SQUARES = 1e-30


@parameter_set
class _WithInputs(StackParameters):
    inputs: Sequence[Untrained] = ()


class Stack(_WithInputs, Forecaster, NgramModel):
    """Forecast the forward return by a blend of five ridge regressions, the text's figures and the covariates.

    The past is cut into three blocks of time, and each ridge is fitted three times, each without one block. So every
    row has predictions by a fit that never saw it, and those decide the blend. The last block is the validation rows.
    Later rows are scored by the mean of the three fits, which has learnt from all of the past.

    It learns from returns if it is given a table that has them, and otherwise from the labels' directions.

    Parameters
    ----------
    penalty : float, default=100
        Of the ridges.
    covariates : tuple of str, default=("source", "time_of_day", "stories", "novelty")
        May also hold "returns" and "volatility". One whose columns the table lacks has no effect.
    inputs : list of Pretrained or Llm
        Each one's score is one more predictor. A document that any of them fails to answer has a forecast of NaN.
    features : "words" or "characters", default="words"
    ngrams, max_features, min_df, max_df, weighting
        As in `Logistic`.
    seed, class_weight, calibrate
        As for every `TextModel`.

    Attributes
    ----------
    coef_ : ndarray
        A row for each n-gram, and a column for each ridge.
    weights_ : ndarray
        Of the predictors in the forecast, which is in deviations of the validation rows' forecasts.

    Examples
    --------
    >>> model = Stack().fit(["profit rose", "profit fell"] * 50, ["up", "down"] * 50)
    >>> rose, fell = model.forecast(["sales rose", "sales fell"]).tolist()
    >>> rose > 0 > fell
    True
    """

    coef_: np.ndarray
    intercept_: np.ndarray
    inputs_: Sequence[Untrained] = ()

    def pretrained_on(self) -> list[PretrainedSource]:
        return [source for model in self.inputs for source in model.pretrained_on()]

    def readings(self) -> list[Reading]:
        models = self.inputs_ or self.inputs
        return [replace(reading, reads_training_rows=True) for model in models for reading in model.readings()]

    def before_refit(self) -> Self:
        if not self.has_learnt_:
            return self
        earlier = copy.copy(self)
        earlier.coef_ = self.held_out_coef_
        earlier.intercept_ = self.held_out_intercept_
        return earlier

    def _fit(self, data: FitData) -> None:
        matrix = self._fit_ngrams(data.training)
        self.inputs_ = [clone(model).pin() for model in self.inputs]
        self.columns_ = CovariateColumns(self.covariates).fit(data.training.corpus)
        if data.validation:
            matrices = [*_cut(matrix, _BLOCKS - 1), self.features_.transform(data.validation.corpus)]
        else:
            matrices = _cut(matrix, _BLOCKS)
        days = days_of(data.parts)
        returns = self._forward_returns(data.parts, days)

        out_of_sample = self._fit_ridges(matrices, self._targets(data.parts, returns, days))
        self._fit_blend(data.parts, out_of_sample, returns, days)
        if not data.validation:  # then there is no refit to undo
            self.held_out_coef_ = self.coef_
            self.held_out_intercept_ = self.intercept_

    def _targets(self, parts: list[Labelled], returns: np.ndarray, days: Days) -> np.ndarray:
        """Return a column for each ridge to learn."""
        of_the_day = days.shared(returns)
        same_day_returns = self._scaled_returns(parts, "same_day_return", fallback="value")
        targets = np.empty((len(returns), RIDGES))
        targets[:, FORWARD] = returns - of_the_day
        targets[:, FEW_TERMS] = targets[:, FORWARD]
        targets[:, DAY] = of_the_day
        targets[:, TONE] = np.clip(same_day_returns, -CLIP, CLIP)
        targets[:, MOVED] = np.abs(self._directions())[_codes_of(parts)]
        return targets

    def _fit_ridges(self, matrices: list[sparse.csr_array], targets: np.ndarray) -> np.ndarray:
        """Fit the ridges, and return each row's centred predictions by the fits that left its block out."""
        fits = _fits_without_each_block(matrices, targets, self.penalty)
        predictions = [matrix @ fit for matrix, fit in zip(matrices, fits, strict=True)]
        means = [rows.sum(axis=0, dtype=float) / max(len(rows), 1) for rows in predictions]

        self.held_out_coef_ = np.ascontiguousarray(fits[-1])
        self.held_out_intercept_ = -means[-1]
        self.coef_ = _mean_at_the_last_scale(fits, matrices)
        self.intercept_ = -(matrices[-1] @ self.coef_).mean(axis=0, dtype=float)
        return np.concatenate([rows - mean for rows, mean in zip(predictions, means, strict=True)])

    def _fit_blend(self, parts: list[Labelled], out_of_sample: np.ndarray, returns: np.ndarray, days: Days) -> None:
        """Fit the class scores and the forecast to predictions that the ridges made for rows they had not seen."""
        part_starts = np.cumsum([len(part) for part in parts[:-1]], dtype=int)
        of_each_part = [
            self._with_other_predictors(ridges, part.corpus)
            for ridges, part in zip(np.split(out_of_sample, part_starts), parts, strict=True)
        ]
        predictors = np.concatenate(of_each_part)
        inputs = slice(_TEXT_COLUMNS, _TEXT_COLUMNS + len(self.inputs_))
        for column in predictors[:, inputs].T:
            column[np.isnan(column)] = np.nanmean(column)  # so that a failed answer has no say in the slope
        self._fit_classes(predictors[:, : inputs.stop], _codes_of(parts))

        predictors[:, MOVED] = 0  # it says nothing about the direction
        least_t = np.array([_LEAST_T_OF_RIDGES.get(n, _LEAST_T_OF_THE_REST) for n in range(predictors.shape[1])])
        least_t[inputs] = _LEAST_T_OF_INPUTS
        weights = blend(predictors, returns, days, least_t, learnt=len((FORWARD, FEW_TERMS, DAY)))
        self._fit_weights(weights, latest=predictors[-len(parts[-1]) :])

    def _predictors(self, corpus: Corpus) -> np.ndarray:
        ridges = self.features_.transform(corpus) @ self.coef_ + self.intercept_
        return self._with_other_predictors(ridges, corpus)

    def _with_other_predictors(self, ridges: np.ndarray, corpus: Corpus) -> np.ndarray:
        figures = np.nan_to_num(_figures(corpus))
        # The price has had less time to answer news from trading hours, so its tone has a slope of its own.
        in_hours = np.zeros(len(corpus))
        if "time_of_day" in self.covariates:
            in_hours = np.nan_to_num(corpus.numbers("in_hours"))
        return np.column_stack(
            [
                ridges,
                np.sign(figures),
                np.tanh(figures / _FIGURE_SCALE),
                *(model.raw_scores(corpus) for model in self.inputs_),
                ridges[:, TONE] * in_hours,
                self.columns_.transform(corpus),
            ]
        )


def _fits_without_each_block(matrices: list[sparse.csr_array], targets: np.ndarray, penalty: float) -> list[np.ndarray]:
    """For each block, return the coefficients of all ridges as fitted to the other blocks."""
    count = len(matrices)
    block_starts = np.cumsum([matrix.shape[0] for matrix in matrices[:-1]])
    left_out = np.repeat(np.arange(count), RIDGES)  # by each regression
    blocks = []
    for number, own_targets in enumerate(np.split(targets, block_starts)):
        regressions = np.flatnonzero(left_out != number)
        blocks.append(sparse_ridge.Block(matrices[number], regressions, np.tile(own_targets, count - 1)))

    penalty = penalty * (count - 1) / count  # as hard for each row as in one fit of all the rows
    is_screened = np.tile(np.arange(RIDGES) == FEW_TERMS, count)
    penalties = np.where(is_screened, _FEW_TERMS_PENALTY, penalty)
    return np.hsplit(sparse_ridge.solve(blocks, penalties, is_screened), count)


def _mean_at_the_last_scale(fits: list[np.ndarray], matrices: list[sparse.csr_array]) -> np.ndarray:
    """Average the fits, and bring the mean to the last one's scale, so that a threshold from validation carries over.

    Scales come from the coefficients, since a fit's predictions for its own rows are larger than for new ones.
    """
    mean_fit = np.mean(fits, axis=0)
    term_squares = sum(squares for _, squares in map(column_moments, matrices))
    last_size = term_squares @ fits[-1] ** 2
    mean_size = np.maximum(term_squares @ mean_fit**2, _LEAST_SQUARES)
    return (mean_fit * np.sqrt(last_size / mean_size)).astype(np.float32)


def _codes_of(parts: list[Labelled]) -> np.ndarray:
    return np.concatenate([part.codes for part in parts])


def _figures(corpus: Corpus) -> np.ndarray:
    """Return a column for each of FIGURES: from the table if it has them, and otherwise read from the texts."""
    if all(corpus.has(name) for name in FIGURES):
        return np.column_stack([corpus.numbers(name) for name in FIGURES])
    batches = [figures_of(texts.cast(pa.large_string())) for texts in corpus.batches("readable")]
    return np.column_stack([np.concatenate([batch[name] for batch in batches]) for name in FIGURES])


def _cut(matrix: sparse.csr_array, count: int) -> list[sparse.csr_array]:
    """Cut a matrix into blocks of rows that share its arrays, which may lie in a file."""
    bounds = np.linspace(0, matrix.shape[0], count + 1).astype(int)
    blocks = []
    for first, end in pairwise(bounds):
        entries = slice(matrix.indptr[first], matrix.indptr[end])
        row_ends = matrix.indptr[first : end + 1] - matrix.indptr[first]
        blocks.append(matrix_over(matrix.data[entries], matrix.indices[entries], row_ends, width=matrix.shape[1]))
    return blocks
