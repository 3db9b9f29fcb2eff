"""Take a method's estimates until one is proved good enough, or no better one will come."""

import math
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
PATIENCE = 12, 2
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
    estimates: Iterator[Estimate],
    measure: Callable[[Point], Bounds],
    budget: Budget,
    patience: tuple[int, int] = PATIENCE,
) -> Outcome:
    def rank(proof: tuple[Point, Bounds]) -> tuple[bool, float]:
        """Short of `tol`, the better model is the one with the lower objective."""
        bounds = proof[1]
        return (False, bounds.error) if bounds.error <= budget.tol else (True, bounds.primal)

    proofs: list[tuple[Point, Bounds]] = []
    mark, idle = np.inf, 0
    with np.errstate(over="ignore", invalid="ignore"):  # An overflow shows in the certificate.
        for (point, violation), reserve, ending in _worth_proving(estimates, budget):
            point, bounds = _prove(point, measure, budget)
            proofs.insert(0, (point, bounds))
            if bounds.error <= budget.aim and bounds.gap <= max(GAP_SHARE * budget.aim, 1e-13):
                break
            if reserve:
                proofs.append(_prove(reserve, measure, budget))
            proofs, error = [min(proofs, key=rank)], max(bounds.error, violation)
            mark, idle = (error, 0) if error < mark / 2 else (mark, idle + 1)
            if ending or idle >= patience[proofs[0][1].error <= budget.tol]:
                break
    point, bounds = proofs[0]
    reason = ending or (Reason.PRECISION if violation <= budget.tol else Reason.STALLED)
    return Outcome(point, math.ceil(budget.spent), bounds.certificate(budget.tol, reason))


def _worth_proving(
    estimates: Iterator[Estimate], budget: Budget
) -> Iterator[tuple[Estimate, Point | None, Reason | None]]:
    """Pass over those that are short of `tol`, or short of the aim and still gaining fast.

    Each comes with the last point within `tol` that was passed over, and any reason to stop.
    """
    reserve, before = None, np.inf
    for count, estimate in enumerate(estimates):
        budget.report(violation := estimate.violation)
        is_early = violation > budget.tol or budget.aim < violation < before / 2
        if (ending := budget.ending) or not is_early or count >= MOST_UNPROVED:
            yield estimate, reserve, ending
            reserve = None
        elif violation <= budget.tol:
            reserve = estimate.point
        before = violation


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
