"""Solve further where the usual unit of `tol` is far wider than the decisions' real range.

One wild target makes the targets' standard deviation any size. One wild row makes `gamma="scale"`
so small that a one-class model's decisions all agree to within `tol`. Either way the start would
pass for a solution. Such a problem is solved in a share of its unit, and certified in the whole.
Where even float64 could not tell the decisions apart, the kernel is made steeper.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from widemargin.arrays import Data, Floats, Indices, as_dense, split_range
from widemargin.engines.remote import at_hand
from widemargin.estimators.inputs import locate_targets
from widemargin.estimators.survey import SMALLEST
from widemargin.problem import Certificate, DualProblem, Solution

#: The unit is at most this many typical differences. Ordinary data has one or two to the unit.
MOST_TYPICAL = 10
#: And at least this share of C or of the usual unit, for targets that are mostly almost equal.
LEAST_SHARE = 0.01
#: The finer unit asks for no more than this `tol` would, so a tight `tol` is not tightened twice.
USUAL_TOL = 1e-3
#: While gamma × ‖x − z‖² stays below this, an RBF kernel is 1 − gamma × ‖x − z‖² to six digits of
#: its second term. A one-class model then has the same region whatever gamma is.
FLATTEST = 1e-6
ROWS_AT_ONCE = 1 << 14


def share_for_targets(targets: Floats, weights: Floats, C: float, tol: float) -> float:
    median, spread = locate_targets(targets, weights)
    share = MOST_TYPICAL * _typical(np.abs(targets - median)) / spread
    return _given(tol, max(share, LEAST_SHARE * min(C / spread, 1)))


def share_for_gram(gram: Floats, tol: float) -> float:
    """For a one-class model, from the kernel's values on some of its rows."""
    halves = gram.diagonal() / 2
    return _given(tol, MOST_TYPICAL * _typical(halves + halves[:, None] - gram))


def resolvable_gamma(gamma: float, X: Data, rows: Indices) -> float:
    """Raise a gamma under which these rows look alike, as timestamps do, up to `FLATTEST`."""
    lowest = highest = as_dense(at_hand(X[rows[:1]]))
    for some in rows[-1:], *(rows[part] for part in split_range(len(rows), ROWS_AT_ONCE)):
        points = at_hand(X[some])  # The first and the last row mostly settle it.
        lowest = np.minimum(lowest, as_dense(points.min(axis=0)))
        highest = np.maximum(highest, as_dense(points.max(axis=0)))
        if gamma * (diagonal := float(((highest - lowest) ** 2).sum())) >= FLATTEST:
            return gamma
    return FLATTEST / diagonal if diagonal > SMALLEST**2 else gamma


def solve_finely(
    problems: Sequence[DualProblem],
    share: float,
    solver: Callable[[Sequence[DualProblem]], list[Solution]],
) -> list[Solution]:
    if share == 1:
        return solver(problems)
    return [
        replace(
            one,
            certificate=in_whole_units(one.certificate, share),
            rounds=one.rounds and one.rounds._replace(violation=share * one.rounds.violation),
        )
        for one in solver([replace(one, unit=share * one.unit) for one in problems])
    ]


def in_whole_units(certificate: Certificate, share: float) -> Certificate:
    reason = certificate.reason
    if share < 1 and not certificate.converged:
        reason += f"; most rows are so alike that the violation must be within {share:.0e} × tol"
    return replace(certificate, violation=share * certificate.violation, reason=reason)


def _given(tol: float, share: float) -> float:
    return min(share * max(USUAL_TOL / tol, 1), 1)


def _typical(differences: Floats) -> float:
    positive = np.sort(differences[differences > 0])
    return float(positive[len(positive) // 2]) if len(positive) else np.inf
