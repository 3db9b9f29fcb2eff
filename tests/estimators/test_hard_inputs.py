"""Kinds of input on which other libraries hang or mislead, for every estimator that they touch."""

import copy
import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_regressor
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel

from tests import samples
from tests.oracle import assert_true_certificate, dense
from widemargin import SVC, SVR, LinearSVC, LinearSVR, NotSeparableError, NuSVC, NuSVR, OneClassSVM

RAW, Y = load_breast_cancer(return_X_y=True)
X = (RAW - RAW.mean(axis=0)) / RAW.std(axis=0)

KERNEL = [SVC(), NuSVC(nu=0.3), SVR(), NuSVR(), OneClassSVM()]
LINEAR_KERNEL = [clone(model).set_params(kernel="linear") for model in KERNEL[:4]]
LINEAR = [
    LinearSVC(),
    LinearSVC(loss="hinge"),
    LinearSVC(penalty="l1"),
    LinearSVC(multi_class="crammer_singer"),
    LinearSVR(),
    LinearSVR(loss="squared_epsilon_insensitive"),
]
ALL = KERNEL + LINEAR_KERNEL + LINEAR


def each(models):
    return pytest.mark.parametrize("model", models, ids=str)


def outputs(model, rows):
    """In float64: a kernel regressor predicts only as exactly as its `tol` asks."""
    return samples.outputs(copy.copy(model).set_params(tol=1e-12), rows)


def fit(model, rows, weights=None, y=Y, **parameters):
    return clone(model).set_params(**parameters).fit(rows, y, sample_weight=weights)


@each([SVC(kernel="linear"), LinearSVC(loss="hinge")])
def test_unscaled_columns_reach_the_known_optimum(model):
    fitted = fit(model, RAW, C=100)
    slack = np.maximum(0, 1 - (2 * Y - 1) * fitted.decision_function(RAW))
    assert_allclose((fitted.coef_**2).sum() / 2 + 100 * slack.sum(), 2892.0885, atol=1e-4)
    assert np.max(fitted.n_iter_) < 100


@each([*LINEAR_KERNEL[:3], OneClassSVM(kernel="linear"), *LINEAR])
def test_unscaled_columns_converge(model):
    fitted = fit(model, RAW, **({"C": 100} if hasattr(model, "C") else {}))
    assert fitted.certificate_.converged
    if hasattr(model, "kernel"):
        assert_true_certificate(fitted, RAW, None if isinstance(model, OneClassSVM) else Y)


@each(
    [clone(one).set_params(kernel="poly", gamma=1) for one in KERNEL]
    + [NuSVR(kernel="linear", C=100)]
)
def test_what_smo_finds_too_ill_conditioned_converges_or_asks_for_scaling(model):
    with warnings.catch_warnings(record=True, action="always") as caught:
        fitted = fit(model, RAW)
    if fitted.certificate_.converged:
        assert not caught
        assert type(model) is not SVC or fitted.score(RAW, Y) == 1
    else:
        assert caught[0].category is ConvergenceWarning
        assert "scale the columns" in str(caught[0].message)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@each(ALL)
def test_an_offset_like_a_timestamp_changes_nothing(model, form):
    gamma, shifted = {"gamma": 1 / 30} if hasattr(model, "gamma") else {}, X + 1e9
    expected = outputs(fit(model, shifted - 1e9, **gamma), shifted - 1e9)
    assert_allclose(outputs(fit(model, form(shifted), **gamma), form(shifted)), expected, atol=1e-4)


@pytest.mark.parametrize("factor", [1e-170, 1e160])
@each(ALL)
def test_values_past_the_range_get_an_error_that_names_it(model, factor):
    with pytest.raises(ValueError, match=r"range.*1e[-+]140"):
        fit(model, X * factor)


@pytest.mark.parametrize("factor", [1e-100, 1e100])
@each(KERNEL)
def test_extreme_units_within_the_range_give_the_same_model(model, factor):
    expected = outputs(fit(model, X), X)
    assert_allclose(outputs(fit(model, X * factor), X * factor), expected, atol=1e-6)


@each(LINEAR)
def test_the_intercept_is_not_penalised(model):
    near, far = X[:, :2], X[:, :2] + 100
    fitted = fit(model, far)
    assert_allclose(outputs(fitted, far), outputs(fit(model, near), near), atol=1e-7)
    assert is_regressor(model) or fitted.score(far, Y) > 0.885


def test_xor_has_no_linear_hard_margin():
    with pytest.raises(NotSeparableError, match="rows 2, 3 of class 0 and rows 0, 1 of class 1"):
        SVC(kernel="linear", C=np.inf).fit([[1, 1], [-1, -1], [1, -1], [-1, 1]], [1, 1, 0, 0])


