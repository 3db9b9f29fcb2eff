import tracemalloc

import numpy as np
import pytest
import scipy.optimize
from scipy import sparse
from scipy.optimize import rosen, rosen_der, rosen_hess, rosen_hess_prod

from benchmarks import smooth_problems as smooth
from widemargin.optimize import METHODS, exponential_decay, maximize, minimize

STANDARD = {
    "Rosenbrock": smooth.rosenbrock(2),
    "Beale": smooth.beale(),
    "Booth": smooth.booth(),
    "Himmelblau": smooth.himmelblau(),
    "Wood": smooth.wood(),
    "ill-conditioned quadratic": smooth.quadratic(10, 1e4),
}
START = [-1.2, 1.0]


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e12, 0), (1e-12, 0), (1, 1e9)])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", STANDARD)
def test_every_method_solves_every_standard_problem(name, method, scale, shift):
    problem = STANDARD[name]

    def both(x):
        value, gradient = problem.both(x)
        return scale * value + shift, scale * gradient

    result = minimize(both, problem.start, jac=True, method=method)
    assert result.verdict == "minimum"
    np.testing.assert_allclose(result.x, problem.solution, rtol=1e-6)


@pytest.mark.parametrize("method", [None, "newton", "lbfgs"])
@pytest.mark.parametrize("name", STANDARD)
def test_finite_differences_solve_every_standard_problem(name, method):
    problem = STANDARD[name]
    result = minimize(problem.value, problem.start, method=method)
    assert result.success
    np.testing.assert_allclose(result.x, problem.solution, rtol=1e-6)


@pytest.mark.parametrize("method", ["newton", "bfgs", "lbfgs"])
@pytest.mark.parametrize("problem", [smooth.quadratic(20, 1e10), smooth.powell_singular(4)])
def test_methods_with_curvature_solve_singular_and_nearly_singular_problems(problem, method):
    result = minimize(problem.both, problem.start, jac=True, method=method)
    assert result.success
    np.testing.assert_allclose(result.x, problem.solution, atol=1e-5)


@pytest.mark.parametrize("n", [5, 150])
@pytest.mark.parametrize(
    "curvature",
    [
        {"hess": rosen_hess},
        {"hessp": rosen_hess_prod},
        {"hess": lambda x: sparse.csr_array(rosen_hess(x))},
        {"hess": lambda x: sparse.linalg.aslinearoperator(rosen_hess(x))},
    ],
)
def test_a_given_hessian_is_used_in_every_form(curvature, n):
    result = minimize(rosen, np.full(n, 1.3), jac=rosen_der, **curvature)
    assert result.success
    assert result.nhev >= result.nit
    np.testing.assert_allclose(result.x, 1, rtol=1e-7)


def test_lbfgs_with_a_full_memory_takes_the_steps_of_the_two_loop_recursion():
    problem, memory = smooth.quadratic(30, 100), 3
    options = {"maxcor": memory, "maxiter": 15}
    points = minimize(
        problem.both, problem.start, jac=True, method="lbfgs", options=options
    ).history.x
    gradients = np.array([problem.gradient(x) for x in points])
    steps, changes = np.diff(points, axis=0), np.diff(gradients, axis=0)
    for k in range(1, len(steps)):
        pairs = list(zip(steps[:k], changes[:k], strict=True))[-memory:]
        direction, weights = -gradients[k], []
        for s, y in reversed(pairs):
            weights.append(s @ direction / (s @ y))
            direction = direction - weights[-1] * y
        for (s, y), weight in zip(pairs, reversed(weights), strict=True):
            if s is pairs[0][0]:
                direction = (
                    direction * (pairs[-1][0] @ pairs[-1][1]) / (pairs[-1][1] @ pairs[-1][1])
                )
            direction = direction + (weight - y @ direction / (s @ y)) * s
        unit = direction / np.linalg.norm(direction)
        np.testing.assert_allclose(steps[k] / np.linalg.norm(steps[k]), unit, atol=1e-9)


def test_memory_grows_with_the_pairs_and_not_with_the_iterations():
    problem = smooth.quadratic(50_000, 300)
    tracemalloc.start()
    result = minimize(problem.both, problem.start, jac=True, options={"maxcor": 5})
    vectors = tracemalloc.get_traced_memory()[1] / (8 * 50_000)
    tracemalloc.stop()
    assert result.success
    assert vectors < 2 * 5 + 30 < result.nit
    assert result.history.x is None


