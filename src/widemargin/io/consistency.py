"""Check that a loaded model's parts fit together, since compiled loops trust their sizes."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from widemargin.arrays import as_dense, count_rows


def check_consistent(model: Any) -> None:
    _require(isinstance(model, BaseEstimator), "it holds no estimator")
    state = vars(model)
    for name in ("estimator_", "best_estimator_"):
        if name in state:
            check_consistent(state[name])
    if "preprocessing_" in state:
        _check_table_model(model)
    if "intercept_" in state:
        _require(np.isfinite(model.intercept_).all(), "an intercept is not finite")
    if "support_" in state or "dual_coef_" in state:
        _check_expansion(model)
    if "coef_" in state:
        _require(model.coef_.shape[-1] == model.n_features_in_, "coef_ has the wrong width")


def _check_table_model(model: Any) -> None:
    record = model.preprocessing_
    shapes = {values.shape for values in (record.fills, record.centres, record.scales)}
    _require(shapes == {(len(record.number_columns),)}, "its scales do not match its columns")
    width = model.estimator_.n_features_in_
    _require(len(record.features) == width, "its columns do not match its features")


def _check_expansion(model: Any) -> None:
    runs, n_vectors = len(model.n_support_), len(model.support_)
    coefficients, vectors = as_dense(model.dual_coef_), model._vectors
    shapes = coefficients.shape, model.intercept_.shape, count_rows(vectors), model.n_support_.sum()
    expected = (max(runs - 1, 1), n_vectors), (max(runs * (runs - 1) // 2, 1),), *[n_vectors] * 2
    _require(shapes == expected, "its coefficients do not match its support vectors")
    _require(np.isfinite(coefficients).all(), "a coefficient is not finite")
    _require(len(getattr(model, "classes_", [None])) == runs, "it has the wrong number of classes")
    if (weights := model._weights) is not None:
        shape = len(model.intercept_), model.n_features_in_
        _require(weights.shape == shape, "its weight vectors have the wrong shape")
    if getattr(vectors, "ndim", 1) == 2 and hasattr(model, "n_features_in_"):
        _require(vectors.shape[1] == model.n_features_in_, "its vectors have the wrong width")


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
