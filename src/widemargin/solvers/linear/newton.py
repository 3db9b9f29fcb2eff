"""Newton's method with an exact line search, for a loss made of quadratic and straight pieces."""

from typing import NamedTuple

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.compiling import compiled, compiled_lean, inlined
from widemargin.solvers.linear.budget import Budget
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.passes import add_rows, either_way, products, take_step
from widemargin.solvers.linear.systems import empty_hessian, newton_step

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


@either_way
def descend(
    design: Design,
    rows: Indices,
    pieces: Pieces,
    ridge: Floats,
    model: Floats,
    pulled: Floats,
    last: Floats,
    accuracy: float,
    budget: Budget,
) -> None:
    """Move the model to where ridge × θ = pulled + Σ β × row, and `pieces.wanted` with it.

    If the `last` β is given, the first step assumes that the same variables stay free, which
    follows the path of the solutions. It ends early at a step that moves the free variables'
    decisions by less than `accuracy`.
    """
    curvatures, changes, floor = _begin(pieces)
    hessian = empty_hessian(ridge, floor, len(rows))
    for count in range(MOST_STEPS):
        if not take_step(budget):
            break
        add_rows(design, rows, changes, pulled)
        assumed, aim = curvatures, _gradient(ridge, model, pulled)
        if is_guess := count == 0 and len(last) > 0:
            assumed = _keep_free(pieces, last, changes)
            add_rows(design, rows, changes, aim)
        step = newton_step(design, rows, hessian, assumed, aim, budget)
        moves = products(design, rows, step)
        length, is_small = _search(pieces, curvatures, moves, ridge, model, pulled, step, accuracy)
        crossings = _advance(pieces, moves, length, curvatures, changes)
        if (is_small or (len(hessian.gram) > 0 and not crossings)) and not is_guess:
            break


@compiled
def _begin(pieces: Pieces) -> tuple[Floats, Floats, float]:
    """Return the curvatures, β, and the curvature of an unknown with no penalty."""
    wanted, stiffness, lower, upper = pieces
    curvatures, beta, least = np.empty(len(wanted)), np.empty(len(wanted)), np.inf
    for i in range(len(wanted)):
        beta[i], least = min(max(wanted[i], lower[i]), upper[i]), min(least, stiffness[i])
        curvatures[i] = stiffness[i] if beta[i] == wanted[i] else 0.0
    return curvatures, beta, LEAST_CURVATURE * least


@compiled
def _gradient(ridge: Floats, model: Floats, pulled: Floats) -> Floats:
    gradient = np.empty(len(model))
    for k in range(len(model)):
        gradient[k] = ridge[k] * model[k] - pulled[k]
    return gradient


@compiled
def _keep_free(pieces: Pieces, last: Floats, clipped: Floats) -> Floats:
    """The curvatures if those that were free stay so. Write how far their bounds move them."""
    wanted, stiffness, lower, upper = pieces
    curvatures = np.empty(len(last))
    for i in range(len(last)):
        was_free = (lower[i] < last[i]) & (last[i] < upper[i])
        curvatures[i] = stiffness[i] if was_free else 0.0
        clipped[i] = min(max(wanted[i], lower[i]), upper[i]) - wanted[i] if was_free else 0.0
    return curvatures


@compiled_lean
def _search(
    pieces: Pieces,
    curvatures: Floats,
    moves: Floats,
    ridge: Floats,
    model: Floats,
    pulled: Floats,
    step: Floats,
    accuracy: float,
) -> tuple[float, bool]:
    """Move the model to the minimum along the step. Return the length, and if the step is small."""
    slope = bending = curvature = 0.0
    for k in range(len(step)):
        slope += (ridge[k] * model[k] - pulled[k]) * step[k]
        bending += ridge[k] * step[k] * step[k]
    if not slope < 0:
        return 0.0, True
    length = _find_length(pieces, moves, slope, bending)
    for k in range(len(step)):
        model[k] += length * step[k]
    for i in range(len(curvatures)):
        curvature += curvatures[i]
    return length, not -slope > accuracy * accuracy * curvature


@inlined
def _find_length(pieces: Pieces, moves: Floats, slope: float, bending: float) -> float:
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


@compiled_lean
def _advance(
    pieces: Pieces, moves: Floats, length: float, curvatures: Floats, changes: Floats
) -> int:
    """Take the step. Write the new curvatures and each change in β; count who changed piece."""
    wanted, stiffness, lower, upper = pieces
    crossings = 0
    for i in range(len(moves)):
        old = wanted[i]
        new = old - length * stiffness[i] * moves[i] if length else old
        beta = min(max(new, lower[i]), upper[i])
        change = beta - min(max(old, lower[i]), upper[i])
        curvature = stiffness[i] if beta == new else 0.0
        crossings += (curvature != curvatures[i]) | ((curvature == 0) & (change != 0))
        wanted[i], curvatures[i], changes[i] = new, curvature, change
    return crossings
