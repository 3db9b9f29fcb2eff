"""Every linear objective against an independent solver, on shapes that take every method."""

import clarabel
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from tests.oracle import dense
from widemargin import LinearSVC, LinearSVR
from widemargin.solvers.linear import multipliers, sweeps

MODELS = {
    "squared hinge": lambda **more: LinearSVC(**more),
    "hinge": lambda **more: LinearSVC(loss="hinge", **more),
    "l1": lambda **more: LinearSVC(penalty="l1", **more),
    "joint": lambda **more: LinearSVC(multi_class="crammer_singer", **more),
    "absolute": lambda **more: LinearSVR(**more),
    "tube": lambda **more: LinearSVR(epsilon=0.3, **more),
    "squared tube": lambda **more: LinearSVR(
        loss="squared_epsilon_insensitive", epsilon=0.3, **more
    ),
}
INTERCEPTS = {"free": {}, "penalised": {"intercept_scaling": 2}, "none": {"fit_intercept": False}}


def make_rows(shape, rng):
    if shape == "text":  # Coordinate ascent.
        return sparse.random_array((120, 3000), density=0.003, rng=rng, format="csr")
    if shape == "alike":  # Too correlated for that, so it is rotated.
        return rng.normal(size=(25, 3)) @ rng.normal(size=(3, 200)) + rng.random((25, 200)) / 20
    if shape == "flags":  # Compressed.
        return (rng.random((300, 20)) < 0.1) + 3.0 * (np.arange(20) == 0)
    return rng.normal(size=(700, 4)) * [1, 0.01, 30, 1] + [0, 0, 0, 20]


def make_task(name, shape):
    rng = np.random.default_rng(0)
    X = make_rows(shape, rng)
    signal = X @ rng.normal(size=X.shape[1])
    y = (signal - signal.mean()) / signal.std() + 0.5 * rng.normal(size=len(signal))
    if name == "joint":
        y = np.digitize(y, [-0.5, 0.5])
    elif isinstance(MODELS[name](), LinearSVC):
        y = y > 0.3
    return X, y, rng.uniform(0.5, 2, len(y))


def shortfalls(model, X, y):
    """The loss of a row is its worst shortfall: each is (rows × variables, offsets)."""
    constant = (model.intercept_scaling or 1) * model.fit_intercept
    rows = sparse.hstack([sparse.csr_array(X), np.full((len(y), 1), constant)]).tocsr()
    if isinstance(model, LinearSVR):
        return [(rows, -y - model.epsilon), (-rows, y - model.epsilon)]
    if model.multi_class == "ovr":
        return [(sparse.diags_array(1.0 - 2 * y) @ rows, np.ones(len(y)))]
    return [
        (
            sparse.hstack([sparse.diags_array(1.0 * (c == k) - (y == c)) @ rows for c in range(3)]),
            y != k,
        )
        for k in range(3)
    ]


def penalised(model, size, width):
    is_intercept = np.arange(size) % (width + 1) == width
    return ~is_intercept | (model.intercept_scaling is not None) | (not model.fit_intercept)


def is_squared(model):
    return model.loss.startswith("squared") and getattr(model, "multi_class", "ovr") == "ovr"


def objective(model, X, y, weights):
    coef = np.atleast_2d(model.coef_)
    intercepts = np.broadcast_to(model.intercept_, len(coef)) / (model.intercept_scaling or 1)
    theta = np.column_stack([coef, intercepts]).ravel()
    losses = np.max([A @ theta + b for A, b in shortfalls(model, X, y)], axis=0).clip(0)
    theta = theta[penalised(model, len(theta), X.shape[1])]
    penalty = np.abs(theta).sum() if getattr(model, "penalty", "") == "l1" else theta @ theta / 2
    return penalty + model.C * weights @ losses ** (2 if is_squared(model) else 1)


