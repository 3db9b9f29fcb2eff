"""`LinearSVC` and `LinearSVR` as estimators: the contract, the peer, threads and limits."""

import _thread
import threading
import tracemalloc

import numpy as np
import pytest
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.samples import build, sample
from widemargin import LinearSVC, LinearSVR

VARIANTS = [
    LinearSVC(),
    LinearSVC(loss="hinge"),
    LinearSVC(penalty="l1"),
    LinearSVC(multi_class="crammer_singer"),
    LinearSVR(),
    LinearSVR(loss="squared_epsilon_insensitive", epsilon=0.1),
]


@parametrize_with_checks(VARIANTS)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ["LinearSVC", "LinearSVR"])
def test_takes_every_parameter_with_its_default_but_the_intercepts(name):
    ours, theirs = build(name).get_params(), getattr(sklearn.svm, name)().get_params()
    assert {key: ours[key] for key in theirs} == theirs | {"intercept_scaling": None}


# For Crammer–Singer, scikit-learn 1.7 reports an arbitrary count of iterations, and may warn.
@pytest.mark.filterwarnings("ignore:Liblinear failed to converge")
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("model", VARIANTS)
def test_a_penalised_intercept_gives_liblinears_model(model, fit_intercept, n_classes):
    name = type(model).__name__
    X, y = sample(name, 90, n_classes=n_classes)
    ours = clone(model).set_params(intercept_scaling=0.7, fit_intercept=fit_intercept, C=0.5)
    if name == "LinearSVC":
        ours.set_params(class_weight={0: 3.0})
    theirs = getattr(sklearn.svm, name)()
    theirs.set_params(**{key: ours.get_params()[key] for key in theirs.get_params()})
    theirs.set_params(tol=1e-8, max_iter=10**6, random_state=0)
    for attribute in "coef_", "intercept_":
        found, expected = (getattr(one.fit(X + 0.5, y), attribute) for one in (ours, theirs))
        assert np.shape(found) == np.shape(expected)
        assert_allclose(found, expected, atol=1e-4)
    assert isinstance(ours.n_iter_, int)


@pytest.mark.parametrize(
    "parameters",
    [
        {"penalty": "l1", "loss": "hinge"},
        {"penalty": "l1", "dual": True},
        {"loss": "hinge", "dual": False},
        {"loss": "hinge", "solver": "newton"},
        {"penalty": "l1", "solver": "gd"},
        {"multi_class": "crammer_singer", "solver": "sgd"},
    ],
)
def test_unsupported_combinations_are_named(parameters):
    with pytest.raises(ValueError, match=r"Unsupported set of arguments.*penalty=.*loss=.*dual="):
        LinearSVC(**parameters).fit(*sample("SVC", 20))


def test_the_l1_penalty_gives_exact_zeros_that_sparsify_keeps():
    X, y = sample("SVC", 200, n_columns=30)
    model = LinearSVC(penalty="l1", C=0.02).fit(X, y)
    coef, decisions = model.coef_, model.decision_function(X)
    assert 0 < model.sparsify().coef_.nnz < 5
    assert_allclose(model.decision_function(sparse.csr_array(X)), decisions)
    assert_array_equal(model.densify().coef_, coef)


@pytest.mark.parametrize("model", VARIANTS)
def test_the_thread_count_changes_no_result(model):
    X, y = sample(type(model).__name__, 12_000, n_columns=50, n_classes=3)
    one, three = (clone(model).set_params(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    assert_array_equal(one.coef_, three.coef_)


@pytest.mark.parametrize("model", VARIANTS)
def test_sparse_rows_are_never_made_dense(model):
    rng = np.random.default_rng(0)
    X = sparse.random_array((5000, 50_000), density=2e-4, rng=rng, format="csr")
    y = X @ rng.normal(size=X.shape[1]) > 0
    clone(model).fit(X[:50], y[:50])  # Compiling takes memory too.
    tracemalloc.start()
    clone(model).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * np.prod(X.shape) / 100


@pytest.mark.parametrize("model", [*VARIANTS, LinearSVC(solver="sgd")])
def test_max_time_ends_a_fit_with_a_model(model):
    X, y = sample(type(model).__name__, 300)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        fitted = clone(model).set_params(max_time=1e-9).fit(X, y)
    assert np.isfinite(fitted.coef_).all()


@pytest.mark.parametrize("n_classes", [2, 40])
def test_ctrl_c_stops_a_fit_and_keeps_the_last_one(n_classes):
    model = LinearSVC(loss="hinge", C=100, n_jobs=2).fit(*sample("SVC", 100))
    before, many = model.coef_, np.random.default_rng(0).normal(size=(20_000, 700))
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(many, np.arange(len(many)) % n_classes)
    assert model.coef_ is before


def test_verbose_shows_a_bar_that_fills(capsys):
    LinearSVC(verbose=True).fit(*sample("SVC", 100, n_classes=3))
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["LinearSVC", "LinearSVR"])
def test_tensors_give_the_model_of_their_arrays(name):
    torch = pytest.importorskip("torch")
    X, y = sample(name, 90)
    tensor, expected = torch.tensor(X, requires_grad=True), build(name).fit(X, y)
    model = build(name).fit(tensor, torch.tensor(y))
    assert_array_equal(model.predict(tensor), expected.predict(X))


@pytest.mark.parametrize("n_rows", [1, 8000])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_missing_value_is_refused_even_in_a_column_of_no_weight(n_classes, value, form, n_rows):
    X = np.random.default_rng(0).normal(size=(30, 4)) * [1, 1, 0, 1]
    model, queries = LinearSVC().fit(X, np.arange(30) % n_classes), np.ones((n_rows, 4))
    queries[-1, 2] = value
    for hold in model.densify, model.sparsify:
        with pytest.raises(ValueError, match=r"contains (NaN|infinity)"):
            hold().predict(form(queries))
