"""What a descent remembers of its rounds."""

import numpy as np

from widemargin.arrays import Floats
from widemargin.engines.interface import State
from widemargin.problem import Batch, Rounds
from widemargin.solvers.audit import Audit, audit, cancel_twins


class Recorder:
    """The violation is measured anyway. The gap takes a pass over the variables, if asked for."""

    def __init__(self, batch: Batch, state: State, traces_gap: bool) -> None:
        self._batch, self._state, self._traces_gap = batch, state, traces_gap
        self._violations: dict[int, tuple[Floats, Floats]] = {}
        self._gaps: dict[int, float] = {}

    def note_violation(self, rounds: int, violation: Floats, units: Floats) -> None:
        self._violations[rounds] = violation.copy(), units

    def note_gap(self, rounds: int) -> None:
        if self._traces_gap:
            batch, (beta, gradient) = self._batch, self._state.fetch()
            beta = cancel_twins(beta) if batch.form.has_twins else beta
            self._gaps[rounds] = audit(batch, beta, gradient, np.zeros(len(batch.sizes))).gap.max()

    def rounds(self, proved: Audit) -> Rounds:
        violations, units = np.array(list(self._violations.values())).swapaxes(0, 1)
        with np.errstate(divide="ignore", invalid="ignore"):  # A free margin starts at zero.
            violation = np.fmax.reduce(violations / units, axis=1)
        gap = np.full(len(violation), np.nan)
        gap[list(self._gaps)] = list(self._gaps.values())
        violation[-1], gap[-1] = proved.violation.max(), proved.gap.max()
        return Rounds(violation, gap)
