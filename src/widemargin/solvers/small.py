"""Small problems on kept kernel rows, where a Python loop of rounds would be all the cost.

Whatever this leaves unfinished goes to the general solver, which knows how to end and say why.
"""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Floats, Indices, Mask, split_range
from widemargin.engines.cpu.block import POSITION_BITS
from widemargin.engines.cpu.rows import Gram
from widemargin.problem import Batch, Certificate, DualProblem, Form, Rounds, Solution, Subproblem
from widemargin.solvers.audit import BISECTIONS, Audit, audit, cancel_twins
from widemargin.solvers.dual import GAP_SHARE, USUAL_NOISE
from widemargin.solvers.free_variables import MOST_VARIABLES, minimise_free
from widemargin.solvers.limits import Limits, Reason
from widemargin.solvers.small_descent import PADDED_TO, Progress, Room, Variables, descend
from widemargin.threads import Workers, single_threaded_blas

#: The most variables that a problem may have, since they can all be in one block.
LARGEST = POSITION_BITS - 2 * PADDED_TO
#: Between two solves for the free variables, SMO gets this many pair updates, and this many more
#: for each variable.
STEPS, STEPS_A_VARIABLE = 1200, 6
#: A problem that is not done after this many turns of both is too hard for this solver.
MOST_TURNS = 12
#: A problem costs about its squared size plus the first number, and the second is worth a task.
OVERHEAD, TASK_WORK = 3000, 120_000
#: More tasks would balance the threads no better.
MOST_TASKS = 64
#: Where the gap fails, the goal for the violation is divided by this.
TIGHTEN = 5
#: A gap this small is not worth narrowing by a search for the model's best multiple.
NO_GAP = 1e-9


class Attempt(NamedTuple):
    beta: Floats
    gradient: Floats
    audit: Audit
    progress: Progress
    #: Which problems are within `tol`, beyond doubt of rounding.
    is_solved: Mask


def solve_small(
    problems: Sequence[DualProblem],
    gram: Gram,
    limits: Limits,
    aim: float,
    workers: Workers,
    turns: int = MOST_TURNS,
) -> dict[int, Solution]:
    """Return the solutions of the problems that reach a violation of `aim`, by their numbers."""
    batch = Batch.of(problems)
    beta, _, result, progress, is_solved = SmallSolver(gram, limits, workers).converge(
        batch, aim, turns
    )
    first, last = np.fmax.reduce(progress.first / batch.units), result.violation * is_solved
    rounds = Rounds(np.array([first, last.max()]), np.array([np.nan, result.gap.max()]))
    support = beta.nonzero()[0]
    (rows, offsets), coefficients = batch.rows.pick(support), beta[support]
    measures, offsets = np.array(result[:6]).T.tolist(), offsets.tolist()
    steps, reason, solutions = progress.steps.tolist(), str(Reason.CONVERGED), {}
    for k in is_solved.nonzero()[0].tolist():
        primal, dual, gap, violation, intercept, margin = measures[k]
        certificate = Certificate(True, primal, dual, gap, violation, reason)
        span = slice(offsets[k], offsets[k + 1])
        model = rows[span], coefficients[span], intercept, margin
        solutions[k] = Solution(*model, steps[k], certificate, rounds)
    return solutions


class SmallSolver:
    def __init__(
        self, gram: Gram, limits: Limits, workers: Workers, proves_gap: bool = True
    ) -> None:
        self._gram, self._limits, self._workers = gram, limits, workers
        self._proves_gap = proves_gap

    def converge(self, batch: Batch, aim: float, turns: int = MOST_TURNS) -> Attempt:
        count, limits = len(batch.sizes), self._limits
        state = batch.start.copy(), np.empty(len(batch.p))
        variables = Variables(batch.rows, batch.cell, batch.p, batch.lower, batch.upper, *state)
        first, blur = np.zeros((2, count))
        progress = Progress(
            aim * batch.units, first, np.zeros(count, np.int64), blur, np.ones(count, bool)
        )
        allowance, chosen = STEPS + STEPS_A_VARIABLE * int(batch.sizes.max()), np.arange(count)
        for turn in range(1, MOST_TURNS + 1):
            is_last = 0 <= limits.max_iter <= turn * allowance
            steps = int(limits.max_iter) if is_last else turn * allowance
            self._descend(batch, chosen, variables, progress, steps)
            attempt = self._judge(batch, variables, progress)
            chosen = (~attempt.is_solved).nonzero()[0]
            # A problem that met its goal, and only needs a tighter one, is not slow.
            is_slow = turn >= turns and progress.is_open.any()
            if is_last or is_slow or not len(chosen) or limits.out_of_time:
                break
            progress.goal[chosen[~progress.is_open[chosen]]] /= TIGHTEN
            for k in chosen[progress.is_open[chosen]]:
                self._improve_free(variables, batch.rows.span(k))
        return attempt

    def _descend(
        self, batch: Batch, chosen: Indices, variables: Variables, progress: Progress, steps: int
    ) -> None:
        def task(some: slice) -> None:
            if (thread := threading.get_ident()) not in rooms:
                rooms[thread] = Room.holding(largest, gram.capacity)
            problems = int(batch.form), chosen[some], variables, progress
            descend(gram.rows(), gram.magnitudes, *problems, steps, rooms[thread])

        rooms: dict[int, Room] = {}
        gram, largest = self._gram, int(batch.sizes.max())
        work = len(chosen) * ((len(batch.p) // len(batch.sizes)) ** 2 + OVERHEAD)
        count = min(max(work // TASK_WORK, 1), MOST_TASKS)
        self._workers.share(task, split_range(len(chosen), -(-len(chosen) // count)))

    def _judge(self, batch: Batch, variables: Variables, progress: Progress) -> Attempt:
        beta, gradient, tol = variables.beta, variables.gradient, self._limits.tol
        beta = cancel_twins(beta) if batch.form.has_twins else beta
        result = audit(batch, beta, gradient, progress.blur, 1)
        if self._proves_gap and not result.gap.max() < NO_GAP:
            result = audit(batch, beta, gradient, progress.blur, BISECTIONS)
        is_solved = ~progress.is_open & (result.violation <= tol) & np.isfinite(result.dual)
        is_solved &= progress.blur <= tol * result.margin * batch.units
        if batch.form == Form.FREE_MARGIN:
            is_solved &= result.margin > USUAL_NOISE * progress.blur + 1e-100
        if self._proves_gap:
            is_solved &= result.gap <= GAP_SHARE * tol
        return Attempt(beta, gradient, result, progress, is_solved)

    def _improve_free(self, variables: Variables, span: slice) -> None:
        rows = variables.rows.items[span]
        cell, lower, upper = variables.cell[span], variables.lower[span], variables.upper[span]
        beta, gradient = variables.beta[span], variables.gradient[span]
        if 2 < len(free := ((lower < beta) & (beta < upper)).nonzero()[0]) <= MOST_VARIABLES:
            part = gradient[free], beta[free], lower[free], upper[free], cell[free] % 2 == 1
            with single_threaded_blas:
                beta[free] = minimise_free(Subproblem(self._gram.block(rows[free]), *part))
