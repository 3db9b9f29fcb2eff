"""Derivatives by finite differences, with each variable's step fitted to the function."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from widemargin.optimize.box import Box
from widemargin.optimize.vectors import EPSILON, Vector, magnitude

# The relative step at which a central difference's rounding and truncation errors balance.
STEP = EPSILON ** (1 / 3)
# A difference of values is trusted once it is this many times their rounding error.
SIGNAL = 1e3
# A step grows to at most this share of the variable: beyond it, nothing is local.
WIDEST = 0.25
# A step is short enough once a shorter one changes the curvature by less than this share.
AGREEMENT = 1e-8


class Stencil:
    """Samples a function, with a number or a vector as its value, beside x along each axis."""

    def __init__(
        self, function: Callable[[Vector], Any], x: Vector, centre: Any, box: Box | None
    ) -> None:
        self.function, self.x, self.centre, self.box = function, x, centre, box

    def differences(self, i: int, step: float) -> tuple[Any, Any, float]:
        """The derivative, the second difference, and the step that gave them."""
        for _ in range(4):
            derivative, second, step = self._sample(i, step)
            if np.isfinite(derivative).all():
                break
            step *= 1e-3  # The edge of the function's domain is near.
        return derivative, second, step

    def shortest(self, i: int) -> float:
        """A step whose eighth still moves x by many bits; at or next to zero, simply a tiny one."""
        return SIGNAL * EPSILON * max(abs(self.x[i]) or STEP**2, EPSILON**2)

    def _sample(self, i: int, step: float) -> tuple[Any, Any, float]:
        here = self.x[i]
        below = here - self.box.lower[i] if self.box else math.inf
        above = self.box.upper[i] - here if self.box else math.inf
        if max(below, above) == 0:
            return np.zeros_like(self.centre), np.zeros_like(self.centre), step
        step = min(step, max(below, above) / 2)
        step = max((abs(here) + step) - abs(here), np.spacing(abs(here)))  # Exact in float64.
        if min(below, above) >= step:
            ahead, behind = self._change(i, step), self._change(i, -step)
            return (ahead - behind) / (2 * step), ahead + behind, step
        inward = step if above > below else -step
        near, far = self._change(i, inward), self._change(i, 2 * inward)
        return (4 * near - far) / (2 * inward), far - 2 * near, step

    def _change(self, i: int, step: float) -> Any:
        moved = self.x.copy()
        moved[i] += step
        return self.function(self.box.clip(moved) if self.box else moved) - self.centre


class DifferenceGradient:
    """The gradient from values alone. `steps` holds those that the last gradient used."""

    def __init__(self, typical: Vector, box: Box | None) -> None:
        self._typical, self._box = typical, box
        self._shares = np.full(typical.size, STEP)
        self.steps = STEP * typical

    def __call__(self, function: Callable[[Vector], float], x: Vector, value: float) -> Vector:
        stencil = Stencil(function, x, value, self._box)
        rounding = EPSILON * abs(value)
        gradient, self.steps = np.empty_like(x), self._first_steps(x)
        for i, widest in enumerate(WIDEST * magnitude(x)):
            slope, second, step = stencil.differences(i, self.steps[i])
            # A large constant in f drowns a short step's differences, so lengthen it.
            while (signal := max(abs(second), abs(slope) * step / 10)) <= SIGNAL * rounding:
                growth = math.sqrt(SIGNAL * rounding / signal) if signal else math.sqrt(SIGNAL)
                wider = stencil.differences(i, min(2 * growth * step, widest))
                if not (wider[2] > 1.5 * step and math.isfinite(wider[0])):
                    break
                slope, second, step = wider
            if step > 10 * self.steps[i]:  # Richardson's extrapolation undoes the long step's bias.
                slope = (4 * stencil.differences(i, step / 2)[0] - slope) / 3
            gradient[i], self.steps[i] = slope, step
        return gradient

    def calibrate(self, function: Callable[[Vector], float], x: Vector, value: float) -> None:
        """Shorten each step if that brings successive estimates much closer together."""
        stencil = Stencil(function, x, value, self._box)
        self._shares[:] = STEP
        for i, step in enumerate(self._first_steps(x)):
            share, least = 1.0, math.inf
            slope, second, _ = stencil.differences(i, step)
            if abs(second) > SIGNAL * abs(value) > 0 and abs(x[i]) < step * STEP:
                # The samples dwarf f, and their rounding hides the slope of so small a variable.
                share = max(STEP * abs(x[i]) / step, math.sqrt(abs(value / second)))
                slope, self._shares[i] = stencil.differences(i, share * step)[0], STEP * share
            while share * step > stencil.shortest(i):
                finer = stencil.differences(i, share * step / 8)[0]
                disagreement = abs(slope - finer)
                if 0 < disagreement < least / 4:
                    self._shares[i], least = STEP * share, disagreement
                elif not least > abs(slope) / 10 or disagreement == 0:
                    break  # Rounding has taken over.
                slope, share = finer, share / 8

    def outer_steps(self, x: Vector) -> Vector:
        """For differences of this gradient, which need longer steps to stay clear of rounding."""
        outer = np.maximum(EPSILON**0.25 / STEP * self._first_steps(x), 2 * self.steps)
        return np.minimum(outer, WIDEST * magnitude(x))

    def _first_steps(self, x: Vector) -> Vector:
        return self._shares * np.maximum(np.abs(x), self._typical)


def fitted_column(stencil: Stencil, i: int, step: float) -> tuple[Vector, float]:
    """Differences of an exact gradient, with the step at which a shorter one agrees best."""
    best = column, _, step = stencil.differences(i, step)
    least = math.inf
    while step > stencil.shortest(i):
        shorter = stencil.differences(i, step / 8)
        disagreement = abs(column[i] - shorter[0][i]) / abs(shorter[0][i])
        if disagreement < least / 4:
            best, least = (column, _, step), disagreement
        elif least < 1e-2 or column[i] == 0:
            break  # Rounding has taken over.
        if least < AGREEMENT:
            break
        column, _, step = shorter
    return best[0], best[2]
