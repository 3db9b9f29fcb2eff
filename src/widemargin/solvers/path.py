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
from widemargin.solvers.small import SmallSolver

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


def solve_small_paths(
    problems: Sequence[DualProblem], Cs: Floats, solver: SmallSolver, tol: float
) -> dict[int, Path]:
    """Like `solve_paths`, for those problems that the solver finishes at every C."""
    batch = unit = Batch.of(problems)
    betas, intercepts = np.empty((len(Cs), len(unit.p))), np.empty((len(Cs), len(problems)))
    gradient, is_solved = unit.p, np.ones(len(problems), bool)
    for step in range(len(Cs)):
        batch, _ = _widen(unit, batch, betas[step - 1], gradient, Cs[: step + 1])
        attempt = solver.converge(batch, SMALL_AIM * tol)
        betas[step:], intercepts[step:] = attempt.beta, attempt.audit.intercept
        gradient, is_solved = attempt.gradient, is_solved & attempt.is_solved
        if not is_solved.any() or _is_unbounded(batch, attempt.beta):
            break
    paths = _split(unit, betas, intercepts, [[] for _ in problems])
    return {k: paths[k] for k in is_solved.nonzero()[0].tolist()}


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

    def _gap_is_noisy(self, rough: Audit, share: float) -> Mask:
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
    for step in range(len(Cs)):
        gradient = state.fetch()[1] if step else gradient
        batch, gradient = _widen(unit, batch, betas[step - 1], gradient, Cs[: step + 1])
        state.reload(batch, gradient)
        # Digits that are won below the rounding noise are lost when the gradient is put right.
        if (noise := _rounding_noise(batch, state)) > NOISY * limits.tol:
            _Uncertified(batch, state, replace(limits, tol=noise, advance=None)).converge(noise)
        solver = _Uncertified(batch, state, limits)
        betas[step], result = solver.converge(aim)
        intercepts[step] = result.intercept
        for k, why in solver.shortfalls(result).items():
            shortfalls[k].append(why)
        if not any(shortfalls) and _is_unbounded(batch, betas[step]):
            betas[step:], intercepts[step:] = betas[step], intercepts[step]
            break
    return _split(unit, betas, intercepts, shortfalls)


def _is_unbounded(batch: Batch, beta: Floats) -> bool:
    """Bounds that hold no variable back can grow without changing anything."""
    return bool((np.abs(beta) < batch.upper - batch.lower).all())


def _split(
    unit: Batch, betas: Floats, intercepts: Floats, shortfalls: list[list[Reason]]
) -> list[Path]:
    offsets = unit.rows.offsets.tolist()
    if unit.form.has_twins:
        betas, offsets = betas[:, 0::2] + betas[:, 1::2], [offset // 2 for offset in offsets]
    return [
        Path(betas[:, offsets[k] : offsets[k + 1]], intercepts[:, k], shortfalls[k])
        for k in range(len(shortfalls))
    ]


def _rounding_noise(batch: Batch, state: State) -> float:
    """How much of the violation may be due to the rounding of kernel values."""
    squares = batch.sum_each((state.magnitudes * batch.start) ** 2)
    return float((NOISE * state.roundoff * np.sqrt(squares) / batch.units).min())


def _widen(
    unit: Batch, solved: Batch, beta: Floats, gradient: Floats, Cs: Floats
) -> tuple[Batch, Floats]:
    """The batch for the last C and its gradient, from the C before. It costs no kernel value.

    While most of β is at its bounds it grows with them; once few rows are left there, it stays.
    Each problem takes whichever gives it the lower objective.
    """
    wider = replace(unit, lower=Cs[-1] * unit.lower, upper=Cs[-1] * unit.upper)
    if len(Cs) == 1:
        return wider, gradient
    effect, ratio = gradient - solved.p, Cs[-1] / Cs[-2]
    quadratic, linear = solved.sum_each(beta * effect), solved.sum_each(beta * solved.p)
    grows = np.repeat((ratio + 1) * quadratic / 2 + linear < 0, solved.sizes)
    grown = np.where(beta == solved.upper, wider.upper, ratio * beta)
    grown = np.where(beta == solved.lower, wider.lower, grown).clip(wider.lower, wider.upper)
    start = np.where(grows, grown, beta)
    return replace(wider, start=start), np.where(grows, solved.p + ratio * effect, gradient)
