"""Platt's sigmoid for one pair of classes, from decision values that the fit did not see.

It is compiled whole: a fit can have thousands of pairs, and each has only two parameters.
"""

import math

import numpy as np

from widemargin.arrays import Floats
from widemargin.compiling import compiled, compiled_lean, inner

#: The weight, in rows, of a barrier that keeps the slope positive. On a few rows, held-out
#: decisions can run backwards by chance, and a sigmoid that followed them would invert the model.
BARRIER = 2.0
#: Past this slope, in log-odds for each standardised decision, a like barrier pushes back. A model
#: that has only memorised its rows gives held-out decisions that hardly differ, and that by chance.
STEEP = 20.0
#: Newton's method ends with a step that promises less than this. It takes about six.
LAST_GAIN, MOST_STEPS = 1e-13, 100
#: A longer step could end where the sigmoid is flat, and Newton's method blind.
LONGEST_STEP = 4.0
#: Decisions closer than their standard deviation over this are merged into their mean, which
#: changes the loss in the second order only. It bounds the cost of a sigmoid, whatever the rows.
BINS_A_DEVIATION = 16
#: The columns of a pair's evidence: a decision, its weight, and the probability that it should
#: give the first class.
DECISION, WEIGHT, TARGET = range(3)


def fit_sigmoid(evidence: Floats, n_rows: float, reach: float) -> tuple[float, float]:
    """Return A < 0 and B, such that P(first class) = 1 / (1 + exp(A f + B)).

    The evidence is worth `n_rows` observations. `reach` is how far the fit's own support vectors
    lie from its boundary.
    """
    return _fit(np.array(evidence, np.float64, order="C"), BARRIER / n_rows, float(reach))


@compiled
def gather_evidence(decisions: Floats, column: int, weights: Floats, target: float) -> Floats:
    """One class's part of the evidence, from one column of its decisions."""
    n, first = len(weights), decisions[0, column]
    low, high, total, squares = first, first, 0.0, 0.0
    for i in range(n):
        value = decisions[i, column]
        low, high = min(low, value), max(high, value)
        total, squares = total + (value - first), squares + (value - first) * (value - first)
    width = math.sqrt(max(squares / n - (total / n) * (total / n), 0.0)) / BINS_A_DEVIATION
    merges = n > 10 * BINS_A_DEVIATION and high - low < n * width
    size = int((high - low) / width) + 2 if merges else n
    evidence = np.zeros((size, 3))
    for i in range(n):
        at = int((decisions[i, column] - low) / width) if merges else i
        evidence[at, DECISION] += weights[i] * decisions[i, column]
        evidence[at, WEIGHT] += weights[i]
    used = 0
    for i in range(size):
        weight = evidence[i, WEIGHT]
        if weight > 0:
            evidence[used, DECISION] = evidence[i, DECISION] / weight
            evidence[used, WEIGHT], evidence[used, TARGET] = weight, target
            used += 1
    return evidence[:used]


@compiled_lean
def _fit(evidence: Floats, barrier: float, reach: float) -> tuple[float, float]:
    """Minimise the loss of the log-odds exp(u) z + b, for standardised decisions z."""
    centre, spread = _standardise(evidence, reach)
    u, b = _start(evidence)
    value, du, db, gain = _newton(evidence, barrier, u, b)
    for _ in range(MOST_STEPS):
        if not gain > LAST_GAIN:
            u, b = u + du, b + db
            break
        there = _newton(evidence, barrier, u + du, b + db)
        if there[0] < value - gain / 10:
            u, b = u + du, b + db
            value, du, db, gain = there
        else:
            du, db, gain = du / 2, db / 2, gain / 2
    slope = math.exp(u) / spread
    return -slope, slope * centre - b


@inner
def _standardise(evidence: Floats, reach: float) -> tuple[float, float]:
    """Also make the weights add up to one."""
    total = centre = variance = 0.0
    for i in range(len(evidence)):
        total += evidence[i, WEIGHT]
        centre += evidence[i, WEIGHT] * evidence[i, DECISION]
    centre /= total
    for i in range(len(evidence)):
        evidence[i, WEIGHT] /= total
        evidence[i, DECISION] -= centre
        variance += evidence[i, WEIGHT] * evidence[i, DECISION] * evidence[i, DECISION]
    spread = max(math.sqrt(variance), reach)
    # Decisions that differ by rounding alone tell nothing, so they must not be magnified.
    spread = spread if spread > 1e-12 * abs(centre) else 1.0
    for i in range(len(evidence)):
        evidence[i, DECISION] /= spread
    return centre, spread


@inner
def _start(evidence: Floats) -> tuple[float, float]:
    """The optimum if each class's decisions were normal, with one variance."""
    share = covariance = 0.0
    for i in range(len(evidence)):
        share += evidence[i, WEIGHT] * evidence[i, TARGET]
        covariance += evidence[i, WEIGHT] * evidence[i, TARGET] * evidence[i, DECISION]
    variance = share * (1 - share)
    slope = min(max(covariance / (variance - covariance * covariance + 1e-12), 0.1), 10.0)
    midpoint = covariance * (0.5 - share) / variance
    return math.log(slope), math.log(share / (1 - share)) - slope * midpoint


@inner
def _newton(evidence: Floats, barrier: float, u: float, b: float) -> tuple[float, ...]:
    """The loss, Newton's step in u and b, and the gain that the slope promises for it."""
    slope = math.exp(u)
    value = climb = tilt = uu = ub = bb = 0.0
    for i in range(len(evidence)):
        z, weight, target = slope * evidence[i, DECISION], evidence[i, WEIGHT], evidence[i, TARGET]
        odds = z + b
        smaller = math.exp(-abs(odds))
        larger = 1 / (1 + smaller)
        value += weight * (max(odds, 0.0) - math.log(larger) - target * odds)
        error = weight * ((larger if odds > 0 else smaller * larger) - target)
        bend = weight * smaller * larger * larger
        climb, tilt = climb + error * z, tilt + error
        uu, ub, bb = uu + bend * z * z, ub + bend * z, bb + bend
    low, high = 1 / (1 + slope), slope / (STEEP + slope)
    value += barrier * (math.log1p(1 / slope) + math.log1p(slope / STEEP))
    # Where the loss bends down in u, leaving that out keeps the matrix positive definite.
    uu += max(climb, 0.0) + barrier * (low * (1 - low) + high * (1 - high))
    climb, bb = climb + barrier * (high - low), bb + 1e-300
    du = (ub * tilt / bb - climb) / (uu - ub * ub / bb)
    db = -(tilt + ub * du) / bb
    shrink = LONGEST_STEP / max(LONGEST_STEP, abs(du) + abs(db))
    du, db = shrink * du, shrink * db
    return value, du, db, -(climb * du + tilt * db)
