"""The iterations and time that one problem may still use."""

import math
from dataclasses import replace

from widemargin.solvers.dual import LAST_DIGITS
from widemargin.solvers.limits import Limits, Reason
from widemargin.threads import Workers


class Budget:
    def __init__(self, limits: Limits, workers: Workers, exactly: bool = False) -> None:
        #: The error that is worth working towards, where `tol` is the one that must be reached.
        self.aim = min(limits.tol, LAST_DIGITS) if exactly else limits.tol
        self.tol, self._limits, self._workers = limits.tol, limits, workers
        #: Newton steps and passes over the rows.
        self.spent = 0.0
        self._most = limits.max_iter if limits.max_iter >= 0 else math.inf
        self._progress = 0.0

    def aim_for(self, share: float) -> None:
        """Work towards this share of `tol`, if the aim is not finer already."""
        self.aim = min(self.aim, max(share * self.tol, LAST_DIGITS))

    @property
    def left(self) -> float:
        return self._most - self.spent

    @property
    def ending(self) -> Reason | None:
        """Why the problem has to stop, if it does. Asking is also what lets Ctrl-C through."""
        self._workers.check()
        if self.left <= 0:
            return Reason.MAX_ITER
        # Every problem gets one step, so that the model is usable even when time has run out.
        return Reason.MAX_TIME if self.spent and self._limits.out_of_time else None

    def spend(self, iterations: float) -> None:
        self.spent = min(self.spent + iterations, self._most)

    def take_step(self) -> bool:
        """Count one more iteration, unless the problem has to stop."""
        if self.ending:
            return False
        self.spend(1)
        return True

    def steps_unwatched(self, most: int) -> float:
        """How many iterations may be taken by code that cannot ask for the ending in between."""
        return (
            0.0 if self.ending else float(min(self.left, 1 if self._limits.out_of_time else most))
        )

    def aside(self) -> "Budget":
        """For work that has the same time, and does not count as this problem's iterations."""
        return Budget(replace(self._limits, max_iter=-1, advance=None), self._workers)

    def report(self, error: float) -> None:
        """The error falls by a steady factor, so progress is told in its logarithm."""
        if self._limits.advance and self.tol < 1:
            progress = math.log(min(max(error, self.tol), 1), self.tol)
            self._limits.advance(max(progress - self._progress, 0))
            self._progress = max(progress, self._progress)
