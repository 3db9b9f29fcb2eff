"""The heat map of a search."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.patches import Rectangle
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from widemargin.arrays import Floats
from widemargin.plot.canvas import labelled_axes

#: The colours span the scores above this quantile, or a few hopeless settings would take them all.
LOWEST_COLOURED = 0.25
#: With more cells a side than this, there is no room to write the scores in them.
MOST_LABELLED = 10


def plot_search(search: Any, *, title: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the mean score of each C and gamma of a fitted `SVCCV` or `SVRCV`, and frame the best.

    The search may be the last step of a `Pipeline`.
    """
    while hasattr(search, "steps"):
        search = search[-1]
    check_is_fitted(search)
    if not hasattr(search, "Cs_"):
        raise TypeError(f"plot_search draws an SVCCV or an SVRCV, not {type(search).__name__}.")
    has_gamma = search.gammas_ is not None
    results, count = search.cv_results_, len(search.cv_results_["params"])
    Cs, columns = np.unique(results["param_C"], return_inverse=True)
    gammas, rows = np.unique(results.get("param_gamma", np.ones(count)), return_inverse=True)
    means = np.empty((len(gammas), len(Cs)))
    means[rows, columns] = results["mean_test_score"]

    ax = labelled_axes(ax, "C", "gamma" if has_gamma else "", title)
    ax.set_xticks(range(len(Cs)), _labels(Cs), rotation=45 * (len(Cs) > 7))
    ax.set_yticks(range(len(gammas) * has_gamma), _labels(gammas) * has_gamma)
    _draw_scores(ax, means, f"mean {_score_name(search)} of {search.n_splits_} folds")
    corner = columns[search.best_index_] - 0.5, rows[search.best_index_] - 0.5
    ax.add_patch(Rectangle(corner, 1, 1, fill=False, color="red", lw=2.5, clip_on=False, zorder=3))
    return ax


def _draw_scores(ax: Axes, means: Floats, label: str) -> None:
    finite = means[np.isfinite(means)]
    lowest = np.quantile(finite, LOWEST_COLOURED)
    norm = Normalize(lowest if lowest < finite.max() else finite.min(), finite.max())
    image = ax.imshow(means, norm=norm, cmap="viridis", origin="lower", aspect="auto")
    bar = ax.figure.colorbar(image, ax=ax, extend="min" if finite.min() < norm.vmin else "neither")
    bar.set_label(label, parse_math=False)
    if max(means.shape) > MOST_LABELLED:
        return
    for (row, column), mean in np.ndenumerate(means):
        colour = "white" if norm(mean) < 0.6 else "black"
        text = f"{mean:.3f}" if 0.01 < np.abs(finite).max() < 100 else f"{mean:.3g}"
        ax.text(column, row, text, ha="center", va="center", color=colour, fontsize="small")


def _labels(values: Floats) -> list[str]:
    return [f"{value:.0f}" if 100 <= value < 1e6 else f"{value:.3g}" for value in values]


def _score_name(search: Any) -> str:
    if search.scoring is None:
        return "accuracy" if is_classifier(search) else "R²"
    return search.scoring.replace("_", " ") if isinstance(search.scoring, str) else "score"
