"""Functions on which a small gradient misleads."""

import numpy as np
import pytest
from numpy import exp, log
from scipy.special import logsumexp, softmax

from benchmarks import smooth_problems as smooth
from widemargin.optimize import METHODS, classify_point, minimize

CHANGES = [(1, 0), (1e12, 0), (1e-12, 0), (1, 1e9)]


def solve(f, x0, scale=1, shift=0, has_gradient=True, **settings):
    """`f` takes the variables one by one. Its gradient comes from a complex step."""

    def gradient(x):
        return scale * 1e100 * np.imag(f(*(x[:, None] + 1e-100j * np.eye(x.size))))

    jac = gradient if has_gradient else None
    return minimize(lambda x: scale * f(*x) + shift, x0, jac=jac, **settings)


@pytest.mark.parametrize("has_gradient", [True, False])
@pytest.mark.parametrize("method", [None, *METHODS])
@pytest.mark.parametrize(
    ("f", "x0", "end", "accuracy"),
    [
        (lambda x, y: x**2 + (y**2 - 1) ** 2, [1, 0], [0, 1], 1e-6),
        (lambda x: (x**2 - 1) ** 2, 0, [1], 1e-6),
        (lambda x: x**3, 0, None, None),
        (lambda x: -log(x), 1, None, None),
        (lambda x: 1e-8 * (x - 100) ** 2, 0, [100], 1e-5),
        # Its values cannot tell points apart that are nearer than √(1e9 ε) = 5e-4.
        (lambda x: 1e9 + (x - 3) ** 2, 0, [3], 1e-4),
    ],
)
def test_inputs_on_which_scipy_wrongly_reports_success(f, x0, end, accuracy, method, has_gradient):
    result = solve(f, x0, has_gradient=has_gradient, method=method, options={"maxiter": 1000})
    assert (result.verdict, result.success) == (("minimum", True) if end else ("unbounded", False))
    if end:
        np.testing.assert_allclose(np.abs(result.x), end, atol=accuracy, rtol=0)


@pytest.mark.parametrize("method", ["newton", "bfgs", "lbfgs"])
def test_a_gradient_sees_past_a_large_constant(method):
    result = solve(lambda x: 1e13 + np.cosh(x - 3), 0, method=method)
    assert result.x == pytest.approx(3, abs=1e-7)


HAVE_A_MINIMUM = {
    "degenerate": (lambda x: x**4, 1, 0),
    "degenerate, from on it": (lambda x, y: x**6 + y**2, [0, 0], 0),
    "straight valley": (lambda x, y: (x + y - 1) ** 2, [3, 1], 0),
    "distant valley": (lambda x, y: ((x + y) / 1e9 - 1) ** 2, [0, 0], 0),
    "circular valley": (lambda x, y: (x**2 + y**2 - 1) ** 2, [2, 1], 0),
    "hyperbolic valley, from its saddle": (lambda x, y: (x * y - 1) ** 2, [0, 0], 0),
    "crossing valleys": (lambda x, y: x**2 * y**2, [1, 2], 0),
    "unused variable": (lambda x, y: (x - 1) ** 2 + 0 * y, [0, 5], 0),
    "past an inflection": (lambda x: x**5 + x**6, 1, -((5 / 6) ** 5) / 6),
    "NaN below zero": (lambda x: x - log(x), 10, 1),
    "NaN close by": (lambda x: x * log(x), 5, -1 / np.e),
    "tiny variable": (lambda x: (1e9 * x - 3) ** 2, 0, 0),
    "mixed units": (lambda x, y: (1e6 * x - 1) ** 2 + (y / 1e6 - 1) ** 2, [0, 0], 0),
    "start next to zero": (lambda x, y: x**2 - 2 * x + 1 + y**2, [3, 1e-12], 0),
    "far from the origin": (
        lambda x, y: 100 * (y - 1e6 - (x - 1e6) ** 2) ** 2 + (1e6 + 1 - x) ** 2,
        [1e6 - 1, 1e6 + 1],
        0,
    ),
}


@pytest.mark.parametrize(("scale", "shift"), CHANGES)
@pytest.mark.parametrize("method", ["newton", "bfgs", "lbfgs"])
@pytest.mark.parametrize("name", HAVE_A_MINIMUM)
def test_awkward_minima_are_found(name, method, scale, shift):
    f, x0, least = HAVE_A_MINIMUM[name]
    result = solve(f, x0, scale, shift, method=method)
    assert result.verdict == "minimum"
    assert f(*result.x) == pytest.approx(least, abs=1e-9 + 1e-15 * shift)