@pytest.mark.parametrize(
    ("method", "second_point"),
    [
        ("gd", 1 - 0.2 - 0.16),
        ("momentum", 0.8 - 0.1 * (0.9 * 2 + 1.6)),
        ("nesterov", 0.62 - 0.1 * (0.9 * (0.9 * 2 + 1.24) + 1.24)),
        ("adam", 0.9 - 0.1 * (0.36 / 0.19) / np.sqrt((0.003996 + 0.00324) / 0.001999)),
    ],
)
def test_a_given_rate_follows_the_published_recurrence(method, second_point):
    options = {"rate": 0.1, "maxiter": 2}
    result = minimize(lambda x: x @ x, 1, jac=lambda x: 2 * x, method=method, options=options)
    assert result.x[0] == pytest.approx(second_point, abs=1e-8)
    assert (result.verdict, result.status) == ("limit", 1)


def test_a_schedule_sets_each_step():
    options = {"rate": exponential_decay(0.4, half_life=1), "maxiter": 3}
    result = minimize(lambda x: x @ x, 1, jac=lambda x: 2 * x, options=options)
    assert result.x[0] == pytest.approx(0.2 * 0.6 * 0.8)


def test_a_given_rate_backs_away_from_nan_and_leaves_a_maximum():
    options = {"rate": 1.5}
    assert minimize(lambda x: x[0] - np.log(x[0]), 0.1, options=options).x == pytest.approx(1)
    assert abs(minimize(lambda x: np.cos(x[0]), 0, options=options).x) == pytest.approx(np.pi)


@pytest.mark.parametrize("method", [None, *METHODS])
@pytest.mark.parametrize("n", [12, 300])
def test_bounds_give_the_active_set_solvers_answer_and_are_never_left(method, n):
    rng = np.random.default_rng(n)
    matrix, target = rng.standard_normal((2 * n, n)), 3 * rng.standard_normal(2 * n)
    expected = scipy.optimize.lsq_linear(matrix, target, (0, 0.3), method="bvls", tol=1e-14).x

    def both(x):
        assert ((x >= 0) & (x <= 0.3)).all()
        return np.sum((matrix @ x - target) ** 2), 2 * (matrix @ x - target) @ matrix

    result = minimize(both, np.ones(n), jac=True, method=method, bounds=[(0, 0.3)] * n)
    assert result.success
    np.testing.assert_allclose(result.x, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("f", "x0", "bounds", "end"),
    [
        (rosen, START, [(None, 0.5), (None, None)], [0.5, 0.25]),
        (rosen, START, scipy.optimize.Bounds(-2, 0.5), [0.5, 0.25]),
        (rosen, START, [(0.7, 0.7), (None, None)], [0.7, 0.49]),
        (lambda x: -(x[0] ** 2), [0], [(0, 2)], [2]),
        (lambda x: x[0] ** 3, [1], [(0, 2)], [0]),
        (lambda x: np.cos(x[0] - 1e-9), [0], [(0, 4)], [np.pi]),
        (lambda x: x[0] - x[1], [0, 0], [(-1, 1), (-1, 1)], [-1, 1]),
        (lambda x: (x[0] + 1) ** 2, [1], [(0, 1e-9)], [0]),
    ],
)
def test_finite_differences_stay_within_bounds(f, x0, bounds, end):
    seen = []
    result = minimize(lambda x: seen.append(x) or f(x), x0, bounds=bounds)
    assert result.success
    np.testing.assert_allclose(result.x, end, atol=1e-6)
    low, high = np.array(bounds, float).T if isinstance(bounds, list) else (bounds.lb, bounds.ub)
    assert not ((np.array(seen) < low) | (np.array(seen) > high)).any()


@pytest.mark.parametrize("name", ["BFGS", "l-bfgs-B", "Newton-CG", "trust-ncg", "TRUST-EXACT"])
def test_a_scipy_call_runs_unchanged(name):
    arguments = (lambda x, a: rosen(x - a), [0, 0], (2.0,), name, lambda x, a: rosen_der(x - a))
    result = minimize(*arguments, options={"gtol": 1e-8, "maxiter": 500, "disp": False})
    np.testing.assert_allclose(result["x"], 3, rtol=1e-7)
    np.testing.assert_allclose(result.hess_inv, np.linalg.inv(rosen_hess(np.ones(2))), rtol=1e-3)
    np.testing.assert_array_equal(result.hess_inv.todense(), result.hess_inv)
    assert np.abs(result.jac).max() <= 1e-8
    assert {"x", "fun", "nit", "nfev", "success", "status", "message"} <= set(result.keys())


