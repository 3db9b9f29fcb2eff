"""The linear methods at work on a kernel SVM's dual, with the kernel solver's certificate."""

from collections.abc import Iterator

import numpy as np
import scipy  # Its `optimize` is slow to load, and this way loads on first use.

from widemargin.arrays import Floats, Indices, as_dense
from widemargin.problem import Batch, DualProblem, Form, Solution
from widemargin.solvers.audit import Audit, audit, cancel_twins
from widemargin.solvers.dual import EXACT
from widemargin.solvers.formulations import HardMargin, soft_margin
from widemargin.solvers.hard_margin import Overlap, without_margin
from widemargin.solvers.linear.automatic import Automatic
from widemargin.solvers.linear.budget import Budget
from widemargin.solvers.linear.certifying import Bounds, balance
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.free_tube import free_tube_stages
from widemargin.solvers.linear.problem import Estimate, LinearProblem, Point, margin_problem
from widemargin.solvers.linear.pursuit import pursue
from widemargin.solvers.linear.systems import MOST_UNKNOWNS

#: Hulls touch if they are closer, in every column, than this share of its spread.
PRECISION = 1e-8
#: A sum of β that is below this share of their sizes is rounding.
BALANCED = 1e-13
#: The most multiply-adds that are spent on cutting a conflict down to its fewest rows.
MOST_THINNING = 1e9


def is_in_kernel_form(problem: DualProblem, design: Design) -> bool:
    """Whether the linear methods can solve it. A free tube has only Newton's, for few columns."""
    if problem.form == Form.FREE_TUBE:
        return design.width < min(MOST_UNKNOWNS - 1, design.height)
    return problem.form in (Form.SOFT_MARGIN, Form.TUBE) or isinstance(problem, HardMargin)


