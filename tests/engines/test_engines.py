"""One suite holds the CPU and the GPU engine to the same answers and certificates.

The problems need few pair updates, because the interpreter takes milliseconds over each.
"""

import pickle
from importlib.util import find_spec

import numpy as np
import pytest
import sklearn.svm
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV

from tests.oracle import assert_true_certificate
from tests.samples import NAMES, build, outputs, sample
from widemargin import SVC, SVCCV, SVR, SVRCV
from widemargin.kernels import RBF, Laplacian, Linear, Polynomial, Sigmoid

needs_extra = pytest.mark.skipif(not find_spec("triton"), reason="needs the cuda extra")
pytestmark = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_extra)])


def assert_matches_libsvm(model, X, y, weights=None):
    peer = getattr(sklearn.svm, type(model).__name__)()
    shared = {k: v for k, v in model.get_params().items() if k in peer.get_params()}
    shared.pop("probability", None)
    peer.set_params(**shared | {"tol": 1e-10}).fit(X, y, sample_weight=weights)
    assert_allclose(outputs(model, X), outputs(peer, X), atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_small_problems_are_solved_exactly(name, device):
    X, y = sample(name, 15, n_classes=3)
    weights = np.random.default_rng(0).uniform(0.5, 2, 15)
    model = build(name, gamma=0.5, device=device).fit(X, y, sample_weight=weights)
    assert_true_certificate(model, X, y, weights)
    assert model.certificate_.violation < 1e-10
    assert_matches_libsvm(model, X, y, weights)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("SVC", {}),
        ("SVC", {"kernel": "poly", "coef0": 1}),
        ("SVC", {"kernel": "sigmoid", "gamma": 0.005}),
        ("NuSVC", {"nu": 0.02}),
        ("SVR", {"epsilon": 0.7}),
        ("NuSVR", {"nu": 0.01}),
        ("OneClassSVM", {"nu": 0.01, "gamma": 0.01}),
    ],
)
def test_float32_descents_get_true_certificates(name, parameters, device, on_an_engine):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 700)
    X = rng.normal(size=(700, 20)) * np.r_[0.5, 0.5, np.full(18, 0.02)]
    X[:, :2] += 6 * np.eye(3)[y, :2]
    y = {"SVR": X[:, 0] / 3, "NuSVR": X[:, 0], "OneClassSVM": None}.get(name, y)
    model = build(name, device=device, **parameters).fit(X, y)
    assert model.fit_status_ == 0
    assert_true_certificate(model, X, y, converged=model.kernel != "sigmoid")


@pytest.mark.parametrize(
    "kernel",
    [
        Linear(),
        Polynomial(2, 0.3, 1),
        Sigmoid(0.02),
        Laplacian(0.3),
        2 * RBF(1) + Linear() * Laplacian(1),
    ],
    ids=repr,
)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_every_kernel_gives_the_model_of_its_gram_matrix(kernel, form, device):
    X, y = sample("SVC", 10)
    X[np.abs(X) < 0.5] = 0
    model = SVC(kernel=kernel, C=0.2, device=device).fit(form(X), y)
    peer = sklearn.svm.SVC(kernel="precomputed", C=0.2, tol=1e-10).fit(kernel(X, X), y)
    assert_allclose(
        model.decision_function(form(X + 1)), peer.decision_function(kernel(X + 1, X)), atol=1e-5
    )


def test_a_precomputed_kernel(device):
    X, y = sample("SVC", 12)
    gram = RBF(0.3)(X, X)
    assert_matches_libsvm(SVC(kernel="precomputed", device=device).fit(gram, y), gram, y)


def test_distant_clusters(device):
    X, y = sample("SVC", 12)
    X[::2] += 1e9
    assert_true_certificate(SVC(gamma=0.3, device=device).fit(X, y), X, y)


def test_max_iter_counts_pair_updates(device):
    X, y = sample("SVR", 80)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = SVR(max_iter=7, device=device).fit(X, y)
    assert model.n_iter_ == 7
    assert_true_certificate(model, X, y, converged=False)


def test_a_tube_that_holds_every_target_gives_a_constant(device):
    X, y = sample("SVR", 12)
    assert np.ptp(SVR(epsilon=99, device=device).fit(X, y).predict(X)) == 0


def test_probabilities_agree_with_one_thread_of_the_cpu(device):
    X, y = sample("SVC", 15, n_classes=3)
    model, expected = (
        SVC(probability=True, random_state=0, **where).fit(X, y)
        for where in ({"device": device}, {"n_jobs": 1})
    )
    assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize(("search", "name"), [(SVCCV, "SVC"), (SVRCV, "SVR")])
def test_searches_score_as_a_grid_does(search, name, device):
    X, y = sample(name, 18)
    grid = {"C": [0.3, 1], "gamma": [0.1, 0.5]}
    ours = search(Cs=grid["C"], gammas=grid["gamma"], cv=3, tol=1e-6, device=device).fit(X, y)
    peer = GridSearchCV(getattr(sklearn.svm, name)(tol=1e-9), grid, cv=3).fit(X, y)
    assert_allclose(*(found.cv_results_["mean_test_score"] for found in (ours, peer)), atol=1e-4)
    assert ours.best_estimator_.device == device


def test_a_fitted_model_holds_no_tensor(device):
    stored = pickle.dumps(SVC(device=device).fit(*sample("SVC", 8)))
    assert b"torch" not in stored
