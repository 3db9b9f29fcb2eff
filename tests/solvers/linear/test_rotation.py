"""A rotation keeps the rows, however faint some of their directions are."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.rotation import rotate
from widemargin.threads import Workers


@pytest.mark.parametrize("rank", [0, 1, 7, 19, 20])
@pytest.mark.parametrize("first_column", [1, 1e2, 1e9])
def test_each_rotated_row_turns_back_into_the_row_itself(rank, first_column):
    rng = np.random.default_rng(0)
    X = np.linalg.qr(rng.normal(size=(20, 20)))[0][:, :rank] @ rng.normal(size=(rank, 90))
    X[:, 0] *= first_column
    design = Design(X, None, Workers(1))
    rotation = rotate(design, quickly=True)
    assert rotation or first_column > 1 or not rank
    rotation = rotation or rotate(design, quickly=False)
    rotated = np.vstack([rotation.design.X.T, np.zeros(20)])
    assert_allclose(rotation.back(rotated)[:-1].T, X, rtol=1e-9, atol=1e-5)
    assert_allclose(rotation.forward(np.r_[X[3], 0]), rotated[:, 3], rtol=1e-9, atol=1e-5)
