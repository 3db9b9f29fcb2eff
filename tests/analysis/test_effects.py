import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.datasets import load_iris

from widemargin import SVC, SVR
from widemargin.analysis.effects import decision_gradients, feature_effects


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_gradients_agree_with_finite_differences(kernel, n_classes):
    X, y = (part[: 50 * n_classes] for part in load_iris(return_X_y=True))
    model = SVC(kernel=kernel, coef0=1, decision_function_shape="ovo").fit(X, y)
    expected = approx_fprime(X[70], lambda x: model.decision_function([x]).ravel(), 1e-7)
    found = np.concatenate(list(decision_gradients(model, X[70:71])))
    np.testing.assert_allclose(found, np.atleast_2d(expected), atol=1e-4)


def test_a_bend_has_a_size_but_no_direction():
    X = np.random.default_rng(0).uniform(-1, 1, (300, 3))
    model = SVR(C=100, epsilon=0.01).fit(X, X[:, 0] ** 2 - X[:, 1])
    sizes, directions = feature_effects(model, X)
    # The root mean squares of 2x and of 1, times the spread of a uniform column.
    np.testing.assert_allclose(sizes, np.array([2 / 3**0.5, 1, 0]) / 3**0.5, atol=0.06)
    np.testing.assert_allclose(directions[:2], [0, -1], atol=0.15)
