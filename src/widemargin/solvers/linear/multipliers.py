"""The method of multipliers: a hinge is reached through ever narrower roundings of its corner.

A stage keeps β near where the last one left it, by a term ½ give × (β − last β)² in the dual. That
rounds each corner over a band of residuals, so Newton's method applies. The band need not shrink
to nothing: β converges to the exact multipliers at any width. A smooth loss needs no such term.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.compiling import compiled, compiled_lean
from widemargin.solvers.linear.budget import Budget
from widemargin.solvers.linear.certifying import violation_of
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.newton import MOST_STEPS, Pieces, descend
from widemargin.solvers.linear.passes import add_rows, products
from widemargin.solvers.linear.problem import Estimate, LinearProblem, Point

#: The band starts at this width, shrinks by this factor a stage, and stops at this width, below
#: which the Hessian loses more digits than the stages gain.
WIDEST, NARROWING, NARROWEST = 1.1, 3, 1e-6
#: A stage looks at the rows within this many times the last stage's mean move of their corner.
MOVES_IN_REACH = 4
#: A stage may end at a step that is this share of the band.
ACCURACY = 0.02
#: A stage treats no bound as more than this many times the largest β.
HEADROOM = 30
#: A smooth loss is solved until a step moves the decisions by no more than this.
SMOOTH_ACCURACY = 1e-9
#: The start comes from one row in this many, if that leaves this many, and this many a column.
THINNING, FEWEST_ROWS, ROWS_A_COLUMN = 8, 500, 5
#: The first stage after that looks at this many rows for each that has a loss.
NEAR_ROWS = 8
#: Up to this many columns, a stage on few rows ends soon enough that Ctrl-C can wait for it.
MOST_COMPILED = 500


class Band(NamedTuple):
    """How much a stage rounds the corners, how far it looks, and how exactly it is solved."""

    width: float
    reach: float
    accuracy: float

    @classmethod
    def first(cls, violation: float, unit: float = 1.0) -> "Band":
        width = unit * min(max(violation, NARROWEST), WIDEST)
        return cls(width, np.inf, ACCURACY * width)

    def following(self, violation: float, mean_move: float, unit: float = 1.0) -> "Band":
        """A violation wider than the band shows a row that the last stage overlooked."""
        width = self.width
        if violation <= 1.01 * width:
            width = max(width / NARROWING, NARROWEST * unit)
        reach = max(violation, MOVES_IN_REACH * mean_move)
        return Band(width, reach, ACCURACY * min(width, violation))


def stages(
    design: Design, problem: LinearProblem, budget: Budget, start: Estimate | None = None
) -> Iterator[Estimate]:
    """Yield the point after each stage, for as long as it is asked."""
    (model, beta), violation = start or _sampled_start(design, problem, budget)
    unit, is_smooth, follows = problem.unit, problem.is_smooth, False
    # With no ridge on w, the loss of the variables that are left out could fall without end.
    takes_all = is_smooth or not design.ridge[:-1].all()
    is_small = design.count_tasks(problem.rows) < 2 and design.width <= MOST_COMPILED
    band = Band.first(violation, unit)
    residuals = problem.targets - design.products(problem.rows, model)
    if start is None and model.any() and not takes_all:
        band = _after_sample(band, problem, residuals)
    while True:
        model, beta = model.copy(), beta.copy()
        reach = np.inf if takes_all else band.reach
        band = Band(band.width, reach, SMOOTH_ACCURACY * unit if is_smooth else band.accuracy)
        stage = problem, design.ridge, model, beta, residuals, band, follows
        if is_small:
            left = np.array([allowed := budget.steps_unwatched(MOST_STEPS)])
            violation, mean_move = _compiled_stage(design.matrix, *stage, left)
            budget.spend(allowed - left.item())
        else:
            violation, mean_move = _stage(design, *stage, budget)
        yield Estimate(Point(model, beta), violation / unit)
        band, follows = band.following(violation, mean_move, unit), not is_smooth


def _stage(
    design: Design,
    problem: LinearProblem,
    ridge: Floats,
    model: Floats,
    beta: Floats,
    residuals: Floats,
    band: Band,
    follows: bool,
    budget: Budget,
) -> tuple[float, float]:
    """Move the model, β and the residuals. Return the violation, and the residuals' mean move."""
    near, rows, pieces, last = _round_corners(problem, beta, residuals, band)
    held = np.zeros(len(model))
    add_rows(design, problem.rows, beta, held)
    last = last[: follows * len(last)]
    if len(rows):
        descend(design, rows, pieces, ridge, model, held, last, band.accuracy, budget)
    else:
        for k in range(len(model)):
            model[k] = held[k] if ridge[k] else model[k]
    return _end(problem, near, pieces, products(design, problem.rows, model), beta, residuals)


