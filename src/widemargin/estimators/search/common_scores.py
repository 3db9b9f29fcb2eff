"""scikit-learn's commonest scores, for all settings at once: its checks cost more than a fit."""

from collections.abc import Callable

import numpy as np

from widemargin.arrays import Floats


def _accuracy(right: Floats, actual: Floats, predicted: Floats) -> Floats:
    return right.sum(axis=1) / actual.sum()


def _balanced_accuracy(right: Floats, actual: Floats, predicted: Floats) -> Floats:
    return (right[:, actual > 0] / actual[actual > 0]).mean(axis=1)


def _f1_each(right: Floats, actual: Floats, predicted: Floats) -> Floats:
    return 2 * right / np.where(right > 0, actual + predicted, 1)


def _f1_macro(right: Floats, actual: Floats, predicted: Floats) -> Floats:
    seen = np.count_nonzero(actual + predicted, axis=1)
    return _f1_each(right, actual, predicted).sum(axis=1) / seen


def _f1_weighted(right: Floats, actual: Floats, predicted: Floats) -> Floats:
    return _f1_each(right, actual, predicted) @ actual / actual.sum()


#: Functions of each class's weight: rightly predicted, in truth, and predicted.
FROM_COUNTS: dict[str, Callable[[Floats, Floats, Floats], Floats]] = {
    "accuracy": _accuracy,
    "balanced_accuracy": _balanced_accuracy,
    "f1_macro": _f1_macro,
    "f1_weighted": _f1_weighted,
}


def _r2(truth: Floats, predictions: Floats, weights: Floats) -> Floats:
    """As scikit-learn has it: a constant truth scores 1 or 0, and a single row NaN."""
    errors = (predictions - truth) ** 2 @ weights
    spread = (truth - np.average(truth, weights=weights)) ** 2 @ weights
    if len(truth) < 2:
        return errors * np.nan
    return 1 - errors / spread if spread else (errors == 0).astype(np.float64)


def _minus_mean(losses: Floats, weights: Floats) -> Floats:
    return -np.average(losses, axis=1, weights=weights)


#: Functions of the truth y, a row of predictions for each setting, and the weights.
FROM_PREDICTIONS: dict[str, Callable[[Floats, Floats, Floats], Floats]] = {
    "r2": _r2,
    "neg_mean_squared_error": lambda y, found, w: _minus_mean((found - y) ** 2, w),
    "neg_root_mean_squared_error": lambda y, found, w: -np.sqrt(-_minus_mean((found - y) ** 2, w)),
    "neg_mean_absolute_error": lambda y, found, w: _minus_mean(np.abs(found - y), w),
}
