"""From a probability for each pair of classes to one for each class.

With rᵢⱼ = P(i | i or j), the second method of Wu, Lin and Weng (2004) takes the p that sums to one
and minimises Σ (rⱼᵢ pᵢ − rᵢⱼ pⱼ)² = pᵀQp. The clipping and the stopping rule are those of LIBSVM,
so that an exported model gives the same probabilities there.
"""

import numpy as np
from scipy.special import expit

from widemargin.arrays import Floats, Indices
from widemargin.compiling import compiled

#: No pair is surer than this, which keeps every probability above zero.
LEAST_PROBABILITY = 1e-7
#: Sweeps end when the entries of Qp are this close to pᵀQp, divided by the number of classes.
TOLERANCE, MOST_SWEEPS = 0.005, 100


def class_probabilities(
    decisions: Floats, A: Floats, B: Floats, n_classes: int, order: Indices | None = None
) -> Floats:
    """`decisions` has a column for each pair, positive for the pair's first class.

    Sweeps take the classes in this `order`, which decides where within the tolerance they end.
    """
    first = expit(-(A * decisions + B)).clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    if n_classes == 2:
        return np.column_stack([first, 1 - first])
    probabilities = np.full((len(first), n_classes), 1 / n_classes)
    order = np.arange(n_classes) if order is None else order
    _couple(np.ascontiguousarray(first), order, probabilities, np.empty((n_classes, n_classes)))
    return probabilities


@compiled
def _couple(pairwise: Floats, order: Indices, probabilities: Floats, Q: Floats) -> None:
    k = len(Q)
    Qp = np.empty(k)
    for row in range(len(pairwise)):
        p, pair = probabilities[row], 0
        for i in range(k):
            Q[i, i] = 0.0
        for i in range(k):
            for j in range(i + 1, k):
                r = pairwise[row, pair]
                Q[i, i] += (1 - r) * (1 - r)
                Q[j, j] += r * r
                Q[i, j] = Q[j, i] = -r * (1 - r)
                pair += 1
        for _ in range(max(MOST_SWEEPS, k)):
            level = error = 0.0
            for i in range(k):
                product = 0.0
                for j in range(k):
                    product += Q[i, j] * p[j]
                Qp[i] = product
                level += p[i] * product
            for i in range(k):
                error = max(error, abs(Qp[i] - level))
            if error < TOLERANCE / k:
                break
            for i in order:  # Level one entry of Qp, and bring the sum back to one.
                step = (level - Qp[i]) / Q[i, i]
                shrink = 1 / (1 + step)
                level = (level + step * (step * Q[i, i] + 2 * Qp[i])) * shrink * shrink
                p[i] += step
                for j in range(k):
                    Qp[j] = (Qp[j] + step * Q[i, j]) * shrink
                    p[j] *= shrink
