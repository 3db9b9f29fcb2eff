"""The penalty ‖w‖₁, over a growing set of columns.

|wⱼ| is the loss of one more row, the j-th unit vector, with a target of 0 and β between −1 and 1.
So the method of multipliers solves it, and wⱼ is exactly 0 wherever that β ends inside its bounds.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from widemargin.arrays import Data, Floats, Indices
from widemargin.solvers.linear import columns
from widemargin.solvers.linear.automatic import IDLE_ROUNDS
from widemargin.solvers.linear.budget import Budget
from widemargin.solvers.linear.certifying import Bounds, balance, measure_rows
from widemargin.solvers.linear.coordinates import ROUND_GAIN
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.multipliers import stages
from widemargin.solvers.linear.newton import Pieces
from widemargin.solvers.linear.problem import Estimate, LinearProblem, Point
from widemargin.solvers.linear.pursuit import Outcome, pursue

#: The set of columns grows by at most half at a time, or by this many if that is more.
FEWEST_COLUMNS = 64
#: A column joins when its pull on w is within this share of the penalty's.
NEARLY = 0.9
#: The penalty eases by this factor at a time.
EASING = 3
#: Sparse columns get coordinate descent from this many on, and nothing else from this many.
FEWEST_SWEPT, MOST_FACTORED = 100, 1500
#: The most sweeps in a round, and how many count as one iteration, since that is what they cost.
ROUND_SWEEPS, SWEEPS_A_STEP = 100, 10


class Sparsity:
    """Solves problems with the penalty ‖w‖₁ on the rows of one design."""

    def __init__(self, design: Design) -> None:
        self._design = design
        X, constants = design.X, np.full((design.height, 1), design.constant)
        self._columns: Data = (
            sparse.hstack([X, constants]).tocsc() if design.is_sparse else np.hstack([X, constants])
        )
        everyone = np.arange(design.height)
        squares = design.gram_diagonal(everyone, np.ones(design.height))
        counts = np.asarray((self._columns != 0).sum(axis=0)).ravel()
        #: The usual size of each column's non-zeros, which turns its weight into a decision value.
        self._scales = np.sqrt(np.where(squares > 0, squares / np.maximum(counts, 1), 1))

    def solve(self, problem: LinearProblem, budget: Budget) -> Outcome:
        estimates = self._estimates(problem, budget)
        return pursue(estimates, lambda point: self._measure(problem, point), budget)

    def _measure(self, problem: LinearProblem, point: Point) -> Bounds:
        design = self._design
        loss, violation = measure_rows(design, problem, point)
        beta = balance(design, point.beta)
        beta = beta / max(np.abs(design.ridge * design.combine(problem.rows, beta)).max(), 1)
        dual = beta @ (problem.targets - problem.softness * beta / 2)
        return Bounds(float(design.ridge @ np.abs(point.model) + loss), float(dual), violation)

    def _estimates(self, problem: LinearProblem, budget: Budget) -> Iterator[Estimate]:
        """The penalty starts where it leaves w empty, and eases off, so few join at once."""
        design = self._design
        beta = np.clip(problem.targets / problem.softness, problem.lower, problem.upper)
        last = Estimate(Point(np.zeros(design.width + 1), balance(design, beta)), np.inf)
        pulls = design.combine(problem.rows, last.point.beta)
        penalty, chosen = max(np.abs(pulls).max(), 1), np.arange(0)
        while True:
            if penalty > 1:
                penalty, chosen = max(penalty / EASING, 1), np.flatnonzero(last.point.model)
            chosen = _grow(np.union1d(chosen, np.flatnonzero(design.ridge == 0)), pulls / penalty)
            for last in self._on_columns(problem, chosen, penalty, last, pulls, budget):  # noqa: B020
                pulls = design.combine(problem.rows, last.point.beta)
                excess = max(np.abs(np.delete(pulls, chosen)).max(initial=0), penalty) - 1
                yield Estimate(last.point, max(last.violation, excess))
                if excess:
                    break

    def _sweeps(
        self, problem: LinearProblem, chosen: Indices, penalty: float, start: Point, budget: Budget
    ) -> Iterator[Estimate]:
        """Rounds of coordinate descent, while they make headway or Newton's method is too dear."""
        design, model, rng = self._design, start.model.copy(), np.random.default_rng(0)
        transposed = Design(self._columns.T, 0.0, design.workers).matrix
        share = np.diff(self._columns.indptr)[chosen].sum() / self._columns.nnz
        residuals, stiffness = (
            problem.targets - design.products(problem.rows, model),
            1 / problem.softness,
        )
        pieces = Pieces(stiffness * residuals, stiffness, problem.lower, problem.upper)
        penalties, mark, idle = penalty * design.ridge, np.inf, 0
        while idle < IDLE_ROUNDS or len(chosen) > MOST_FACTORED:
            goal = 0.0
            for _ in range(ROUND_SWEEPS):
                worst = columns.sweep(transposed, rng.permutation(chosen), penalties, pieces, model)
                budget.spend(share / SWEEPS_A_STEP)
                if worst <= (goal := goal or ROUND_GAIN * worst) or budget.ending:
                    break
            yield Estimate(Point(model.copy(), pieces.beta), worst / penalty)
            mark, idle = (worst, 0) if worst < mark / 2 else (mark, idle + 1)

    def _on_columns(
        self,
        problem: LinearProblem,
        chosen: Indices,
        penalty: float,
        start: Estimate,
        pulls: Floats,
        budget: Budget,
    ) -> Iterator[Estimate]:
        if self._design.is_sparse and len(chosen) > FEWEST_SWEPT:
            for start in self._sweeps(problem, chosen, penalty, start.point, budget):  # noqa: B020
                yield start
            pulls = self._design.combine(problem.rows, start.point.beta)
        yield from self._stages(problem, chosen, penalty, start, pulls, budget)

    def _stages(
        self,
        problem: LinearProblem,
        chosen: Indices,
        penalty: float,
        start: Estimate,
        pulls: Floats,
        budget: Budget,
    ) -> Iterator[Estimate]:
        count, scales = len(problem.rows), self._scales[chosen]
        is_penalised = self._design.ridge[chosen] > 0
        narrow, joined = self._restrict(problem, chosen, penalty)
        weights = start.point.model[chosen]
        signs = np.where(weights, np.sign(weights), np.clip(pulls[chosen] / penalty, -1, 1))
        unit_beta = -signs[is_penalised] * joined.upper[count:]
        point = Point(np.append(weights * scales, 0), np.append(start.point.beta, unit_beta))
        first = Estimate(point, start.violation)
        for (narrow_model, beta), violation in stages(narrow, joined, budget, first):
            is_zero, model = is_penalised.copy(), np.zeros(self._design.width + 1)
            is_zero[is_penalised] = (np.abs(beta) < joined.upper)[count:]
            model[chosen] = np.where(is_zero, 0, narrow_model[:-1] / scales)
            yield Estimate(Point(model, beta[:count]), violation)

    def _restrict(
        self, problem: LinearProblem, chosen: Indices, penalty: float
    ) -> tuple[Design, LinearProblem]:
        """The chosen columns, each at a size of 1, with their unit vectors as further rows."""
        design, scales = self._design, self._scales[chosen]
        penalised = np.flatnonzero(design.ridge[chosen])
        units = sparse.eye_array(len(chosen), format="csr")[penalised]
        if design.is_sparse:
            scaled = self._columns[:, chosen] @ sparse.diags_array(1 / scales)
            X = sparse.vstack([scaled.tocsr(), units], format="csr").sorted_indices()
        else:
            X = np.vstack([self._columns[:, chosen] / scales, units.toarray()])
        narrow = Design(X, 0.0, design.workers)
        narrow.ridge[:-1] = 0
        limits, zeros = penalty / scales[penalised], np.zeros(len(penalised))
        joined = LinearProblem(
            rows=np.append(problem.rows, design.height + np.arange(len(penalised))),
            targets=np.append(problem.targets, zeros),
            lower=np.append(problem.lower, -limits),
            upper=np.append(problem.upper, limits),
            softness=np.append(problem.softness, zeros),
        )
        return narrow, joined


def _grow(chosen: Indices, pulls: Floats) -> Indices:
    """Add the columns that pull hardest. There is always one, so there is a problem to solve."""
    pulls = np.abs(pulls)
    wanting = np.setdiff1d(np.flatnonzero(pulls >= min(NEARLY, pulls.max())), chosen)
    strongest = np.argsort(-pulls[wanting], kind="stable")[: max(len(chosen) // 2, FEWEST_COLUMNS)]
    return np.union1d(chosen, wanting[strongest])
