"""One class against one: where each pair's coefficients go, and how the pairs vote."""

import itertools
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import sparse

from widemargin.arrays import Floats, Indices
from widemargin.problem import Expansion, Solution


def list_pairs(n_classes: int) -> list[tuple[int, int]]:
    return list(itertools.combinations(range(n_classes), 2))


@lru_cache(maxsize=8)
def pairs_by_class(n_classes: int) -> Indices:
    """Entry (c, i) is the pair that row i of `dual_coef_` belongs to, for class c's columns."""
    this, row = np.arange(n_classes)[:, None], np.arange(n_classes - 1)
    other = row + (row >= this)
    first, second = np.minimum(this, other), np.maximum(this, other)
    return first * (2 * n_classes - first - 3) // 2 + second - 1


def lay_out(solutions: Sequence[Solution], rows: Indices, codes: Indices, n_classes: int) -> Floats:
    """The pairs' coefficients, with a column for each ascending row and a row for each rival.

    The solutions of several models, one after another, give one such set of rows each.
    """
    column_of = np.empty(rows[-1] + 1, np.int64)
    column_of[rows] = np.arange(len(rows))
    columns = column_of[np.concatenate([one.rows for one in solutions])]
    sums, own = _pair_sums(n_classes), codes[columns]
    model, pair = np.divmod(np.arange(len(solutions)), len(sums))
    sizes = [len(one.rows) for one in solutions]
    other = sums[pair].repeat(sizes) - own
    lines = other - (other > own) + (model * (n_classes - 1)).repeat(sizes)
    coefficients = np.zeros((len(solutions) // len(sums) * (n_classes - 1), len(rows)))
    coefficients[lines, columns] = np.concatenate([one.coefficients for one in solutions])
    return coefficients


def join_models(
    solutions: Sequence[Solution], rows: Indices, codes: Indices, n_classes: int
) -> tuple[Indices, Expansion]:
    """The support rows of several models, by class, and an output for each of their solutions.

    A model without classes counts as one class.
    """
    pairs, n_pairs = (
        pairs_by_class(max(n_classes, 2))[:n_classes],
        len(_pair_sums(max(n_classes, 2))),
    )
    outputs = (pairs[:, None] + np.arange(0, len(solutions), n_pairs)[:, None]).reshape(
        n_classes, -1
    )
    coefficients = lay_out(solutions, rows, codes, max(n_classes, 2))
    support = np.flatnonzero(coefficients.any(axis=0))
    support = support[codes[support].argsort(kind="stable")]
    intercepts, margins = np.array([(one.intercept, one.margin) for one in solutions]).T
    coefficients = coefficients.take(support, axis=1)
    if (margins != 1).any():
        coefficients /= margins[outputs[codes[support]]].T
    offsets = codes[support].searchsorted(np.arange(n_classes + 1))
    return rows[support], Expansion(coefficients, offsets, outputs, intercepts / margins)


def count_votes(first_wins: np.ndarray, n_classes: int) -> Indices:
    """Each class's wins, from a column for each pair that says whether its first class won."""
    # Class c is the second of c pairs, and wins those unless the first does.
    return (_sides(n_classes) @ first_wins.T.astype(np.int16)).T + np.arange(n_classes)


def one_against_rest(decisions: Floats, n_classes: int) -> Floats:
    """Each class's votes, plus its summed decisions squeezed into ±1/3, which only break ties."""
    sums = (_sides(n_classes) @ decisions.T).T
    return count_votes(decisions >= 0, n_classes) + sums / (3 * (np.abs(sums) + 1))


@lru_cache(maxsize=8)
def _pair_sums(n_classes: int) -> Indices:
    return np.add(*np.triu_indices(n_classes, 1))


@lru_cache(maxsize=8)
def _sides(n_classes: int) -> sparse.csr_array:
    """Entry (c, pair) is 1 if c is the pair's first class, and −1 if it is the second."""
    signs = np.where(np.arange(n_classes - 1) >= np.arange(n_classes)[:, None], 1, -1)
    starts = np.arange(n_classes + 1) * (n_classes - 1)
    return sparse.csr_array(
        (signs.astype(np.int16).ravel(), pairs_by_class(n_classes).ravel(), starts)
    )
