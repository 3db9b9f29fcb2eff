"""A function of one or two variables, with its tangent or with a run's steps."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from widemargin.optimize import Result, Verdict, gradient_descent
from widemargin.optimize.vectors import Vector
from widemargin.plot.canvas import add_legend, labelled_axes

Limits = tuple[float, float] | None

CURVE, STEPS = "tab:blue", "tab:red"
CURVE_SAMPLES, GRID_SAMPLES = 400, 100
# A run that flies off is shown until it is this many first steps from its start.
FLIGHT = 30
# Matplotlib's transforms overflow on points further than this many views away.
OFF_VIEW = 1e4


def plot_tangent(
    f: Callable[[Any], Any],
    grad_fn: Callable[[Any], Any],
    x0: float,
    xlim: Limits = None,
    ylim: Limits = None,
    title: str | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw a function of one variable and its tangent at x0."""
    ax = labelled_axes(ax, "x", "f(x)", title)
    value, slope = f(x0), grad_fn(x0)
    half_width = max(abs(x0), 1.0) * 1.5
    left, right = (x0 - half_width, x0 + half_width) if xlim is None else xlim
    curve = _draw_curve(ax, f, (left, right))
    ends = x0 + np.array([-1, 1]) * (right - left) / 4
    (tangent,) = ax.plot(ends, value + slope * (ends - x0), "--", color=STEPS)
    ax.plot(x0, value, "o", color=STEPS)
    ax.set(xlim=(left, right), ylim=ylim)
    add_legend(ax, {"f": curve, f"tangent at {x0:g}, slope {slope:.4g}": tangent})
    return ax


