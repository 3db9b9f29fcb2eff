"""Two ways to solve Newton's equation (ridge + Σ curvature × x xᵀ) step = −gradient."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from widemargin.arrays import Floats, Indices
from widemargin.optimize.conjugate_gradients import conjugate_gradients
from widemargin.solvers.linear.budget import Budget
from widemargin.solvers.linear.design import Design

#: A Cholesky factor of more unknowns than this would keep Ctrl-C waiting.
MOST_UNKNOWNS = 2500
#: Shares of the diagonal that are added to it, in turn, until rounding lets the factor through.
DAMPINGS = 1e-15, 1e-12, 1e-9, 1e-6, 1e-3, 1.0
#: Conjugate gradients shrink the residual by this factor, or stop after this many products.
ACCURACY, MOST_PRODUCTS = 0.03, 500
#: The preconditioner takes this share of the diagonal: enough to even out the columns' scales,
#: and too little to spread the many eigenvalues that the ridge alone makes equal.
DIAGONAL_SHARE = 0.01


class Factored:
    """Keeps the Hessian, and corrects it for the rows that enter or leave the curved part."""

    is_exact = True

    def __init__(self, design: Design, rows: Indices, ridge: Floats) -> None:
        self._design, self._rows, self._ridge = design, rows, ridge
        self._held, self._gram = np.zeros(len(rows)), np.zeros((len(ridge), len(ridge)))

    def solve(self, curvatures: Floats, gradient: Floats) -> Floats:
        design, rows = self._design, self._rows
        changed = np.flatnonzero(curvatures != self._held)
        if len(changed) >= np.count_nonzero(curvatures != 0):
            changed = np.flatnonzero(curvatures != 0)
            self._gram = design.gram(rows[changed], curvatures[changed])
        else:
            if len(entering := changed[curvatures[changed] > 0]):
                self._gram += design.gram(rows[entering], curvatures[entering])
            if len(leaving := changed[self._held[changed] > 0]):
                self._gram -= design.gram(rows[leaving], self._held[leaving])
        self._held = curvatures
        return solve_by_cholesky(self._gram, self._ridge, gradient)


class Iterative:
    """Needs only products with the rows in the curved part."""

    is_exact = False

    def __init__(self, design: Design, rows: Indices, ridge: Floats, budget: Budget) -> None:
        self._design, self._rows, self._ridge, self._budget = design, rows, ridge, budget

    def solve(self, curvatures: Floats, gradient: Floats) -> Floats:
        design, curved = self._design, np.flatnonzero(curvatures != 0)
        rows, weights = self._rows[curved], curvatures[curved]

        def product(vector: Floats) -> Floats:
            return design.combine(rows, weights * design.products(rows, vector))

        diagonal = design.gram_diagonal(rows, weights)
        return solve_by_products(product, diagonal, self._ridge, gradient, self._budget)


def choose_system(
    design: Design, rows: Indices, ridge: Floats, budget: Budget
) -> Factored | Iterative:
    if len(ridge) <= MOST_UNKNOWNS:
        return Factored(design, rows, ridge)
    return Iterative(design, rows, ridge, budget)


def solve_by_cholesky(gram: Floats, ridge: Floats, gradient: Floats) -> Floats:
    """Only the lower triangle of `gram` is read."""
    diagonal = np.abs(gram.diagonal()) + ridge
    for damping in DAMPINGS:
        hessian = gram.copy()
        hessian.flat[:: len(ridge) + 1] = diagonal * (1 + damping)
        factor, failure = lapack.dpotrf(hessian.T, overwrite_a=True, clean=False)
        if not failure:
            return -lapack.dpotrs(factor, gradient)[0]
    return -gradient / diagonal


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
