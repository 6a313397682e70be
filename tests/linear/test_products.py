"""The tiled products are the plain ones."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from apu_sklearn._utils.compute import row_scores, row_sums


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sparse.csr_matrix])
@pytest.mark.parametrize("n_few", [1, 3, 15])
@pytest.mark.parametrize("n_rows", [0, 5, 128, 150])
def test_products_of_small_integers_are_exact(layout, n_few, n_rows):
    rng = np.random.default_rng(0)
    shapes = (n_rows, 1000), (n_few, 1000), (n_few, n_rows)
    X, coef, weights = (rng.integers(-3, 4, shape) for shape in shapes)
    block = layout(X.astype(np.float32))
    scores, sums = row_scores(coef.astype("f"), block), row_sums(weights.astype("f"), block)
    assert_array_equal(scores, coef @ X.T)
    assert_array_equal(sums, weights @ X)
    assert scores.dtype == sums.dtype == np.float32
