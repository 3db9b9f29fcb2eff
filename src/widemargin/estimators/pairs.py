"""One class against one: where each pair's coefficients go, and how the pairs vote."""

import itertools
from collections.abc import Sequence

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.problem import Solution


def list_pairs(n_classes: int) -> list[tuple[int, int]]:
    return list(itertools.combinations(range(n_classes), 2))


def pairs_by_class(n_classes: int) -> Indices:
    """Entry (c, i) is the pair that row i of `dual_coef_` belongs to, for class c's columns."""
    this, row = np.arange(n_classes)[:, None], np.arange(n_classes - 1)
    other = row + (row >= this)
    first, second = np.minimum(this, other), np.maximum(this, other)
    return first * (2 * n_classes - first - 3) // 2 + second - 1


def lay_out(solutions: Sequence[Solution], rows: Indices, codes: Indices, n_classes: int) -> Floats:
    """The pairs' coefficients, with a column for each ascending row and a row for each rival."""
    column_of = np.empty(rows[-1] + 1, np.int64)
    column_of[rows] = np.arange(len(rows))
    coefficients = np.zeros((n_classes - 1, len(rows)))
    for (first, second), solution in zip(list_pairs(n_classes), solutions, strict=True):
        columns = column_of[solution.rows]
        rival = np.where(codes[columns] == first, second - 1, first)
        coefficients[rival, columns] = solution.coefficients
    return coefficients


def count_votes(first_wins: np.ndarray, n_classes: int) -> Indices:
    """Each class's wins, from a column for each pair that says whether its first class won."""
    votes = np.empty((n_classes, len(first_wins)), np.int64)
    for c, pairs in enumerate(pairs_by_class(n_classes)):
        wins = first_wins.T[pairs]
        votes[c] = c - wins[:c].sum(axis=0, dtype=np.int32) + wins[c:].sum(axis=0, dtype=np.int32)
    return votes.T


def one_against_rest(decisions: Floats, n_classes: int) -> Floats:
    """Each class's votes, plus its summed decisions squeezed into ±1/3, which only break ties."""
    sums = np.empty((n_classes, len(decisions)))
    for c, pairs in enumerate(pairs_by_class(n_classes)):
        sums[c] = decisions.T[pairs[c:]].sum(axis=0) - decisions.T[pairs[:c]].sum(axis=0)
    return count_votes(decisions >= 0, n_classes) + (sums / (3 * (np.abs(sums) + 1))).T
