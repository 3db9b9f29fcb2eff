"""A step along a line that meets the strong Wolfe conditions."""

import math

import numpy as np

from widemargin.optimize.objective import Objective, Point
from widemargin.optimize.vectors import Vector

# The usual constants: a step must make a little of the fall that its slope promises (Armijo),
# and end where the slope has eased.
SUFFICIENT_FALL = 1e-4
EASED_SLOPE = 0.9
# Enough to cross forty orders of magnitude, or to bisect float64's whole mantissa.
MAX_TRIALS = 64

Sample = tuple[float, float, float]  # The multiple of the direction, the value and the slope.


def line_search(objective: Objective, start: Point, direction: Vector) -> Point | None:
    """Search from the whole step outwards or inwards. None means that no lower point was found.

    Where values differ by no more than rounding the slopes decide, so a large constant in f
    costs no accuracy. A NaN counts as too far. With bounds, the line bends along them.
    The direction is zero for the variables that they hold.
    """
    box, rounding = objective.box, start.rounding
    if box and start.is_leaving:
        direction = direction * ~box.blocks(start.x, direction)
    first_slope = float(start.gradient.dot(direction))
    if not -math.inf < first_slope < 0:
        return None
    best: Point | None = None
    low: Sample = (0.0, start.value, first_slope)
    high: Sample | None = None
    previous = low
    t = 1.0
    for _ in range(MAX_TRIALS):
        straight = start.x + (direction if t == 1 else t * direction)
        x = box.clip(straight) if box else straight
        promised = min(float(start.gradient.dot(x - start.x)), 0.0) if box else t * first_slope
        ceiling = min(start.value + SUFFICIENT_FALL * promised, low[1]) + rounding
        point = objective.at(x, ceiling)
        slope = float(point.gradient.dot(direction))
        sample = (t, point.value, slope)
        if point.value <= ceiling and point.is_finite:
            is_lower = point.value < start.value - rounding
            has_eased = abs(slope) <= -EASED_SLOPE * first_slope
            if has_eased or (box and is_lower and (x != straight).any()):
                return point
            best = point if is_lower else best
            if slope * (t - low[0]) > 0:
                high = low
            previous, low = low, sample
        else:
            high = sample
        if high is None:
            t = _extrapolate(previous, low)
        elif np.array_equal(start.x + low[0] * direction, start.x + high[0] * direction):
            break
        elif best and abs(high[0] - low[0]) < 1e-3 * low[0] and math.isfinite(high[1]):
            break  # A kink, where the slope never eases.
        else:
            t = _interpolate(low, high, rounding)
    return best


def _extrapolate(previous: Sample, last: Sample) -> float:
    """Towards where the slope would reach zero, between 2 and 10 times as far out."""
    (t0, _, slope0), (t1, _, slope1) = previous, last
    zero = t1 + (t1 - t0) * slope1 / (slope0 - slope1) if slope1 > slope0 else math.inf
    return min(max(zero, 2 * t1), 10 * t1)


def _interpolate(low: Sample, high: Sample, rounding: float) -> float:
    """The minimum of the cubic through both ends, kept well inside them."""
    width = high[0] - low[0]
    rise, slope0, slope1 = high[1] - low[1], low[2] * width, high[2] * width
    share = math.nan
    if not math.isfinite(rise):
        share = 0.5 if low[0] else 0.2
    elif abs(rise) <= 100 * rounding and slope1 > 0:
        share = slope0 / (slope0 - slope1)  # The values are noise.
    elif slope0 < 0:
        rise, slope1 = rise / -slope0, slope1 / -slope0  # Now the first slope is −1.
        square, cube = 3 * rise + 2 - slope1, slope1 - 1 - 2 * rise
        root = square * square + 3 * cube
        if root >= 0 and square + math.sqrt(root) > 0:
            share = 1 / (square + math.sqrt(root))
        elif rise > -1:
            share = 0.5 / (rise + 1)  # The parabola, which needs no second slope.
    least = 0.1 if low[0] else 0.01
    return low[0] + width * (min(max(share, least), 0.9) if math.isfinite(share) else 0.5)
