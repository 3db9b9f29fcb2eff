"""The report's figures, each as an image that is written into the page."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from widemargin.arrays import Floats
from widemargin.plot import plot_boundary, plot_margins
from widemargin.plot.held_out import plot_predictions, plot_residuals, plot_roc
from widemargin.workflow.findings import tested_rows
from widemargin.workflow.folds import sample_rows
from widemargin.workflow.study import Study
from widemargin.workflow.text import shorten

#: In inches. Small enough that the lettering can be read on a phone.
SIZE = 5.0, 3.9
#: Margins take a pass over the support vectors for each row, so a large table is sampled.
MOST_MEASURED = 5000
#: The axes' place in a figure. To have Matplotlib work it out would take a second drawing.
FRAME = 0.15, 0.13, 0.82, 0.84
#: The characters that fit across a figure.
LONGEST_LABEL = 58
_STYLE: dict[Any, Any] = {
    # The browser draws the text, with fonts for every script.
    "svg.fonttype": "none",
    "svg.hashsalt": "widemargin",
    "text.usetex": False,
    "axes.formatter.limits": (-3, 5),  # Longer numbers would not fit beside the frame.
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
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently")
        return {name: _as_image(plot) for name, plot in plots.items()}


def _plot_boundary(study: Study, X: Floats, y: Any, ax: Axes) -> None:
    plot_boundary(study.model.estimator_, X, y, ax=ax)
    if X.shape[1] == 2:
        across, up = (shorten(name, 35) for name in study.model.preprocessing_.feature_names)
        ax.set_xlabel(f"{across} (as the model sees it)", parse_math=False)
        ax.set_ylabel(f"{up} (as the model sees it)", parse_math=False)


def _as_image(plot: Callable[..., object]) -> str:
    figure = Figure(figsize=SIZE)
    plot(ax=(ax := figure.add_axes(FRAME)))
    legend = ax.get_legend()
    for text in [ax.xaxis.label, *(legend.get_texts() if legend else ())]:
        text.set_text(shorten(text.get_text(), LONGEST_LABEL))
    image = io.BytesIO()
    undated = dict.fromkeys(["Date", "Creator", "Type", "Format"])
    FigureCanvasSVG(figure).print_svg(image, metadata=undated)
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
