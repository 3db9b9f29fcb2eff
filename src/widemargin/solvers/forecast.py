"""Guess from a sample of the rows whether a fit is better off without an engine.

It is with very few support vectors, and on long rows with very many. Rows that least squares on the
others predicts badly tend to become support vectors. A wrong guess costs time, and nothing else.
"""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from scipy.linalg import lapack

from widemargin.arrays import Floats
from widemargin.engines.cpu.engine import FEW_NONZEROS
from widemargin.engines.embedding import Embedding
from widemargin.kernels import ProductForm
from widemargin.problem import DualProblem

#: The rows that each guess reads.
ROWS_FOR_EASE, ROWS_FOR_SHARE = 32, 96
#: The ridge on their Gram matrix, as a share of its diagonal.
RIDGE = 1e-2
#: A prediction that falls this short of its class's ±1 is still well on its own side.
CLASS_ERROR = 0.8
#: The share of rows with errors past this is about that of the support vectors, as measured.
SUPPORT_ERROR = 0.75
#: A solver makes about this many kernel rows for each support vector that it starts with.
ROWS_A_VECTOR = 8
#: A whole Gram matrix's entry costs this many multiply-adds for each column, and this many more.
GRAM_COST = 1.2, 700
#: An engine pays this many for each column of a support vector's entry, and twice as many on a
#: problem of this many rows, where its rounds are short.
ENGINE_COST, SHORT_ROUNDS = 2, 4000
#: The problems from which the share of support vectors is guessed.
PROBED = 4


def looks_easy(form: ProductForm, X: Floats, problem: DualProblem, kernel_rows: int) -> bool:
    """Whether so many kernel rows are likely to be enough."""
    if problem.start is not None:
        return ROWS_A_VECTOR * int(np.count_nonzero(problem.start)) <= kernel_rows
    return bool(_errors(form, X, problem, ROWS_FOR_EASE).max() < 1)


def is_worth_a_gram(form: ProductForm, X: Floats, problems: Sequence[DualProblem]) -> bool:
    """An engine makes entries in float32, again for its proof, and anew for each class pair."""
    n, d = X.shape
    sizes = np.array([len(one.rows) for one in problems]) / (1 + problems[0].form.has_twins)
    by_engine = ENGINE_COST * d * (sizes * (sizes + SHORT_ROUNDS)).sum()
    break_even = n**2 * (GRAM_COST[0] * d + GRAM_COST[1]) / by_engine
    if break_even > 1 or Embedding.of(form, X).nonzeros <= FEW_NONZEROS:
        return False
    probed = problems[:: -(-len(problems) // PROBED)]
    return fmean(_support_share(form, X, one) for one in probed) > break_even


def _support_share(form: ProductForm, X: Floats, problem: DualProblem) -> float:
    if problem.start is not None:
        return (1 + problem.form.has_twins) * float(np.mean(problem.start != 0))
    return float(np.mean(_errors(form, X, problem, ROWS_FOR_SHARE) > SUPPORT_ERROR))


def _errors(form: ProductForm, X: Floats, problem: DualProblem, count: int) -> Floats:
    """Held-out errors in units of the tube's width or of `CLASS_ERROR`, or NaN if unknown."""
    each = 1 + problem.form.has_twins
    step = each * max(len(problem.rows) // each // count, 1)
    targets = -problem.p[::step]  # A regression's are less ε, which the bias makes up for.
    with np.errstate(all="ignore"):
        errors = _held_out_errors(_gram(form, X[problem.rows[::step]]), targets)
        if problem.form.has_twins:
            return np.abs(errors) / (problem.p[0] - problem.p[1])
    has_both_classes = targets[0] != targets[-1]
    return errors * targets / (CLASS_ERROR if has_both_classes else np.nan)


def _gram(form: ProductForm, X: Floats) -> Floats:
    moved = X - X[0] if form.is_radial else X
    products = form.scale * (moved @ moved.T)
    return form.values(products, products.diagonal(), products.diagonal())


def _held_out_errors(gram: Floats, targets: Floats) -> Floats:
    """Each row's error under least squares on the others, which one inverse gives for them all."""
    size, identity = gram.trace() / len(gram), np.eye(len(gram))
    _, inverse, failure = lapack.dposv(gram / size + (1 + RIDGE * identity), identity)
    return inverse @ targets / (np.nan if failure else inverse.diagonal())
