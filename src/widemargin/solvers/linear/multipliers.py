"""The method of multipliers: a hinge is reached through ever narrower roundings of its corner.

A stage keeps β near where the last one left it, by a term ½ give × (β − last β)² in the dual. That
rounds each corner over a band of residuals, so Newton's method applies. The band need not shrink
to nothing: β converges to the exact multipliers at any width. A smooth loss needs no such term.
"""

from collections.abc import Iterator

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.solvers.linear.budget import Budget
from widemargin.solvers.linear.certifying import measure_residuals
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.newton import Pieces, descend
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


class Band:
    """How much a stage rounds the corners, how far it looks, and how exactly it is solved."""

    def __init__(self, violation: float, unit: float) -> None:
        self.width = unit * min(max(violation, NARROWEST), WIDEST)
        self.reach, self.accuracy, self._unit = np.inf, ACCURACY * self.width, unit

    def follow(self, violation: float, moves: Floats) -> None:
        """A violation wider than the band shows a row that the last stage overlooked."""
        if violation <= 1.01 * self.width:
            self.width = max(self.width / NARROWING, NARROWEST * self._unit)
        self.reach = max(violation, MOVES_IN_REACH * np.abs(moves).mean())
        self.accuracy = ACCURACY * min(self.width, violation)


def stages(
    design: Design, problem: LinearProblem, budget: Budget, start: Estimate | None = None
) -> Iterator[Estimate]:
    """Yield the point after each stage, for as long as it is asked."""
    rows, lower, upper, unit = problem.rows, problem.lower, problem.upper, problem.unit
    point, violation = start or _sampled_start(design, problem, budget)
    band, is_smooth = Band(violation, unit), problem.is_smooth
    residuals = problem.targets - design.products(rows, point.model)
    while True:
        give = band.width / np.minimum(upper - lower, largest_range(point.beta))
        give = np.maximum(give - problem.softness, 0)
        stiffness = 1 / (problem.softness + give)
        pieces = Pieces(stiffness * (residuals + give * point.beta), stiffness, lower, upper)
        if is_smooth:
            model = descend(design, rows, pieces, point.model, 0.0, SMOOTH_ACCURACY * unit, budget)
            point = Point(model, pieces.beta)
        else:
            point = _stage(design, rows, pieces, point, band, budget)
        before, residuals = residuals, problem.targets - design.products(rows, point.model)
        violation = measure_residuals(problem, residuals, point.beta)[1]
        yield Estimate(point, violation / unit)
        band.follow(violation, residuals - before)


def largest_range(beta: Floats) -> float:
    """Bounds that are far beyond every β would make a stage stiff for nothing."""
    return HEADROOM * max(beta.max(), -beta.min()) or np.inf


def _stage(
    design: Design, rows: Indices, pieces: Pieces, point: Point, band: Band, budget: Budget
) -> Point:
    """The variables that are out of reach of their corner stay at their bounds."""
    beta, held = point.beta.copy(), np.zeros(len(point.model))
    near: Indices | slice = slice(None)
    is_first = band.reach == np.inf
    # With no ridge on w, the loss of the variables that stay could fall without end.
    if not is_first and design.ridge[:-1].all():
        near = _within(pieces, beta, band.reach)
        pieces, beta[near] = Pieces(*(array[near] for array in pieces)), 0
        held = design.combine(rows, beta)
    last = point.beta[near]
    was_free = None if is_first else (pieces.lower < last) & (last < pieces.upper)
    model = descend(design, rows[near], pieces, point.model, held, band.accuracy, budget, was_free)
    beta[near] = pieces.beta
    return Point(model, beta)


def _within(pieces: Pieces, beta: Floats, reach: float) -> Indices:
    wanted, stiffness, lower, upper = pieces
    leeway = reach * stiffness
    near_lower = (beta > lower) | (wanted + leeway >= lower)
    return np.flatnonzero(near_lower & ((beta < upper) | (wanted - leeway <= upper)))


def _sampled_start(design: Design, problem: LinearProblem, budget: Budget) -> Estimate:
    """The first steps only find the model's rough place, which a sample of the rows tells too."""
    count, model = len(problem.rows) // THINNING, np.zeros(design.width + 1)
    if problem.total_cost == np.inf:  # With no bounds, the size of β has to grow from somewhere.
        beta = np.sign(problem.targets) / (design.square_norms.mean() or 1.0)
        return Estimate(Point(model, beta), np.inf)
    if count >= max(ROWS_A_COLUMN * design.width, FEWEST_ROWS):
        offsets = np.random.default_rng(0).integers(THINNING, size=count)
        sample = problem.take(np.arange(count) * THINNING + offsets, 1 / THINNING)
        model = next(stages(design, sample, budget)).point.model
    return Estimate(Point(model, np.zeros(len(problem.rows))), np.inf)
