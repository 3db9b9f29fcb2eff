"""Rounds of select, solve and update, until each problem is at its target or has to stop."""

from collections.abc import Callable

import numpy as np

from widemargin.arrays import Floats, Mask
from widemargin.engines.interface import Measures, State
from widemargin.problem import Batch, Form
from widemargin.solvers import free_variables
from widemargin.solvers.limits import Limits, Reason
from widemargin.solvers.recording import Recorder

#: A problem has stalled when its violation has not halved in this many pair updates, plus this
#: many for each variable. Past `tol`, where only the last digits are at stake, the first is waived.
PATIENCE, PATIENCE_A_VARIABLE = 1_000_000, 500
#: A round costs about as much as this many pair updates, however few it makes.
STEPS_A_ROUND = 500


class Descent:
    def __init__(self, batch: Batch, state: State, limits: Limits) -> None:
        self._batch, self._state, self._limits = batch, state, limits
        count = len(batch.sizes)
        #: Pair updates so far, and why each problem had to stop, if it did.
        self.steps = np.zeros(count, np.int64)
        self.stopped: dict[int, Reason] = {}
        self._max_iter = int(limits.max_iter) if limits.max_iter >= 0 else np.iinfo(np.int64).max
        is_free = batch.form == Form.FREE_MARGIN
        self._units = _margins(state.select(np.zeros(count))) if is_free else batch.units
        self._steps_at_last_solve = np.zeros(count, np.int64)
        self._rounds, self._progress = 0, 0.0
        self.recorder = Recorder(batch, state, limits.traces_gap)

    def run(self, goals: Floats, floors: Floats) -> None:
        """Bring each violation down to its goal, in the problem's units, or its absolute floor."""
        state, floors = self._state, floors.copy()
        floors[list(self.stopped)] = np.inf
        best, effort_at_best = np.full(len(goals), np.inf), np.zeros(len(goals))
        while True:
            targets = np.maximum(goals * self._units, floors)
            measures = state.select(targets)
            self.steps = measures.steps
            is_open = measures.violation > targets
            if self._batch.form == Form.FREE_MARGIN:
                self._units = _margins(measures)
            self.recorder.note_violation(self._rounds, measures.violation, self._units)
            if self._limits.advance:
                self._report(self._limits.advance, measures, targets)
            if not is_open.any():
                return

            effort = self.steps + STEPS_A_ROUND * self._rounds
            improved = ~is_open | (measures.violation < best / 2)
            np.copyto(best, measures.violation, where=improved)
            np.copyto(effort_at_best, effort, where=improved)
            if ending := self._endings(is_open, effort - effort_at_best, best):
                self.stopped |= ending
                floors[list(ending)] = np.inf
                continue

            state.solve(self._max_iter)
            state.update()
            self._rounds += 1
            self._solve_free_variables(measures, is_open)
            self.recorder.note_gap(self._rounds)

    def _endings(self, is_open: Mask, idle: Floats, best: Floats) -> dict[int, Reason]:
        # Every problem gets one round, so that the model is usable even when time has run out.
        if self._rounds and self._limits.out_of_time:
            return dict.fromkeys(np.flatnonzero(is_open).tolist(), Reason.MAX_TIME)
        patience = PATIENCE_A_VARIABLE * self._batch.sizes
        ending = is_open & ((self.steps >= self._max_iter) | (idle > patience))
        if not ending.any():
            return {}
        patience += np.where(best > self._limits.tol * self._units, PATIENCE, 20 * STEPS_A_ROUND)
        stalled = dict.fromkeys(np.flatnonzero(ending & (idle > patience)).tolist(), Reason.STALLED)
        spent = np.flatnonzero(ending & (self.steps >= self._max_iter))
        return stalled | dict.fromkeys(spent.tolist(), Reason.MAX_ITER)

    def _solve_free_variables(self, measures: Measures, is_open: Mask) -> None:
        steps = self.steps - self._steps_at_last_solve
        if steps.max() < free_variables.FEWEST_STEPS:
            return
        for problem in np.flatnonzero(is_open & free_variables.is_worthwhile(measures.free, steps)):
            self._state.improve_free(int(problem), free_variables.minimise_free)
            self._steps_at_last_solve[problem] = self.steps[problem]

    def _report(
        self, advance: Callable[[float], None], measures: Measures, targets: Floats
    ) -> None:
        """The violation falls by a steady factor a round, so progress is told in its logarithm."""
        with np.errstate(divide="ignore", invalid="ignore"):
            left = np.log(measures.violation / targets) / np.log(10 / min(self._limits.tol, 1))
        progress = float((1 - np.nan_to_num(left).clip(0, 1)).sum())
        advance(max(progress - self._progress, 0))
        self._progress = max(progress, self._progress)


def _margins(measures: Measures) -> Floats:
    """ρ as it stands: half the distance between the two classes' levels of the gradient."""
    low = np.where(np.isfinite(measures.low), measures.low, measures.high)
    high = np.where(np.isfinite(measures.high), measures.high, low)
    levels = np.nan_to_num(low + high, posinf=0, neginf=0) / 2
    return np.maximum(levels[:, 0] - levels[:, 1], 0) / 2
