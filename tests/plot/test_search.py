import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_iris

from widemargin import SVC, SVCCV
from widemargin.plot import plot_search

X, y = load_iris(return_X_y=True)


def test_cells_are_sorted_and_the_best_is_framed():
    search = SVCCV(Cs=[10, 0.01, 1], gammas=[5, 0.1]).fit(X, y)
    ax = plot_search(search, title="$x$", ax=Figure().add_subplot())
    means = search.cv_results_["mean_test_score"].reshape(3, 2)
    assert np.array_equal(ax.images[0].get_array(), means[[1, 2, 0]][:, [1, 0]].T)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0.01", "1", "10"]
    column, row = np.add(ax.patches[0].get_xy(), 0.5).astype(int)
    assert search.best_params_ == {"C": [0.01, 1, 10][column], "gamma": [0.1, 5][row]}
    assert not ax.title.get_parse_math()


def test_a_kernel_without_gamma_has_one_row():
    ax = plot_search(SVCCV(kernel="linear", Cs=[1, 2]).fit(X, y), ax=Figure().add_subplot())
    assert ax.images[0].get_array().shape == (1, 2)


def test_other_estimators_are_refused():
    with pytest.raises(TypeError, match="not SVC"):
        plot_search(SVC().fit(X, y))