_compiled_stage: Callable[..., tuple[float, float]] = compiled(_stage)


@compiled
def _round_corners(
    problem: LinearProblem, beta: Floats, residuals: Floats, band: Band
) -> tuple[Indices, Indices, Pieces, Floats]:
    """Take the variables within reach of their corner out of β, where the rest stay as they are.

    Return their numbers, their rows, their pieces and their β.
    """
    size, count, largest = len(beta), 0, 0.0
    for value in beta:
        largest = max(largest, abs(value))
    # Bounds that are far beyond every β would make a stage stiff for nothing.
    widest = HEADROOM * largest if largest else np.inf
    near, rows, last = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size)
    wanted, stiffness, lower, upper = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    for i in range(size):
        low, high, softness = problem.lower[i], problem.upper[i], problem.softness[i]
        pull = residuals[i] - softness * beta[i]
        if ((beta[i] <= low) & (pull < -band.reach)) | ((beta[i] >= high) & (pull > band.reach)):
            continue
        stiffness[count] = 1 / max(band.width / min(high - low, widest), softness)
        wanted[count] = beta[i] + stiffness[count] * pull
        near[count], rows[count], lower[count], upper[count] = i, problem.rows[i], low, high
        last[count], beta[i] = beta[i], 0.0
        count += 1
    pieces = Pieces(wanted[:count], stiffness[:count], lower[:count], upper[:count])
    return near[:count], rows[:count], pieces, last[:count]


@compiled_lean
def _end(
    problem: LinearProblem,
    near: Indices,
    pieces: Pieces,
    decisions: Floats,
    beta: Floats,
    residuals: Floats,
) -> tuple[float, float]:
    for k in range(len(near)):
        beta[near[k]] = min(max(pieces.wanted[k], pieces.lower[k]), pieces.upper[k])
    worst = moved = 0.0
    for i in range(len(beta)):
        residual = problem.targets[i] - decisions[i]
        moved, residuals[i] = moved + abs(residual - residuals[i]), residual
        pull = residual - problem.softness[i] * beta[i]
        worst = max(worst, violation_of(pull, beta[i], problem.lower[i], problem.upper[i]))
    return worst, moved / len(beta)


def _after_sample(band: Band, problem: LinearProblem, residuals: Floats) -> Band:
    """Where a sample's model leaves few rows with a loss, only the nearest others can get one."""
    slacks = -residuals * np.sign(problem.lower + problem.upper)
    count = max(len(slacks) // THINNING, NEAR_ROWS * int(np.count_nonzero(slacks <= 0)))
    if count >= len(slacks):
        return band
    reach = float(np.partition(slacks, count)[count])
    return Band(band.width, reach, min(band.accuracy, ACCURACY * reach))


def _sampled_start(design: Design, problem: LinearProblem, budget: Budget) -> Estimate:
    """The first steps only find the model's rough place, which a sample of the rows tells too."""
    count, model = len(problem.rows) // THINNING, np.zeros(design.width + 1)
    if problem.total_cost == np.inf:  # With no bounds, the size of β has to grow from somewhere.
        beta = np.sign(problem.targets) / (design.square_norms.mean() or 1.0)
        return Estimate(Point(model, beta), np.inf)
    is_quadratic = problem.upper[0] == -problem.lower[0] == np.inf  # One step solves that.
    if count >= max(ROWS_A_COLUMN * design.width, FEWEST_ROWS) and not is_quadratic:
        offsets = np.random.default_rng(0).integers(THINNING, size=count)
        sample = problem.take(np.arange(count) * THINNING + offsets, 1 / THINNING)
        model = next(stages(design, sample, budget)).point.model
    return Estimate(Point(model, np.zeros(len(problem.rows))), np.inf)
