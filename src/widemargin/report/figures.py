"""The report's figures, each as an image that is written into the page."""

import base64
import copy
import io
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from widemargin.arrays import Floats
from widemargin.plot import plot_boundary, plot_margins, plot_search
from widemargin.plot.held_out import plot_predictions, plot_residuals, plot_roc
from widemargin.workflow.findings import tested_rows
from widemargin.workflow.folds import sample_rows
from widemargin.workflow.study import Study
from widemargin.workflow.text import shorten

#: In inches. Small enough that the lettering can be read on a phone.
SIZE = 5.0, 3.9
#: Margins take a pass over the support vectors for each row, so a large table is sampled.
MOST_MEASURED = 5000
#: The characters that fit across a figure, and the font size at which one score fills a heat map.
LONGEST_LABEL, SCORES_ACROSS = 58, 60
_STYLE: dict[Any, Any] = {
    # The browser draws the text, with fonts for every script.
    "svg.fonttype": "none",
    "svg.hashsalt": "widemargin",
    "text.usetex": False,
    "legend.fontsize": "small",
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def draw_figures(study: Study, X: Floats) -> dict[str, str]:
    """Return an image's address for each figure that suits the study. X holds its features."""
    target, estimator, tested = study.data.target, study.model.estimator_, tested_rows(study)
    plots: dict[str, Callable[..., object]] = {}
    if target.classes is None:
        compared = tested.truth, tested.estimates, shorten(target.name, 40)
        plots["predictions"] = partial(plot_predictions, *compared)
        plots["residuals"] = partial(plot_residuals, *compared, estimator.epsilon)
    else:
        labels = [shorten(str(label), 40) for label in target.classes]
        rows = sample_rows(target, MOST_MEASURED, study.model.seed)
        plots["roc"] = partial(plot_roc, tested.truth, tested.estimates, labels)
        plots["boundary"] = partial(_plot_boundary, study, X[rows], target.values[rows])
        plots["margins"] = partial(plot_margins, estimator, X[rows], target.values[rows])
    for kernel, search in study.tuning.searches.items():
        plots[f"search {kernel}"] = partial(_plot_search, study, search)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing|Matplotlib currently|constrained_layout"
        )
        return {name: _as_image(plot) for name, plot in plots.items()}


def _plot_boundary(study: Study, X: Floats, y: Any, ax: Axes) -> None:
    plot_boundary(study.model.estimator_, X, y, ax=ax)
    if X.shape[1] == 2:
        across, up = (shorten(name, 35) for name in study.model.preprocessing_.feature_names)
        ax.set_xlabel(f"{across} (as the model sees it)", parse_math=False)
        ax.set_ylabel(f"{up} (as the model sees it)", parse_math=False)


def _plot_search(study: Study, search: Any, ax: Axes) -> None:
    if study.data.target.classes is None:  # Squared errors are hard to read in most units.
        search, variance = copy.copy(search), study.data.target.numbers.var()
        shares = 1 + search.cv_results_["mean_test_score"] / variance
        search.scoring, search.cv_results_ = None, search.cv_results_ | {"mean_test_score": shares}
    plot_search(search, ax=ax)
    ax.tick_params(axis="x", labelrotation=40)
    for score in ax.texts:
        score.set_fontsize(min(score.get_fontsize(), SCORES_ACROSS / len(search.Cs_)))


def _as_image(plot: Callable[..., object]) -> str:
    figure = Figure(figsize=SIZE, layout="constrained")
    plot(ax=(ax := figure.add_subplot()))
    legend = ax.get_legend()
    for text in [ax.xaxis.label, *(legend.get_texts() if legend else ())]:
        text.set_text(shorten(text.get_text(), LONGEST_LABEL))
    image = io.BytesIO()
    figure.savefig(
        image, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Type", "Format"])
    )
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
