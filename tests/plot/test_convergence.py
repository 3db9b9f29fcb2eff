import io

import numpy as np
import pytest
from matplotlib.figure import Figure

from widemargin.optimize import gradient_descent, maximize
from widemargin.plot import plot_convergence


def descend(rate):
    return gradient_descent(lambda x: x**2, lambda x: 2 * x, 1, rate, 400, eps=0)


def test_each_run_is_a_named_line_and_a_diverging_one_does_not_flatten_the_rest():
    runs = {"_slow $x_$": descend(0.01).history, 3: descend(3)}
    ax = plot_convergence(runs, optimum=0, ax=Figure().add_subplot())
    ax.figure.savefig(io.BytesIO())
    np.testing.assert_allclose(ax.lines[0].get_ydata(), 0.98 ** (2 * np.arange(401)))
    assert [text.get_text() for text in ax.get_legend().texts] == ["_slow $x_$", "3 (diverged)"]
    assert ax.get_yscale() == "log"
    assert ax.get_ylim()[1] < 1e5


def test_a_run_of_maximize_closes_its_gap_too():
    result = maximize(lambda x: 7 - np.cosh(x[0]), 2)
    ax = plot_convergence(result, against="nfev", ax=Figure().add_subplot())
    evaluations, gaps = ax.lines[0].get_data()
    np.testing.assert_array_equal(evaluations, result.history.nfev)
    np.testing.assert_allclose(gaps[0], np.cosh(2) - 1)
    assert gaps[-1] < 1e-9


def test_a_list_of_runs_is_numbered_and_anything_else_is_named():
    ax = plot_convergence([descend(0.1), descend(0.2).history], ax=Figure().add_subplot())
    assert [text.get_text() for text in ax.get_legend().texts] == ["0", "1"]
    for runs in None, {"auto": None}:
        with pytest.raises(TypeError, match="None under solver='auto'"):
            plot_convergence(runs)
