"""Decision values for a classifier's training rows, each from a fit that was made without it."""

from itertools import cycle
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from widemargin.arrays import (
    Data,
    Floats,
    Indices,
    Mask,
    count_rows,
    random_direction,
    split_range,
    take_rows,
)
from widemargin.engines.interface import Accuracy
from widemargin.estimators.hyperplanes import stack_weights
from widemargin.estimators.kernel_machine import ROUGH, Sample, Training
from widemargin.estimators.pairs import join_models, pairs_by_class
from widemargin.problem import Solution

if TYPE_CHECKING:
    from widemargin.estimators.kernel_classifier import KernelClassifier

#: A row that occurs this often will be met again in new data, so it is spread over all the folds.
COMMON = 5
#: On small data, one pass over the rows serves several folds, with up to this many outputs in all.
OUTPUTS_AT_ONCE = 500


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
    solved = model._solve_pairs(_without(sample, shares), training.solver)
    n_pairs = len(training.solutions)
    decisions = np.concatenate(
        [
            _decide(
                model,
                training,
                solved[n_pairs * some.start : n_pairs * some.stop],
                shares[some] > 0,
            )
            for some in split_range(len(shares), 1 + training.is_small * OUTPUTS_AT_ONCE // n_pairs)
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
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    if has_vectors:
        return data @ random_direction(data.shape[1], random_state or 0)
    return np.random.default_rng(random_state or 0).random(count_rows(data))


def _deal(codes: Indices, keys: Floats, copies: Indices, folds: int) -> Floats:
    """The share of each row's weight that each fold holds out: each class is dealt out by key."""
    is_common = copies >= COMMON
    order = keys.argsort()
    order = order[(codes + is_common * (codes.max() + 1))[order].argsort(kind="stable")]
    shares = np.zeros((folds, len(codes)))
    shares[np.arange(len(codes)) % folds, order] = 1
    shares[:, is_common] = 1 / folds
    return shares[shares.any(axis=1)]


def _without(sample: Sample, shares: Floats) -> Sample:
    """The weights left to each fold, scaled so that each class keeps its total.

    Otherwise a fold would lean against the very class that it holds out most of.
    """
    rows, codes, whole = sample
    weights, totals = whole * (1 - shares), np.bincount(codes, whole)
    cells = codes + len(totals) * np.arange(len(shares))[:, None]
    left = np.bincount(cells.ravel(), weights.ravel())[cells]
    scaled = whole[None].repeat(len(shares), axis=0)  # A class of one row cannot spare it.
    np.divide(weights * totals[codes], left, out=scaled, where=left > 0)
    return Sample(rows, codes, scaled)


def _decide(
    model: "KernelClassifier", training: Training, folds: list[Solution], is_held: Mask
) -> Floats:
    """The decisions of each fold's held-out rows, between their own class and each rival."""
    (rows, codes, _), n_classes = training.sample, len(model.classes_)
    # A fold that ν leaves no margin has no decision function, so the fit's own stands in.
    solutions = [
        one if one.margin else whole for one, whole in zip(folds, cycle(training.solutions))
    ]
    support, expansion = join_models(solutions, rows, codes, n_classes)
    fold, held = is_held.nonzero()
    outputs = pairs_by_class(n_classes)[codes[held]] + len(training.solutions) * fold[:, None]
    vectors, queries = (
        model._vectors_at(training.data, support),
        take_rows(training.data, rows[held]),
    )
    accuracy = Accuracy(slack=0.0 if training.is_small else ROUGH * model.tol)
    own, done = np.empty(outputs.shape), 0
    weights = stack_weights(solutions, training.data)
    for decisions in model._expand(vectors, expansion, queries, accuracy, weights):
        some = slice(done, done := done + len(decisions))
        own[some] = decisions[np.arange(len(decisions))[:, None], outputs[some]]
    return own if n_classes > 2 else -own
