"""The kernel solver: descend in the engine's fast arithmetic, then prove the result in float64."""

from collections.abc import Sequence

import numpy as np

from widemargin.arrays import Floats, Indices, Mask
from widemargin.engines.embedding import NOISE
from widemargin.engines.interface import Engine, State
from widemargin.problem import Batch, Certificate, DualProblem, Form, Solution
from widemargin.solvers.audit import BISECTIONS, Audit, audit, cancel_twins
from widemargin.solvers.descent import Descent
from widemargin.solvers.limits import Limits, Reason

EXACT = float(np.finfo(np.float64).eps)
#: The descent aims this far inside `tol`, which leaves room for the noise that the proof finds.
AIM = 0.9
#: The violation that an exact finish aims for.
LAST_DIGITS = 1e-11
#: The gap must pass with this much to spare, so that it passes however a reader rounds.
GAP_SHARE = 0.98
#: After this many failed proofs the descent turns to float64, and after this many it gives up.
PROOFS_BEFORE_FLOAT64, MOST_PROOFS = 4, 12
#: It turns at once if a proof finds this violation: corrections so large bring as much noise again.
LOST = 0.1
#: Rounding errors are usually this many times smaller than their bound.
USUAL_NOISE = 16
#: An error below this share of `tol` does not show in a certificate.
NEGLIGIBLE = 1 / 30


def aim_of(limits: Limits, exactly: bool) -> float:
    return min(AIM * limits.tol, LAST_DIGITS) if exactly else AIM * limits.tol


def solve(
    problems: Sequence[DualProblem], engine: Engine, limits: Limits, exactly: bool = False
) -> list[Solution]:
    """Solve every problem to `limits.tol` or, with `exactly`, as far as float64 goes."""

    def solve_batch(batch: Batch, state: State) -> list[Solution]:
        solver = BatchSolver(batch, state, limits)
        return solver.solutions(*solver.converge(aim_of(limits, exactly)))

    return engine.run(problems, solve_batch)


