"""How held-out predictions compare with the truth: ROC curves, and residuals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from widemargin.arrays import Floats, Indices, Mask
from widemargin.plot.boundary import MOST_NAMED, MOST_ROWS
from widemargin.plot.canvas import add_legend, labelled_axes


def plot_roc(codes: Indices, probabilities: Floats, classes: Sequence[Any], ax: Axes) -> Axes:
    """Draw the second of two classes, or else each class against the rest."""
    labelled_axes(ax, "share of other rows taken for the class", "share of the class found", None)
    legend: dict[str, Artist] = {}
    for code in [1] if len(classes) == 2 else np.unique(codes):
        false, true = roc_points(codes == code, probabilities[:, code])
        name = f"{classes[code]} (area {np.trapezoid(true, false):.3f})"
        (legend[name],) = ax.plot(false, true, color=f"C{code % 10}")
    legend = legend if len(legend) <= MOST_NAMED else {}
    (legend["guessing (area 0.5)"],) = ax.plot([0, 1], [0, 1], "k--", linewidth=0.9)
    add_legend(ax, legend)
    return ax


def roc_points(is_member: Mask, scores: Floats) -> tuple[Floats, Floats]:
    """The shares of the other rows, and of the members, that pass each threshold in turn."""
    ranks = np.unique(-scores, return_inverse=True)[1]
    false, true = (np.bincount(ranks + 1, side).cumsum() for side in (~is_member, is_member))
    return false / false[-1], true / true[-1]


def plot_predictions(truth: Floats, predictions: Floats, name: str, ax: Axes) -> Axes:
    labelled_axes(ax, f"predicted {name}", f"actual {name}", None)
    _scatter(ax, predictions, truth)
    ax.axline((truth.mean(), truth.mean()), slope=1, color="black", linewidth=0.9)
    return ax


def plot_residuals(truth: Floats, predictions: Floats, name: str, tube: float, ax: Axes) -> Axes:
    labelled_axes(ax, f"predicted {name}", "actual − predicted", None)
    _scatter(ax, predictions, truth - predictions)
    ax.axhline(0, color="black", linewidth=0.9)
    for side in (-tube, tube):
        line = ax.axhline(side, color="black", linewidth=0.9, linestyle="--")
    add_legend(ax, {"margin: errors inside it cost nothing": line})
    return ax


def _scatter(ax: Axes, across: Floats, up: Floats) -> None:
    shown = np.random.default_rng(0).permutation(len(across))[:MOST_ROWS]
    ax.scatter(across[shown], up[shown], s=14, alpha=0.5, linewidths=0)
    ax.locator_params(axis="x", nbins=5)  # Leaves room for long numbers.
