"""A classifier's boundary, with its margins and its support vectors."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy import sparse

from widemargin.analysis.boundaries import REST, Sides, boundaries_of, unwrap
from widemargin.analysis.margins import Margins, margins
from widemargin.analysis.views import class_depths, other_direction, support_rows
from widemargin.arrays import Data, Floats, Indices, as_dense
from widemargin.plot.canvas import add_legend, labelled_axes

#: Points along each side of the plane, and the share of the data's range left free around it.
GRID, PADDING = 200, 0.12
MARKERS = "os^DvP"
#: A legend with more classes than this would hide the data.
MOST_NAMED = 12
#: More rows than this would hide each other, so a sample of them is drawn.
MOST_ROWS = 2000
BOUNDARY: dict[str, Any] = {"linewidth": 1.4, "linestyle": "-"}
MARGIN: dict[str, Any] = {"linewidth": 0.9, "linestyle": "--"}


def plot_boundary(
    model: Any,
    X: Data,
    y: Any,
    *,
    classes: tuple[Any, Any] | None = None,
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows, the boundary and the margins, and ring the support vectors.

    Two numeric columns are drawn as they are. Any other data is drawn as the decision value of one
    pair of classes against the leading other direction: the pair named by `classes`, or else the
    one with most slack. If X is not the training set, the rows on or inside the margin are ringed.
    """
    found, estimator = margins(model, X, y), unwrap(model)[0]
    boundaries, plane = boundaries_of(estimator), _as_plane(X, estimator)
    codes, labels, only = boundaries.encode(y), [*boundaries.classes.tolist(), "the rest"], None
    if classes is not None or plane is None:
        pairs = list(found.pairs.values())
        found = max(pairs, key=_trouble) if classes is None else found.between(*classes)
        only = boundaries.sides[pairs.index(found)]
    shown = np.sort(np.random.default_rng(0).permutation(len(found.rows))[:MOST_ROWS])
    rows = found.rows[shown]
    if not len(rows):
        raise ValueError(f"y has no rows of the classes {classes}.")

    if plane is not None:
        names = getattr(X, "columns", ("x₁", "x₂"))
        ax, points = labelled_axes(ax, str(names[0]), str(names[1]), title), plane[rows]
        _draw_regions(ax, model, X, points, only)
    elif only is not None:
        xlabel = f"decision value ({labels[only.negative]} ← → {labels[only.positive]})"
        ax = labelled_axes(ax, xlabel, "leading other direction", title)
        decisions = found.functional[shown] * only.signs(codes[rows])
        points = np.column_stack([decisions, other_direction(model, X, rows, decisions)])
        for level, style in ((-1, MARGIN), (0, BOUNDARY), (1, MARGIN)):
            ax.axvline(level, color="black", **style)

    assert ax is not None
    size = float(np.clip(6000 / len(rows), 8, 40))
    legend = _draw_rows(ax, points, codes[rows], labels, size)
    is_support = support_rows(model, X, only)
    ringed = found.position[shown] != "outside" if is_support is None else is_support[rows]
    name = "on or inside the margin" if is_support is None else "support vectors"
    ring = {"facecolors": "none", "edgecolors": "black", "linewidths": size**0.5 / 7}
    legend[name] = ax.scatter(points[ringed, 0], points[ringed, 1], s=3.5 * size, zorder=3, **ring)
    legend["margin"] = Line2D([], [], color="black", **MARGIN)
    if len(rows) < len(found.rows):
        legend[f"{len(rows):,} of {len(found.rows):,} rows shown"] = Line2D([], [], linestyle="")
    add_legend(ax, legend)
    return ax


def _trouble(pair: Margins) -> tuple[float, int]:
    return pair.slack.sum(), len(pair.rows)


def _as_plane(X: Data, estimator: Any) -> Floats | None:
    if getattr(estimator, "kernel", None) == "precomputed":
        return None
    X = X if hasattr(X, "shape") else np.asarray(X, dtype=object)
    if X.shape[1:] != (2,):
        return None
    try:
        plane = np.asarray(as_dense(X), dtype=np.float64)
    except (TypeError, ValueError):  # Categories, which a pipeline encodes.
        return None
    return plane if np.isfinite(plane).all() else None


def _colour(code: int) -> Any:
    return colormaps["tab10"](code % 10)


def _draw_regions(ax: Axes, model: Any, X: Data, points: Floats, only: Sides | None) -> None:
    low, high = points.min(axis=0), points.max(axis=0)
    room = PADDING * np.where(high > low, high - low, 1)
    across, up = np.meshgrid(*np.linspace(low - room, high + room, GRID).T)
    grid = np.column_stack([across.ravel(), up.ravel()])
    if hasattr(X, "columns") or sparse.issparse(X):
        grid = type(X)(grid) if sparse.issparse(X) else type(X)(grid, columns=X.columns)
    depths = class_depths(model, grid, only)
    for code in range(depths.shape[1]) if only is None else set(only) - {REST}:
        depth = depths[:, code].reshape(GRID, GRID)
        if depth.max() > 0:
            ax.contourf(across, up, depth, [0, depth.max()], colors=[_colour(code)], alpha=0.12)
        for level, style in ((0, BOUNDARY), (1, MARGIN)):
            if depth.min() < level < depth.max():
                plural = {f"{key}s": value for key, value in style.items()}
                ax.contour(across, up, depth, [level], colors="black", **plural)


def _draw_rows(
    ax: Axes, points: Floats, codes: Indices, labels: list[Any], size: float
) -> dict[str, Artist]:
    drawn: dict[str, Artist] = {}
    for code in np.unique(codes).tolist():
        style = {"color": _colour(code), "marker": MARKERS[code % len(MARKERS)], "linewidths": 0}
        across, up = points[codes == code].T
        drawn[str(labels[code])] = ax.scatter(across, up, s=size, zorder=2.5, **style)
    return drawn if len(drawn) <= MOST_NAMED else {}