class BatchSolver:
    bisections = BISECTIONS

    def __init__(self, batch: Batch, state: State, limits: Limits) -> None:
        self.batch, self.state, self.tol = batch, state, limits.tol
        self.descent = Descent(batch, state, limits)
        self.magnitudes = state.magnitudes
        self.largest = np.maximum.reduceat(self.magnitudes, batch.rows.offsets[:-1])
        #: The pair updates that each problem had when it was last proved.
        self.proved_at = np.full(len(batch.sizes), -1)
        #: The gradients that the last proof recomputed and found as expected, and β at that time.
        self.recent, self.proved_beta = np.arange(0), batch.start

    def converge(self, aim: float) -> tuple[Floats, Audit]:
        """Descend to a violation of `aim`, and further while the result does not pass."""
        tol, descent = self.tol, self.descent
        goals = np.full(len(self.batch.sizes), aim)
        self._weigh(self.batch.start)
        proofs, checked_at = 0, np.full(len(goals), -1)
        while True:
            descent.run(goals, self.floors)
            beta, gradient = self.state.fetch()
            if self.batch.form.has_twins:
                beta = cancel_twins(beta)
            self._weigh(beta)
            result = audit(self.batch, beta, gradient, self.blur, self.bisections)
            # A proof costs kernel values, so it waits until the fast arithmetic sees no fault.
            if not self._can_improve(result).any() or (descent.steps == checked_at).all():
                result = self._prove(beta, gradient, result)
                proofs += 1
                is_lost = (result.violation[self._can_improve(result)] > LOST).any()
                has_stalled = Reason.STALLED in descent.stopped.values()
                if is_lost or has_stalled or proofs >= PROOFS_BEFORE_FLOAT64:
                    self._turn_to_float64()
                if proofs == MOST_PROOFS or not self._can_improve(result).any():
                    return beta, result
            checked_at = descent.steps.copy()
            # The gap falls about in step with the violation.
            too_wide = self._can_improve(result) & (result.gap > GAP_SHARE * tol)
            shortfall = np.clip(0.7 * tol / np.maximum(result.gap, EXACT), 0.01, 0.7)
            goals = np.where(too_wide, np.minimum(goals, result.violation * shortfall), goals)
            goals[self._can_improve(result) & ~too_wide] *= AIM
            # An objective that is all rounding noise would have SMO minimise the noise.
            if (too_wide & self._gap_is_noisy(result, 1)).any():
                self._turn_to_float64()

    def _turn_to_float64(self) -> None:
        """What had stalled gets another chance."""
        if self.state.roundoff > EXACT:
            self.state.sharpen()
            self.state.refresh(np.arange(len(self.batch.p)))
            stopped = self.descent.stopped.items()
            self.descent.stopped = {k: why for k, why in stopped if why != Reason.STALLED}

    def _weigh(self, beta: Floats) -> None:
        """Size up the rounding errors that go with these multipliers."""
        batch, weighted = self.batch, self.magnitudes * beta
        self.spread = self._norms(weighted)
        if batch.form == Form.ONE_CLASS:  # Its terms all have one sign, so their errors add up.
            self.spread = batch.sum_each(weighted)
        #: A bound on float64's error in each problem's gradient.
        self.blur = NOISE * EXACT * self.largest * self.spread
        self.floors = self.blur / USUAL_NOISE

    def _passes(self, result: Audit) -> Mask:
        return (result.violation <= self.tol) & (result.gap <= GAP_SHARE * self.tol)

    def _can_improve(self, result: Audit) -> Mask:
        absolute = result.violation * result.margin * self.batch.units
        can = ~self._passes(result) & (absolute > self.floors)
        can[list(self.descent.stopped)] = False
        return can

    def _gap_is_noisy(self, rough: Audit, share: float) -> Mask:
        """The objectives take an error from every support vector, which may pass this share."""
        objective = np.abs(rough.dual) * rough.margin**2
        return self.state.roundoff * self.spread * self.spread > share * objective

    def _still_fresh(self, beta: Floats, tolerances: Floats) -> Indices:
        """Those of the last proof's gradients that the moves since cannot have blurred."""
        if not len(self.recent):
            return self.recent
        drift = self._norms(self.magnitudes * (beta - self.proved_beta))
        problem = self.batch.cell[self.recent] // 2
        noise = NOISE * self.state.roundoff * self.magnitudes[self.recent] * drift[problem]
        return self.recent[noise < NEGLIGIBLE * tolerances[problem]]

    def _norms(self, values: Floats) -> Floats:
        scale = max(values.max(), -values.min()) or 1.0
        return scale * np.sqrt(self.batch.sum_each((values / scale) ** 2))

    def _prove(self, beta: Floats, gradient: Floats, rough: Audit) -> Audit:
        """Recompute in float64 every gradient that rounding could make count, and audit again."""
        batch, tol = self.batch, self.tol
        units = rough.margin * batch.units
        noise = NOISE * self.state.roundoff * self.spread
        needs_all = self._gap_is_noisy(rough, NEGLIGIBLE * tol)
        is_due = self.descent.steps != self.proved_at
        self.proved_at = self.descent.steps.copy()

        problem = batch.cell // 2
        noise = noise[problem] * self.magnitudes
        # A row at zero enters the objectives only within the violation's reach of the margin.
        band = noise + (2 * (tol + needs_all * rough.violation) * units)[problem]
        near = (beta < batch.upper) & (gradient - band <= rough.low.ravel()[batch.cell])
        near |= (beta > batch.lower) & (gradient + band >= rough.high.ravel()[batch.cell])
        near |= needs_all[problem] & (beta != 0)
        # What is fresh enough for the violation need not be for a gap near zero.
        fresh = self._still_fresh(beta, tol * units)
        near[fresh[~needs_all[problem[fresh]]]] = False
        doubtful = np.flatnonzero(near & is_due[problem])
        before, gradient = gradient[doubtful], gradient.copy()
        gradient[doubtful] = self.state.refresh(doubtful)

        # The bound on the noise is only a model. Where the errors come near it, trust nothing.
        errors = np.abs(gradient[doubtful] - before)
        surprised = problem[
            doubtful[errors > (noise[doubtful] + tol * units[problem[doubtful]]) / 2]
        ]
        self.recent, self.proved_beta = doubtful, beta.copy()
        if len(surprised):
            self.recent, rest = doubtful[:0], np.flatnonzero(np.isin(problem, surprised) & ~near)
            gradient[rest] = self.state.refresh(rest)
        return audit(batch, beta, gradient, self.blur)

    def shortfalls(self, result: Audit) -> dict[int, Reason]:
        """Why, for each problem that is not within `tol`."""
        is_resolved = self.floors <= self.tol * result.margin * self.batch.units
        short = np.flatnonzero(~(self._passes(result) & is_resolved)).tolist()
        reasons = {k: self.descent.stopped.get(k, Reason.PRECISION) for k in short}
        blurred = [k for k in short if reasons[k] == Reason.STALLED and not is_resolved[k]]
        return reasons | dict.fromkeys(blurred, Reason.PRECISION)

    def solutions(self, beta: Floats, result: Audit) -> list[Solution]:
        batch, shortfalls = self.batch, self.shortfalls(result)
        margins = np.where(result.margin > USUAL_NOISE * self.blur + 1e-100, result.margin, 0)
        support = np.flatnonzero(beta)
        rows, coefficients = batch.rows.pick(support), beta[support]
        solutions, rounds = [], self.descent.recorder.rounds(result)
        for k, (primal, dual, gap, violation) in enumerate(np.column_stack(result[:4]).tolist()):
            why = str(shortfalls.get(k, Reason.CONVERGED))
            certificate = Certificate(k not in shortfalls, primal, dual, gap, violation, why)
            margin, span = margins[k] if batch.form == Form.FREE_MARGIN else 1.0, rows.span(k)
            model = rows.items[span], coefficients[span], result.intercept[k], margin
            solutions.append(Solution(*model, int(self.descent.steps[k]), certificate, rounds))
        return solutions
