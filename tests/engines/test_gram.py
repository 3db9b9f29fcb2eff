import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from widemargin.engines.gram import gram_of
from widemargin.kernels import RBF, Polynomial
from widemargin.threads import Workers


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(1, 3), (90, 5), (90, 6000), (650, 70)])
def test_it_is_the_definition_whatever_the_threads(shape, store):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape) * (rng.random(shape) < np.geomspace(1, 0.01, shape[1]))
    moved, gamma = X + 2.0**20 * (np.arange(shape[1]) == 0), 1 / shape[1]
    one, two = (gram_of(RBF(gamma), store(moved), Workers(n)).matrix for n in (1, 2))
    assert_array_equal(one, two)
    assert_allclose(one, np.exp(-gamma * cdist(moved, moved, "sqeuclidean")), atol=1e-13)
    cubes = gram_of(Polynomial(3, gamma, 1), store(X), Workers(2)).matrix
    assert_allclose(cubes, (gamma * X @ X.T + 1) ** 3, atol=1e-13)
