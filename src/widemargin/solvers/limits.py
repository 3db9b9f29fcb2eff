"""What a fit is asked for, and the reasons for which it can end."""

import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from enum import StrEnum
from threading import Event


class Reason(StrEnum):
    CONVERGED = "the gap and the violation are within tol"
    MAX_ITER = "it reached max_iter; raise max_iter, or set it to -1"
    MAX_TIME = "it reached max_time; raise max_time, or set it to None"
    STALLED = (
        "it stopped making progress, because the problem is too ill-conditioned; scale the "
        "columns, for example with StandardScaler, or lower C"
    )
    PRECISION = (
        "float64 cannot resolve tol at these kernel values and multipliers; scale the columns, "
        "for example with StandardScaler, lower C, or raise tol"
    )


@dataclass(frozen=True)
class Limits:
    tol: float
    #: The most iterations for each problem, or -1 for no limit.
    max_iter: int = -1
    #: In seconds, counted from when this record is made.
    max_time: float | None = None
    #: Called with each further amount of progress, where a whole problem counts 1.
    advance: Callable[[float], None] | None = None
    #: Whether to measure the gap after every round, and not only when the violation passes.
    traces_gap: bool = False
    #: Set by another thread when the result is no longer wanted.
    abandoned: Event | None = None
    started: float = field(default_factory=time.monotonic)

    @property
    def out_of_time(self) -> bool:
        if self.abandoned and self.abandoned.is_set():
            raise CancelledError
        return self.max_time is not None and time.monotonic() - self.started > self.max_time
