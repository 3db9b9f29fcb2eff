"""Solve problems for a rising series of C, each value from the solution of the one before."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Floats, Mask
from widemargin.engines.embedding import NOISE
from widemargin.engines.interface import Engine, State
from widemargin.problem import SMALL, Batch, DualProblem
from widemargin.solvers.audit import Audit
from widemargin.solvers.dual import AIM, EXACT, BatchSolver
from widemargin.solvers.limits import Limits, Reason

#: Small problems aim this far inside `tol`. It costs little, and a fit would solve them exactly.
SMALL_AIM = 0.2
#: With rounding noise of this many times `tol`, it pays to correct the gradient half-way.
NOISY = 10


class Path(NamedTuple):
    """One problem's decision functions, with a row for each C."""

    #: A column for each of the problem's rows.
    coefficients: Floats
    intercepts: Floats
    #: Why, for each C that fell short of `tol`.
    shortfalls: list[Reason]


def solve_paths(
    problems: Sequence[DualProblem], Cs: Floats, engine: Engine, limits: Limits
) -> list[Path]:
    """The problems are posed for C = 1, and start from zero."""
    return engine.run(problems, lambda batch, state: _follow(batch, state, Cs, limits))


class _Uncertified(BatchSolver):
    """Decisions rest on the true violation alone, so the gap is neither narrowed nor proved."""

    bisections = 1

    def _passes(self, result: Audit) -> Mask:
        return result.violation <= self.tol

    def _gap_is_noisy(self, rough: Audit) -> Mask:
        return np.zeros(len(rough.gap), bool)

    def _prove(self, beta: Floats, gradient: Floats, rough: Audit) -> Audit:
        usual_error = self.floors * (self.state.roundoff / EXACT)
        if (usual_error < (1 - AIM) * self.tol * self.batch.units).all():
            return rough
        return super()._prove(beta, gradient, rough)


def _follow(unit: Batch, state: State, Cs: Floats, limits: Limits) -> list[Path]:
    count = len(unit.sizes)
    betas, intercepts = np.empty((len(Cs), len(unit.p))), np.empty((len(Cs), count))
    shortfalls: list[list[Reason]] = [[] for _ in range(count)]
    batch, gradient = unit, unit.p
    aim = limits.tol * (SMALL_AIM if unit.sizes.max() <= SMALL else AIM)
    for step, C in enumerate(Cs):
        solved, batch = batch, replace(unit, lower=C * unit.lower, upper=C * unit.upper)
        if step:
            ratio = C / Cs[step - 1]
            start, gradient = _carry_over(solved, betas[step - 1], state.fetch()[1], batch, ratio)
            batch = replace(batch, start=start)
        state.reload(batch, gradient)
        # Digits that are won below the rounding noise are lost when the gradient is put right.
        if (noise := _rounding_noise(batch, state)) > NOISY * limits.tol:
            _Uncertified(batch, state, replace(limits, tol=noise, advance=None)).converge(noise)
        solver = _Uncertified(batch, state, limits)
        betas[step], result = solver.converge(aim)
        intercepts[step] = result.intercept
        for k, why in solver.shortfalls(result).items():
            shortfalls[k].append(why)
        # Bounds that hold no variable back can grow without changing anything.
        if not any(shortfalls) and (np.abs(betas[step]) < batch.upper - batch.lower).all():
            betas[step:], intercepts[step:] = betas[step], intercepts[step]
            break
    offsets = unit.rows.offsets.tolist()
    if unit.form.has_twins:
        betas, offsets = betas[:, 0::2] + betas[:, 1::2], [offset // 2 for offset in offsets]
    return [
        Path(betas[:, offsets[k] : offsets[k + 1]], intercepts[:, k], shortfalls[k])
        for k in range(count)
    ]


def _rounding_noise(batch: Batch, state: State) -> float:
    """How much of the violation may be due to the rounding of kernel values."""
    squares = batch.sum_each((state.magnitudes * batch.start) ** 2)
    return float((NOISE * state.roundoff * np.sqrt(squares) / batch.units).min())


def _carry_over(
    solved: Batch, beta: Floats, gradient: Floats, wider: Batch, ratio: float
) -> tuple[Floats, Floats]:
    """β and g for bounds `ratio` times as wide. Neither choice costs a kernel value.

    While most of β is at its bounds it grows with them; once few rows are left there, it stays.
    Each problem takes whichever gives it the lower objective.
    """
    effect = gradient - solved.p
    quadratic, linear = solved.sum_each(beta * effect), solved.sum_each(beta * solved.p)
    grows = np.repeat((ratio + 1) * quadratic / 2 + linear < 0, solved.sizes)
    grown = np.where(beta == solved.upper, wider.upper, ratio * beta)
    grown = np.where(beta == solved.lower, wider.lower, grown).clip(wider.lower, wider.upper)
    return np.where(grows, grown, beta), np.where(grows, solved.p + ratio * effect, gradient)
