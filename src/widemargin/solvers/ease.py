"""Guess whether a problem has so few support vectors that starting an engine would be most of it.

A wrong guess costs a little time, and nothing else.
"""

import numpy as np
from scipy.linalg import lapack

from widemargin.arrays import Floats
from widemargin.kernels import ProductForm
from widemargin.problem import DualProblem

#: The rows that a guess reads, and the ridge on their Gram matrix, as a share of its diagonal.
SAMPLED_ROWS, RIDGE = 32, 1e-2
#: A prediction that falls this short of its class's ±1 is still well on its own side.
CLASS_ERROR = 0.8
#: A solver makes about this many kernel rows for each support vector that it starts with.
ROWS_A_VECTOR = 8


def looks_easy(form: ProductForm, X: Floats, problem: DualProblem, kernel_rows: int) -> bool:
    """Whether so many kernel rows are likely to be enough."""
    if problem.start is not None:
        return ROWS_A_VECTOR * int(np.count_nonzero(problem.start)) <= kernel_rows
    each = 1 + problem.form.has_twins
    step = each * max(len(problem.rows) // each // SAMPLED_ROWS, 1)
    targets = -problem.p[::step]  # A regression's are less ε, which the bias makes up for.
    with np.errstate(all="ignore"):
        errors = _held_out_errors(_gram(form, X[problem.rows[::step]]), targets)
    if problem.form.has_twins:
        return bool(np.abs(errors).max() < problem.p[0] - problem.p[1])
    return bool((errors * targets).max() < CLASS_ERROR and targets[0] != targets[-1])


def _gram(form: ProductForm, X: Floats) -> Floats:
    moved = X - X[0] if form.is_radial else X
    products = form.scale * moved @ moved.T
    shifts = form.shifts(products.diagonal())
    return form.apply_link(products + shifts + shifts[:, None])


def _held_out_errors(gram: Floats, targets: Floats) -> Floats:
    """Each row's error under least squares on the others, which one inverse gives for them all."""
    size, identity = gram.trace() / len(gram), np.eye(len(gram))
    _, inverse, failure = lapack.dposv(gram / size + (1 + RIDGE * identity), identity)
    return np.array([np.inf]) if failure else inverse @ targets / inverse.diagonal()
