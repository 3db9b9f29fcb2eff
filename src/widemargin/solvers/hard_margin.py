"""The hard margin, as the nearest points of the two classes' hulls in the kernel's space.

Its usual dual is unbounded where the classes overlap. This one ends at a distance of zero there,
and its support rows are the conflict.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.engines.interface import Engine, State
from widemargin.problem import Batch, Certificate, DualProblem, Solution
from widemargin.solvers.dual import AIM, LAST_DIGITS, BatchSolver
from widemargin.solvers.limits import Limits, Reason

#: Hulls that are closer than this share of the rows' spread count as touching. The solver sees
#: the square of it, and near float64's own rounding it would crawl.
PRECISION = 1e-5
#: The distance is looked at after this many rounds, since that takes a pass over the variables.
ROUNDS_A_LOOK = 4


class Overlap(Exception):
    """Weighted means of these rows, one for each class, coincide to within `precision`."""

    def __init__(self, rows: Indices, beta: Floats, precision: float) -> None:
        order = np.argsort(-np.abs(beta), kind="stable")[: np.count_nonzero(beta)]
        #: The heaviest come first.
        self.rows, self.precision = rows[order], precision


def solve_hard_margins(
    problems: Sequence[DualProblem], engine: Engine, limits: Limits, exactly: bool
) -> list[Solution]:
    """Raise `Overlap` as soon as one problem turns out to have no margin."""
    return engine.run(problems, lambda batch, state: _Hulls(batch, state).settle(limits, exactly))


def without_margin(certificate: Certificate) -> Certificate:
    """From a violation of 2 a row may be on the wrong side, and then no multiple is feasible."""
    if certificate.violation < 2:
        return certificate
    return replace(certificate, primal=np.inf, gap=1.0)


class _Hulls:
    """Stands in for a state, and watches the distances as the solver updates it."""

    def __init__(self, batch: Batch, state: State) -> None:
        self._batch, self._state, self._rounds = batch, state, 0
        state.sharpen()  # float32 could not tell a narrow margin from none.
        # The start is a row of each class, so the gradient shows how far kernel values spread.
        gradient = state.refresh(np.arange(len(batch.p)))
        parts = np.split(gradient, batch.rows.offsets[1:-1])
        self._least = PRECISION**2 * np.array([np.median(abs(g - np.median(g))) for g in parts])

    def settle(self, limits: Limits, exactly: bool) -> list[Solution]:
        solver = BatchSolver(self._batch, cast(State, self), limits)
        beta, result = solver.converge(min(AIM * limits.tol, LAST_DIGITS if exactly else np.inf))
        squares, shortfalls = self._look(), solver.shortfalls(result)
        solutions = solver.solutions(beta, result)
        for k, one in enumerate(solutions):
            certificate = one.certificate
            if not one.margin:
                if shortfalls.get(k, Reason.PRECISION) == Reason.PRECISION:
                    raise Overlap(one.rows, one.coefficients, PRECISION)
                # The fit was cut short. At the optimum, the margin is half the squared distance.
                one = replace(one, margin=squares[k] / 2)
                violation = certificate.violation * result.margin[k] / one.margin
                certificate = replace(certificate, dual=1 / one.margin, violation=violation)
            solutions[k] = replace(one, certificate=without_margin(certificate))
        return solutions

    def __getattr__(self, name: str) -> Any:
        return getattr(self._state, name)

    def update(self) -> None:
        self._state.update()
        self._rounds += 1
        if self._rounds % ROUNDS_A_LOOK == 0:
            self._look()

    def _look(self) -> Floats:
        """Return each problem's squared distance, unless one is too small."""
        batch, (beta, gradient) = self._batch, self._state.fetch()
        squares = batch.sum_each(beta * gradient)
        if len(touching := np.flatnonzero(squares <= self._least)):
            span = batch.rows.span(touching[0])
            raise Overlap(batch.rows.items[span], beta[span], PRECISION)
        return squares
