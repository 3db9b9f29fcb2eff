"""What a run returns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any

import numpy as np

from widemargin.optimize.history import History
from widemargin.optimize.vectors import Vector


class Verdict(StrEnum):
    """What the returned point is. Each member equals its string."""

    MINIMUM = "minimum"
    SADDLE = "saddle"
    MAXIMUM = "maximum"
    FLAT = "flat"
    DIVERGED = "diverged"
    UNBOUNDED = "unbounded"
    STALLED = "stalled"
    LIMIT = "limit"
    NOT_FINITE = "not finite"

    def __repr__(self) -> str:
        return repr(self.value)


class _Record(Mapping[str, Any]):
    """Its fields are also its items, as in SciPy."""

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __len__(self) -> int:
        return len(vars(self))


class InverseHessian(np.ndarray):
    """An array that also has the method by which SciPy's L-BFGS-B gives its own."""

    def todense(self) -> Vector:
        return np.asarray(self)


@dataclass(frozen=True, eq=False)
class Result(_Record):
    """The end of a run. As in SciPy, `result.x` and `result["x"]` are the same.

    Attributes
    ----------
    verdict, message
        What the point is, and in words why, with the remedy if it is not what was sought.
    success, status
        True and 0 only for a local minimum (for `maximize`, a local maximum). Otherwise
        `status` is 1 at a limit and 2 for any other verdict.
    x, fun, jac
        The last point, and the value and gradient there.
    nit
        How many times x was updated; for minibatches, how many epochs ran.
    nfev, njev, nhev
        All calls of the function, of its gradient, and of `hess` or `hessp`.
    verdict_nfev, verdict_njev
        The part of `nfev` and `njev` that went into the verdict and the message.
    hess_inv
        The inverse Hessian at an isolated, interior optimum of a small problem, or None.
    history
        The run's values, gradient norms and points.
    """

    verdict: Verdict
    message: str
    success: bool
    status: int
    x: Any
    fun: float
    jac: Any
    nit: int
    nfev: int
    njev: int
    nhev: int
    verdict_nfev: int
    verdict_njev: int
    hess_inv: Vector | None = field(repr=False)
    history: History = field(repr=False)

    def __str__(self) -> str:
        return "\n".join(f"{f.name:>12}: {self[f.name]}" for f in fields(self) if f.repr)


@dataclass(frozen=True)
class Progress(_Record):
    """What a callback with a parameter named `intermediate_result` receives."""

    x: Vector
    fun: float
    nit: int
