"""The certificate against a float64 recomputation from the public attributes."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from tests.oracle import assert_true_certificate
from tests.samples import NAMES, build, sample
from widemargin import SVC, NuSVR


@pytest.mark.parametrize("n_rows", [150, 1200])
@pytest.mark.parametrize("C", [1e-3, 1e-1, 10, 1e3, 1e4])
@pytest.mark.parametrize("name", ["SVC", "SVR", "NuSVR"])
def test_is_true_at_every_cost(name, C, n_rows):
    X, y = sample(name, n_rows, n_columns=4)
    assert_true_certificate(build(name, C=C).fit(X, y), X, y)


@pytest.mark.parametrize("n_rows", [150, 1500])
@pytest.mark.parametrize("nu", [0.1, 0.5, 1.0])
@pytest.mark.parametrize("name", ["NuSVC", "NuSVR", "OneClassSVM"])
def test_is_true_at_every_nu(name, nu, n_rows):
    X, y = sample(name, n_rows)
    assert_true_certificate(build(name, nu=nu).fit(X, y), X, y)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("n_columns", [6, 90])
@pytest.mark.parametrize("name", NAMES)
def test_is_true_with_weights_and_repeats(name, n_columns, kernel):
    X, y = sample(name, 900, n_columns, n_classes=3)
    rng = np.random.default_rng(1)
    rows = np.r_[:900, rng.integers(0, 900, 300)]
    weights = rng.uniform(0, 2, 1200) * (rng.random(1200) > 0.1)
    X, y = X[rows] + 0.5, None if y is None else y[rows]
    model = build(name, kernel=kernel, coef0=1.0, **({"nu": 0.8} if name == "NuSVC" else {}))
    assert_true_certificate(model.fit(X, y, sample_weight=weights), X, y, weights)


@pytest.mark.parametrize("shrinking", [True, False])
@pytest.mark.parametrize("name", NAMES)
def test_is_true_for_a_problem_large_enough_to_shrink(name, shrinking):
    X, y = sample(name, 6000, n_columns=4)
    assert_true_certificate(build(name, shrinking=shrinking).fit(X, y), X, y)


@pytest.mark.parametrize("cache_size", [0.01, 3, 12, 1024])
@pytest.mark.parametrize("name", ["SVC", "SVR"])
def test_is_true_whatever_the_cache_holds(name, cache_size):
    X, y = sample(name, 2000, n_columns=70)
    assert_true_certificate(build(name, cache_size=cache_size).fit(X, y), X, y)


def test_is_true_for_wide_sparse_rows():
    X = sparse.random_array((900, 3000), density=0.01, format="csr", rng=0)
    y = np.asarray(X[:, :1500].sum(axis=1) > X[:, 1500:].sum(axis=1))
    assert_true_certificate(SVC(C=10).fit(X, y), X, y)


@pytest.mark.parametrize("name", ["SVC", "NuSVR"])
def test_is_true_for_long_rows_that_are_half_blank(name):
    X, y = sample(name, 2500)
    pixels = np.maximum(X @ np.random.default_rng(1).normal(size=(6, 210)), 0) - 7
    assert_true_certificate(build(name).fit(pixels, y), pixels, y)


@pytest.mark.parametrize("name", ["SVC", "NuSVR"])
def test_many_leaps_keep_the_multipliers_sum(name):
    X, y = sample(name, 2500, n_columns=4)
    beta = build(name, C=3000).fit(X, y).dual_coef_
    assert abs(beta.sum()) < 1e-12 * np.abs(beta).sum()


@pytest.mark.parametrize("tol", [1e-1, 1e-6, 1e-9])
def test_is_true_at_other_tolerances(tol):
    X, y = sample("SVC", 1500)
    assert_true_certificate(SVC(C=10, tol=tol).fit(X, y), X, y)


@pytest.mark.parametrize("distance", [30, 1e3, 1e9])
@pytest.mark.parametrize("n_rows", [200, 1400])
def test_is_true_for_distant_clusters(distance, n_rows):
    X, y = sample("SVC", n_rows)
    X[::2] += distance
    assert_true_certificate(SVC(C=10, gamma=0.2).fit(X, y), X, y)


def test_is_true_for_the_sigmoid_kernel():
    X, y = sample("SVC", 1000)
    model = SVC(kernel="sigmoid", gamma=0.01).fit(X, y)
    assert model.fit_status_ == 0
    assert_true_certificate(model, X, y, converged=False)  # It is not a valid kernel.


def test_is_true_when_the_tube_has_no_width_left():
    X, _ = sample("NuSVR", 800)
    y = np.sin(X[:, 0])
    assert_true_certificate(NuSVR(nu=0.9, C=100).fit(X, y), X, y)


@pytest.mark.parametrize("name", ["SVC", "SVR", "NuSVR", "OneClassSVM"])
def test_is_true_for_a_fit_that_was_cut_short(name):
    X, y = sample(name, 1500)
    with pytest.warns(ConvergenceWarning, match="raise max_iter"):
        model = build(name, max_iter=60).fit(X, y)
    assert np.all(model.n_iter_ == 60)
    assert model.fit_status_ == 1
    assert_true_certificate(model, X, y, converged=False)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("n_rows", [15, 41, 701])
def test_a_tube_of_no_width_has_the_intercept_of_the_absolute_loss(n_rows, kernel):
    X, y = sample("NuSVR", n_rows)
    model = NuSVR(nu=1, C=0.01, kernel=kernel).fit(X, y)
    assert_true_certificate(model, X, y)
    assert np.median(y - model.predict(X)) == pytest.approx(0, abs=2e-3 * y.std())
