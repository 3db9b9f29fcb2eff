"""Platt's sigmoid for each pair of classes, from decision values that the fit did not see."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from widemargin.arrays import Data, Floats
from widemargin.optimize import minimize
from widemargin.threads import single_threaded_blas

#: All pairs are minimised together. Up to this many, a dense Hessian costs less than a sparse one.
FEW_PAIRS = 50
#: The weight, in rows, of a barrier that keeps the slope positive. On a few rows, held-out
#: decisions can run backwards by chance, and a sigmoid that followed them would invert the model.
BARRIER = 1.0
#: Past this slope, in log-odds for each standardised decision, a like barrier pushes back. A model
#: that has only memorised its rows gives held-out decisions that hardly differ, and that by chance.
STEEP = 20.0
#: Relative to the parameters; far below what the sample can tell.
TOL = 1e-6


class Evidence(NamedTuple):
    """One pair's decision values, each with the probability that it should give the first class."""

    decisions: Floats
    targets: Floats
    #: They add up to the number of rows.
    weights: Floats
    #: How far the fit's own support vectors lie from its boundary, in the decisions' unit.
    reach: float


def fit_sigmoids(pairs: Sequence[Evidence]) -> Floats:
    """Return A < 0 and B for each pair, such that P(first class) = 1 / (1 + exp(A f + B))."""
    loss = _CrossEntropy(pairs)
    with single_threaded_blas:
        result = minimize(loss, loss.start(), jac=True, hess=loss.hessian, tol=TOL)
    return loss.in_original_units(result.x)


class _CrossEntropy:
    """Σ over pairs of the loss of the log-odds exp(u) z + b, for standardised decisions z."""

    def __init__(self, pairs: Sequence[Evidence]) -> None:
        self._sizes = np.array([len(pair.decisions) for pair in pairs])
        self._starts = self._sizes.cumsum() - self._sizes
        *by_row, reaches = zip(*pairs, strict=True)
        decisions, self._targets, weights = map(np.concatenate, by_row)
        self._rows = self._sum(weights)
        self._weights = weights / self._by_row(self._rows)
        self._centres = self._mean(decisions)
        decisions -= self._by_row(self._centres)
        spreads = np.maximum(np.sqrt(self._mean(decisions**2)), reaches)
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
        value = self._weights @ losses + barrier @ (np.logaddexp(0, -u) + np.log1p(slopes / STEEP))
        push = slopes / (STEEP + slopes) - 1 / (1 + slopes)
        self._climbs = slopes * self._mean(errors * self._z)
        return value, np.concatenate([self._climbs + barrier * push, self._mean(errors)])

    def hessian(self, x: Floats) -> Data:
        if self._at is None or not np.array_equal(x, self._at):
            self(x)
        slopes, tilted = np.exp(x[: len(x) // 2]), self._bends * self._z
        walls = slopes * (1 / (1 + slopes) ** 2 + STEEP / (STEEP + slopes) ** 2)
        # Where the loss bends down in u, leaving that out keeps the matrix positive definite.
        uu = slopes**2 * self._mean(tilted * self._z) + np.maximum(self._climbs, 0)
        uu += BARRIER / self._rows * walls
        diagonal, cross = np.append(uu, self._mean(self._bends)), slopes * self._mean(tilted)
        n = len(cross)
        if n <= FEW_PAIRS:
            return np.diag(diagonal) + np.diag(cross, n) + np.diag(cross, -n)
        return sparse.diags_array([diagonal, cross, cross], offsets=[0, n, -n])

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
