import numpy as np
import pytest
from scipy import sparse

from newsalpha.models.estimators.sparse_products import column_moments, gram_times, transposed_times


@pytest.mark.parametrize("count", [0, 1, 15, 16, 17, 40])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_products_equal_scipys(count, dtype):
    rng = np.random.default_rng(count)
    is_filled = rng.random((60, 35)) < np.linspace(0, 0.5, 60)[:, None]  # from an empty row to long ones
    dense = (rng.normal(size=is_filled.shape) * is_filled).astype(dtype)
    matrix = sparse.csr_array(dense)
    by_term, by_row = rng.normal(size=(35, count)), rng.normal(size=(60, count))
    np.testing.assert_allclose(gram_times(matrix, by_term), matrix.T @ (matrix @ by_term), atol=1e-4)
    np.testing.assert_allclose(transposed_times(matrix, by_row), matrix.T @ by_row, atol=1e-4)
    np.testing.assert_allclose(column_moments(matrix), [dense.sum(axis=0), (dense**2).sum(axis=0)], atol=1e-4)
