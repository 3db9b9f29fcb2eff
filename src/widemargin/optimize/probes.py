"""Walks away from a point, to see by its values what the function does where curvature is mute."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from widemargin.optimize.objective import ROUNDING, Objective, Point
from widemargin.optimize.vectors import EPSILON, Vector, extent, magnitude

# Each rung of a walk is this many times further out than the last.
RUNG = 4.0
# A walk ends this many times the variables' size from its start.
FURTHEST = 16.0
# Newton steps that bring a probe back down to the floor of a curved valley.
CORRECTIONS = 8
# A change of this many times the noise, beside level ground, marks that ground as a plateau.
CLIFF = 1e3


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


@dataclass(frozen=True)
class Prober:
    """Walks from `base`. A fall counts only if it reaches further than `reach`."""

    objective: Objective
    base: Point
    settle: Callable[[Vector], Vector]
    noise: float
    reach: Vector

    def walk(self, first_step: Vector) -> Walk:
        """Follow the valley floor outwards, until it rises or the walk is far from home."""
        lowest, trend, last_fall = self.base, Trend.LEVEL, math.nan
        is_decided = False
        for step in self._rungs(first_step):
            probe = self.settled(self.objective.at(self.objective.clip(self.base.x + step)), step)
            noise = self.noise + ROUNDING * abs(probe.value)
            if not probe.is_finite and math.isnan(last_fall):
                return Walk(Trend.SLOPES, lowest)  # The edge of the domain is no minimum.
            if not probe.is_finite or probe.value > lowest.value + 4 * noise:
                return Walk(Trend.RISES if trend is Trend.LEVEL else trend, lowest)
            fall = self.base.value - probe.value
            if probe.value < lowest.value and fall > noise:
                lowest = probe
                if not is_decided and extent(probe.x - self.base.x, self.reach) > 1:
                    # A rung multiplies a slope's fall by 4, and a saddle's by 16 or more.
                    trend = Trend.SLOPES if fall < 2 * RUNG * last_fall else Trend.FALLS
                    is_decided = fall > 32 * noise and not math.isnan(last_fall)
            if trend is not Trend.LEVEL and probe.gradient.dot(step) > 0:
                break  # The nearest basin; the next rung might jump to another.
            last_fall = fall
        return Walk(trend, lowest)

    def climb(self, first_step: Vector) -> float:
        """The greatest height above the base along a straight line, in units of the noise."""
        heights = [
            self.objective.value(self.objective.clip(self.base.x + step)) - self.base.value
            for step in self._rungs(first_step)
        ]
        return float(np.nan_to_num(heights, nan=math.inf).max() / self.noise)

    def was_uneven(self, level_steps: list[Vector]) -> bool:
        """Whether f differs where the run began, along directions that are level here.

        A peak that the run has pushed far from the data leaves a plateau with no edge in sight.
        """
        if not level_steps:
            return False
        x, sizes = self.base.x, magnitude(self.base.x)
        lines = np.array([step / extent(step, sizes) for step in level_steps]).T
        shares = np.linalg.lstsq(lines / sizes[:, None], (self.objective.start - x) / sizes, 1e-6)[
            0
        ]
        value = self.objective.value(self.objective.clip(x + lines @ shares))
        return abs(value - self.base.value) > CLIFF * self.noise

    def _rungs(self, first_step: Vector) -> Iterator[Vector]:
        share = extent(first_step, magnitude(self.base.x))
        count = max(2, math.ceil(math.log(FURTHEST / share, RUNG)) + 1)
        return (first_step * RUNG**k for k in range(count))

    def settled(self, probe: Point, across: Vector | None = None) -> Point:
        """The floor of the valley, reached without moving along `across`."""
        sizes = magnitude(self.base.x)
        for _ in range(CORRECTIONS):
            if not probe.is_finite:
                break
            step = self.settle(probe.gradient)
            if across is not None:
                dual = across / sizes / sizes
                step = step - across * (step.dot(dual) / across.dot(dual))
            if not -probe.gradient.dot(step) > self.noise:
                break
            corrected = self.objective.at(self.objective.clip(probe.x + step))
            if not (corrected.is_finite and corrected.value < probe.value):
                break
            probe = corrected
        return probe
