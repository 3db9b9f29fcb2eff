import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine, make_classification
from sklearn.preprocessing import scale

from tests.oracle import recompute
from widemargin import SVC, SVR, NuSVC, NuSVR, OneClassSVM

X, y = make_classification(900, 6, n_informative=4, n_classes=3, flip_y=0.1, random_state=0)
CHANGES = [
    (SVC, {"C": 1.5}),
    (SVC, {"C": 0.7}),
    (SVC, {"gamma": 0.1}),
    (NuSVC, {"nu": 0.52}),
    (SVR, {"C": 1.5}),
    (NuSVR, {"C": 1.2, "nu": 0.48}),
    (OneClassSVM, {"nu": 0.48}),
]


def values(model, rows):
    if hasattr(model, "classes_"):
        model.set_params(decision_function_shape="ovo")
    return getattr(model, "decision_function", model.predict)(rows)


@pytest.mark.parametrize(("kind", "change"), CHANGES)
def test_a_nearby_fit_reaches_the_same_optimum_with_a_true_certificate(kind, change):
    warm = kind(warm_start=True, tol=1e-6).fit(X, y).set_params(**change).fit(X, y)
    cold = clone(warm).fit(X, y)
    assert np.allclose(values(warm, X), values(cold, X), atol=2e-3)
    truths = recompute(warm, X, None if kind is OneClassSVM else y)
    assert max(max(one.gap, one.violation) for one in truths) <= 1e-6


@pytest.mark.parametrize("kind", [SVC, NuSVC, SVR, NuSVR, OneClassSVM])
def test_the_same_fit_again_has_next_to_nothing_to_do(kind):
    repeated = np.r_[0:900, 0:200]
    model = kind(warm_start=True).fit(X[repeated], y[repeated])
    cold = np.sum(model.n_iter_)
    assert np.sum(model.fit(X[repeated], y[repeated]).n_iter_) < cold / 10


def test_without_warm_start_an_earlier_fit_changes_nothing():
    again = SVC(C=5).fit(X, y).set_params(C=1).fit(X, y)
    assert np.array_equal(again.dual_coef_, SVC().fit(X, y).dual_coef_)


@pytest.mark.parametrize("kind", [SVC, NuSVC, SVR, NuSVR, OneClassSVM])
def test_other_rows_classes_and_weights_give_the_cold_fit(kind):
    wine, labels = load_wine(return_X_y=True)
    wine, weights = scale(wine), np.random.default_rng(0).integers(0, 3, len(labels))
    model = kind(warm_start=True).fit(X, y)
    for data in [(wine, labels, weights), (wine[:130], labels[:130]), (X[:300], y[:300] > 0)]:
        cold = clone(model).fit(*data)
        assert np.allclose(values(model.fit(*data), data[0]), values(cold, data[0]), atol=1e-7)
