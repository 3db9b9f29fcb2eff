"""The lines in which LIBSVM tells of a fit, and of the quality of predictions."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from widemargin.arrays import Data, Floats, Indices, as_dense
from widemargin.estimators.pairs import pairs_by_class


def summarise(model: Any, X: Data, y: Floats, order: Indices) -> Iterator[str]:
    """A fit to X and y. `classes_[order]` is LIBSVM's order of the classes."""
    if is_classifier(model):
        yield from _summarise_pairs(model, np.unique(y, return_counts=True)[1], order)
        yield f"Total nSV = {len(model.support_)}"
        return
    sizes, extra = np.abs(as_dense(model.dual_coef_)[0]), None
    if is_regressor(model) and hasattr(model, "nu"):
        # The support vectors lie on the tube's edge or outside it.
        errors = y[model.support_] - model.predict(X[model.support_]) if len(sizes) else [0]
        extra = f"epsilon = {np.abs(errors).min():f}"
    elif is_regressor(model):
        extra = f"nu = {sizes.sum() / model.C / len(y):f}"
    objective, rho = -model.certificate_.dual, -model.intercept_[0]
    yield from _account(model.n_iter_, extra, objective, rho, sizes, getattr(model, "C", 1.0))


def _summarise_pairs(model: Any, counts: Indices, order: Indices) -> Iterator[str]:
    runs = np.split(np.abs(as_dense(model.dual_coef_)), model.n_support_.cumsum()[:-1], axis=1)
    rho, numbers = model.intercept_ * (1 if len(runs) == 2 else -1), pairs_by_class(len(runs))
    for pair in itertools.combinations(order, 2):
        first, second = sorted(pair)
        k, sign = numbers[second, first], 1 if pair[0] == first else -1
        sizes = np.concatenate([runs[first][second - 1], runs[second][first]])
        mean = sizes.sum() / (counts[first] + counts[second])
        dual = model.certificate_.problems[k].dual
        if hasattr(model, "nu"):
            bounds = mean / model.nu
            extra, objective = f"C = {bounds:f}", sizes.sum() - dual
        else:
            costs = model.C * model.class_weight_[[first, second]]
            bounds, objective = costs.repeat(model.n_support_[[first, second]]), -dual
            extra = f"nu = {mean / costs[0]:f}" * bool(costs[0] == costs[1] > 0)
        yield from _account(model.n_iter_[k], extra, objective, sign * rho[k], sizes, bounds)


def _account(
    n_iter: int, extra: str | None, objective: float, rho: float, sizes: Floats, bounds: Any
) -> Iterator[str]:
    yield from ("*", f"optimization finished, #iter = {n_iter}", *([extra] if extra else ()))
    yield f"obj = {objective + 0.0:f}, rho = {rho + 0.0:f}"
    bounded = (sizes > 0) & np.isclose(sizes, bounds, rtol=1e-9, atol=0)
    yield f"nSV = {np.count_nonzero(sizes)}, nBSV = {np.count_nonzero(bounded)}"


def measure_errors(y: Floats, predictions: Floats) -> list[str]:
    """The mean squared error and the squared correlation, which is nan if either is constant."""
    with np.errstate(all="ignore"):
        a, b = y - y.mean(), predictions - predictions.mean()
        return [
            f"Mean squared error = {np.mean((y - predictions) ** 2):g}",
            f"Squared correlation coefficient = {(a @ b) ** 2 / (a @ a) / (b @ b):g}",
        ]
