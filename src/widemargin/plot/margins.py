"""How a classifier's margins are distributed."""

from typing import Any, Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from widemargin.analysis.margins import margins
from widemargin.arrays import Data, Floats
from widemargin.plot.canvas import add_legend, labelled_axes

POSITION_COLOURS = {
    "misclassified": "#d55e00",
    "inside": "#e69f00",
    "on": "#333333",
    "outside": "#56b4e9",
}
BINS = 40


def plot_margins(
    model: Any,
    X: Data,
    y: Any,
    *,
    kind: Literal["functional", "geometric"] = "functional",
    classes: tuple[Any, Any] | None = None,
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a histogram of the rows' margins, coloured by where each row lies.

    With several classes a row counts against its nearest rival, unless `classes` names one pair.
    """
    if kind not in ("functional", "geometric"):
        raise ValueError(f"kind must be 'functional' or 'geometric', not {kind!r}.")
    found = margins(model, X, y)
    found = found if classes is None else found.between(*classes)
    values, position = getattr(found, kind), found.position
    if not (len(values) and np.isfinite(values).all()):
        raise ValueError(f"There are no {kind} margins to draw: no rows, or a ‖w‖ of 0 or NaN.")
    edge = 1.0 if kind == "functional" else found.width
    label = (
        "functional margin, y f(x)" if kind == "functional" else "geometric margin, y f(x) / ‖w‖"
    )
    ax = labelled_axes(ax, label, "rows", title)
    bins, below = _bin_edges(values, edge), 0
    legend: dict[str, Artist] = {}
    for name, colour in POSITION_COLOURS.items():
        heights = below + np.histogram(values[position == name], bins)[0]
        legend[f"{name} ({found.counts[name]:,})"] = ax.stairs(
            heights, bins, baseline=below, fill=True, color=colour, linewidth=0
        )
        below = heights
    legend["boundary"] = ax.axvline(0, color="black", linewidth=1)
    if kind == "functional" or len(found.pairs) <= 1:  # Each pair has a width of its own.
        legend["margin"] = ax.axvline(edge, color="black", linewidth=1, linestyle="--")
    ax.locator_params(axis="y", integer=True)
    add_legend(ax, legend)
    return ax


def _bin_edges(values: Floats, margin: float) -> Floats:
    """Put an edge on the boundary, and the margin in the middle of a bin with the rows on it."""
    low, high = min(values.min(), 0), max(values.max(), margin)
    step = (high - low) / BINS
    if step < 2 * margin:
        step = margin / (int(margin / step) + 0.5)
    return step * np.arange(np.floor(low / step), np.floor(high / step) + 2)
