"""The penalty ‖w‖₁, over a growing set of columns.

|wⱼ| is the loss of one more row, the j-th unit vector, with a target of 0 and β between −1 and 1.
So the method of multipliers solves it, and wⱼ is exactly 0 wherever that β ends inside its bounds.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from widemargin.arrays import Data, Floats, Indices, Mask
from widemargin.solvers.linear import columns
from widemargin.solvers.linear.budget import Budget
from widemargin.solvers.linear.certifying import Bounds, balance, dual_loss, measure_rows
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.multipliers import stages
from widemargin.solvers.linear.newton import Pieces
from widemargin.solvers.linear.problem import Estimate, LinearProblem, Point
from widemargin.solvers.linear.pursuit import Outcome, pursue
from widemargin.solvers.linear.systems import MOST_UNKNOWNS

#: The set of columns grows by at most half at a time, or by this many if that is more.
FEWEST_COLUMNS = 64
#: A column joins when its pull on w is within this share of the penalty's.
NEARLY = 0.9
#: The penalty eases by this factor at a time, once the violation is below this.
EASING, EASING_VIOLATION = 3, 0.2
#: The columns are chosen anew when the violation among them is this share of that outside them.
INSIDE_SHARE = 0.3
#: Sparse columns get coordinate descent from this many on.
FEWEST_SWEPT = 100
#: It may read this many entries for each multiply-add of a Cholesky factor: some 30 Newton steps.
SWEPT_SHARE = 0.5
#: Newton's method takes over with this band: it crawls in a narrower one, and strays in a wider.
TAKEOVER_BAND = 0.05
#: A round of sweeps shrinks the violation by this factor, or ends after this many.
ROUND_GAIN, ROUND_SWEEPS = 0.1, 100
#: So many sweeps keep one order: an overshoot gains only then, but some orders are slow.
SAME_ORDER = 20
#: So many sweeps count as one iteration, since that is what they cost.
SWEEPS_A_STEP = 10
#: As in `pursue`, and where the last digits are wanted. A change of columns makes the error leap.
PATIENCE, EXACT_PATIENCE = (100, 2), (100, 20)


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
        patience = EXACT_PATIENCE if budget.aim < budget.tol else PATIENCE
        return pursue(estimates, lambda point: self._measure(problem, point), budget, patience)

    def _measure(self, problem: LinearProblem, point: Point) -> Bounds:
        design = self._design
        loss, violation = measure_rows(design, problem, point)
        beta = balance(design, point.beta)
        beta = beta / max(np.abs(design.ridge * design.combine(problem.rows, beta)).max(), 1)
        primal = float(design.ridge @ np.abs(point.model) + loss)
        return Bounds(primal, dual_loss(problem, beta), violation)

    def _estimates(self, problem: LinearProblem, budget: Budget) -> Iterator[Estimate]:
        """The penalty starts where it leaves w empty, and eases off, so few join at once."""
        design = self._design
        beta = np.clip(problem.targets / problem.softness, problem.lower, problem.upper)
        last = Estimate(Point(np.zeros(design.width + 1), balance(design, beta)), np.inf)
        pulls = design.combine(problem.rows, last.point.beta)
        penalty, is_sweeping = max(np.abs(pulls).max() / EASING, 1), design.is_sparse
        while True:
            is_chosen = _grow((last.point.model != 0) | (design.ridge == 0), pulls / penalty)
            chosen = is_chosen.nonzero()[0]
            sweeps = len(chosen) > FEWEST_SWEPT and is_sweeping
            sweeps |= len(chosen) >= MOST_UNKNOWNS and design.is_sparse
            method = self._sweeps if sweeps else self._stages
            for last in method(problem, chosen, penalty, last, budget):  # noqa: B020
                pulls = design.combine(problem.rows, last.point.beta)
                excess = np.abs(pulls[~is_chosen]).max(initial=0) / penalty - 1
                yield Estimate(last.point, max(last.violation, excess, penalty - 1))
                error = last.violation / (1 if sweeps else _usual_slack(problem, last.point.beta))
                if error <= max(EASING_VIOLATION * (penalty > 1), min(INSIDE_SHARE * excess, 1)):
                    penalty = max(penalty / EASING, 1) if excess < 1 else penalty
                    break
            else:  # The sweeps have had their share.
                is_sweeping = False
            if design.is_sparse and not is_sweeping:
                last = last._replace(violation=TAKEOVER_BAND)

    def _sweeps(
        self,
        problem: LinearProblem,
        chosen: Indices,
        penalty: float,
        start: Estimate,
        budget: Budget,
    ) -> Iterator[Estimate]:
        """Rounds of coordinate descent, until Newton's method would have been the cheaper."""
        design, model, rng = self._design, start.point.model.copy(), np.random.default_rng(0)
        transposed = Design(self._columns.T, 0.0, design.workers).matrix
        entries = np.diff(self._columns.indptr)[chosen].sum()
        residuals = problem.targets - design.products(problem.rows, model)
        stiffness, penalties = 1 / problem.softness, penalty * design.ridge
        pieces = Pieces(stiffness * residuals, stiffness, problem.lower, problem.upper)
        left = SWEPT_SHARE * len(chosen) ** 3 / 6 if len(chosen) < MOST_UNKNOWNS else np.inf
        while left > 0:
            goal = 0.0
            for count in range(ROUND_SWEEPS):
                if not count % SAME_ORDER:
                    order = rng.permutation(chosen)
                worst = columns.sweep(transposed, order, penalties, pieces, model)
                budget.spend(entries / self._columns.nnz / SWEEPS_A_STEP)
                left -= entries
                goal = goal or max(ROUND_GAIN * worst, EASING_VIOLATION * penalty * (penalty > 1))
                if worst <= goal or budget.ending:
                    break
            yield Estimate(Point(model.copy(), pieces.beta), worst / penalty)

    def _stages(
        self,
        problem: LinearProblem,
        chosen: Indices,
        penalty: float,
        start: Estimate,
        budget: Budget,
    ) -> Iterator[Estimate]:
        pulls = self._design.combine(problem.rows, start.point.beta)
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
        if design.is_sparse:
            units = sparse.eye_array(len(chosen), format="csr")[penalised]
            scaled = self._columns[:, chosen] @ sparse.diags_array(1 / scales)
            X = sparse.vstack([scaled.tocsr(), units], format="csr").sorted_indices()
        else:
            X = np.empty((design.height + len(penalised), len(chosen)))
            rows, X[design.height :] = X[: design.height], np.eye(len(chosen))[penalised]
            self._columns.take(chosen, axis=1, out=rows, mode="clip")  # This mode makes no copy.
            rows *= 1 / scales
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


def _usual_slack(problem: LinearProblem, beta: Floats) -> float:
    """β is in proportion to the slack, so it is known only when the decisions are finer still."""
    slacks = (problem.softness * np.abs(beta))[beta != 0]
    return float(slacks.sum() / len(slacks)) if len(slacks) else 1.0


def _grow(is_chosen: Mask, pulls: Floats) -> Mask:
    """Add the columns that pull hardest. There is always one, so there is a problem to solve."""
    pulls, room = np.abs(pulls), max(np.count_nonzero(is_chosen) // 2, FEWEST_COLUMNS)
    wanting = ((pulls >= min(NEARLY, pulls.max())) & ~is_chosen).nonzero()[0]
    is_chosen[wanting[(-pulls[wanting]).argsort(kind="stable")[:room]]] = True
    return is_chosen
