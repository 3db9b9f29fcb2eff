"""Is a point stationary, and if so of which kind?

A small gradient proves nothing, since it scales with f. Stationary means that Newton's step is
short. The kind comes from the curvature, which is then put to the test along the directions
where it is weakest. Nothing here changes if f is scaled or shifted.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from widemargin.optimize.curvature import SOFT_DIRECTIONS, DenseCurvature, KrylovCurvature
from widemargin.optimize.differences import STEP
from widemargin.optimize.hessian import Hessian
from widemargin.optimize.objective import Objective, Point
from widemargin.optimize.probes import (
    CLIFF,
    DISTINCT,
    Line,
    Trend,
    Walk,
    measure_noise,
    settled,
    was_uneven,
)
from widemargin.optimize.result import Verdict
from widemargin.optimize.vectors import EPSILON, Vector, extent, magnitude

# Hessian-vector products for one solve, unless the run itself needed more iterations than that.
MIN_PRODUCTS = 500
# Tests start this many Newton steps out: the minimum of xᵖ is p − 1 of them away.
CLEARANCE = 16
# A Newton step that fails is put down to rounding if it is under this share of the differences'
# step. At a kink it is about as long as that step.
TINY = 0.02
# Lines between the tested directions, for a point that curvature alone does not prove a minimum.
MIXES = 24
DOWNHILL = {Trend.FALLS, Trend.SLOPES}


@dataclass(frozen=True)
class Finding:
    verdict: Verdict | None  # None where the function slopes.
    lower: Point | None = None  # A way down, if one was seen.
    is_isolated: bool = False  # A minimum that curvature alone proves.
    is_straight: bool = False  # A minimum in a valley that is level along whole lines.


class Examination:
    def __init__(self, objective: Objective, point: Point, iterations: int = 0) -> None:
        point = objective.calibrated(point)
        self.objective, self.point = objective, point
        self._hessian = hessian = Hessian(objective, point)
        self.is_cornered = not hessian.free.any()
        self.curvature: DenseCurvature | KrylovCurvature
        if hessian.is_small and not self.is_cornered and np.isfinite(hessian.matrix).all():
            self.curvature = DenseCurvature(hessian, point, objective.differences is not None)
        else:
            self.curvature = KrylovCurvature(hessian, point, max(MIN_PRODUCTS, 2 * iterations))
        self._is_known = self.curvature.is_known and (
            isinstance(self.curvature, DenseCurvature) or not hessian.is_small or self.is_cornered
        )
        self.step = self.curvature.newton_step()
        self.gain = -float(point.gradient.dot(self.step)) / 2  # What that step would take off f.

    @cached_property
    def noise(self) -> float:
        return measure_noise(self.objective, self.point)

    @cached_property
    def ahead(self) -> Point:
        """Where Newton's step leads."""
        return self.objective.at(self.objective.clip(self.point.x + self.step))

    @property
    def step_works(self) -> bool:
        """Whether Newton's step removes most of the slope. Noise or a kink prevents that."""
        if not (self.ahead.is_finite and self.gain > 0):
            return False
        return bool(-0.25 < self.ahead.gradient.dot(self.step) / (-2 * self.gain) < 0.6)

    @property
    def step_improves(self) -> bool:
        return self.step_works and self.ahead.value <= self.point.value + self.noise

    def is_within(self, gain: float) -> bool:
        """Whether that is all that Newton's step could take off f."""
        return self._is_known and self.gain <= gain

    def is_stationary(self, reach: Vector, gain: float = np.inf) -> bool:
        """Whether it is within `reach` and `gain` of stationary, or as near as can be computed."""
        if not (self._is_known and self.ahead.is_finite):
            return False
        x = self.point.x
        is_tiny = extent(self.step, np.minimum(self._hessian.steps, STEP * magnitude(x))) < TINY
        is_last_bit = (np.abs(self.step) <= 4 * EPSILON * np.abs(x)).all()
        if is_last_bit or ((is_tiny or self.gain <= self.noise) and not self.step_works):
            return True
        is_near = extent(self.step, reach) <= 1 and self.gain <= gain
        return bool(is_near and (self.curvature.curves_down or self.step_works))

    @property
    def is_isolated(self) -> bool:
        """Whether curvature alone proves a stationary point to be a minimum."""
        return not self._suspects

    @cached_property
    def _suspects(self) -> list[Vector]:
        loose = [step for step in self._held_axes if not self._is_held_firmly(step)]
        if self.is_cornered:
            return loose
        soft = [d for d in self.curvature.soft_directions() if not self._is_firm(d)]
        return self.curvature.doubtful_directions() + soft + loose

    @cached_property
    def _held_axes(self) -> list[Vector]:
        """A short step off its bound, for each of the variables that are held most weakly."""
        point, steps = self.point, self._hessian.steps
        held = np.flatnonzero(~self._hessian.free)
        weakest = held[np.argsort(np.abs(point.full_gradient * steps)[held])[:SOFT_DIRECTIONS]]
        inward = 2 * steps * np.sign(point.full_gradient)
        axes = (np.eye(1, steps.size, i)[0] * inward for i in weakest)
        return [step for step in axes if (self.objective.clip(point.x + step) != point.x).any()]

    def _is_held_firmly(self, step: Vector) -> bool:
        """Whether the slope at the bound is more than rounding, and holds steady just inside it."""
        point, i = self.point, np.flatnonzero(step)[0]
        slope = point.full_gradient[i]
        if self.objective.differences and slope * step[i] < CLIFF * point.rounding:
            return False
        inside = self.objective.at(self.objective.clip(point.x + step))
        return bool(0 < inside.full_gradient[i] / slope < 2)

    def classify(self, reach: Vector) -> Finding:
        """The kind of a point that `is_stationary`."""
        if self.is_isolated:
            return Finding(Verdict.MINIMUM, is_isolated=True)
        objective, settle = self.objective, self.curvature.settle
        base = settled(objective, self.point, settle, self.noise)
        lines = [Line(objective, base, self._first_step(d)) for d in self._suspects]
        walks = [[line.walk(side, settle, reach) for side in (1, -1)] for line in lines]
        if not any(walk.trend in DOWNHILL for pair in walks for walk in pair):
            walks += islice(self._falls_between(base, reach), 1)
        trends = [{walk.trend for walk in pair} for pair in walks]
        seen = set().union(*trends)
        if seen & DOWNHILL:
            lowest = min((walk.lowest for pair in walks for walk in pair), key=lambda p: p.value)
            verdict = None if Trend.SLOPES in seen else self._kind_of_fall(trends)
            return Finding(verdict, None if lowest is base else lowest)
        return self._valley_or_plateau(base, lines)

    def _falls_between(self, base: Point, reach: Vector) -> Iterator[list[Walk]]:
        """Among so many lines one finds what is left to gain, so only a deep fall counts."""
        for step in self._mixes():
            line = Line(self.objective, base, step)
            pair = [line.walk(side, self.curvature.settle, reach) for side in (1, -1)]
            floor = base.value - CLIFF * (line.noise + self.gain)
            if any(walk.trend in DOWNHILL and walk.lowest.value < floor for walk in pair):
                yield pair

    def _mixes(self) -> Iterator[Vector]:
        """First steps between the directions: x²y + x⁴ + y⁴ rises along both axes, and falls there.

        Firm directions take part, since what makes them firm may hang on a suspect's exact place.
        """
        x, box, pool = self.point.x, self.objective.box, list(self._held_axes)
        if not self._hessian.is_small:
            return
        if not self.is_cornered:
            pool += self.curvature.doubtful_directions() + self.curvature.soft_directions()
        sizes, rng = magnitude(x), np.random.default_rng(0)
        units = np.array([direction / extent(direction, sizes) for direction in pool])
        share = min(max(CLEARANCE * extent(self.step, sizes), STEP), 1.0)
        for k in range(MIXES if min(len(pool), x.size) > 1 else 0):
            some = rng.permutation(units)[: 2 + k % 3]
            mix = rng.standard_normal(len(some)) @ some
            mix = np.where(box.blocks(x, mix), -mix, mix) if box else mix
            yield mix * (share / extent(mix, sizes))

    def _valley_or_plateau(self, base: Point, lines: list[Line]) -> Finding:
        """For a point from which nothing falls."""
        level = []
        for line in lines:
            low, high = sorted([line.climb(1), line.climb(-1)])
            if low <= DISTINCT and high > CLIFF and not line.is_blocked:
                return Finding(Verdict.FLAT)
            if high <= DISTINCT:
                level.append(line)
        is_constant = len(level) == len(lines) and not self._rises_somewhere()
        if is_constant or was_uneven(self.objective, base, level):
            return Finding(Verdict.FLAT)
        return Finding(Verdict.MINIMUM, is_straight=bool(level))

    def _rises_somewhere(self) -> bool:
        """Whether f rises from a bound, or along a direction of firm curvature."""
        if not self._hessian.free.all():
            return True
        stiffest = self.curvature.upward_direction()
        return stiffest is not None and self._is_firm(stiffest)

    def _kind_of_fall(self, trends: list[set[Trend]]) -> Verdict:
        if {Trend.FALLS, Trend.LEVEL} in trends and not self.curvature.curves_down:
            return Verdict.FLAT
        if any(Trend.RISES in pair for pair in trends) or self._rises_somewhere():
            return Verdict.SADDLE
        return Verdict.MAXIMUM

    def _first_step(self, direction: Vector) -> Vector:
        """Along the direction, past the stationary point and past what the Hessian sampled."""
        steps = self._hessian.steps
        widest = 1 / extent(steps, magnitude(self.point.x))
        multiple = max(2.0, min(CLEARANCE * extent(self.step, steps), widest))
        return direction * (multiple / extent(direction, steps))

    def _is_firm(self, direction: Vector) -> bool:
        """Whether slopes and values on both sides bear out the Hessian's upward curvature."""
        point, step = self.point, self._first_step(direction)
        floor = point.value - DISTINCT * (self.gain + self.noise)
        for side in (self.objective.clip(point.x + step), self.objective.clip(point.x - step)):
            if np.array_equal(side, point.x):
                continue
            probe, moved = self.objective.at(side), side - point.x
            slope = float(np.where(moved, probe.full_gradient, 0).dot(moved))
            expected = self.curvature.bending(moved)
            is_as_bent = abs(slope - point.gradient.dot(moved) - expected) < expected / 4
            if not (slope > 0 and is_as_bent and probe.value >= floor):
                return False
        return True
