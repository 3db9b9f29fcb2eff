"""A linear kernel, whichever method solves it, gives support vectors and a true certificate."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from tests.oracle import assert_true_certificate, dense
from tests.samples import build, sample
from widemargin import SVC, SVR, LinearSVC, LinearSVR


@pytest.mark.parametrize("C", [1e-3, 1, 1e3])
@pytest.mark.parametrize(("n_rows", "scale"), [(300, 100), (3500, 1)])
@pytest.mark.parametrize("name", ["SVC", "SVR"])
def test_many_rows_or_unscaled_columns(name, n_rows, scale, C):
    X, y = sample(name, n_rows)
    X, weights = (X + 1) * np.geomspace(1, scale, 6), np.arange(n_rows) % 7 + 0.5
    model = build(name, kernel="linear", C=C).fit(X, y, weights)
    assert_true_certificate(model, X, y, weights)
    assert_allclose(model.coef_, model.dual_coef_ @ model.support_vectors_, atol=1e-6)
    assert np.max(model.n_iter_) < 5000


def test_wide_sparse_rows():
    rng = np.random.default_rng(0)
    X = sparse.random_array((3100, 2600), density=0.002, rng=rng, format="csr")
    y = X @ rng.normal(size=2600) + 0.3 * rng.normal(size=3100) > 0.2
    model = SVC(kernel="linear").fit(X, y)
    assert_true_certificate(model, X, y)
    assert_allclose(dense(model.coef_), dense(model.dual_coef_ @ model.support_vectors_), atol=1e-9)


def test_pairs_that_take_different_methods_share_one_model():
    X, y = sample("SVC", 6000, n_classes=20)
    y = np.minimum(y, 2)
    assert_true_certificate(SVC(kernel="linear").fit(X, y), X, y)


@pytest.mark.parametrize(
    ("kernel_model", "linear_model"),
    [
        (SVC(kernel="linear"), LinearSVC(loss="hinge")),
        (SVR(kernel="linear"), LinearSVR(epsilon=0.1)),
    ],
)
def test_it_is_the_linear_estimators_problem(kernel_model, linear_model):
    X, y = sample(type(kernel_model).__name__, 200)
    expected = linear_model.fit(X, y).coef_.ravel()
    assert_allclose(kernel_model.fit(X, y).coef_.ravel(), expected, atol=1e-7)
