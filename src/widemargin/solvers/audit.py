"""The duality gap and the KKT violation of a batch, from β and the gradient, in O(n).

For residuals r = g + b, with b the multiplier of a variable's group, every form has

    D = −½βᵀKβ − pᵀβ    and    P − D = Σ [β r + max(−lower × r, −upper × r)],

where each term of the sum is zero unless its variable violates the KKT conditions.
"""

from typing import NamedTuple

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.compiling import ZERO, compiled_lean, inner
from widemargin.engines.cpu.batch import centre_of
from widemargin.problem import Batch, Form

SOFT_MARGIN, FREE_MARGIN = int(Form.SOFT_MARGIN), int(Form.FREE_MARGIN)
FREE_TUBE, ONE_CLASS = int(Form.FREE_TUBE), int(Form.ONE_CLASS)
#: Halvings of the bracket round the best multiple, or the best ε.
BISECTIONS = 50


class Audit(NamedTuple):
    """One value a problem, for the model that β and `intercept` give once divided by `margin`."""

    primal: Floats
    dual: Floats
    gap: Floats
    violation: Floats
    intercept: Floats
    margin: Floats
    #: The extremes of the gradient, as in `Measures`.
    low: Floats
    high: Floats


def audit(
    batch: Batch, beta: Floats, gradient: Floats, blur: Floats, bisections: int = BISECTIONS
) -> Audit:
    """`blur` bounds each problem's float64 rounding in the gradient.

    Fewer bisections leave the primal, and so the gap, higher than they need be.
    """
    count = len(batch.sizes)
    extremes = np.full((count, 2), np.inf), np.full((count, 2), -np.inf)
    result = Audit._make([*np.empty((6, count)), *extremes])
    variables = batch.rows.offsets, batch.cell, batch.p, batch.lower, batch.upper, batch.start
    hinges = np.empty((batch.sizes.max(), 4))
    _audit(
        int(batch.form), *variables, batch.units, beta, gradient, blur, bisections, hinges, result
    )
    return result


def cancel_twins(beta: Floats) -> Floats:
    """Leave at most one of each row's two variables non-zero, as its public coefficient implies."""
    net = beta[0::2] + beta[1::2]
    return np.column_stack([np.maximum(net, 0), np.minimum(net, 0)]).ravel()


@compiled_lean
def _audit(
    form: int,
    offsets: Indices,
    cell: Indices,
    p: Floats,
    lower: Floats,
    upper: Floats,
    start: Floats,
    units: Floats,
    beta: Floats,
    gradient: Floats,
    blur: Floats,
    bisections: int,
    hinges: Floats,
    out: Audit,
) -> None:
    for k in range(len(units)):
        first, last = np.uint64(offsets[k]), np.uint64(offsets[k + 1])
        quadratic = linear = mass = used = 0.0
        low_0 = low_1 = np.inf
        high_0 = high_1 = -np.inf
        for v in range(first, last):
            quadratic += beta[v] * (gradient[v] - p[v])
            linear += beta[v] * p[v]
            mass, used = mass + abs(start[v]), used + abs(beta[v])
            rising = gradient[v] if beta[v] < upper[v] else np.inf
            falling = gradient[v] if beta[v] > lower[v] else -np.inf
            if cell[v] & 1:
                low_1, high_1 = min(low_1, rising), max(high_1, falling)
            else:
                low_0, high_0 = min(low_0, rising), max(high_0, falling)
        out.low[k, 0], out.low[k, 1], out.high[k, 0], out.high[k, 1] = low_0, low_1, high_0, high_1
        violation = max(max(high_0 - low_0, high_1 - low_1), 0.0)

        # The two groups' multipliers are b + half and b − half: half is ε, or minus the margin.
        b, half = -centre_of(low_0, high_0), 0.0
        if form in (FREE_MARGIN, FREE_TUBE):
            other = -centre_of(low_1, high_1)
            b, half = (b + other) / 2, (b - other) / 2
        if form == FREE_TUBE and used < (1 - 1e-9) * mass:  # Twins cancelled, so ε is 0.
            b, half = -centre_of(min(low_0, low_1), max(high_0, high_1)), 0.0
        if form == ONE_CLASS:  # A row on the boundary counts as inside, whatever its rounding.
            b = max(b, blur[k] - min(low_0, high_0))
        margin = max(-half, blur[k] + 1e-150) if form == FREE_MARGIN else 1.0

        # P is convex in one more number θ, for which it is minimised: see `_lowest`.
        curvature, slope, left, right = 0.0, 0.0, 0.0, 0.0
        constant = quadratic / 2 + (b * mass if form == ONE_CLASS else 0.0)
        is_margin = form in (SOFT_MARGIN, FREE_MARGIN)
        if is_margin and quadratic > 0:  # (w, b) is multiplied by 1 + θ.
            reach = violation / 2 / margin
            curvature = slope = quadratic
            left, right = (-reach / (1 + reach), reach / (1 - reach)) if reach < 1 else (-1.0, 1e3)
        if form == FREE_MARGIN:
            half, linear = -margin, -margin * mass
        if form == FREE_TUBE:  # ε is half + θ.
            constant, slope = constant + half * mass, mass
            left, right = max(-violation, -half), max(violation, -half)
        count = ZERO
        for v in range(first, last):
            side = 1.0 - 2.0 * (cell[v] & 1)
            residual = gradient[v] + b + side * half
            direction = gradient[v] - p[v] + b if is_margin else side
            at_left, at_right = residual + left * direction, residual + right * direction
            if (at_left > 0) == (at_right > 0):  # A straight line all through the bracket.
                weight = lower[v] if at_left > 0 else upper[v]
                constant, slope = constant - weight * residual, slope - weight * direction
            else:
                hinges[count, 0], hinges[count, 1] = residual, direction
                hinges[count, 2], hinges[count, 3] = lower[v], upper[v]
                count += 1
        primal = constant + _lowest(hinges, count, curvature, slope, left, right, bisections)
        dual = -quadratic / 2 - linear
        size = max(abs(primal), abs(dual))
        # Objectives that are both within rounding of zero have no gap to speak of.
        out.gap[k] = max(primal - dual, 0.0) / size if size > 4 * blur[k] * mass else 0.0
        out.primal[k], out.dual[k] = primal / margin / margin, dual / margin / margin
        out.violation[k] = violation / margin / units[k]
        out.intercept[k], out.margin[k] = b, margin


@inner
def _lowest(
    hinges: Floats,
    count: int,
    curvature: float,
    slope: float,
    left: float,
    right: float,
    bisections: int,
) -> float:
    """min over θ of ½ curvature θ² + slope θ + Σ max(−lower r, −upper r), r = residual + θ dir."""
    value = 0.0
    for _ in range(bisections):
        theta = (left + right) / 2
        value, derivative = (curvature * theta / 2 + slope) * theta, curvature * theta + slope
        for h in range(count):
            residual = hinges[h, 0] + theta * hinges[h, 1]
            weight = hinges[h, 2] if residual > 0 else hinges[h, 3]
            value, derivative = value - weight * residual, derivative - weight * hinges[h, 1]
        left, right = (left, theta) if derivative > 0 else (theta, right)
    return value
