"""Compiled steps of Crammer and Singer's dual, where each row shares its cost among the classes."""

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.compiling import compiled, inner
from widemargin.solvers.linear.loops import Matrix


@inner
def _project(wanted: Floats, out: Floats) -> None:
    """The nearest shares that add up to 1: raise a level until it drops no further class."""
    top = -np.inf
    for k in range(len(wanted)):
        top = max(top, wanted[k])
    level, above = -1.0, len(wanted) + 1
    while True:
        total, count = 0.0, 0
        for k in range(len(wanted)):
            total += wanted[k] - top if wanted[k] - top > level else 0.0
            count += wanted[k] - top > level
        if count >= above:
            break
        level, above = (total - 1) / count, count
    for k in range(len(wanted)):
        out[k] = max(wanted[k] - top - level, 0.0) if above > 1 else 1.0 * (wanted[k] == top)


@compiled
def project(wanted: Floats, out: Floats) -> None:
    for row in range(len(wanted)):
        _project(wanted[row], out[row])


@compiled
def sweep(
    matrix: Matrix,
    rows: Indices,
    labels: Indices,
    costs: Floats,
    norms: Floats,
    shares: Floats,
    weights: Floats,
    intercepts: Floats,
    gain: float,
) -> float:
    """Give each row in turn its best shares, and return the worst violation that was met.

    `weights` has a column for each class.
    """
    starts, columns, values, _ = matrix
    classes = len(intercepts)
    scores, new, worst = np.empty(classes), np.empty(classes), 0.0
    for row in rows:
        begin, end = starts[row], starts[row + 1]
        for k in range(classes):
            scores[k] = intercepts[k] + (k != labels[row])
        for entry in range(begin, end):
            column = np.uint64(columns[entry]) if len(columns) else entry - begin
            for k in range(classes):
                scores[k] += values[entry] * weights[column, k]
        high, low = -np.inf, np.inf
        for k in range(classes):
            high, low = max(high, scores[k]), min(low, scores[k] if shares[row, k] else np.inf)
        if high <= low:
            continue
        worst, curvature = max(worst, high - low), max(costs[row] * (norms[row] + gain), 1e-100)
        for k in range(classes):
            scores[k] = shares[row, k] + (scores[k] - high) / curvature
        _project(scores, new)
        for k in range(classes):
            change, shares[row, k] = costs[row] * (shares[row, k] - new[k]), new[k]
            if change:
                intercepts[k] += gain * change
                for entry in range(begin, end):
                    column = np.uint64(columns[entry]) if len(columns) else entry - begin
                    weights[column, k] += change * values[entry]
    return worst
