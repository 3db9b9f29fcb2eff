"""`estimators.coupling` as a graph, sweep for sweep, so that it stops at the same probabilities."""

from functools import partial

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.estimators.coupling import LEAST_PROBABILITY, MOST_SWEEPS, TOLERANCE
from widemargin.estimators.pairs import list_pairs
from widemargin.io.onnx.graph import Tensor


def class_probabilities(decisions: Tensor, A: Floats, B: Floats, order: Indices) -> Tensor:
    """`decisions` has a column for each pair, positive for the pair's first class."""
    graph, n_classes = decisions.graph, len(order)
    first = (decisions * -A - B).apply("Sigmoid")
    first = first.apply("Clip", LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    both = graph.join([first, 1.0 - first])
    if n_classes == 2:
        return both
    start = decisions.repeat_for_rows(np.full(n_classes, 1 / n_classes))
    sweep = partial(_sweep, _quadratic_form(both, order), n_classes)
    return graph.repeat(sweep, start, max(MOST_SWEEPS, n_classes)).take(order.argsort())


def _quadratic_form(both: Tensor, order: Indices) -> Tensor:
    """Q as (class, row, class), from each pair's probability for its first and second class."""
    n_classes = len(order)
    first, second = np.transpose(list_pairs(n_classes))
    places, identity = np.zeros((n_classes, n_classes), np.int64), np.eye(n_classes)
    places[first, second], places[second, first] = np.arange(2 * len(first)).reshape(2, -1)
    places = places[np.ix_(order, order)]
    losses = both.take(places.T) * (1 - identity)
    Q = (losses * losses).sum(keepdims=True) * identity - losses * both.take(places)
    return Q.apply("Transpose", perm=[1, 0, 2])


def _sweep(Q: Tensor, n_classes: int, p: Tensor) -> tuple[Tensor, Tensor]:
    """Level each entry of Qp in the rows that have not settled, and say whether there were any."""
    Qp = (Q * p).sum().apply("Transpose")
    errors = (Qp - _dot(p, Qp)).apply("Abs").apply("ReduceMax", [1])
    is_open = (errors >= TOLERANCE / n_classes).astype(float)

    def level_one(p: Tensor, Qp: Tensor, Q_row: Tensor, unit: Tensor) -> list[Tensor]:
        step = is_open * _dot(p - unit, Qp) / _dot(Q_row, unit)
        total = 1.0 + step
        return [(p + step * unit) / total, (Qp + step * Q_row) / total]

    levelled, _ = p.graph.scan(level_one, state=[p, Qp], items=[Q, np.eye(n_classes)[:, None]])
    return is_open.apply("ReduceSum", keepdims=0) > 0.0, levelled


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum(keepdims=True)
