"""Solutions against derivations, an independent QP solver, and published accuracies."""

import clarabel
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_svmlight_files
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import MinMaxScaler

from benchmarks.datasets import SHARED
from tests.oracle import assert_published
from tests.samples import sample
from widemargin import SVC, SVR, NuSVC, NuSVR, OneClassSVM

FOUR = np.array([[0, 0], [-1, 0], [2, 2], [3, 3]]), [-1, -1, 1, 1]
XOR = np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]]), [1, 1, -1, -1]


def coefficients(model, n_rows):
    beta = np.zeros(n_rows)
    beta[model.support_] = model.dual_coef_[0]
    return beta


@pytest.mark.parametrize(
    ("C", "w", "b", "alpha", "objective"),
    [
        (1e6, [0.5, 0.5], -1, [0.25, 0, 0.25, 0], 0.25),
        (0.1, [0.296, 0.272], -0.704, [0.1, 0.024, 0.1, 0.024], 0.1672),
    ],
)
def test_four_points_by_hand(C, w, b, alpha, objective):
    model = SVC(kernel="linear", C=C).fit(*FOUR)
    assert_allclose([*model.coef_[0], *model.intercept_], [*w, b], atol=1e-9)
    assert_allclose(np.abs(coefficients(model, 4)), alpha, atol=1e-9)
    assert_allclose([model.certificate_.primal, model.certificate_.dual], objective, atol=1e-9)


@pytest.mark.parametrize(
    ("parameters", "alpha"),
    [
        ({"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1}, 1 / 8),
        ({"gamma": 0.25}, 1 / (1 - np.exp(-1)) ** 2),
    ],
)
def test_xor_by_symmetry(parameters, alpha):
    model = SVC(C=1e6, **parameters).fit(*XOR)
    assert_allclose(np.abs(model.dual_coef_), [[alpha] * 4], rtol=1e-9)
    assert_allclose(model.intercept_, 0, atol=1e-9)


def solve_qp(Q, q, equalities, totals, upper):
    """Minimise ½αᵀQα + qᵀα with the equalities and 0 ≤ α ≤ upper."""
    n, settings = len(q), clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-12
    A = sparse.csc_matrix(np.vstack([equalities, -np.eye(n), np.eye(n)]))
    cones = [clarabel.ZeroConeT(len(totals)), clarabel.NonnegativeConeT(2 * n)]
    b = np.r_[totals, np.zeros(n), upper]
    solver = clarabel.DefaultSolver(sparse.csc_matrix(np.triu(Q)), q, A, b, cones, settings)
    return np.array(solver.solve().x)


@pytest.fixture
def problem():
    X, t = sample("SVR", 60)
    weights = np.random.default_rng(0).uniform(0.5, 2, 60)
    return X, t, np.sign(t), weights, rbf_kernel(X, gamma=0.3)


@pytest.mark.parametrize("C", [0.01, 1, 1000])
def test_svc_agrees_with_clarabel(problem, C):
    X, _, y, weights, K = problem
    alpha = solve_qp(K * np.outer(y, y), -np.ones(60), [y], [0], C * weights)
    model = SVC(C=C, gamma=0.3).fit(X, y, weights)
    assert_allclose(coefficients(model, 60), y * alpha, atol=1e-6)


def test_nu_svc_agrees_with_clarabel(problem):
    X, _, y, weights, K = problem
    mass = 0.4 * weights.sum()
    alpha = solve_qp(K * np.outer(y, y), np.zeros(60), [y, np.ones(60)], [0, mass], weights)
    beta = coefficients(NuSVC(nu=0.4, gamma=0.3).fit(X, y, weights), 60)
    assert_allclose(beta * mass / np.abs(beta).sum(), y * alpha, atol=1e-6)


@pytest.mark.parametrize("model", [SVR(C=3, gamma=0.3), NuSVR(C=3, nu=0.3, gamma=0.3)], ids=repr)
def test_regressors_agree_with_clarabel(problem, model):
    X, t, _, weights, K = problem
    equalities, totals = [np.repeat([1, -1], 60)], [0]
    if isinstance(model, NuSVR):
        equalities, totals = [*equalities, np.ones(120)], [0, 3 * 0.3 * weights.sum()]
    q = getattr(model, "epsilon", 0) + np.r_[-t, t]
    alpha = solve_qp(np.block([[K, -K], [-K, K]]), q, equalities, totals, 3 * np.tile(weights, 2))
    assert_allclose(coefficients(model.fit(X, t, weights), 60), alpha[:60] - alpha[60:], atol=1e-6)


def test_one_class_agrees_with_clarabel(problem):
    X, _, _, weights, K = problem
    alpha = solve_qp(K, np.zeros(60), [np.ones(60)], [0.3 * weights.sum()], weights)
    model = OneClassSVM(nu=0.3, gamma=0.3).fit(X, sample_weight=weights)
    assert_allclose(coefficients(model, 60), alpha, atol=1e-6)


@pytest.mark.skipif(not SHARED.exists(), reason="needs the public data sets")
@pytest.mark.parametrize(
    ("name", "scaled", "C", "gamma", "percent"),
    [
        ("svmguide1", False, 1, "auto", 66.925),
        ("svmguide1", True, 1, "auto", 96.15),
        ("svmguide1", True, 2, 2, 96.875),
        ("svmguide3", True, 128, 0.125, 87.8049),
    ],
)
def test_accuracies_of_hsu_chang_and_lin(name, scaled, C, gamma, percent):
    file = SHARED / "data" / "files" / name
    X, y, X_test, y_test = load_svmlight_files([file, f"{file}.t"])
    X, X_test = X.toarray(), X_test.toarray()
    if scaled:
        scaler = MinMaxScaler((-1, 1)).fit(X)
        X, X_test = scaler.transform(X), scaler.transform(X_test)
    model = SVC(C=C, gamma=gamma, tol=1e-9).fit(X, y)
    assert_published(model.decision_function(X_test) * np.where(y_test > 0, 1, -1), percent)