def plot_gradient_descent(
    f: Callable[[Any], Any],
    grad_fn: Callable[[Any], Any],
    x0: ArrayLike,
    alpha: float,
    n_iters: int = 100,
    xlim: Limits = None,
    ylim: Limits = None,
    title: str | None = None,
    annotate_start_end: bool = True,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Make `n_iters` updates of `gradient_descent`, and draw them as `plot_path` does."""
    result = gradient_descent(f, grad_fn, x0, alpha, n_iters, eps=0)
    return plot_path(f, result, xlim, ylim, title, annotate_start_end, ax=ax)


def plot_path(
    f: Callable[[Any], Any],
    result: Result,
    xlim: Limits = None,
    ylim: Limits = None,
    title: str | None = None,
    annotate_start_end: bool = True,
    *,
    names: Sequence[str] = ("x", "y"),
    ax: Axes | None = None,
) -> Axes:
    """Draw a run's steps as joined dots: on f's curve, or for two variables over its contours."""
    size, history = np.size(result.x), result.history
    if size > 2 or history.x is None:
        raise ValueError(f"A path needs 1 or 2 variables, not {size}; use plot_convergence.")
    points = history.x.reshape(len(history), size)
    path = points if size == 2 else np.column_stack([points, history.fun])
    shown = path[: _count_in_view(points, result.verdict)]
    title = f"{result.verdict} at step {result.nit}" if title is None else title
    ax = labelled_axes(ax, names[0], names[1] if size == 2 else f"f({names[0]})", title)
    xlim = _around(shown[:, 0]) if xlim is None else xlim
    if size == 2:
        ylim = _around(shown[:, 1]) if ylim is None else ylim
        _draw_contours(ax, f, xlim, ylim)
    else:
        curve = _draw_curve(ax, f if np.ndim(result.x) == 0 else lambda x: f(np.array([x])), xlim)
        is_seen = (path[:, 0] >= min(xlim)) & (path[:, 0] <= max(xlim))
        ylim = _height(np.asarray(curve.get_ydata()), path[is_seen, 1]) if ylim is None else ylim
    ax.set(xlim=xlim, ylim=ylim)
    low, span = np.array([xlim[0], ylim[0]]), np.array([xlim[1] - xlim[0], ylim[1] - ylim[0]])
    is_drawable = (np.abs(path - low) < OFF_VIEW * np.abs(span)).all(axis=1)
    ax.plot(*np.where(is_drawable, path.T, np.nan), "o-", color=STEPS, markersize=4, linewidth=1)
    if annotate_start_end:
        for word, index, lift in [("start", 0, 1), ("end", -1, -1)]:
            numbers = ", ".join(f"{number:.4g}" for number in points[index])
            place = f"({numbers})" if size == 2 else f"{names[0]} = {numbers}"
            _label(ax, f"{word}: {place}", (path[index] - low) / span, lift)
    return ax


def _count_in_view(points: Vector, verdict: Verdict) -> int:
    if verdict not in (Verdict.DIVERGED, Verdict.UNBOUNDED) or len(points) < 2:
        return len(points)
    distances = np.abs(points - points[0]).max(axis=1)
    unit = max(distances[1], np.abs(points[0]).max())
    return int(np.argmax(np.append(distances > FLIGHT * unit, True)))


def _around(values: Vector) -> tuple[float, float]:
    low, high = values.min(), values.max()
    span = high - low
    margin = span / 5 if span > 1e-3 * abs(high) else max(abs(high) / 2, 1.0)
    return low - margin, high + margin


def _height(curve: Vector, steps: Vector) -> tuple[float, float]:
    """Room for the steps, and for as much of the curve as does not dwarf them."""
    values = np.concatenate([curve, steps])
    values, steps = values[np.isfinite(values)], steps[np.isfinite(steps)]
    low, high = (values.min(), values.max()) if values.size else (0.0, 0.0)
    if steps.size and (span := np.ptp(steps)) > 1e-3 * (high - low):
        low, high = max(low, steps.min() - span), min(high, steps.max() + span / 2)
    margin = (high - low) / 8 or max(abs(high), 1.0)
    return low - margin, high + margin


def _sample(f: Callable[[Any], Any], x: Any) -> float:
    try:
        with np.errstate(all="ignore"):
            value = float(np.asarray(f(x)).item())
    except (ArithmeticError, ValueError):  # The view may reach outside the function's domain.
        return math.nan
    return value if abs(value) < 1e300 else math.nan


def _draw_curve(ax: Axes, f: Callable[[Any], Any], xlim: tuple[float, float]) -> Any:
    grid = np.linspace(*xlim, CURVE_SAMPLES)
    ax.grid(alpha=0.3)
    return ax.plot(grid, [_sample(f, x) for x in grid], color=CURVE)[0]


def _draw_contours(
    ax: Axes, f: Callable[[Any], Any], xlim: tuple[float, float], ylim: tuple[float, float]
) -> None:
    xs, ys = np.linspace(*xlim, GRID_SAMPLES), np.linspace(*ylim, GRID_SAMPLES)
    values = np.array([[_sample(f, np.array([x, y])) for x in xs] for y in ys])
    if np.isnan(values).all():
        return
    # Levels by share of the area, closer together near the bottom, suit any function's scale.
    levels = np.unique(np.nanquantile(values, np.linspace(0.06, 0.98, 16) ** 2))
    if len(levels) > 1:
        ax.contour(
            xs, ys, values, levels, colors=CURVE, linewidths=0.7, linestyles="solid", alpha=0.6
        )


def _label(ax: Axes, text: str, place: Vector, lift: int) -> None:
    """Point at a place, given in shares of the view, from the side that has room."""
    x, y = inside = np.clip(np.nan_to_num(place, nan=0.5), 0, 1)
    is_in_view = (inside == place).all()
    side = -1 if x > 0.5 else 1
    rise = 24 * lift if 0.18 < y < 0.82 else (1 if y < 0.5 else -1) * (34 + 12 * lift)
    ax.annotate(
        text if is_in_view else f"{text}, out of view",
        (x, y),
        xycoords="axes fraction",
        xytext=(24 * side, rise),
        textcoords="offset points",
        horizontalalignment="left" if side > 0 else "right",
        verticalalignment="center",
        arrowprops={"arrowstyle": "->", "relpos": (side < 0, 0.5)},
        bbox={"boxstyle": "round", "facecolor": "white", "edgecolor": "0.7", "alpha": 0.85},
        parse_math=False,
    )
