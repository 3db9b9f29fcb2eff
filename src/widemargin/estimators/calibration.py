"""Probabilities for a classifier: hold rows out, decide them, and fit a sigmoid to each pair."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from widemargin.arrays import Data, Floats, Indices, count_rows, take_rows
from widemargin.engines.interface import Accuracy
from widemargin.estimators.kernel_machine import Sample, Training
from widemargin.estimators.pairs import lay_out, list_pairs, pairs_by_class
from widemargin.estimators.sigmoids import Evidence, fit_sigmoids
from widemargin.problem import Expansion, Solution

if TYPE_CHECKING:
    from widemargin.estimators.classifiers import KernelClassifier

FOLDS = 5
#: A sigmoid averages over many decisions, so the folds' problems need only be solved roughly,
#: provided that `tol` stays below this share of the distance between two classes' mean decisions.
ROUGH_TOL, SHARE_OF_SEPARATION = 0.05, 0.05
#: The slope of a pair in which a class has no weight, and whose decision is therefore ±1.
CERTAIN = -50.0


class HeldOut(NamedTuple):
    """Rows of one class as seen by folds that were fitted without them."""

    #: A column for each rival, positive for the first class of that pair.
    decisions: Floats
    weights: Floats
    #: How many independent observations these are.
    size: float


def calibrate(model: "KernelClassifier", training: Training) -> Floats:
    """Return LIBSVM's A and B for each pair of classes."""
    sample, n_classes = training.sample, len(model.classes_)
    keys = _sort_keys(training.data, model._has_vectors, model.random_state)[sample.rows]
    shares = deal(sample.targets, keys, training.copies)
    tol = max(model.tol, ROUGH_TOL)
    evidence = _gather_evidence(_hold_out(model, training, shares, tol))
    finer = max(model.tol, SHARE_OF_SEPARATION * min(map(_separation, evidence.values())))
    if finer < tol / 2 and not training.is_small:
        evidence = _gather_evidence(_hold_out(model, training, shares, finer))
    sigmoids = np.zeros((2, len(list_pairs(n_classes))))
    sigmoids[0] = CERTAIN
    sigmoids[:, list(evidence)] = fit_sigmoids(list(evidence.values()))
    return sigmoids


def deal(codes: Indices, keys: Floats, copies: Indices) -> Floats:
    """The share of each row's weight that each fold holds out.

    Each class is dealt out in turn, in the order of the keys. A row that occurs as often as there
    are folds will be met again in new data, so it is spread over them all.
    """
    is_common = copies >= FOLDS
    order = np.lexsort((keys, codes, is_common))
    shares = np.zeros((FOLDS, len(codes)))
    shares[np.arange(len(codes)) % FOLDS, order] = 1
    shares[:, is_common] = 1 / FOLDS
    return shares


def _sort_keys(data: Data, has_vectors: bool, random_state: Any) -> Floats:
    """Points go by their place along a random direction, so that their order changes nothing."""
    random = check_random_state(0 if random_state is None else random_state)
    if has_vectors:
        return data @ random.standard_normal(data.shape[1])
    return random.random_sample(count_rows(data))


def _hold_out(
    model: "KernelClassifier", training: Training, shares: Floats, tol: float
) -> list[HeldOut]:
    sample, n_classes = training.sample, len(model.classes_)
    folds = [_without(sample, share) for share in shares]
    solved = model._solve_pairs(folds, lambda problems: training.solver(problems, tol))
    decisions = np.concatenate(
        [
            part
            for solutions, share in zip(solved, shares, strict=True)
            for part in _decide_fold(model, training, solutions, np.flatnonzero(share))
        ]
    )
    fold, held = np.nonzero(shares)
    codes, weights = sample.targets[held], sample.weights[held] * shares[fold, held]
    counts = np.where(training.copies >= FOLDS, training.copies, 1)
    counts = np.bincount(sample.targets, counts, n_classes)
    return [
        HeldOut(decisions[codes == c], weights[codes == c], counts[c]) for c in range(n_classes)
    ]


def _without(sample: Sample, share: Floats) -> Sample:
    """The rows left for training, scaled so that each class keeps its total weight.

    Otherwise a fold would lean against the very class that it holds out most of.
    """
    codes, weights = sample.targets, sample.weights * (1 - share)
    totals, left = np.bincount(codes, sample.weights)[codes], np.bincount(codes, weights)[codes]
    # A class of one row cannot spare it.
    weights = np.divide(weights * totals, left, out=sample.weights.copy(), where=left > 0)
    kept = np.flatnonzero(weights)
    return Sample(sample.rows[kept], codes[kept], weights[kept])


def _decide_fold(
    model: "KernelClassifier", training: Training, solutions: list[Solution], held: Indices
) -> Iterator[Floats]:
    """Yield the decisions of successive held-out rows, between their own class and each rival."""
    sample, n_classes = training.sample, len(model.classes_)
    # A fold that ν leaves no margin has no decision function, so the fit's own stands in.
    solutions = [
        one if one.margin else whole
        for one, whole in zip(solutions, training.solutions, strict=True)
    ]
    margins = np.array([solution.margin for solution in solutions])
    scales = (1 if n_classes > 2 else -1) / margins
    coefficients = lay_out(solutions, sample.rows, sample.targets, n_classes)
    support = np.flatnonzero(coefficients.any(axis=0))
    support = support[np.argsort(sample.targets[support], kind="stable")]
    offsets = np.searchsorted(sample.targets[support], np.arange(n_classes + 1))
    pairs, intercepts = pairs_by_class(n_classes), [one.intercept for one in solutions]
    coefficients = coefficients[:, support] * scales[pairs[sample.targets[support]]].T
    expansion = Expansion(np.ascontiguousarray(coefficients), offsets, pairs, intercepts * scales)

    vectors = model._vectors_at(training.data, sample.rows[support])
    queries, done = take_rows(training.data, sample.rows[held]), 0
    accuracy = Accuracy(slack=0.0 if training.is_small else model.tol)
    for decisions in model._expand(vectors, expansion, queries, accuracy):
        own_pairs = pairs[sample.targets[held[done : done + len(decisions)]]]
        yield np.take_along_axis(decisions, own_pairs, axis=1)
        done += len(decisions)


def _gather_evidence(classes: list[HeldOut]) -> dict[int, Evidence]:
    """Platt's targets, by the number of each pair in which both classes have weight.

    Platt doubts each class by one imagined row of its rival. Here that one row is shared among
    all the rivals, or many small classes would drown every probability in doubt.
    """
    doubt, evidence = 1 / (sum(one.size > 0 for one in classes) - 1), {}
    for number, (i, j) in enumerate(list_pairs(len(classes))):
        first, second = classes[i], classes[j]
        if first.size and second.size:
            decisions = np.concatenate([first.decisions[:, j - 1], second.decisions[:, i]])
            levels = 1 - doubt / (first.size + 1 + doubt), doubt / (second.size + 1 + doubt)
            targets = np.repeat(levels, [len(first.weights), len(second.weights)])
            weights = np.concatenate([first.weights, second.weights])
            weights *= (first.size + second.size) / weights.sum()
            evidence[number] = Evidence(decisions, targets, weights)
    return evidence


def _separation(pair: Evidence) -> float:
    is_first = pair.targets > 0.5
    return pair.decisions[is_first].mean() - pair.decisions[~is_first].mean()
