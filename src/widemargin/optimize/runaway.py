"""Recognises a run that is on its way to infinity, and whether f levels off along it."""

import math

import numpy as np

from widemargin.optimize.examination import Finding
from widemargin.optimize.objective import Objective, Point
from widemargin.optimize.result import Verdict
from widemargin.optimize.steps import MAX_HALVINGS
from widemargin.optimize.vectors import Vector, length

# How many powers of ten x may grow by before it counts as infinite.
HORIZON = 50
# Beyond these only an isolated minimum is believed: where f has been levelling off, and anywhere.
FAR, VERY_FAR = 2, 12
# A fall per power of ten that keeps this share of its earlier pace is not levelling off.
STEADY = 0.7


class Runaway:
    """Notes f each time that x has grown tenfold."""

    def __init__(self, start: Point) -> None:
        self._unit = max(length(start.x), 1.0)
        self._marks = [(0.0, start.value)]  # Powers of ten that x had grown by, and f then.
        self.decades = 0.0
        self._next_look = (0.0, 100 * self._unit * self._unit)

    def observe(self, point: Point) -> None:
        if self._next_look[0] <= point.x.dot(point.x) < self._next_look[1]:
            return
        decades = math.log10(max(length(point.x) / self._unit, 1.0))
        while decades < self._marks[-1][0] - 1:  # The run has come back.
            self._marks.pop()
        if decades >= self._marks[-1][0] + 1:
            self._marks.append((decades, point.value))
        self.decades = self._marks[-1][0]
        radius = self._unit * 10**self.decades
        self._next_look = (radius * radius / 100 if self.decades else 0.0, 100 * radius * radius)

    @property
    def is_past_horizon(self) -> bool:
        return self.decades >= HORIZON

    @property
    def is_very_far(self) -> bool:
        return self.decades > VERY_FAR

    @property
    def is_levelling_off(self) -> bool:
        return self.decades >= FAR and self.verdict is Verdict.DIVERGED

    def believe(self, finding: Finding) -> Verdict:
        """A valley that x has followed far out is more likely the approach to an asymptote."""
        assert finding.verdict
        is_fading = self.decades > FAR and self.is_levelling_off
        is_doubtful = self.is_very_far or (is_fading and not finding.is_straight)
        return self.verdict if is_doubtful and not finding.is_isolated else finding.verdict

    @property
    def verdict(self) -> Verdict:
        """Unbounded if f falls at a steady pace or faster, and diverged if it levels off."""
        if len(self._marks) < 3:
            return Verdict.UNBOUNDED
        stride = max(1, len(self._marks) // 3)
        last, middle, first = self._marks[::-stride][:3]
        earlier = (first[1] - middle[1]) / (middle[0] - first[0])
        later = (middle[1] - last[1]) / (last[0] - middle[0])
        return Verdict.UNBOUNDED if later > STEADY * earlier else Verdict.DIVERGED


def falls_for_ever(objective: Objective, point: Point, step: Vector) -> bool:
    """Whether f falls without bound along the ray, looking ten times further each time."""
    runaway, last = Runaway(point), point
    while not runaway.is_past_horizon:
        ahead = objective.at(objective.clip(point.x + step))
        if not ahead.value < last.value:
            return objective.reached_minus_infinity
        runaway.observe(ahead)
        last, step = ahead, 10 * step
    return runaway.verdict is Verdict.UNBOUNDED


def plunges_at_edge(objective: Objective, point: Point, step: Vector) -> bool:
    """Whether f is −∞ where its domain ends, somewhere within the step."""
    inside, outside = point.x, objective.clip(point.x + step)
    if not (inside * outside > 0).all():  # Most domains end at zero, which halving never reaches.
        objective.value(np.where(inside * outside > 0, inside, objective.clip(0 * inside)))
    for _ in range(MAX_HALVINGS):
        middle = (inside + outside) / 2
        if math.isfinite(objective.value(middle)):
            inside = middle
        else:
            outside = middle
    return objective.reached_minus_infinity
