"""Two ways to solve Newton's equation (ridge + Σ curvature × x xᵀ) step = −gradient."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.compiling import compiled
from widemargin.optimize.conjugate_gradients import conjugate_gradients
from widemargin.solvers.linear.budget import Budget
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.lapack import solve_in_place
from widemargin.solvers.linear.passes import add_gram, compiled_for

#: A Cholesky factor of more unknowns than this would keep Ctrl-C waiting.
MOST_UNKNOWNS = 2500
#: Shares of the diagonal that are added to it, in turn, until rounding lets the factor through.
DAMPINGS = 1e-15, 1e-12, 1e-9, 1e-6, 1e-3, 1.0
#: Conjugate gradients shrink the residual by this factor, or stop after this many products.
ACCURACY, MOST_PRODUCTS = 0.03, 500
#: The preconditioner takes this share of the diagonal: enough to even out the columns' scales,
#: and too little to spread the many eigenvalues that the ridge alone makes equal.
DIAGONAL_SHARE = 0.01


class Hessian(NamedTuple):
    ridge: Floats
    #: Σ curvature × x xᵀ for these curvatures. It is empty if it would be too large to factor.
    gram: Floats
    curvatures: Floats


@compiled
def empty_hessian(ridge: Floats, floor: float, n_rows: int) -> Hessian:
    """An unknown with no penalty gets the floor in its place."""
    ridge, size = ridge.copy(), len(ridge) if len(ridge) <= MOST_UNKNOWNS else 0
    for k in range(len(ridge)):
        ridge[k] = ridge[k] if ridge[k] else floor
    return Hessian(ridge, np.zeros((size, size)), np.zeros(n_rows))


def newton_step(
    design: Design,
    rows: Indices,
    hessian: Hessian,
    curvatures: Floats,
    gradient: Floats,
    budget: Budget,
) -> Floats:
    if len(hessian.gram):
        return _factored_step(design, rows, hessian, curvatures, gradient, budget)
    curved = np.flatnonzero(curvatures != 0)
    rows, weights = rows[curved], curvatures[curved]

    def product(vector: Floats) -> Floats:
        return design.combine(rows, weights * design.products(rows, vector))

    diagonal = design.gram_diagonal(rows, weights)
    return solve_by_products(product, diagonal, hessian.ridge, gradient, budget)


@compiled_for(newton_step)
def _factored_step(
    design: Design, rows: Indices, hessian: Hessian, curvatures: Floats, gradient: Floats, _: Budget
) -> Floats:
    changed, changes = _corrections(hessian, rows, curvatures)
    add_gram(design, changed, changes, hessian.gram)
    return solve_by_cholesky(hessian.gram, hessian.ridge, gradient)


@compiled
def _corrections(hessian: Hessian, rows: Indices, curvatures: Floats) -> tuple[Indices, Floats]:
    """The rows that entered or left the curved part, unless a fresh start takes fewer."""
    _, gram, held = hessian
    n_changed = n_curved = count = 0
    for i in range(len(rows)):
        n_changed += curvatures[i] != held[i]
        n_curved += curvatures[i] != 0
    if n_changed >= n_curved:
        gram.fill(0.0)
        held.fill(0.0)
    changed, changes = np.empty(n_changed + 1, np.int64), np.empty(n_changed + 1)
    for i in range(len(rows)):
        changed[count], changes[count] = rows[i], curvatures[i] - held[i]
        count += curvatures[i] != held[i]
        held[i] = curvatures[i]
    return changed[:count], changes[:count]


@compiled
def solve_by_cholesky(gram: Floats, ridge: Floats, gradient: Floats) -> Floats:
    """Only the lower triangle of `gram` is read."""
    size = len(ridge)
    factor, step = np.empty((size, size)), np.empty(size)
    for damping in DAMPINGS:
        for k in range(np.uint64(size)):
            for column in range(k):
                factor[k, column] = gram[k, column]
            factor[k, k], step[k] = (abs(gram[k, k]) + ridge[k]) * (1 + damping), -gradient[k]
        if solve_in_place(factor, step):
            return step
    for k in range(size):
        step[k] /= abs(gram[k, k]) + ridge[k]
    return step


def solve_by_products(
    product: Callable[[Floats], Floats],
    diagonal: Floats,
    ridge: Floats,
    gradient: Floats,
    budget: Budget,
) -> Floats:
    """Conjugate gradients, in variables that are scaled by the diagonal."""
    scales = 1 / np.sqrt(ridge + DIAGONAL_SHARE * diagonal)

    def scaled_product(vector: Floats) -> Floats:
        if budget.ending:  # No curvature ends the solve, with the step that it has so far.
            return np.zeros_like(vector)
        vector = scales * vector
        return scales * (ridge * vector + product(vector))

    return (
        scales
        * conjugate_gradients(scaled_product, scales * gradient, ACCURACY, MOST_PRODUCTS).step
    )
