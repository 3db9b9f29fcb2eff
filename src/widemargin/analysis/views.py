"""Two-dimensional views of a classifier, for the figures."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import orth

from widemargin.analysis.boundaries import REST, Sides, boundaries_of, unwrap
from widemargin.arrays import Data, Floats, Indices, Mask, as_dense, count_rows, take_rows

#: Rows that are not points are described by their kernel values against this many support vectors.
LANDMARKS = 100
#: Enough to find the leading direction or, if two nearly tie, one that is as good to look along.
POWER_ITERATIONS = 30


def class_depths(model: Any, X: Data, only: Sides | None = None) -> Floats:
    """The functional margin that each row would have in each class: a column for each class."""
    estimator, X = unwrap(model, X)
    boundaries, parts = boundaries_of(estimator), []
    for decisions in boundaries.decisions(X):
        depths = np.full((len(boundaries.classes), len(decisions)), np.inf)
        for sides, column in zip(boundaries.sides, decisions.T, strict=True):
            if only in (None, sides):
                depths[sides.positive] = np.minimum(depths[sides.positive], column)
                if sides.negative != REST:
                    depths[sides.negative] = np.minimum(depths[sides.negative], -column)
        parts.append(depths.T)
    return np.concatenate(parts)


def other_direction(model: Any, X: Data, rows: Indices, decisions: Floats) -> Floats:
    """These rows' first principal component, once what the decision values explain is taken out."""
    estimator, X = unwrap(model, X)
    features = _features(estimator, take_rows(X, rows))
    if features.shape[1] == 1:
        return as_dense(features)[:, 0]
    known = orth(np.column_stack([np.ones(len(rows)), decisions - decisions.mean()]))
    direction = np.random.default_rng(0).standard_normal(features.shape[1])
    for _ in range(POWER_ITERATIONS):
        scores = features @ (direction / (np.linalg.norm(direction) or 1))
        scores -= known @ (known.T @ scores)
        direction = features.T @ scores
    return scores


def support_rows(model: Any, X: Data, only: Sides | None = None) -> Mask | None:
    """Which rows are support vectors, or None if X is not what a kernel model was fitted on."""
    estimator, X = unwrap(model, X)
    if getattr(estimator, "shape_fit_", [None])[0] != count_rows(X):
        return None
    support = estimator.support_
    if estimator.kernel != "precomputed" and _differ(take_rows(X, support), estimator._vectors):
        return None
    if only is not None:
        first, second = sorted(only)
        codes = np.arange(len(estimator.classes_)).repeat(estimator.n_support_)
        is_used = as_dense(estimator.dual_coef_) != 0
        support = support[
            (codes == first) & is_used[second - 1] | (codes == second) & is_used[first]
        ]
    return np.isin(np.arange(count_rows(X)), support)


def _features(estimator: Any, X: Data) -> Data:
    if not getattr(estimator, "_has_vectors", True):
        step = 1 + len(estimator.support_) // LANDMARKS
        landmarks = take_rows(estimator._vectors, np.arange(0, len(estimator.support_), step))
        X = estimator.kernel_(np.asarray(X) if estimator.kernel == "precomputed" else X, landmarks)
    if sparse.issparse(X):
        return X
    X = np.asarray(X, dtype=np.float64)
    return X - X.mean(axis=0) if X.shape[1] > 1 else X


def _differ(X: Data, Z: Data) -> bool:
    if sparse.issparse(X) or sparse.issparse(Z):
        X, Z = sparse.csr_array(X), sparse.csr_array(Z)
        return bool(abs(X - Z).sum() > 1e-9 * abs(Z).sum())
    Z = np.asarray(Z)
    X = np.asarray(X).reshape(Z.shape)
    # A pipeline's `transform` may round differently from its `fit_transform`.
    return not (np.allclose if Z.dtype.kind == "f" else np.array_equal)(X.astype(Z.dtype), Z)
