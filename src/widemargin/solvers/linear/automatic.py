"""Choose the method by the shape of the data, and run it until its point is proved."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property

from widemargin.solvers.linear.budget import Budget
from widemargin.solvers.linear.certifying import measure
from widemargin.solvers.linear.coordinates import ascend
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.multipliers import stages
from widemargin.solvers.linear.problem import Estimate, LinearProblem, Point
from widemargin.solvers.linear.pursuit import Outcome, pursue
from widemargin.solvers.linear.rotation import Rotation, rotate
from widemargin.solvers.linear.systems import MOST_UNKNOWNS

#: Newton steps that a smooth loss and a hinge usually take.
SMOOTH_STEPS, HINGE_STEPS = 15, 50
#: Multiply-adds of a dense and a sparse Hessian in the time that a sweep takes for one entry.
BLAS_SPEED, SPARSE_SPEED = 16, 2
#: Coordinate ascent may spend this share of what Newton's method would, if that is within
#: these numbers of passes: fewer give no useful start, and if it needs more it is crawling.
TRIAL_SHARE, FEWEST_PASSES, MOST_PASSES = 0.25, 3, 100
#: It seldom ends within this many passes, so it gets none if a rotation and Newton's cost less.
USUAL_PASSES = 20
#: On up to this many entries, its passes are too cheap to be worth sparing.
CHEAP_PASS = 200_000
#: It looks at all the rows after at most this many passes, and gives up after this many that have
#: not halved the violation.
ROUND_PASSES, IDLE_PASSES = 6, 24
#: Where every β is at a bound, no row shows that the intercept is still on its way. So it also
#: gives up after this many rounds that only look finished, before the proofs lose their patience.
UNPROVED_ROUNDS = 8
#: A smooth loss goes on to this share of `tol`, which costs a pass or two. Its gap is about the
#: square of its violation, so the default `tol` then gives the objective eleven digits.
SMOOTH_AIM = 0.05


class Automatic:
    """Solves problems with the penalty ½‖w‖² on the rows of one design."""

    def __init__(self, design: Design) -> None:
        self._design = design

    def solve(self, problem: LinearProblem, budget: Budget) -> Outcome:
        if problem.is_smooth:
            budget.aim_for(SMOOTH_AIM)
        estimates = self.estimates(problem, budget)
        return pursue(estimates, lambda point: measure(self._design, problem, point), budget)

    def estimates(self, problem: LinearProblem, budget: Budget) -> Iterator[Estimate]:
        steps = SMOOTH_STEPS if problem.is_smooth else HINGE_STEPS
        return self.combine(
            lambda passes: ascend(self._design, problem, budget, passes),
            lambda design, start: stages(design, problem, budget, start),
            self.trial_passes(len(problem.rows), 1, steps),
            budget,
        )

    def combine(
        self,
        ascent: Callable[[float], Iterator[Estimate]],
        newton: Callable[[Design, Estimate | None], Iterator[Estimate]],
        allowance: float,
        budget: Budget,
    ) -> Iterator[Estimate]:
        """Coordinate ascent while it does well, and then Newton's method from where it ends."""
        last, mark, marked_at, unproved = None, math.inf, 0.0, 0
        for last in ascent(min(allowance, ROUND_PASSES)) if allowance else ():
            yield last
            if last.violation < mark / 2:
                mark, marked_at = last.violation, budget.spent
            if budget.spent >= min(allowance, marked_at + IDLE_PASSES):
                break
            if (unproved := unproved + (last.violation <= budget.tol)) == UNPROVED_ROUNDS:
                last = last._replace(violation=math.inf)
                break
        if (rotation := self._rotation) is None:
            yield from newton(self._design, last)
            return
        if last is not None:
            last = last._replace(point=Point(rotation.forward(last.point.model), last.point.beta))
        for (model, beta), violation in newton(rotation.design, last):
            yield Estimate(Point(rotation.back(model), beta), violation)

    def trial_passes(self, rows: int, outputs: int, steps: int) -> float:
        """How many passes coordinate ascent gets, or 0, where Newton's would take `steps`."""
        design, height = self._design, self._design.height

        def factors(rows: int, width: int) -> float:
            entries = rows * design.row_length * outputs
            return steps * (width * outputs) ** 3 / 6 / BLAS_SPEED / entries

        in_the_span = height / 2 / BLAS_SPEED / outputs + factors(height, height)
        is_long = not design.is_sparse and height * design.width > CHEAP_PASS
        if is_long and in_the_span <= USUAL_PASSES and self._quick_rotation:
            return 0
        if design.width * outputs > MOST_UNKNOWNS:
            return MOST_PASSES
        first_hessian = design.row_length / 2 / (SPARSE_SPEED if design.is_sparse else BLAS_SPEED)
        passes = TRIAL_SHARE * (factors(rows, design.width) + first_hessian)
        return min(passes, MOST_PASSES) if passes >= FEWEST_PASSES else 0

    @cached_property
    def _quick_rotation(self) -> Rotation | None:
        return rotate(self._design, quickly=True)

    @cached_property
    def _rotation(self) -> Rotation | None:
        return self._quick_rotation or rotate(self._design, quickly=False)
