"""Newton's method with an exact line search, for a loss made of quadratic and straight pieces."""

from typing import NamedTuple

import numpy as np

from widemargin.arrays import Floats, Indices, Mask
from widemargin.compiling import compiled
from widemargin.solvers.linear.budget import Budget
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.systems import choose_system

#: A line search ends when the slope has shrunk by this factor, or after this many trials.
FLAT_ENOUGH, MOST_TRIALS = 1e-2, 60
#: An unknown with no penalty gets this share of one row's curvature, which keeps its step finite.
LEAST_CURVATURE = 1e-9
#: Steps after which the caller gets to look, however far the minimum still is.
MOST_STEPS = 100


class Pieces(NamedTuple):
    """Each variable is β = clip(wanted, lower, upper), and `wanted` falls by stiffness × Δf."""

    wanted: Floats
    stiffness: Floats
    lower: Floats
    upper: Floats

    @property
    def beta(self) -> Floats:
        return np.minimum(np.maximum(self.wanted, self.lower), self.upper)


def descend(
    design: Design,
    rows: Indices,
    pieces: Pieces,
    model: Floats,
    held: Floats | float,
    accuracy: float,
    budget: Budget,
    likely_free: Mask | None = None,
) -> Floats:
    """Return the θ at which ridge × θ = held + Σ β × row, and bring `pieces.wanted` along.

    It ends early at a step that moves the free variables' decisions by less than `accuracy`.
    """
    if not len(rows):
        return np.where(design.ridge, held, model)
    floor = LEAST_CURVATURE * pieces.stiffness.min()
    system = choose_system(design, rows, np.where(design.ridge, design.ridge, floor), budget)
    beta, changes = pieces.beta, np.empty(len(rows))
    pulled, curvatures = (
        held + design.combine(rows, beta),
        pieces.stiffness * (beta == pieces.wanted),
    )
    for _ in range(MOST_STEPS):
        if budget.ending:
            break
        gradient, is_guess = design.ridge * model - pulled, likely_free is not None
        if (
            likely_free is not None
        ):  # Step as if they stayed free, which follows the path of the solutions.
            overshoot = design.combine(rows, likely_free * (pieces.wanted - beta))
            step = system.solve(likely_free * pieces.stiffness, gradient - overshoot)
            likely_free = None
        else:
            step = system.solve(curvatures, gradient)
        budget.spend(1)
        slope, crossings, before = float(gradient @ step), 0, curvatures
        if slope < 0:
            moves, curvatures = design.products(rows, step), np.empty(len(rows))
            length = _search(pieces, moves, slope, float(design.ridge @ step**2))
            crossings = _advance(pieces, moves, length, before, curvatures, changes)
            model = model + length * step
        is_done = (system.is_exact and not crossings) or not -slope > accuracy**2 * before.sum()
        if is_done and not is_guess:
            break
        if slope < 0:
            pulled += design.combine(rows, changes)
    return model


@compiled
def _search(pieces: Pieces, moves: Floats, slope: float, bending: float) -> float:
    """The zero of the slope along the step, by Newton's method inside a bracket."""
    wanted, stiffness, lower, upper = pieces
    length, short, long = 1.0, 0.0, np.inf
    for _ in range(MOST_TRIALS):
        derivative, curvature = slope + length * bending, bending
        for i in range(len(moves)):
            rate = stiffness[i] * moves[i]
            trial = wanted[i] - length * rate
            beta = min(max(trial, lower[i]), upper[i])
            derivative -= moves[i] * (beta - min(max(wanted[i], lower[i]), upper[i]))
            curvature += rate * moves[i] if beta == trial else 0.0
        # Past the minimum a small slope is not enough: it may have been climbing for long.
        if FLAT_ENOUGH * slope <= derivative <= FLAT_ENOUGH * min(-slope, curvature * length):
            return length
        short, long = (length, long) if derivative < 0 else (short, length)
        length -= derivative / curvature
        if not short < length < long:
            length = 2 * short if long == np.inf else (short + long) / 2 if short else long / 8
    return short


@compiled
def _advance(
    pieces: Pieces, moves: Floats, length: float, before: Floats, after: Floats, changes: Floats
) -> int:
    """Take the step. Write the new curvatures and each change in β; count who changed piece."""
    wanted, stiffness, lower, upper = pieces
    crossings = 0
    for i in range(len(moves)):
        old, new = wanted[i], wanted[i] - length * stiffness[i] * moves[i]
        beta = min(max(new, lower[i]), upper[i])
        change = beta - min(max(old, lower[i]), upper[i])
        curvature = stiffness[i] if beta == new else 0.0
        crossings += (curvature != before[i]) | ((curvature == 0) & (change != 0))
        wanted[i], after[i], changes[i] = new, curvature, change
    return crossings
