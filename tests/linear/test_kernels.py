import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from apu_sklearn._linear.kernels import kernel_matrix

CALLABLES = {
    "dot of rows": (np.dot, lambda X, Y: X @ Y.T),
    "product of matrices": (lambda X, Y: X @ Y.T, lambda X, Y: X @ Y.T),
    "polynomial of rows": (lambda u, v: (1 + u @ v) ** 2, lambda X, Y: (1 + X @ Y.T) ** 2),
    "distance of rows": (
        lambda u, v: np.exp(-np.sum((u - v) ** 2)),
        lambda X, Y: np.exp(-cdist(X, Y, "sqeuclidean")),
    ),
}


@pytest.mark.parametrize("name", CALLABLES)
def test_a_callable_kernel_on_any_number_of_columns(name):
    kernel, expected = CALLABLES[name]
    for width in range(1, 7):
        X, Y = np.split(np.random.default_rng(width).normal(size=(10, width)), [7])
        assert_allclose(kernel_matrix(X, Y, kernel, None), expected(X, Y))
