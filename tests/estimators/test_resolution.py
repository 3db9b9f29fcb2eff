"""A wild value must not loosen the tolerance until the start passes for a solution."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import svm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score

from tests.oracle import assert_true_certificate
from widemargin import SVR, SVRCV, LinearSVR, NuSVR, OneClassSVM

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(1500, 4))
TARGETS = np.sin(X[:, 0]) + X[:, 1] + 0.1 * RANDOM.normal(size=len(X))
REGRESSORS = [SVR(), NuSVR(), SVR(kernel="linear"), NuSVR(kernel="linear"), LinearSVR()]


def with_first(values, first):
    changed = values.copy()
    changed.flat[0] = first
    return changed


@pytest.mark.parametrize("model", REGRESSORS, ids=str)
@pytest.mark.parametrize("rows", [300, 1500])
@pytest.mark.parametrize("wild", [999_999, 1e20])
def test_a_target_outside_the_tube_pulls_no_harder_from_further_away(model, rows, wild):
    near = clone(model).set_params(tol=1e-6).fit(X[:rows], with_first(TARGETS[:rows], 20))
    far = clone(model).fit(X[:rows], with_first(TARGETS[:rows], wild))
    assert_allclose(far.predict(X), near.predict(X), atol=0.05)


def test_a_search_scores_its_folds_as_plain_fits_do():
    targets, scoring = with_first(TARGETS, 1e9), "neg_median_absolute_error"
    search = SVRCV(Cs=[1], gammas=[0.25], scoring=scoring).fit(X, targets)
    plain = cross_val_score(SVR(gamma=0.25), X, with_first(TARGETS, 20), scoring=scoring)
    assert search.best_score_ == pytest.approx(plain.mean(), abs=0.01)


@pytest.mark.parametrize("model", REGRESSORS, ids=str)
@pytest.mark.parametrize("targets", [np.exp(-400 * TARGETS**2), 1000 * (TARGETS > 0.5) + TARGETS])
def test_targets_that_are_mostly_almost_equal_converge(model, targets):
    fitted = clone(model).fit(X, targets)
    assert fitted.certificate_.converged
    if hasattr(model, "kernel"):
        assert_true_certificate(fitted, X, targets)


@pytest.mark.parametrize("nu", [0.1, 0.5])
@pytest.mark.parametrize("rows", [with_first(X, 1e5), X + np.array([2000, 0, 0, 0])])
def test_one_class_flags_a_share_nu_under_a_nearly_constant_kernel(rows, nu):
    model = OneClassSVM(nu=nu).fit(rows)
    assert_true_certificate(model, rows)
    gram = rbf_kernel(rows - np.median(rows, axis=0), gamma=model.kernel_.gamma)
    precomputed = OneClassSVM(nu=nu, kernel="precomputed").fit(gram)
    for flags in model.predict(rows), precomputed.predict(gram):
        assert 0.8 * nu < (flags < 0).mean() <= nu


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("rows", [300, 1500])
@pytest.mark.parametrize("seconds", [10, 3600])
def test_one_class_on_raw_timestamps_flags_the_rows_of_an_exact_solve(seconds, rows, form):
    table = X[:rows] * [seconds / 6, 1, 1, 1] + [1.7e9, 0, 0, 0]
    # A constant added to the kernel, or a factor, changes no region; expm1 keeps the digits.
    gram = np.expm1(-cdist(table, table, "sqeuclidean") / (4 * table.var()))
    gram /= -gram.mean()
    exact = svm.OneClassSVM(nu=0.1, kernel="precomputed", tol=1e-7).fit(gram)
    decisions = exact.decision_function(gram) / (0.1 * rows)
    clear = np.abs(decisions) > 0.05
    flags = OneClassSVM(nu=0.1).fit(form(table)).predict(form(table))
    assert np.array_equal(flags[clear], np.sign(decisions[clear]))
    assert 0.08 < (flags < 0).mean() <= 0.1


@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_one_class_round_the_origin_claims_no_optimum(kernel):
    rows = np.vstack([X[:50], -X[:50]])  # Equal multipliers give w = 0 under an odd kernel.
    with pytest.warns(ConvergenceWarning, match="w = 0"):
        proof = OneClassSVM(kernel=kernel).fit(rows).certificate_
    assert abs(proof.dual) < 1e-9
    assert not proof.converged
    assert proof.gap == (proof.primal - proof.dual) / max(abs(proof.primal), abs(proof.dual))


@pytest.mark.parametrize("seed", range(12))
def test_a_float32_descent_to_w_of_zero_claims_no_optimum(seed):
    rows = np.random.default_rng(seed).normal(size=(1500, 3))
    with pytest.warns(ConvergenceWarning):
        proof = OneClassSVM(kernel="linear", nu=0.2).fit(rows).certificate_
    assert not proof.converged
    assert proof.dual < 1e-9  # It is −½‖w‖².


def test_a_one_class_gamma_does_not_depend_on_where_a_wild_row_stands():
    rows = 1 + 1e-3 * np.random.default_rng(0).normal(size=(3000, 2))
    rows[5] = 1e3
    gammas = [OneClassSVM().fit(np.roll(rows, k, axis=0)).kernel_.gamma for k in (0, 1)]
    assert gammas == pytest.approx([1 / (2 * rows.var())] * 2)
