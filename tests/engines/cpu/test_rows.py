import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose

from widemargin.engines.cpu.rows import row_start
from widemargin.engines.gram import lazy_gram_of, small_gram_of
from widemargin.kernels import RBF, Linear, Polynomial, Sigmoid
from widemargin.threads import Workers


@numba.njit
def start_of(rows, i):
    return row_start(rows, i)


@pytest.mark.parametrize("kernel", [RBF(0.1), Linear(), Polynomial(3, 0.1, 1), Sigmoid(0.1, -1)])
@pytest.mark.parametrize("shape", [(1, 1), (33, 5), (64, 3), (21, 40)])
def test_rows_made_in_any_order_are_the_definition(kernel, shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape)
    rows, n = small_gram_of(kernel, X, Workers(1)).rows(), len(X)
    for count, i in enumerate(rng.permutation(n)):
        assert start_of(rows, i) == count * n  # Only those that were asked for take room.
    found = [rows.values[start_of(rows, i) :][:n] for i in range(n)]
    assert_allclose(found, kernel(X, X), atol=1e-12)
    assert_allclose(rows.diagonal, kernel(X, X).diagonal(), atol=1e-12)


def test_rows_that_outgrow_their_space_are_made_again():
    rng = np.random.default_rng(0)
    X, kernel = rng.normal(size=(50, 3)), RBF(0.1)
    rows = lazy_gram_of(kernel, kernel.product_form(), X, capacity=4).rows()
    for i in rng.integers(9, size=60):
        assert_allclose(rows.values[start_of(rows, i) :][:50], kernel(X, X)[i], atol=1e-12)
