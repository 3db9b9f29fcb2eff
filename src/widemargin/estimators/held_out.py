"""Decision values for a classifier's training rows, each from a fit that was made without it."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from widemargin.arrays import Data, Floats, Indices, count_rows, take_rows
from widemargin.engines.interface import Accuracy
from widemargin.estimators.kernel_machine import Sample, Training
from widemargin.estimators.pairs import lay_out, pairs_by_class
from widemargin.problem import Expansion, Solution

if TYPE_CHECKING:
    from widemargin.estimators.classifiers import KernelClassifier

#: A row that occurs this often will be met again in new data, so it is spread over all the folds.
COMMON = 5


class HeldOut(NamedTuple):
    """The rows of one class, as seen by the folds that held them out."""

    #: A column for each rival, positive for the first class of that pair.
    decisions: Floats
    weights: Floats
    #: How many independent observations these are.
    size: float


def hold_out(model: "KernelClassifier", training: Training) -> list[HeldOut]:
    """Return a record for each class."""
    sample, n_classes = training.sample, len(model.classes_)
    keys = _sort_keys(training.data, model._has_vectors, model.random_state)[sample.rows]
    shares = _deal(sample.targets, keys, training.copies, _count_folds(training))
    folds = [_without(sample, share) for share in shares]
    solved = model._solve_pairs(folds, training.solver)
    decisions = np.concatenate(
        [
            _decide(model, training, solutions, np.flatnonzero(share))
            for solutions, share in zip(solved, shares, strict=True)
        ]
    )
    weights, codes = (shares * sample.weights)[shares > 0], sample.targets[shares.nonzero()[1]]
    counts = np.where(training.copies >= COMMON, training.copies, 1)
    return [
        HeldOut(decisions[codes == code], weights[codes == code], size)
        for code, size in enumerate(np.bincount(sample.targets, counts, n_classes))
    ]


def _count_folds(training: Training) -> int:
    """Few rows need folds close to the whole fit. Many rows in many pairs gain nothing by that."""
    if np.count_nonzero(np.bincount(training.sample.targets)) == 2:
        return 10 if training.is_small else 5
    return 5 if training.is_small else 3


def _sort_keys(data: Data, has_vectors: bool, random_state: Any) -> Floats:
    """Points go by their place along a random direction, so that their order changes nothing."""
    random = check_random_state(0 if random_state is None else random_state)
    if has_vectors:
        return data @ random.standard_normal(data.shape[1])
    return random.random_sample(count_rows(data))


def _deal(codes: Indices, keys: Floats, copies: Indices, folds: int) -> Floats:
    """The share of each row's weight that each fold holds out: each class is dealt out by key."""
    is_common = copies >= COMMON
    order = np.argsort(keys)
    order = order[np.argsort((codes + is_common * (codes.max() + 1))[order], kind="stable")]
    shares = np.zeros((folds, len(codes)))
    shares[np.arange(len(codes)) % folds, order] = 1
    shares[:, is_common] = 1 / folds
    return shares[shares.any(axis=1)]


def _without(sample: Sample, share: Floats) -> Sample:
    """The rows left for training, scaled so that each class keeps its total.

    Otherwise a fold would lean against the very class that it holds out most of.
    """
    codes, weights = sample.targets, sample.weights * (1 - share)
    totals, left = np.bincount(codes, sample.weights)[codes], np.bincount(codes, weights)[codes]
    # A class of one row cannot spare it.
    scaled = np.divide(weights * totals, left, out=sample.weights.copy(), where=left > 0)
    kept = np.flatnonzero(scaled)
    return Sample(sample.rows[kept], codes[kept], scaled[kept])


def _decide(
    model: "KernelClassifier", training: Training, solutions: list[Solution], chosen: Indices
) -> Floats:
    """The decisions of these rows of the sample, between their own class and each rival."""
    sample, n_classes = training.sample, len(model.classes_)
    # A fold that ν leaves no margin has no decision function, so the fit's own stands in.
    solutions = [
        one if one.margin else whole
        for one, whole in zip(solutions, training.solutions, strict=True)
    ]
    support, expansion = _expansion(solutions, sample, n_classes)
    vectors = model._vectors_at(training.data, support)
    queries = take_rows(training.data, sample.rows[chosen])
    accuracy = Accuracy(slack=0.0 if training.is_small else model.tol)
    own, done = np.empty((len(chosen), n_classes - 1)), 0
    for decisions in model._expand(vectors, expansion, queries, accuracy):
        rows = slice(done, done := done + len(decisions))
        pairs = expansion.outputs[sample.targets[chosen[rows]]]
        own[rows] = np.take_along_axis(decisions, pairs, axis=1)
    return own


def _expansion(
    solutions: list[Solution], sample: Sample, n_classes: int
) -> tuple[Indices, Expansion]:
    """The support rows, and decision functions that are positive for each pair's first class."""
    scales = (1 if n_classes > 2 else -1) / np.array([one.margin for one in solutions])
    coefficients = lay_out(solutions, sample.rows, sample.targets, n_classes)
    support = np.flatnonzero(coefficients.any(axis=0))
    support = support[np.argsort(sample.targets[support], kind="stable")]
    codes, pairs = sample.targets[support], pairs_by_class(n_classes)
    coefficients = np.ascontiguousarray(coefficients[:, support] * scales[pairs[codes]].T)
    offsets = np.searchsorted(codes, np.arange(n_classes + 1))
    intercepts = scales * [one.intercept for one in solutions]
    return sample.rows[support], Expansion(coefficients, offsets, pairs, intercepts)
