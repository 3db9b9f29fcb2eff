"""Walks away from a point, to see by its values what the function does where curvature is mute."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from widemargin.optimize.objective import Objective, Point
from widemargin.optimize.vectors import EPSILON, Vector, extent, magnitude

# Each rung of a walk is this many times further out than the last.
RUNG = 4.0
# A walk ends this many times the variables' size from its start.
FURTHEST = 16.0
# Newton steps that bring a probe back down to the floor of a curved valley.
CORRECTIONS = 8
# A change of this many times the noise is real; the larger one, beside level ground, marks that
# ground as a plateau.
DISTINCT, CLIFF = 4, 1e3


class Trend(Enum):
    RISES = auto()
    LEVEL = auto()
    FALLS = auto()  # Ever more steeply, as from a stationary point.
    SLOPES = auto()  # In proportion to the distance: the start is not stationary.


@dataclass(frozen=True)
class Walk:
    trend: Trend
    lowest: Point


def measure_noise(objective: Objective, point: Point, sizes: Vector | None = None) -> float:
    """How far values scatter as x's last bits change; cancellation puts that above rounding."""
    jitter = 64 * EPSILON * (point.x if sizes is None else sizes)
    rng = np.random.default_rng(0)
    scatter = 0.0
    for _ in range(4):
        x = objective.clip(point.x + jitter * rng.uniform(-1, 1, point.x.size))
        error = objective.value(x) - point.value - point.gradient.dot(x - point.x)
        scatter = max(scatter, abs(error)) if math.isfinite(error) else scatter
    return max(4 * scatter, point.rounding)


def settled(
    objective: Objective, probe: Point, settle: Callable[[Vector], Vector], noise: float
) -> Point:
    """Take the steps that `settle` proposes for as long as they lower f."""
    for _ in range(CORRECTIONS):
        if not probe.is_finite:
            break
        step = settle(probe.gradient)
        if not -probe.gradient.dot(step) > noise:
            break
        corrected = objective.at(objective.clip(probe.x + step))
        if not (corrected.is_finite and corrected.value < probe.value):
            break
        probe = corrected
    return probe


class Line:
    """A line through `base`, sampled on both sides from `first_step` outwards."""

    def __init__(self, objective: Objective, base: Point, first_step: Vector) -> None:
        self._objective, self._base, self._first_step = objective, base, first_step
        self._sizes = magnitude(base.x)
        self._first_share = extent(first_step, self._sizes)
        self.unit = first_step / self._first_share  # As long as x itself.
        self.noise = measure_noise(objective, base, np.abs(base.x) + np.abs(self.unit))

    def walk(self, side: int, settle: Callable[[Vector], Vector], reach: Vector) -> Walk:
        """Follow the valley floor until it rises. A fall counts only if it goes beyond `reach`."""
        base, dual = self._base, self.unit / self._sizes / self._sizes

        def settle_sideways(gradient: Vector) -> Vector:
            step = settle(gradient)
            return step - self.unit * (step.dot(dual) / self.unit.dot(dual))

        lowest, trend, last_fall, is_decided = base, Trend.LEVEL, math.nan, False
        for x in self._rungs(side):
            probe = settled(self._objective, self._objective.at(x), settle_sideways, self.noise)
            if not probe.is_finite and trend is Trend.LEVEL and not last_fall <= self.noise:
                return Walk(Trend.SLOPES, lowest)  # The edge of the domain is no minimum.
            noise = self.noise + probe.rounding
            if not probe.is_finite or probe.value > lowest.value + DISTINCT * noise:
                return Walk(Trend.RISES if trend is Trend.LEVEL else trend, lowest)
            fall = base.value - probe.value
            if noise < fall < CLIFF * noise:  # Further out, f's terms and their errors are larger.
                noise = max(noise, DISTINCT * measure_noise(self._objective, probe))
            if fall > noise:
                lowest = probe if probe.value < lowest.value else lowest
                if not is_decided and extent(probe.x - base.x, reach) > 1:
                    # A rung multiplies a slope's fall by 4, and a saddle's by 16 or more.
                    trend = Trend.SLOPES if fall < 2 * RUNG * last_fall else Trend.FALLS
                    is_decided = fall > 2 * RUNG * DISTINCT * noise and not math.isnan(last_fall)
            if trend is not Trend.LEVEL and side * probe.gradient.dot(self.unit) > 0:
                break  # The nearest basin; the next rung might jump to another.
            last_fall = fall
        return Walk(trend, lowest)

    def climb(self, side: int) -> float:
        """The greatest height above the base on the straight line, in units of the noise."""
        heights = [self._objective.value(x) - self._base.value for x in self._rungs(side)]
        return float(np.nan_to_num(heights, nan=math.inf).max() / self.noise)

    @property
    def is_blocked(self) -> bool:
        box, x = self._objective.box, self._base.x
        return bool(box and (box.blocks(x, self.unit) | box.blocks(x, -self.unit)).any())

    def _rungs(self, side: int) -> Iterator[Vector]:
        count = max(2, math.ceil(math.log(FURTHEST / self._first_share, RUNG)) + 1)
        for k in range(count):
            yield self._objective.clip(self._base.x + side * RUNG**k * self._first_step)


def was_uneven(objective: Objective, base: Point, level_lines: list[Line]) -> bool:
    """Whether f differs where the run began, along lines that are level here.

    A peak that the run has pushed far from the data leaves a plateau with no edge in sight.
    """
    if not level_lines:
        return False
    sizes, units = magnitude(base.x), np.array([line.unit for line in level_lines])
    shares, *_ = np.linalg.lstsq((units / sizes).T, (objective.start - base.x) / sizes, rcond=1e-6)
    change = objective.value(objective.clip(base.x + shares @ units)) - base.value
    return abs(change) > CLIFF * max(line.noise for line in level_lines)