@pytest.mark.parametrize("name", HAVE_A_MINIMUM)
def test_awkward_minima_are_found_without_a_gradient(name):
    f, x0, least = HAVE_A_MINIMUM[name]
    result = solve(f, x0, has_gradient=False)
    assert result.verdict == "minimum"
    assert result.fun == pytest.approx(least, abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("has_gradient", [True, False])
@pytest.mark.parametrize("method", [None, "bfgs", "lbfgs"])
def test_redundant_parameters_do_not_drift(method, has_gradient, seed):
    """A softmax is the same if one vector is added to every class's weights."""
    rng = np.random.default_rng(seed)
    X, Y = rng.standard_normal((60, 2)), np.eye(3)[rng.integers(3, size=60)]

    def loss(w):
        scores = X @ w.reshape(2, 3)
        return logsumexp(scores, axis=1).sum() - (scores * Y).sum()

    def gradient(w):
        return (X.T @ (softmax(X @ w.reshape(2, 3), axis=1) - Y)).ravel()

    result = minimize(loss, np.zeros(6), jac=gradient if has_gradient else None, method=method)
    assert result.verdict == "minimum"
    assert np.abs(gradient(result.x)).max() < 1e-5  # It is convex.
    assert np.abs(result.x).max() < 100


UNBOUNDED = {
    "inflection ahead": (lambda x: x**3, 1),
    "inflection beside a bowl": (lambda x, y: x**3 + y**2, [1, 1]),
    "inflection beside a flatter bowl": (lambda x, y: x**3 + y**4, [1, 1]),
    "Peano's: a minimum on every line": (lambda x, y: (y - x**2) * (y - 2 * x**2), [0, 0]),
    "level on every axis": (lambda x, y, z: x * y * z, [0, 0, 0]),
    "monkey saddle": (lambda x, y: x**3 - 3 * x * y**2, [0, 0]),
    "line": (lambda x: x, 0),
    "slow fall beside a bowl": (lambda x, y: y**2 - log(x), [1, 1]),
    "pole": (lambda x: log(x), 1.3),
    "overflow": (lambda x: -exp(x), 0),
}


@pytest.mark.parametrize(("scale", "shift"), CHANGES)
@pytest.mark.parametrize("method", [None, "lbfgs"])
@pytest.mark.parametrize("name", UNBOUNDED)
def test_a_function_with_no_floor_is_unbounded(name, method, scale, shift):
    assert solve(*UNBOUNDED[name], scale, shift, method=method).verdict == "unbounded"


@pytest.mark.parametrize(("scale", "shift"), CHANGES)
@pytest.mark.parametrize(
    ("f", "x0"),
    [(lambda x: 1 / x, 1), (lambda x: exp(-x), 0), (lambda x, y: exp(-x) + y**2, [0, 1])],
)
def test_an_asymptote_is_no_minimum(f, x0, scale, shift):
    assert solve(f, x0, scale, shift, method="lbfgs").verdict == "diverged"


def test_the_edge_of_the_domain_is_no_minimum_until_it_is_a_bound():
    unbound = minimize(lambda x: np.sqrt(x[0]), 2)
    assert not unbound.success
    assert "bounds" in unbound.message
    bound = minimize(lambda x: np.sqrt(x[0]), 2, jac=lambda x: 0.5 / np.sqrt(x), bounds=[(0, None)])
    assert (bound.verdict, bound.x[0]) == ("minimum", 0)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("wrong", [lambda x: -2 * x, lambda x: 2 * x - 1])
def test_a_wrong_gradient_is_no_success_away_from_the_minimum(method, wrong):
    result = minimize(
        lambda x: x @ x, [3.0, 2.0], jac=wrong, method=method, options={"maxiter": 500}
    )
    assert not result.success or np.abs(result.x).max() < 1e-4


@pytest.mark.parametrize("method", ["bfgs", "lbfgs", "gd"])
def test_a_kink_on_the_way_down_is_no_minimum(method):
    result = minimize(
        lambda x: 10 * abs(x[0] - x[1]) + (x[0] + x[1]) ** 2,
        [3, 2.5],
        jac=lambda x: 10 * np.sign(x[0] - x[1]) * np.array([1, -1]) + 2 * x.sum(),
        method=method,
        options={"maxiter": 300},
    )
    assert not result.success or result.fun < 1e-6


@pytest.mark.parametrize(("scale", "shift"), CHANGES)
@pytest.mark.parametrize(
    ("f", "x", "verdict"),
    [
        (lambda x: x**2, 0, "minimum"),
        (lambda x: x**4, 0, "minimum"),
        (lambda x: -(x**4), 0, "maximum"),
        (lambda x: x**3, 0, "saddle"),
        (lambda x: x**3 + (x + 1) ** 4, -0.5, None),
        (lambda x: x**2, 0.1, None),
        (lambda x: x, 0, None),
        (lambda x: 0 * x, 1, "flat"),
        (lambda x: -exp(-(x**2)), 40, "flat"),
        (lambda x: log(x), -1, "not finite"),
        (lambda x: x[0] * x[1], [0, 0], "saddle"),
        (lambda x: -((x[0] + x[1]) ** 2), [1, -1], "maximum"),
        (lambda x: np.cos(x).sum(), [0, 0, 0], "maximum"),
        (lambda x: np.cos(x).sum(), [np.pi, 0, np.pi], "saddle"),
        (lambda x: np.cos(x).sum(), [np.pi] * 3, "minimum"),
        (lambda x: x[0] ** 2 + exp(-x[1]), [0, 800], "flat"),
    ],
)
def test_classify_point(f, x, verdict, scale, shift):
    assert classify_point(lambda x: scale * f(x) + shift, x) == verdict


@pytest.mark.parametrize("method", ["lbfgs", "newton"])
class TestManyVariables:
    """Beyond the size at which the Hessian is formed."""

    bowl = smooth.quadratic(2000, 100)

    def beside_a_bowl(self, f, slope, start, method):
        def both(x):
            value, gradient = self.bowl.both(x[1:])
            return value + f(x[0]), np.append(slope(x[0]), gradient)

        return minimize(both, np.append(start, self.bowl.start), jac=True, method=method)

    def test_one_slight_downward_direction_is_found(self, method):
        result = self.beside_a_bowl(
            lambda x: 1e-3 * (x**2 - 1) ** 2, lambda x: 4e-3 * x * (x**2 - 1), 0, method
        )
        assert result.success
        assert abs(result.x[0]) == pytest.approx(1, abs=1e-4)

    @pytest.mark.parametrize("start", [0, 0.5])
    def test_one_inflection_is_found(self, method, start):
        result = self.beside_a_bowl(lambda x: x**3, lambda x: 3 * x**2, start, method)
        assert result.verdict == "unbounded"

    def test_a_valley_is_a_minimum(self, method):
        rng = np.random.default_rng(0)
        matrix, target = rng.standard_normal((50, 300)), rng.standard_normal(50)
        result = minimize(
            lambda x: np.sum((matrix @ x - target) ** 2),
            np.zeros(300),
            jac=lambda x: 2 * (matrix @ x - target) @ matrix,
            method=method,
        )
        assert result.success
        assert result.fun < 1e-10


@pytest.mark.parametrize(("first", "verdict"), [(0, "maximum"), (np.pi, "saddle")])
def test_classify_point_with_many_variables(first, verdict):
    x = np.append(first, np.zeros(500))
    assert classify_point(lambda x: np.cos(x).sum(), x, lambda x: -np.sin(x)) == verdict


def test_a_run_that_crawls_along_a_valley_to_infinity_is_not_told_to_go_on():
    """Biggs's EXP6. Two of its exponentials can cancel ever more nearly, at ever larger weights."""
    t = np.arange(1, 14)[:, None] / 10

    def curve(a, b, c, d, e, f):
        return c * exp(-t * a) - d * exp(-t * b) + f * exp(-t * e)

    problem = smooth.squares(lambda x: curve(*x) - curve(1, 10, 1, 5, 4, 3), [1, 2, 1, 1, 1, 1])
    result = minimize(problem.both, problem.start, jac=True, options={"maxiter": 2000})
    assert (result.verdict, abs(result.x).max() > 300) == ("limit", True)
    assert "leads to infinity. Try another method" in result.message
    assert minimize(problem.both, problem.start, jac=True, method="bfgs").success


@pytest.mark.parametrize("has_gradient", [True, False])
@pytest.mark.parametrize("method", ["newton", "bfgs", "lbfgs"])
@pytest.mark.parametrize(
    ("f", "x0", "bounds", "least"),
    [
        # Each least value is where the gradient's equations are solved by hand.
        (lambda x, y: x**4 + y**4 - 2 * x**2 * y, [0, 0], None, -1 / 4),
        (lambda x, y: x**6 + y**6 - 3 * x**2 * y**2, [0, 0], None, -1),
        (lambda x, y: 100 + x**6 + y**6 - 3 * x**2 * y**2, [0, 0], [(-2, 0), (0, 2)], 99),
        (lambda x, y: 100 + x**4 + y**4 - 4 * x * y, [0, 0], [(0, 2), (0, 2)], 98),
    ],
)
def test_a_point_from_which_f_rises_along_the_axes_and_falls_between_them_is_left(
    f, x0, bounds, least, method, has_gradient
):
    result = solve(f, x0, has_gradient=has_gradient, method=method, bounds=bounds)
    assert (result.verdict, result.fun) == ("minimum", pytest.approx(least))
