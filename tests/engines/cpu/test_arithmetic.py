"""Each fast path against the kernel's plain float64 definition."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from tests.oracle import gram
from tests.samples import sample
from widemargin import SVC, SVR
from widemargin.engines.cpu import CpuEngine
from widemargin.engines.cpu.lanes import aligned
from widemargin.engines.cpu.links import blank_tile, link_in_place
from widemargin.engines.interface import Accuracy, Resources
from widemargin.estimators.pairs import count_votes
from widemargin.kernels import RBF, Linear, Link, Polynomial, Sigmoid
from widemargin.problem import Expansion


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("link", "degree", "exact", "is_relative"),
    [
        (Link.EXP2, 1, np.exp2, True),
        (Link.TANH, 1, np.tanh, False),
        *((Link.POWER, n, lambda t, n=n: t**n, True) for n in (0, 1, 2, 5)),
    ],
)
def test_links_reach_their_formats_precision(link, degree, exact, is_relative, dtype):
    t = np.linspace(-55, 55, 10_000).astype(dtype)
    values, run = blank_tile(dtype, len(t))
    values[:] = t
    link_in_place(run, int(link), degree)
    bound = 16 * np.finfo(dtype).eps
    limits = {"rtol": bound} if is_relative else {"rtol": 0, "atol": bound}
    assert_allclose(values, exact(t.astype(float)), **limits)


@pytest.mark.parametrize(
    "kernel", [RBF(0.1), Linear(), Polynomial(3, 0.1, 1), Sigmoid(0.1, -1)], ids=repr
)
@pytest.mark.parametrize(
    ("columns", "density"),
    [(9, 1), (20, 0.8), (20, 0.3), (80, 1), (250, 0.4), (300, 0.05), (2000, 0.01)],
)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_decisions_equal_the_definition(kernel, columns, density, form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1501, columns)) * (rng.random((1501, columns)) < density)
    vectors, queries = X[:333], X[333:]
    coefficients = rng.normal(size=(2, 333)) * (rng.random((2, 333)) < 0.7)
    outputs = np.array([[0, 1], [0, 2], [1, 2]])
    expansion = Expansion(coefficients, np.array([0, 100, 130, 333]), outputs, np.arange(3.0))
    full = np.zeros((333, 3))
    np.put_along_axis(full, outputs.repeat([100, 30, 203], axis=0), coefficients.T, axis=1)
    expected = kernel(queries, vectors) @ full + np.arange(3)
    engine = CpuEngine(kernel, form(vectors), Resources())
    assert_allclose(engine.decide(form(queries), expansion, Accuracy()), expected, atol=1e-10)
    rough = engine.decide(form(queries), expansion, Accuracy(signs_only=True))
    assert_array_equal(np.sign(rough), np.sign(expected))
    assert_allclose(rough, expected, atol=1e-5 * np.abs(expected).max())


def test_an_aligned_arrays_length_does_not_depend_on_its_address():
    arrays = [aligned(np.float32, 5) for _ in range(100)]
    assert {(len(array), array.ctypes.data % 64) for array in arrays} == {(5, 0)}


def test_predict_follows_float64_on_rows_next_to_the_boundary():
    X, y = sample("SVC", 1500)
    model = SVC(C=1000).fit(X, y)
    is_positive = model.decision_function(X) > 0
    inside, outside = X[is_positive][:700], X[~is_positive][:700]
    for _ in range(22):
        middle = (inside + outside) / 2
        is_inside = model.decision_function(middle)[:, None] > 0
        inside, outside = np.where(is_inside, middle, inside), np.where(is_inside, outside, middle)
    rows = np.vstack([inside, outside])
    assert_array_equal(model.predict(rows), np.repeat([1, 0], 700))


def test_the_vote_follows_float64_on_rows_next_to_a_change_of_winner():
    X, y = sample("SVC", 1500, n_classes=4)
    model = SVC(C=1000, decision_function_shape="ovo").fit(X, y)

    def winners(rows):
        return count_votes(model.decision_function(rows) > 0, 4).argmax(axis=1)

    inside, outside = X[:750], X[750:]
    for _ in range(24):
        middle = (inside + outside) / 2
        is_inside = (winners(middle) == winners(inside))[:, None]
        inside, outside = np.where(is_inside, middle, inside), np.where(is_inside, outside, middle)
    assert (winners(inside) != winners(outside)).sum() > 300
    rows = np.vstack([inside, outside])
    assert_array_equal(model.predict(rows), model.classes_[winners(rows)])


@pytest.mark.parametrize(("C", "tol"), [(1, 1e-3), (1000, 1e-3), (1, 1e-8)])
def test_a_regressors_rounding_stays_within_tol(C, tol):
    X, y = sample("SVR", 1200, n_columns=4)
    model = SVR(C=C, tol=tol).fit(X, y)
    expected = gram(model, X, model.support_vectors_, X) @ model.dual_coef_[0] + model.intercept_
    assert_allclose(model.predict(X), expected, rtol=0, atol=tol * y.std() / 2)
