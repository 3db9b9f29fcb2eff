import io
import math

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.optimize import rosen

from widemargin.optimize import minimize
from widemargin.plot import plot_gradient_descent, plot_path, plot_tangent

SQUARE = (lambda x: x**2, lambda x: 2 * x)


@pytest.fixture
def ax():
    axes = Figure().add_subplot()
    yield axes
    axes.figure.savefig(io.BytesIO())  # Bad text and bad limits fail only when they are drawn.


def test_the_steps_are_joined_dots_on_the_curve_with_both_ends_labelled(ax):
    assert plot_gradient_descent(*SQUARE, 5, 0.8, 3, (-6, 6), (-1, 30), "$x_$", ax=ax) is ax
    curve, steps = ax.lines
    np.testing.assert_allclose(curve.get_ydata(), curve.get_xdata() ** 2)
    np.testing.assert_allclose(steps.get_xydata(), [[x, x * x] for x in (5, -3, 1.8, -1.08)])
    assert (steps.get_marker(), steps.get_linestyle()) == ("o", "-")
    assert [text.get_text() for text in ax.texts] == ["start: x = 5", "end: x = -1.08"]
    assert (ax.get_xlim(), ax.get_ylim(), ax.get_title()) == ((-6, 6), (-1, 30), "$x_$")


def test_labels_can_be_left_out(ax):
    assert not plot_gradient_descent(*SQUARE, 5, 0.1, 3, annotate_start_end=False, ax=ax).texts


def test_a_run_that_overflows_shows_its_first_steps(ax):
    plot_gradient_descent(*SQUARE, 5, 1.5, 5000, ax=ax)
    left, right = ax.get_xlim()
    assert -1000 < left < -40
    assert 20 < right < 1000
    assert ax.texts[1].get_text().endswith("out of view")


def test_the_view_may_reach_outside_the_domain(ax):
    plot_gradient_descent(lambda x: x - math.log(x), lambda x: 1 - 1 / x, 9, 0.5, 60, ax=ax)
    x, y = ax.lines[0].get_data()
    assert x.min() < 0
    np.testing.assert_array_equal(np.isnan(y), x <= 0)


def test_two_variables_are_drawn_over_contours(ax):
    result = minimize(rosen, [-1.2, 1])
    plot_path(rosen, result, ax=ax)
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), result.history.x)
    (contours,) = ax.collections
    on_the_highest = contours.get_paths()[-1].vertices
    np.testing.assert_allclose(rosen(on_the_highest.T), contours.levels[-1], rtol=0.01)


def test_three_variables_are_refused():
    with pytest.raises(ValueError, match="plot_convergence"):
        plot_path(rosen, minimize(rosen, [1, 1, 1]))


def test_the_tangent_touches_with_the_slope(ax):
    x, y = plot_tangent(*SQUARE, 3, ax=ax).lines[1].get_data()
    np.testing.assert_allclose(y, 6 * x - 9)


def test_limits_may_be_arrays(ax):
    plot_tangent(np.sin, np.cos, 0, np.array([-1, 2]), ax=ax)
    plot_gradient_descent(np.sin, np.cos, 0, 0.1, 5, np.array([-3, 1]), np.array([-2, 2]), ax=ax)
    assert (ax.get_xlim(), ax.get_ylim()) == ((-3, 1), (-2, 2))