@each(ALL)
def test_rows_of_zero_weight_are_absent_but_keep_their_numbers(model):
    fitted, expected = fit(model, X, np.arange(len(Y)) >= 100), fit(model, X[100:], y=Y[100:])
    assert_allclose(outputs(fitted, X), outputs(expected, X), atol=1e-7)
    if hasattr(model, "kernel"):
        assert_array_equal(fitted.support_, expected.support_ + 100)
        assert_array_equal(fitted.support_vectors_, X[fitted.support_])


@each(KERNEL)
def test_zero_weights_with_a_precomputed_kernel(model):
    gram, weights = rbf_kernel(X), np.arange(len(Y)) >= 100
    fitted = fit(model, gram, weights, kernel="precomputed")
    expected = outputs(fit(model, X, weights, gamma="auto"), X)
    assert_allclose(outputs(fitted, gram), expected, atol=1e-7)


@pytest.mark.parametrize("by_class", [False, True])
@each([one for one in ALL if hasattr(one, "class_weight")])
def test_a_class_with_no_weight_keeps_its_column_and_is_never_predicted(model, by_class):
    rows, y = load_iris(return_X_y=True)
    weighing = {"class_weight": {0: 0}} if by_class else {"weights": y > 0}
    fitted = fit(model, rows, y=y, **weighing)
    assert fitted.score(rows[y > 0], y[y > 0]) > 0.93
    assert fitted.decision_function(rows).shape == (150, 3)
    assert 0 not in fitted.predict(rows)


@each(ALL)
def test_whole_number_weights_equal_repeated_rows(model):
    counts = np.random.default_rng(0).integers(3, size=len(Y))
    repeated = fit(model, X.repeat(counts, axis=0), y=Y.repeat(counts))
    assert_allclose(outputs(fit(model, X, counts), X), outputs(repeated, X), atol=1e-6)


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
@each(ALL)
def test_unsorted_and_wide_indices_give_the_dense_result_and_stay_untouched(model, index_type):
    rows = np.where(np.abs(X) > 0.5, X, 0)
    backwards = sparse.csr_array(rows[:, ::-1])
    columns = (29 - backwards.indices).astype(index_type)
    matrix = sparse.csr_array((backwards.data, columns.copy(), backwards.indptr.astype(index_type)))
    assert matrix.indices.dtype == index_type
    assert_allclose(outputs(fit(model, matrix), matrix), outputs(fit(model, rows), rows), atol=1e-6)
    assert_array_equal(matrix.indices, columns)
    assert_array_equal(dense(matrix), rows)


@pytest.mark.parametrize("unit", [1e-5, 1e5])
@each([one for one in ALL if is_regressor(one)])
def test_the_targets_unit_changes_nothing(model, unit):
    rows, y = load_diabetes(return_X_y=True)
    # A squared loss scales like the penalty, so its C has no unit.
    C = 100 if getattr(model, "loss", "").startswith("squared") else 100 * unit
    tube = {"epsilon": unit * model.epsilon} if hasattr(model, "epsilon") else {}
    expected = fit(model, rows, y=y, C=100).predict(rows)
    assert_allclose(fit(model, rows, y=y * unit, C=C, **tube).predict(rows) / unit, expected, 1e-7)


def test_one_class_with_nu_of_one_keeps_every_row():
    model = OneClassSVM(nu=1).fit(X)
    assert_array_equal(model.dual_coef_, np.ones((1, len(X))))
    assert np.isfinite(model.decision_function(X)).all()


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("nu", [1e-7, 0.01, 0.5])
def test_one_class_flags_at_most_a_share_nu(nu, copies):
    rows = np.vstack([X * (1 + k / 10) for k in range(copies)])
    assert np.mean(OneClassSVM(nu=nu).fit(rows).predict(rows) < 0) <= nu


def test_an_infeasible_nu_names_the_classes_and_the_most_they_allow():
    with pytest.raises(ValueError, match=r"'benign'.*'malignant'.*0\.745"):
        NuSVC(nu=0.9).fit(X, np.where(Y, "benign", "malignant"))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@each([one for one in ALL if hasattr(one, "epsilon")])
def test_a_tube_round_every_target_gives_a_constant_model(model, form):
    fitted = pickle.loads(pickle.dumps(fit(model, form(X), epsilon=10)))
    assert_allclose(fitted.predict(X), 0.5)
    assert not len(getattr(fitted, "support_", ()))


def test_probabilities_of_a_linear_kernel_survive_columns_in_the_millions():
    huge = RAW * np.where(RAW.max(axis=0) > 1000, 1e4, 1)
    model = SVC(kernel="linear", C=100, probability=True).fit(huge, Y)
    assert (model.predict_proba(huge)[np.arange(len(Y)), Y] > 0.9).mean() > 0.8
