import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import SVC
from widemargin.plot import plot_boundary, plot_gap, plot_margins

X, y = load_iris(return_X_y=True)


def draw(plot, *arguments, **options):
    ax = plot(*arguments, ax=Figure().add_subplot(), **options)
    ax.figure.savefig(io.BytesIO())
    return ax


def names(ax):
    return [text.get_text() for text in ax.get_legend().texts]


def test_lines_lie_where_the_decision_is_zero_or_one_and_rings_on_the_support_vectors():
    frame = pd.DataFrame(X[50:, 2:], columns=["$a_$", "b"])
    labels = np.array(["", "_$x^$", "other"])[y[50:]]
    model = make_pipeline(StandardScaler(), SVC()).fit(frame, labels)
    ax = draw(plot_boundary, model, frame, labels)
    lines = [one for one in ax.collections if isinstance(one, ContourSet) and not one.filled]
    assert {line.levels[0] for line in lines} == {0, 1}
    for line in lines:
        points = pd.DataFrame(np.concatenate(line.allsegs[0]), columns=frame.columns)
        assert abs(model.decision_function(points)) == pytest.approx(line.levels[0], abs=0.01)
    rings = ax.collections[-1].get_offsets()
    assert np.array_equal(rings, frame.to_numpy()[np.sort(model[-1].support_)])
    assert (ax.get_xlabel(), names(ax)[0]) == ("$a_$", "_$x^$")


@pytest.mark.parametrize(
    ("kernel", "data"), [("rbf", X), ("rbf", sparse.coo_matrix(X)), ("precomputed", rbf_kernel(X))]
)
def test_more_columns_show_the_hardest_pair_against_an_uncorrelated_direction(kernel, data):
    model = SVC(kernel=kernel, decision_function_shape="ovo").fit(data, y)
    ax = draw(plot_boundary, model, data, y)
    across, up = np.concatenate([one.get_offsets() for one in ax.collections[:2]]).T
    assert across.data == pytest.approx(model.decision_function(data)[50:, 2])
    assert np.corrcoef(across, up)[0, 1] == pytest.approx(0, abs=1e-9)
    assert names(ax)[:3] == ["1", "2", "support vectors"]


def test_new_rows_are_not_called_support_vectors():
    model = SVC().fit(X[::2], y[::2])
    ax = draw(plot_boundary, model, X[1::2], y[1::2], classes=np.array([1, 0]))
    assert names(ax)[:3] == ["0", "1", "on or inside the margin"]


@pytest.mark.parametrize("kind", ["functional", "geometric"])
def test_histogram_holds_every_row_once(kind):
    model = SVC().fit(X, y)
    ax = draw(plot_margins, model, X, y, kind=kind)
    assert ax.patches[-1].get_data().values.sum() == len(X)
    assert names(ax)[0] == f"misclassified ({(model.predict(X) != y).sum()})"


def test_gap_is_drawn_at_the_end_or_for_every_round():
    model = SVC().fit(X, y)
    assert len(draw(plot_gap, model).lines[1].get_xdata()) == 1
    violations, gaps = (line.get_xdata() for line in draw(plot_gap, model, X, y).lines[:2])
    assert len(gaps) == len(violations) - 1 > 1
