"""Take a method's estimates until one is proved good enough, or no better one will come."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from widemargin.optimize.history import History
from widemargin.problem import Certificate
from widemargin.solvers.limits import Reason
from widemargin.solvers.linear.budget import Budget
from widemargin.solvers.linear.certifying import Bounds
from widemargin.solvers.linear.problem import Estimate, Point

#: Proofs in a row that may fail to halve the error: while it is above `tol`, and once it is within.
PATIENCE, PATIENCE_WITHIN_TOL = 12, 2
#: Estimates after which one is put to the proof, whatever it says of itself.
MOST_UNPROVED = 40
#: The gap goes on to this share of the aim. That is cheap: it falls faster than the violation.
GAP_SHARE = 1e-2


class Outcome(NamedTuple):
    point: Point
    n_iter: int
    certificate: Certificate
    history: History | None = None


def pursue(
    estimates: Iterator[Estimate], measure: Callable[[Point], Bounds], budget: Budget
) -> Outcome:
    best: tuple[Point, Bounds] | None = None
    mark, idle, ending = np.inf, 0, None
    with np.errstate(over="ignore", invalid="ignore"):  # An overflow shows in the certificate.
        for count, (point, violation) in enumerate(estimates):
            budget.report(violation)
            ending = budget.ending
            if violation > budget.tol and not ending and count < MOST_UNPROVED:
                continue
            point, bounds = _prove(point, measure, budget)
            if best is None or _rank(bounds, budget.tol) <= _rank(best[1], budget.tol):
                best = point, bounds
            error = max(bounds.error, violation)
            mark, idle = (error, 0) if error < mark / 2 else (mark, idle + 1)
            patience = PATIENCE_WITHIN_TOL if best[1].error <= budget.tol else PATIENCE
            is_there = bounds.error <= budget.aim and bounds.gap <= max(
                GAP_SHARE * budget.aim, 1e-13
            )
            if is_there or ending or idle >= patience:
                break
    assert best is not None
    point, bounds = best
    reason = ending or (Reason.PRECISION if violation <= budget.tol else Reason.STALLED)
    return Outcome(point, int(np.ceil(budget.spent)), bounds.certificate(budget.tol, reason))


def _prove(
    point: Point, measure: Callable[[Point], Bounds], budget: Budget
) -> tuple[Point, Bounds]:
    """At a large cost the least shortfall from a margin is dear, and a hair more model ends it."""
    bounds = measure(point)
    if bounds.violation < budget.tol and bounds.gap > max(
        100 * bounds.violation, GAP_SHARE * budget.aim
    ):
        larger = point._replace(model=point.model * (1 + bounds.violation + 1e-13))
        if (other := measure(larger)).error < bounds.error:
            return larger, other
    return point, bounds


def _rank(bounds: Bounds, tol: float) -> tuple[bool, float]:
    """Short of `tol`, the better model is the one with the lower objective."""
    return (False, bounds.error) if bounds.error <= tol else (True, bounds.primal)