def optimum(model, X, y, weights):
    """Clarabel on the primal, over θ, the slacks, and for the L1 penalty the sizes of θ."""
    X = dense(X)[:, dense(X).any(axis=0)]
    pieces, n = shortfalls(model, X, y), len(y)
    size, costs = pieces[0][0].shape[1], model.C * weights
    is_l1, squared = getattr(model, "penalty", "") == "l1", is_squared(model)
    ridge, one, slack = 1.0 * penalised(model, size, X.shape[1]), sparse.eye(size), -sparse.eye(n)
    curvature = np.r_[ridge * (not is_l1), 2 * costs * squared, np.zeros(size * is_l1)]
    slope = np.r_[np.zeros(size), costs * (not squared), ridge if is_l1 else []]
    blocks = [[A, slack] for A, _ in pieces] + [[None, slack]]
    if is_l1:
        blocks = [[*row, None] for row in blocks] + [[one, None, -one], [-one, None, -one]]
    A = sparse.bmat(blocks, format="csc")
    b = np.r_[-np.concatenate([1.0 * b for _, b in pieces]), np.zeros(n + 2 * size * is_l1)]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    problem = sparse.diags(curvature, format="csc"), slope, sparse.csc_matrix(A), b
    found = clarabel.DefaultSolver(*problem, [clarabel.NonnegativeConeT(len(b))], settings).solve()
    assert "Solved" in str(found.status)
    return found.obj_val


def assert_true_bounds(model, X, y, weights):
    certificate, least = model.certificate_, optimum(model, X, y, weights)
    assert_allclose(certificate.primal, objective(model, X, y, weights), rtol=1e-9)
    assert certificate.dual <= least * (1 + 1e-6) + 1e-8
    assert certificate.primal >= least * (1 - 1e-6) - 1e-8
    return least


