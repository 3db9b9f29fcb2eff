"""How a kernel fit closed in on its optimum."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from widemargin.analysis.boundaries import unwrap
from widemargin.analysis.rounds import rounds_of
from widemargin.arrays import Data
from widemargin.plot.canvas import add_legend, labelled_axes

#: float64 cannot tell a smaller gap from zero, which has no logarithm.
SMALLEST_SHOWN = 1e-16


def plot_gap(
    model: Any,
    X: Data = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a kernel model's KKT violation and duality gap, round by round.

    A fit measures the gap at its end only. Given the training rows, this fits a copy that measures
    it after every round.
    """
    rounds = rounds_of(model, X, y, sample_weight)
    ax = labelled_axes(ax, "round", "distance from the optimum", title)
    legend: dict[str, Artist] = {}
    for name, values in (("KKT violation", rounds.violation), ("relative duality gap", rounds.gap)):
        known = np.flatnonzero(np.isfinite(values))
        marker = "o" if len(known) == 1 else "." if len(known) < 80 else ""
        (legend[name],) = ax.plot(known, values[known].clip(SMALLEST_SHOWN), marker=marker)
    legend["tol"] = ax.axhline(unwrap(model)[0].tol, color="black", linewidth=1, linestyle="--")
    ax.set_yscale("log")
    ax.locator_params(axis="x", integer=True)
    ax.grid(alpha=0.3)
    add_legend(ax, legend)
    return ax
