"""Many ridge regressions on one sparse matrix, solved together by conjugate gradients.

Arrays here have a row for each term and a column for each regression.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from newsalpha.core.threads import in_threads
from newsalpha.models.estimators.sparse_products import column_moments, gram_times, transposed_times

_TOLERANCE = 3e-3  # of the first residual; what is left then is far less than the coefficients' own noise
_MAX_STEPS = 200


@dataclass(frozen=True)
class Block:
    """Some rows, the numbers of the regressions that learn from them, and a column of targets for each of those."""

    matrix: sparse.csr_array
    regressions: np.ndarray
    targets: np.ndarray


@dataclass(frozen=True)
class _Moments:
    """Sums over the rows that each regression learns from."""

    sums: np.ndarray  # of each term
    means: np.ndarray
    variations: np.ndarray  # each term's squared distances from its mean
    covariations: np.ndarray  # each term's centred products with the target
    target_variances: np.ndarray


def solve(blocks: Sequence[Block], penalties: np.ndarray, is_screened: np.ndarray | None = None) -> np.ndarray:
    """Return the coefficients, a column for each regression. Their intercepts are neither penalised nor returned.

    A screened regression uses only the terms whose own t is beyond what the largest of so many would be by luck.
    """
    moments = _moments(blocks, regressions=len(penalties))
    is_used = np.ones(moments.sums.shape, bool)
    if is_screened is not None:
        is_used = ~is_screened | _stands_out(moments)
    sums = moments.sums.astype(np.float32)
    means = moments.means.astype(np.float32)
    penalties = penalties.astype(np.float32)

    def times_system(vectors: np.ndarray, is_unsolved: np.ndarray) -> np.ndarray:
        """Multiply by XᵀX + penalty, for the centred X, which is never formed since it would be dense."""
        result = penalties * vectors - means * _column_dots(sums, vectors)

        def of_block(block: Block) -> tuple[np.ndarray, np.ndarray]:
            unsolved = block.regressions[is_unsolved[block.regressions]]
            return unsolved, gram_times(block.matrix, vectors.take(unsolved, axis=1))

        for unsolved, product in in_threads(of_block, blocks):
            result[:, unsolved] += product
        return result * is_used

    return _conjugate_gradients(
        times_system,
        right_sides=(moments.covariations * is_used).astype(np.float32),
        diagonals=(moments.variations + penalties).astype(np.float32),
    )


def _moments(blocks: Sequence[Block], regressions: int) -> _Moments:
    terms = blocks[0].matrix.shape[1]
    sums, squares, products = np.zeros((3, terms, regressions))
    rows, target_sums, target_squares = np.zeros((3, regressions))
    for block in blocks:
        column_sums, column_squares = column_moments(block.matrix)
        sums[:, block.regressions] += column_sums[:, None]
        squares[:, block.regressions] += column_squares[:, None]
        products[:, block.regressions] += transposed_times(block.matrix, block.targets)
        rows[block.regressions] += block.matrix.shape[0]
        target_sums[block.regressions] += block.targets.sum(axis=0)
        target_squares[block.regressions] += _column_dots(block.targets, block.targets)
    rows = np.maximum(rows, 1)
    means = sums / rows
    return _Moments(
        sums=sums,
        means=means,
        variations=squares - means * sums,
        covariations=products - means * target_sums,
        target_variances=target_squares / rows - (target_sums / rows) ** 2,
    )


def _stands_out(moments: _Moments) -> np.ndarray:
    """Mark the terms whose t passes √(2 ln terms). Both sides are squared and multiplied out, to divide by no zero."""
    lucky_t_squared = 2 * np.log(len(moments.sums) + 1)
    return moments.covariations**2 > lucky_t_squared * moments.target_variances * moments.variations


def _conjugate_gradients(
    times_system: Callable[[np.ndarray, np.ndarray], np.ndarray], right_sides: np.ndarray, diagonals: np.ndarray
) -> np.ndarray:
    """Solve a system for each column, preconditioned by its diagonal. A column that is solved stays as it is."""
    solutions = np.zeros_like(right_sides)
    residuals = right_sides.copy()
    directions = residuals / diagonals
    first_sizes = _column_dots(residuals, directions)
    sizes = first_sizes
    for _ in range(_MAX_STEPS):
        is_unsolved = sizes > _TOLERANCE**2 * first_sizes
        if not is_unsolved.any():
            break
        images = times_system(directions, is_unsolved)
        steps = _ratios(sizes, _column_dots(directions, images), where=is_unsolved)
        solutions += steps * directions
        residuals -= steps * images
        preconditioned = residuals / diagonals
        new_sizes = _column_dots(residuals, preconditioned)
        directions = preconditioned + _ratios(new_sizes, sizes, where=is_unsolved) * directions
        sizes = new_sizes
    return solutions


def _ratios(numerators: np.ndarray, denominators: np.ndarray, where: np.ndarray) -> np.ndarray:
    return np.divide(numerators, denominators, out=np.zeros_like(numerators), where=where)


def _column_dots(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", one, other)
