"""Platt's sigmoid for each pair of classes, from decision values that the fit did not see."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Floats, split_range
from widemargin.optimize import minimize
from widemargin.threads import single_threaded_blas

#: Pairs minimised together. Their Hessian is block-diagonal, and this keeps it cheap to factor.
PAIRS_AT_ONCE = 24
#: The weight, in rows, of a barrier that keeps the slope positive. On a few rows, held-out
#: decisions can run backwards by chance, and a sigmoid that followed them would invert the model.
BARRIER = 1.0
#: Relative to the parameters; far below what the sample can tell.
TOL = 1e-6


class Evidence(NamedTuple):
    """One pair's decision values, each with the probability that it should give the first class."""

    decisions: Floats
    targets: Floats
    #: They add up to the number of rows.
    weights: Floats


def fit_sigmoids(pairs: Sequence[Evidence]) -> Floats:
    """Return A < 0 and B for each pair, such that P(first class) = 1 / (1 + exp(A f + B))."""
    found = []
    for some in split_range(len(pairs), PAIRS_AT_ONCE):
        loss = _CrossEntropy(pairs[some])
        with single_threaded_blas:
            result = minimize(loss, loss.start(), jac=True, hess=loss.hessian, tol=TOL)
        found.append(loss.in_original_units(result.x))
    return np.concatenate(found, axis=1)


class _CrossEntropy:
    """Σ over pairs of the loss of the log-odds exp(u) z + b, for standardised decisions z."""

    def __init__(self, pairs: Sequence[Evidence]) -> None:
        self._sizes = np.array([len(pair.decisions) for pair in pairs])
        self._starts = self._sizes.cumsum() - self._sizes
        decisions, self._targets, weights = map(np.concatenate, zip(*pairs, strict=True))
        self._rows = self._sum(weights)
        self._weights = weights / self._by_row(self._rows)
        self._centres = self._mean(decisions)
        decisions -= self._by_row(self._centres)
        spreads = np.sqrt(self._mean(decisions**2))
        # Decisions that differ by rounding alone tell nothing, so they must not be magnified.
        self._spreads = np.where(spreads > 1e-12 * np.abs(self._centres), spreads, 1.0)
        self._z = decisions / self._by_row(self._spreads)
        self._at: Floats | None = None

    def start(self) -> Floats:
        """The optimum if each class's decisions were normal, with one variance."""
        share = self._mean(self._targets)
        variance, covariance = share * (1 - share), self._mean(self._z * self._targets)
        slopes = np.maximum(covariance / (variance - covariance**2 + 1e-12), 0.1).clip(max=10)
        midpoints = covariance * (0.5 - share) / variance
        return np.concatenate([np.log(slopes), np.log(share / (1 - share)) - slopes * midpoints])

    def __call__(self, x: Floats) -> tuple[float, Floats]:
        u, b = x.reshape(2, -1)
        slopes, barrier = np.exp(u), BARRIER / self._rows
        odds = self._by_row(slopes) * self._z + self._by_row(b)
        smaller = np.exp(-np.abs(odds))
        larger = 1 / (1 + smaller)
        losses = np.maximum(odds, 0) - np.log(larger) - self._targets * odds
        errors = 0.5 + np.copysign(larger - 0.5, odds) - self._targets
        self._at, self._bends = x.copy(), smaller * larger**2
        # The barrier is flat for a steep slope, so that it cannot push one further.
        value = self._weights @ losses + barrier @ np.logaddexp(0, -u)
        along_u = slopes * self._mean(errors * self._z) - barrier / (1 + slopes)
        return value, np.concatenate([along_u, self._mean(errors)])

    def hessian(self, x: Floats) -> Floats:
        """The convex Hessian in the slopes, carried over to u. At the minimum it is exact."""
        if self._at is None or not np.array_equal(x, self._at):
            self(x)
        slopes, tilted = np.exp(x[: len(x) // 2]), self._bends * self._z
        barrier = BARRIER / self._rows * (1 + 2 * slopes) / (1 + slopes) ** 2
        uu, ub = slopes**2 * self._mean(tilted * self._z) + barrier, slopes * self._mean(tilted)
        cross = np.diag(ub)
        return np.block([[np.diag(uu), cross], [cross, np.diag(self._mean(self._bends))]])

    def in_original_units(self, x: Floats) -> Floats:
        u, b = x.reshape(2, -1)
        slopes = np.exp(u) / self._spreads
        return np.array([-slopes, slopes * self._centres - b])

    def _sum(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self._starts)

    def _mean(self, values: Floats) -> Floats:
        return self._sum(self._weights * values)

    def _by_row(self, values: Floats) -> Floats:
        return values.repeat(self._sizes)