@pytest.mark.parametrize("shape", ["tall", "flags", "text", "alike"])
@pytest.mark.parametrize("intercept", INTERCEPTS)
@pytest.mark.parametrize("name", MODELS)
def test_reaches_the_optimum_that_clarabel_finds(name, intercept, shape):
    X, y, weights = make_task(name, shape)
    for C in 0.02, 20:
        model = MODELS[name](C=C, **INTERCEPTS[intercept]).fit(X, y, weights)
        least = assert_true_bounds(model, X, y, weights)
        assert model.certificate_.converged
        assert_allclose(model.certificate_.primal, least, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("shape", ["tall", "text"])
@pytest.mark.parametrize("name", MODELS)
def test_a_fit_that_is_cut_short_says_so_and_still_brackets_the_optimum(name, shape):
    X, y, weights = make_task(name, shape)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = MODELS[name](C=5, max_iter=1).fit(X, y, weights)
    assert_true_bounds(model, X, y, weights)
    assert (model.n_iter_, model.certificate_.converged) == (1, False)


@pytest.mark.parametrize("name", ["squared hinge", "hinge", "joint", "absolute"])
def test_wide_correlated_sparse_rows_go_on_to_conjugate_gradients(name):
    rng = np.random.default_rng(0)
    rare = sparse.random_array((1500, 2600), density=0.001, rng=rng)
    X = sparse.hstack([rng.normal(size=(1500, 3)) * 20, rare], format="csr")
    y = X[:, [0]].toarray().ravel() / 20 + rng.normal(size=1500)
    y = y if name == "absolute" else np.digitize(y, [0, 1] if name == "joint" else [0])
    model = MODELS[name](C=0.3).fit(X, y)
    assert_allclose(model.certificate_.primal, objective(model, X, y, np.ones(1500)), rtol=1e-9)
    assert model.certificate_.converged


@pytest.mark.parametrize("C", [0.01, 1, 1000])
@pytest.mark.parametrize("name", ["squared hinge", "hinge", "l1"])
def test_unscaled_columns_take_no_more_than_thrice_the_steps(name, C):
    raw, y = load_breast_cancer(return_X_y=True)
    model, scaled = MODELS[name](C=C).fit(raw, y), (raw - raw.mean(axis=0)) / raw.std(axis=0)
    assert model.certificate_.converged
    assert model.n_iter_ <= 3 * max(MODELS[name](C=C).fit(scaled, y).n_iter_, 40)
    assert_true_bounds(model, raw, y, np.ones(len(y)))


@pytest.mark.parametrize("name", ["squared hinge", "hinge", "absolute"])
def test_a_start_from_a_sample_ends_at_the_same_optimum(name):
    X, y, weights = make_task(name, "tall")
    model = MODELS[name]().fit(np.tile(X, (8, 1)), np.tile(y, 8), np.tile(weights, 8) / 8)
    assert_allclose(model.certificate_.primal, optimum(model, X, y, weights), rtol=1e-5)


@pytest.mark.parametrize("shape", ["tall", "flags"])
@pytest.mark.parametrize("name", ["squared hinge", "hinge", "tube"])
def test_stages_in_python_end_where_the_compiled_ones_do(name, shape, monkeypatch):
    X, y, weights = make_task(name, shape)
    compiled = MODELS[name]().fit(X, y, weights)
    monkeypatch.setattr(multipliers, "MOST_COMPILED", 0)
    interpreted = MODELS[name]().fit(X, y, weights)
    assert_allclose(interpreted.coef_, compiled.coef_, atol=1e-7)


def test_a_smooth_loss_on_text_gets_ten_digits_of_its_objective():
    rng = np.random.default_rng(0)
    X = normalize(sparse.random_array((8000, 20_000), density=0.002, rng=rng, format="csr"))
    assert X.nnz > sweeps.CACHED_ENTRIES
    y = X @ rng.normal(size=X.shape[1]) > 0
    model = LinearSVC().fit(X, y)
    assert_allclose(objective(model, X, y, np.ones(len(y))), model.certificate_.dual, rtol=1e-10)


@pytest.mark.parametrize("C", [1e3, 1e5])
def test_crammer_singer_separates_unscaled_classes_at_a_large_cost(C):
    X, y = load_digits(n_class=6, return_X_y=True)
    model = LinearSVC(multi_class="crammer_singer", C=C).fit(X, y)
    assert model.certificate_.converged
    assert model.score(X, y) == 1


def test_the_l1_penalty_converges_where_sparse_columns_nearly_interpolate():
    rng = np.random.default_rng(0)
    X = sparse.random_array((400, 1200), density=0.015, rng=rng, format="csr")
    y = rng.random(400) < 0.5
    model = LinearSVC(penalty="l1", C=1000).fit(X, y)
    assert model.certificate_.converged
    least = assert_true_bounds(model, X, y, np.ones(400))
    assert_allclose(model.certificate_.primal, least, rtol=1e-4)


@pytest.mark.parametrize("name", ["squared hinge", "l1", "joint", "tube"])
def test_empty_columns_get_no_weight_and_change_no_other(name):
    X, y, weights = make_task(name, "flags")
    places = np.arange(X.shape[1]) * 5000 + 7
    entries = sparse.csr_array(X)
    wide = sparse.csr_array((entries.data, places[entries.indices], entries.indptr), (300, 10**5))
    expected = np.atleast_2d(MODELS[name]().fit(X, y, weights).coef_)
    found = np.atleast_2d(MODELS[name]().fit(wide, y, weights).coef_)
    assert_allclose(found[:, places], expected, atol=1e-6)
    assert not np.delete(found, places, axis=1).any()


@pytest.mark.parametrize("name", ["hinge", "absolute"])
def test_an_intercept_that_lags_while_every_multiplier_is_at_a_bound_is_not_taken_for_done(name):
    X, y = np.random.default_rng(0).normal(size=(8, 400)) * 1e-4, np.arange(8) % 2
    weights = np.tile([300.0, 1.0], 4)
    model = MODELS[name](C=100).fit(X, y, weights)
    assert model.certificate_.converged
    assert_allclose(model.certificate_.primal, assert_true_bounds(model, X, y, weights), rtol=1e-5)


@pytest.mark.parametrize("name", ["squared hinge", "hinge", "joint", "tube"])
@pytest.mark.parametrize("rows", ["centred", "repeated", "nearly repeated", "one huge column"])
def test_wide_rows_that_their_products_hardly_tell_apart_reach_the_optimum(name, rows):
    X, y, weights = make_task(name, "alike")
    if rows == "centred":
        X -= X.mean(axis=0)
    elif rows == "one huge column":
        X[:, 0] *= 1e5
    else:
        X[15:] = X[:10] + (1e-4 * X[:10, ::-1] if rows == "nearly repeated" else 0)
    model = MODELS[name](C=20).fit(X, y, weights)
    assert model.certificate_.converged
    assert_allclose(model.certificate_.primal, assert_true_bounds(model, X, y, weights), rtol=1e-5)


def test_wide_rows_far_from_the_origin_are_fitted_exactly_at_a_large_cost():
    X, y = np.random.default_rng(0).normal(size=(90, 1500)) + 70, np.arange(90) % 2
    model = LinearSVR(C=3000, intercept_scaling=1).fit(X, y)
    shortest = np.linalg.lstsq(np.column_stack([X, np.ones(90)]), y)[0]
    assert model.certificate_.converged
    assert_allclose(model.certificate_.primal, shortest @ shortest / 2, rtol=1e-5)
