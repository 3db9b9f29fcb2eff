"""The solvers that go through `widemargin.optimize`."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from tests.samples import sample
from widemargin import LinearSVC, LinearSVR
from widemargin.plot import plot_convergence

SMOOTH = [LinearSVC(), LinearSVR(loss="squared_epsilon_insensitive", epsilon=0.1)]
CORNERED = [LinearSVC(loss="hinge"), LinearSVR(epsilon=0.1)]


def fit(model, n_classes=2, **parameters):
    X, y = sample(type(model).__name__, 150, n_classes=n_classes)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return clone(model).set_params(random_state=0, **parameters).fit(X, y)


@pytest.mark.parametrize("solver", ["gd", "newton", "lbfgs"])
@pytest.mark.parametrize("model", SMOOTH)
def test_full_gradients_reach_tol_on_a_smooth_loss(model, solver):
    found = fit(model, solver=solver)
    assert found.certificate_.converged
    assert_allclose(found.certificate_.primal, fit(model).certificate_.primal, rtol=1e-4)


@pytest.mark.parametrize("solver", ["gd", "sgd", "adam"])
@pytest.mark.parametrize("model", SMOOTH + CORNERED)
def test_history_is_the_objective_closing_on_the_optimum(model, solver):
    found, least = fit(model, solver=solver, max_iter=60), fit(model).certificate_.primal
    history, certificate = found.history_, found.certificate_
    assert len(history) == found.n_iter_ + 1
    assert_allclose(history.fun[-1], certificate.primal)
    assert_allclose(history.x[-1], np.r_[found.coef_.ravel(), found.intercept_])
    assert certificate.dual <= least * (1 + 1e-12) <= certificate.primal * (1 + 2e-12)
    assert certificate.primal < 1.01 * least < history.fun[0]


def test_the_convergence_plot_draws_each_class_of_a_fit():
    histories = fit(LinearSVC(), n_classes=3, solver="lbfgs").history_
    assert len(plot_convergence(dict(enumerate(histories))).lines) == 3
    assert fit(LinearSVC()).history_ is None


def test_random_state_fixes_the_minibatches():
    first, again = (fit(LinearSVC(), solver="sgd", max_iter=3) for _ in range(2))
    assert_array_equal(first.coef_, again.coef_)
    with pytest.warns(ConvergenceWarning, match="solver='auto'"):
        again.set_params(random_state=1).fit(*sample("SVC", 150))
    assert not np.array_equal(first.coef_, again.coef_)