def test_a_looser_tolerance_ends_sooner():
    problem = smooth.quadratic(200, 1e3)
    settings = [{}, {"tol": 1e-3}, {"options": {"gtol": 1e-2}}, {"options": {"ftol": 1e-6}}]
    default, *looser = (minimize(problem.both, problem.start, jac=True, **s) for s in settings)
    assert all(result.success and result.nit < default.nit for result in looser)


def test_counts_are_the_calls_made():
    calls = []
    result = minimize(
        lambda x: calls.append("f") or rosen(x),
        START,
        jac=lambda x: calls.append("g") or rosen_der(x),
    )
    assert (result.nfev, result.njev) == (calls.count("f"), calls.count("g"))
    assert 0 < result.verdict_njev < result.njev
    assert (result.history.fun[-1], result.history.iteration[-1]) == (result.fun, result.nit)


def test_all_kinds_of_callback_see_every_iteration_and_may_stop_the_run():
    points = []
    result = minimize(rosen, START, callback=points.append)
    np.testing.assert_array_equal(points, result.history.x[1:])

    def stop_below_one(intermediate_result):
        if intermediate_result.fun < 1:
            raise StopIteration

    stopped = minimize(rosen, START, callback=stop_below_one)
    assert (stopped.verdict, stopped.fun) == ("limit", stopped.history.fun[-1])
    assert stopped.fun < 1 <= stopped.history.fun[-2]
    assert minimize(rosen, START, callback=lambda x, state: state["nit"] == 3).nit == 3


@pytest.mark.parametrize("method", METHODS)
def test_functions_that_scribble_on_x_or_reuse_a_buffer_do_no_harm(method):
    x0, buffer = np.array([1.0, 2.0]), np.empty(2)

    def both(x):
        x -= 3
        return x @ x, np.multiply(x, 2, out=buffer)

    np.testing.assert_allclose(minimize(both, x0, jac=True, method=method).x, 3, rtol=1e-6)
    np.testing.assert_array_equal(x0, [1, 2])


@pytest.mark.parametrize("error", [ZeroDivisionError, ValueError, StopIteration, KeyboardInterrupt])
def test_the_users_exception_passes_through_from_any_call(error):
    def fails_at(count):
        calls = []

        def f(x):
            calls.append(x)
            if len(calls) == count:
                raise error("mine")
            return x[0] ** 4

        return f

    for count in range(1, minimize(fails_at(0), 0).nfev + 1, 3):
        with pytest.raises(error, match="mine"):
            minimize(fails_at(count), 0)


def test_maximize_speaks_of_the_function_as_given():
    result = maximize(
        lambda x: 5 - rosen(x), START, jac=lambda x: -rosen_der(x), hess=lambda x: -rosen_hess(x)
    )
    assert (result.verdict, result.success, result.fun) == ("maximum", True, pytest.approx(5))
    assert result.history.fun[0] == 5 - rosen(START)
    assert "rises without bound" in maximize(lambda x: x[0] ** 2, 0).message


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"method": "Nelder-Mead"}, "gd, momentum, nesterov, adam, newton, bfgs, lbfgs"),
        ({"x0": [[1, 2]]}, "1-D"),
        ({"x0": [np.nan, 1]}, "finite"),
        ({"fun": lambda x: x}, "one real number"),
        ({"fun": lambda x: None}, "one real number"),
        ({"fun": lambda x: (1.0, x)}, "jac=True"),
        ({"jac": True}, "value, gradient"),
        ({"jac": lambda x: [1, 2, 3]}, "3 entries for 2"),
        ({"jac": "exact"}, "jac must be"),
        ({"hess": lambda x: np.eye(3)}, "hess returned"),
        ({"bounds": [(0, 1)] * 3}, "each of the 2"),
        ({"bounds": [(0, 1), (2, 1)]}, "variable 1"),
        ({"constraints": [{"type": "eq"}]}, "only bounds"),
        ({"tol": -1}, "tol"),
        ({"options": {"rate": -1}}, "rate"),
        ({"method": "adam", "options": {"beta1": 1}}, "beta1"),
    ],
)
def test_bad_input_is_named(change, words):
    with pytest.raises(ValueError, match=words):
        minimize(**{"fun": rosen, "x0": START, **change})


def test_an_option_that_has_no_effect_is_named():
    with pytest.warns(UserWarning, match="maxitre"):
        minimize(rosen, START, options={"maxitre": 5})
