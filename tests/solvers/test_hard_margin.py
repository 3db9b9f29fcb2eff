"""An infinite C: the hard margin for every kernel, its refusal, and the hard tube."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import linprog
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel

from tests.samples import sample
from widemargin import SVC, SVR, NotSeparableError, NuSVR

XOR = np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]]), [1, 1, -1, -1]
QUADRATIC = {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1}


def is_separable(features, y):
    """A linear program, in the kernel's explicit features."""
    rows = np.where(y == y[0], -1, 1)[:, None] * np.column_stack([features, np.ones(len(y))])
    return linprog(np.zeros(rows.shape[1]), rows, -np.ones(len(y)), bounds=(None, None)).success


def test_four_points_by_hand():
    model = SVC(kernel="linear", C=np.inf).fit([[0, 0], [-1, 0], [2, 2], [3, 3]], [0, 0, 1, 1])
    assert_allclose([*model.coef_[0], *model.intercept_], [0.5, 0.5, -1])
    assert_allclose(model.dual_coef_, [[-0.25, 0.25]])
    assert_allclose([model.certificate_.primal, model.certificate_.dual], 0.25)


@pytest.mark.parametrize(
    ("parameters", "alpha"),
    [
        (QUADRATIC, 1 / 8),
        ({"gamma": 0.25}, 1 / (1 - np.exp(-1)) ** 2),
        ({"kernel": lambda X, Z: (X @ Z.T + 1) ** 2}, 1 / 8),
    ],
)
def test_xor_by_hand(parameters, alpha):
    model = SVC(C=np.inf, **parameters).fit(*XOR)
    assert_allclose(np.abs(model.dual_coef_), np.full((1, 4), alpha))
    assert_allclose(model.intercept_, 0, atol=1e-9)


@pytest.mark.parametrize("n_rows", [200, 4000])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_the_certificate_is_that_of_the_hard_margin(kernel, n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 4))
    X = X[np.abs(X[:, 0] - 0.3) > 0.1]
    signs = np.sign(X[:, 0] - 0.3)
    model = SVC(kernel=kernel, C=np.inf, coef0=1).fit(X, signs)
    margins, certificate = signs * model.decision_function(X), model.certificate_
    beta = model.dual_coef_[0]
    norm = beta @ model.kernel_(model.support_vectors_, model.support_vectors_) @ beta
    assert certificate.converged
    assert_allclose([margins.min(), margins[model.support_].max()], 1, atol=model.tol)
    assert_allclose(certificate.primal, norm / 2 / margins.min() ** 2, rtol=model.tol / 10)
    assert_allclose(certificate.dual, np.abs(beta).sum() - norm / 2, rtol=model.tol / 10)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_it_is_the_limit_of_a_large_c_whatever_the_weights_and_repeats(kernel):
    X, y = sample("SVC", 40, n_columns=50, n_classes=3)
    expected = SVC(kernel=kernel, gamma="auto", C=1e6).fit(X, y).decision_function(X)
    weights = np.r_[np.geomspace(1e-6, 1e3, 45), 0]
    model = SVC(kernel=kernel, gamma="auto", C=np.inf).fit(
        np.r_[X, X[:6]], np.r_[y, y[:5], 1 - y[5] % 2], weights
    )
    assert_allclose(model.decision_function(X), expected, atol=1e-7)


def test_a_narrow_margin_among_unscaled_columns_is_found():
    X, y = load_breast_cancer(return_X_y=True)
    assert is_separable(X, y)
    assert SVC(kernel="linear", C=np.inf).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_rows", [60, 5000])
def test_the_rows_that_are_named_conflict_by_themselves(n_rows, form):
    X, y = sample("SVC", n_rows, n_columns=3)
    weights = np.arange(n_rows) >= 0.6 * n_rows
    with pytest.raises(NotSeparableError, match="not separable") as caught:
        SVC(kernel="linear", C=np.inf).fit(form(X), y, weights)
    rows = caught.value.rows
    assert len(rows) <= 3 + 2
    assert weights[rows].all()
    assert not is_separable(X[rows], y[rows])
    assert all(str(row) in str(caught.value) for row in rows)


@pytest.mark.parametrize("precomputed", [False, True])
@pytest.mark.parametrize("n_rows", [200, 2000])
def test_a_conflict_under_another_kernel(n_rows, precomputed):
    X = np.random.default_rng(0).normal(size=(n_rows, 2))
    y, gram = np.arange(n_rows) % 2, polynomial_kernel(X, degree=2, gamma=1)
    model = SVC(C=np.inf, **({"kernel": "precomputed"} if precomputed else QUADRATIC))
    with pytest.raises(NotSeparableError) as caught:
        model.fit(gram if precomputed else X, y)
    rows = caught.value.rows
    assert not is_separable(np.column_stack([X, X**2, X.prod(axis=1)])[rows], y[rows])


def test_the_error_names_the_pair_of_classes_and_survives_pickle():
    iris = load_iris()
    with pytest.raises(ValueError, match=r"'versicolor'.*'virginica'") as caught:
        SVC(kernel="linear", C=np.inf).fit(iris.data, iris.target_names[iris.target])
    assert pickle.loads(pickle.dumps(caught.value)).rows.tolist() == caught.value.rows.tolist()


def test_equal_rows_of_two_classes_conflict_under_any_kernel():
    X, y = sample("SVC", 30)
    X, y = np.r_[X, X[[7]]], np.r_[y, 1 - y[7]]
    for model, data in (SVC(), X), (SVC(kernel="precomputed"), rbf_kernel(X)):
        with pytest.raises(NotSeparableError) as caught:
            model.set_params(C=np.inf).fit(data, y)
        assert sorted(caught.value.rows[:2]) == [7, 30]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_fit_that_is_cut_short_claims_no_conflict_and_no_bound(kernel):
    X, y = load_breast_cancer(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = SVC(kernel=kernel, C=np.inf, max_iter=2).fit(X, y)
    assert (model.certificate_.primal, model.certificate_.gap) == (np.inf, 1)
    assert np.isfinite(model.decision_function(X)).all()


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_hard_tube_holds_every_target(kernel):
    X, y = sample("SVR", 50, n_columns=60)
    model = SVR(kernel=kernel, C=np.inf).fit(X, y)
    assert_allclose(np.abs(model.predict(X) - y).max(), model.epsilon)
    assert_allclose(model.predict(X), SVR(kernel=kernel, C=1e5).fit(X, y).predict(X), atol=1e-7)


@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_a_tube_that_cannot_exist_ends_with_a_warning_and_a_model(kernel):
    X, y = sample("SVR", 200, n_columns=3)
    with pytest.warns(ConvergenceWarning, match="within epsilon of every target"):
        model = SVR(kernel=kernel, coef0=1, C=np.inf).fit(X, y)
    assert model.score(X, y) > 0.4


def test_nu_svr_has_no_infinite_c():
    with pytest.raises(ValueError, match="finite"):
        NuSVR(C=np.inf).fit(*sample("SVR", 20))