class KernelForm:
    """For a design with a free intercept."""

    def __init__(self, design: Design) -> None:
        self._design, self._automatic = design, Automatic(design)

    def solve(self, dual: DualProblem, budget: Budget) -> Solution:
        if is_hard := isinstance(dual, HardMargin):
            signs = np.sign(dual.lower + dual.upper)
            problem = margin_problem(dual.rows, signs, np.full(len(signs), np.inf), squared=False)
            estimates = self._until_overlap(problem, self._automatic.estimates(problem, budget))
        else:
            box = dual.lower, dual.upper, np.zeros(len(dual.p))
            problem = LinearProblem(dual.rows, -dual.p, *box, float(dual.unit))
            if dual.form == Form.FREE_TUBE:
                estimates = free_tube_stages(self._design, problem, _mass(dual), budget)
            else:
                estimates = self._automatic.estimates(problem, budget)

        latest: list[tuple[Point, Audit]] = []

        def audited(point: Point) -> tuple[Point, Audit]:
            """An audit reads every row, and points in a row often settle to the same one."""
            point = self._settle(dual, problem, point)
            if not latest or not all(map(np.array_equal, latest[0][0], point)):
                latest[:] = [(point, self._audit(dual, problem, point))]
            return latest[0]

        def measure(point: Point) -> Bounds:
            result = audited(point)[1]
            return Bounds(result.primal.item(), result.dual.item(), result.violation.item())

        point, n_iter, certificate, _ = pursue(estimates, measure, budget)
        (model, beta), result = audited(point)
        support = np.flatnonzero(beta)
        expansion = dual.rows[support], beta[support], result.intercept.item(), 1.0
        certificate = without_margin(certificate) if is_hard else certificate
        return Solution(*expansion, n_iter, certificate, weights=model[:-1])

    def _settle(self, dual: DualProblem, problem: LinearProblem, point: Point) -> Point:
        """A kernel model is its β, so that is what is judged, with the w that it adds up to."""
        design, rows = self._design, problem.rows
        beta = self._make_feasible(dual, problem, point.beta)
        beta = cancel_twins(beta) if dual.form.has_twins else beta
        model = design.combine(rows, beta)
        # On unscaled columns the sum cancels, and within its rounding the method's w is better.
        sizes = np.abs(beta)
        rounding = EXACT * np.sqrt(len(beta) * sizes.sum() * design.gram_diagonal(rows, sizes))
        model = np.where(np.abs(model - point.model) <= rounding, point.model, model)
        model[-1] = 0
        return Point(model, beta)

    def _audit(self, dual: DualProblem, problem: LinearProblem, point: Point) -> Audit:
        (model, beta), rows = point, problem.rows
        if isinstance(dual, HardMargin):
            # Slack that costs more than all the multipliers together is never worth having.
            dual = soft_margin(rows, problem.targets, np.full(len(rows), 2 * np.abs(beta).sum()))
        gradient = self._design.products(rows, model) + dual.p
        return audit(Batch.of([dual]), beta, gradient, np.zeros(1))

    def _make_feasible(self, dual: DualProblem, problem: LinearProblem, beta: Floats) -> Floats:
        """Give Σβ its value, by the free variables if possible, which keeps the rest bound."""
        if dual.form != Form.FREE_TUBE:
            balanced = _shift_free(beta, problem.lower, problem.upper, 0.0)
            return balance(self._design, beta) if balanced is None else balanced
        sizes, costs, half = np.abs(beta), problem.upper - problem.lower, _mass(dual) / 2
        for side in slice(0, None, 2), slice(1, None, 2):
            shifted = _shift_free(sizes[side], 0 * costs[side], costs[side], half)
            sizes[side] = _shift_all(sizes[side], costs[side], half) if shifted is None else shifted
        return np.where(problem.upper > 0, sizes, -sizes)

    def _until_overlap(
        self, problem: LinearProblem, estimates: Iterator[Estimate]
    ) -> Iterator[Estimate]:
        """With no margin β grows without end and w does not, so Σβx / Σ|β| falls to 0."""
        design, rows = self._design, problem.rows
        shares = np.full(len(rows), 1 / len(rows))
        variances = design.gram_diagonal(rows, shares) - design.combine(rows, shares) ** 2
        spreads = np.sqrt(np.where(variances > 0, variances, np.inf))[:-1]
        for estimate in estimates:
            beta = balance(design, estimate.point.beta)
            offsets = np.abs(design.combine(rows, beta)[:-1]) / spreads
            if offsets.max() < PRECISION * np.abs(beta).sum() / 2:
                raise Overlap(*self._thin(rows, beta, spreads), PRECISION)
            yield estimate

    def _thin(self, rows: Indices, beta: Floats, spreads: Floats) -> tuple[Indices, Floats]:
        """In d columns, d + 2 rows suffice to show a conflict (Kirchberger's theorem)."""
        rows, beta = rows[beta != 0], beta[beta != 0]
        if len(rows) * (len(spreads) + 2) ** 2 > MOST_THINNING:
            return rows, beta
        signs = np.sign(beta)
        system = np.vstack(
            [(as_dense(self._design.X[rows]) / spreads).T * signs, beta > 0, beta < 0]
        )
        wanted = np.r_[np.zeros(len(spreads)), 1, 1]
        shares, residual = scipy.optimize.nnls(system, wanted, maxiter=50 * len(rows))
        return rows, signs * shares * (shares > BALANCED) if residual < PRECISION else beta


def _mass(dual: DualProblem) -> float:
    """Σ|β|, where a free tube fixes it."""
    assert dual.start is not None
    return float(np.abs(dual.start).sum())


def _shift_free(beta: Floats, lower: Floats, upper: Floats, total: float) -> Floats | None:
    excess = beta.sum() - total
    if abs(excess) <= BALANCED * np.abs(beta).sum():
        return beta
    room = np.minimum(beta - lower, upper - beta)
    return beta - excess * (room / room.sum()) if room.sum() > abs(excess) else None


def _shift_all(sizes: Floats, costs: Floats, total: float) -> Floats:
    room = sizes if sizes.sum() > total else costs - sizes
    return sizes + (total - sizes.sum()) * (room / room.sum())
