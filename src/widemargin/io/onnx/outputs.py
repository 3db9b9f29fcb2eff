"""From decision values to what `predict`, `predict_proba` and `decision_function` return."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_regressor

from widemargin.estimators.classifiers import KernelClassifier
from widemargin.estimators.one_class import OneClassSVM
from widemargin.estimators.pairs import pairs_by_class
from widemargin.io.onnx.graph import Tensor
from widemargin.io.onnx.probabilities import class_probabilities


def add_outputs(model: Any, decisions: Tensor) -> None:
    graph = decisions.graph
    if is_regressor(model):
        graph.output("prediction", decisions.take(0), float)
    elif isinstance(model, OneClassSVM):
        _add_labels(np.array([-1, 1]), (decisions.take(0) >= 0.0).astype(np.int64))
        graph.output("decision", decisions.take(0), float)
    elif isinstance(model, KernelClassifier):
        _add_pairwise_outputs(model, decisions)
    elif (n_classes := len(model.classes_)) == 2:
        _add_labels(model.classes_, (decisions.take(0) > 0.0).astype(np.int64))
        graph.output("decision", decisions.take(0), float)
    else:
        _add_labels(model.classes_, decisions.argmax())
        graph.output("decision", decisions, float, n_classes)


def _add_pairwise_outputs(model: KernelClassifier, decisions: Tensor) -> None:
    graph, n_classes = decisions.graph, len(model.classes_)
    order = np.arange(n_classes) if model._class_order is None else model._class_order
    if len(model.probA_):
        slopes = model.probA_ if n_classes > 2 else -model.probA_
        probabilities = class_probabilities(decisions, slopes, model.probB_, order)
        _add_labels(model.classes_, probabilities.argmax())
        graph.output("probabilities", probabilities, float, n_classes)
    else:
        _add_labels(model.classes_, _winners(decisions, order, model.break_ties))
    if n_classes == 2:
        graph.output("decision", decisions.take(0), float)
    elif model.decision_function_shape == "ovr":
        graph.output("decision", _one_against_rest(decisions, n_classes), float, n_classes)
    else:
        graph.output("decision", decisions, float, len(model.intercept_))


def _winners(decisions: Tensor, order: NDArray[Any], break_ties: bool) -> Tensor:
    if (n_classes := len(order)) == 2:
        return (decisions.take(0) >= 0.0).astype(np.int64)
    if break_ties:
        return _one_against_rest(decisions, n_classes).argmax()
    # A fraction of a vote gives a tie to the class that comes first in the order.
    return (_count_votes(decisions > 0.0, n_classes) - order.argsort() / n_classes).argmax()


def _one_against_rest(decisions: Tensor, n_classes: int) -> Tensor:
    sums = _sum_by_class(decisions, n_classes)
    return _count_votes(decisions >= 0.0, n_classes) + sums / (3.0 * (sums.apply("Abs") + 1.0))


def _count_votes(first_wins: Tensor, n_classes: int) -> Tensor:
    """Class c is second in c pairs, each of which is its own unless the first wins it."""
    return _sum_by_class(first_wins.astype(float), n_classes) + np.arange(n_classes, dtype=float)


def _sum_by_class(by_pair: Tensor, n_classes: int) -> Tensor:
    """Add the pairs in which a class is first, and take away those in which it is second."""
    signs = np.where(np.arange(n_classes - 1) >= np.arange(n_classes)[:, None], 1.0, -1.0)
    return (by_pair.take(pairs_by_class(n_classes)) * signs).sum()


def _add_labels(classes: NDArray[Any], codes: Tensor) -> None:
    labels = np.array(classes.tolist())  # The widest type of its kind, also for Python objects.
    if classes.dtype.kind in "mM" or labels.dtype.kind not in "biufU":
        raise ValueError(
            f"ONNX cannot hold class labels of type {type(classes[0]).__name__}. It holds text, "
            "numbers and booleans."
        )
    graph = codes.graph
    graph.output("prediction", graph.constant(labels).take(codes, axis=0), labels.dtype)
