"""How fast runs approach the least value."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from widemargin.optimize import History, Result
from widemargin.plot.canvas import add_legend, labelled_axes

Run = Result | History

# A diverging run is cut off this many times above the highest start, or it would flatten the rest.
HEADROOM = 1e4


def plot_convergence(
    runs: Mapping[Any, Run] | Sequence[Run] | Run,
    *,
    optimum: float | None = None,
    against: Literal["iteration", "nfev"] = "iteration",
    title: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each run's distance from the `optimum` value of f, on a logarithmic scale.

    `runs` is a result or a history, a list of them, or a dict of them by name. Without `optimum`,
    the lowest value of any run stands in for it, or the highest for runs of `maximize`.
    """
    named = _by_name(runs)
    if against not in ("iteration", "nfev"):
        raise ValueError(f"against must be 'iteration' or 'nfev', not {against!r}.")
    histories = [run.history if isinstance(run, Result) else run for run in named.values()]
    ylabel = "|f − optimum|" if optimum is not None else "|f − best value found|"
    ax = labelled_axes(ax, "iteration" if against == "iteration" else "evaluations", ylabel, title)
    if optimum is None:
        sign = histories[0].sign
        optimum = sign * min(np.fmin.reduce(sign * history.fun) for history in histories)

    gaps = [np.abs(history.fun - optimum) for history in histories]
    visible = np.concatenate([[], *(gap[(gap > 0) & np.isfinite(gap)] for gap in gaps)])
    # A gap of zero has no logarithm; its line leaves through the bottom of the figure.
    bottom = visible.min() / 3 if visible.size else 0.1
    highest_start = np.fmax.reduce([bottom, *(gap[0] for gap in gaps)])
    top = 3 * min(visible.max(initial=bottom), HEADROOM * float(highest_start))
    ax.set(yscale="log", ylim=(bottom, top))
    lines = {}
    for (name, run), history, gap in zip(named.items(), histories, gaps, strict=True):
        label = (
            f"{name} ({run.verdict})" if isinstance(run, Result) and not run.success else str(name)
        )
        steps, heights = getattr(history, against), np.clip(gap, bottom / 100, top * 100)
        (lines[label],) = ax.plot(steps, heights, marker="." if len(history) < 50 else "")
    ax.locator_params(axis="x", integer=True)
    ax.grid(alpha=0.3)
    if not isinstance(runs, Run):
        add_legend(ax, lines)
    return ax


def _by_name(runs: Any) -> dict[Any, Run]:
    if isinstance(runs, Run) or runs is None:
        runs = {"": runs}
    named = dict(runs if isinstance(runs, Mapping) else enumerate(runs))
    if not named:
        raise ValueError("There are no runs to draw.")
    for run in named.values():
        if not isinstance(run, Run):
            raise TypeError(
                f"A run must be a Result or a History, not {type(run).__name__}. A linear model's "
                "history_ is None under solver='auto', and a list for more than two classes."
            )
    return named
