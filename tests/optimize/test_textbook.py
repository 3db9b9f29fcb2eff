import math
import re

import numpy as np
import pytest

from widemargin.optimize import gradient_descent

SQUARE = (lambda x: x**2, lambda x: 2 * x)
QUARTIC = (lambda x: x**3 + (x + 1) ** 4, lambda x: 3 * x**2 + 4 * (x + 1) ** 3)
CUBE = (lambda x: x**3, lambda x: 3 * x**2)

# The function, start, rate, max_iter and eps; then the updates, end, verdict and remedy.
WORKED_RUNS = [
    (SQUARE, 5, 0.8, 1000, 1e-5, 28, 3.070471107232419e-06, "minimum", "local minimum"),
    (SQUARE, 5, 1.1, 10, 0, 10, 30.958682112, "diverged", "Lower the rate"),
    (SQUARE, 5, 0.01, 150, 0, 150, 0.241480106217439, "limit", "still descending"),
    (SQUARE, 5, 1e-7, 1000, 1e-5, 1, 4.999999, "stalled", "Raise the rate"),
    (QUARTIC, 3, 0.001, 500, 0, 500, -0.6613806780259526, "limit", "still descending"),
    (QUARTIC, 3, 0.03, 100, 0, 100, -2.808632756841755, "minimum", "local minimum"),
    (CUBE, 1, 0.01, 5000, 1e-5, 1790, 0.01824132700912326, "stalled", "towards the saddle at 0."),
]


@pytest.mark.parametrize("row", WORKED_RUNS)
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e12, 0), (1e-12, 0), (1, 1e9), (1, -1e12)])
def test_worked_runs_whatever_the_scale_and_shift_of_f(row, scale, shift):
    (f, slope), x0, alpha, max_iter, eps, updates, end, verdict, remedy = row
    result = gradient_descent(
        lambda x: scale * f(x) + shift, lambda x: scale * slope(x), x0, alpha / scale, max_iter, eps
    )
    assert (result.nit, result.verdict) == (updates, verdict)
    assert result.x == pytest.approx(end, rel=1e-12, abs=0)
    assert result.fun == pytest.approx(scale * f(end) + shift, rel=1e-11, abs=0)
    assert result.success == (verdict == "minimum")
    assert remedy in result.message


def test_vectors_follow_the_recurrence_bit_for_bit():
    curvatures, x = np.array([1.0, 7.0]), np.array([2.0, -3.0])
    result = gradient_descent(
        lambda x: curvatures @ x**2 / 2, lambda x: curvatures * x, x, 0.1, 9, 0
    )
    for recorded in result.history.x:
        np.testing.assert_array_equal(recorded, x)
        x = x - 0.1 * (curvatures * x)
    assert len(result.history) == 10


@pytest.mark.parametrize(
    ("function", "x0", "alpha"),
    [(SQUARE, 5, 1.1), (SQUARE, 5, 1.0), (SQUARE, 5, 1e-7), (QUARTIC, 3, 0.5), (QUARTIC, -0.5, 9)],
)
def test_the_suggested_rate_works(function, x0, alpha):
    failed = gradient_descent(*function, x0, alpha)
    suggested = float(re.search(r"try (\S+)\.$", failed.message)[1])
    assert not failed.success
    assert gradient_descent(*function, x0, suggested).success


@pytest.mark.parametrize(
    ("f", "slope", "x0", "verdict"),
    [
        (*CUBE, 0, "saddle"),
        (np.cos, lambda x: -np.sin(x), 0, "maximum"),
        (lambda x: 7.0, lambda x: 0.0, 3, "flat"),
        (*CUBE, -1, "unbounded"),
        (lambda x: x[0] ** 2 - x[1] ** 2, lambda x: [2 * x[0], -2 * x[1]], [1, 0], "saddle"),
        (np.log, lambda x: 1 / x, 0.3, "not finite"),
        (np.log, lambda x: 1 / x, -1, "not finite"),
    ],
)
def test_reports_what_is_not_a_minimum_and_stays_there(f, slope, x0, verdict):
    result = gradient_descent(f, slope, x0, 0.1)
    assert (result.verdict, result.success) == (verdict, False)
    assert np.isfinite(result.x).all()


def test_creeping_very_close_to_an_inflection_is_no_minimum():
    assert not gradient_descent(*CUBE, 1e-4, 0.01).success


def test_overflow_ends_a_diverging_run_at_its_last_finite_point():
    result = gradient_descent(*SQUARE, 5, 10, max_iter=10_000, eps=0)
    assert result.verdict == "diverged"
    assert result.x == pytest.approx(5 * (-19.0) ** result.nit)


def test_a_long_history_is_thinned_and_keeps_both_ends():
    result = gradient_descent(*SQUARE, 5, 1e-5, max_iter=25_001, eps=0)
    history = result.history
    assert 5000 < len(history) <= 10_000
    assert (history.iteration[0], history.iteration[-1]) == (0, 25_001)
    np.testing.assert_allclose(history.x, 5 * (1 - 2e-5) ** history.iteration, rtol=1e-10)


@pytest.mark.parametrize(
    ("name", "value"), [("alpha", 0), ("alpha", np.nan), ("max_iter", 2.5), ("eps", -1)]
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        gradient_descent(*SQUARE, 5, **{"alpha": 0.1, name: value})


def test_a_run_far_down_an_endless_slope_is_unbounded():
    assert gradient_descent(lambda x: -x * x, lambda x: -2 * x, 5, 0.1).verdict == "unbounded"


def test_only_the_methods_own_steps_can_raise_a_domain_error():
    functions = lambda x: x * math.log(x), lambda x: 1 + math.log(x)
    assert gradient_descent(*functions, 5, 0.01, max_iter=10).verdict == "limit"
    with pytest.raises(ValueError, match=r"math domain|positive input"):
        gradient_descent(*functions, 5, 10)
