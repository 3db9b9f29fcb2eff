"""One class against one: where each pair's coefficients go, and how the pairs vote."""

import itertools

import numpy as np

from widemargin.arrays import Floats, Indices


def list_pairs(n_classes: int) -> list[tuple[int, int]]:
    return list(itertools.combinations(range(n_classes), 2))


def pairs_by_class(n_classes: int) -> Indices:
    """Entry (c, i) is the pair that row i of `dual_coef_` belongs to, for class c's columns."""
    this, row = np.arange(n_classes)[:, None], np.arange(n_classes - 1)
    other = row + (row >= this)
    first, second = np.minimum(this, other), np.maximum(this, other)
    return first * (2 * n_classes - first - 3) // 2 + second - 1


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
