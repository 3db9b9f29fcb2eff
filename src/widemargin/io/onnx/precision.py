"""Whether a model's rows survive being rounded to float32, which most callers of ONNX send."""

from typing import Any

import numpy as np
from sklearn.base import is_regressor

from widemargin.arrays import Data, Floats
from widemargin.engines.embedding import sample_stride
from widemargin.engines.interface import Accuracy
from widemargin.estimators.kernel_machine import KernelMachine
from widemargin.estimators.one_class import OneClassSVM
from widemargin.workflow.preprocessing import Preprocessing

#: Rounding may move a decision by this share of its unit: the default `tol` of a kernel fit.
HARMLESS = 1e-3
_FLOAT32 = np.finfo(np.float32)


def suits_float32(model: Any, record: Preprocessing | None) -> bool:
    if not isinstance(model, KernelMachine):
        return _weights_suit_float32(model)
    if not model._has_vectors or not len(model.support_):
        return True
    vectors = model.support_vectors_[:: sample_stride(*model.support_vectors_.shape)]
    rounded = _rounded(vectors) if record is None else _rounded_in_table(vectors, record)
    if not np.isfinite(abs(rounded).max()):
        return False
    return bool(_largest_change(model, vectors, rounded) <= HARMLESS * _unit(model))


def _weights_suit_float32(model: Any) -> bool:
    """A linear model keeps no rows, but its intercept cancels w·x, and so shows their offset."""
    size = abs(model.coef_).sum()
    if size and not _FLOAT32.tiny < 1 / size < _FLOAT32.max:
        return False
    # A regressor keeps no unit of its target either, so take a step of 1 in every column.
    unit = size if is_regressor(model) else 1.0
    return not size or bool(_FLOAT32.eps / 2 * np.abs(model.intercept_).max() <= HARMLESS * unit)


def _largest_change(model: KernelMachine, rows: Data, rounded: Data) -> float:
    before, after = (
        np.vstack([*model._expand(model._vectors, model._expansion(), X, Accuracy())])
        for X in (rows, rounded)
    )
    return np.abs(after - before).max()


def _unit(model: Any) -> float:
    """The size of an ordinary decision value."""
    if isinstance(model, OneClassSVM):
        return abs(model.offset_).item()
    return model.target_std_ if is_regressor(model) else 1.0


def _rounded(rows: Data) -> Data:
    with np.errstate(over="ignore"):
        return rows.astype(np.float32).astype(np.float64)


def _rounded_in_table(features: Floats, record: Preprocessing) -> Floats:
    """The features that come of rounding the table's own numbers."""
    scaled, indicators = np.split(features, [len(record.number_columns)], axis=1)
    numbers = _rounded(scaled * record.scales + record.centres)
    return np.hstack([(numbers - record.centres) / record.scales, indicators])
