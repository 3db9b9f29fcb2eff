"""Deal a classifier's rows out to its pairs of classes."""

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.estimators.kernel_machine import Sample
from widemargin.estimators.pairs import list_pairs
from widemargin.problem import Certificate, DualProblem, Solution


class Pairs(NamedTuple):
    """The rows of several pairs of classes, end to end."""

    rows: Indices
    signs: Floats
    weights: Floats
    spans: list[slice]


def pose_pairs(
    sample: Sample, n_classes: int, formulate: Callable[[Pairs], list[DualProblem]]
) -> list[DualProblem | Solution]:
    """Return each pair's problem, or its solution if one of its classes has no weight.

    The weights may have a row for each fold, with zeros for what it holds out.
    """
    folds = sample.weights.reshape(-1, len(sample.rows))
    members = [(sample.targets == code).nonzero()[0] for code in range(n_classes)]
    sides = [members[code] for pair in list_pairs(n_classes) for code in pair] * len(folds)
    places = np.concatenate(sides)
    weights = folds.take(places[: len(places) // len(folds)], axis=1).ravel()
    ends = np.array(list(accumulate(map(len, sides), initial=0)))
    if not folds.all():
        kept = (weights > 0).nonzero()[0]
        places, weights, ends = places[kept], weights[kept], kept.searchsorted(ends)
    # scikit-learn's sign: positive for a pair's first class, but for the second of only two.
    signs = np.array(([1.0, -1.0] if n_classes > 2 else [-1.0, 1.0]) * (len(sides) // 2))
    signs = signs.repeat(ends[1:] - ends[:-1])
    cuts = ends.tolist()
    pairs = list(zip(cuts[::2], cuts[1::2], cuts[2::2], strict=False))
    spans = [slice(begin, end) for begin, middle, end in pairs if begin < middle < end]
    posed = iter(formulate(Pairs(sample.rows[places], signs, weights, spans)))
    return [
        next(posed) if begin < middle < end else _walkover(begin < middle)
        for begin, middle, end in pairs
    ]


def _walkover(first_wins: bool) -> Solution:
    """The constant decision of a pair in which a class has no weight."""
    certificate = Certificate(True, 0.0, 0.0, 0.0, 0.0, "a class of this pair has no weight")
    return Solution(np.arange(0), np.zeros(0), 1.0 if first_wins else -1.0, 1.0, 0, certificate)
