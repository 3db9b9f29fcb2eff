"""Check what a model is, and put its graph together: inputs, decisions, outputs and metadata."""

import json
from typing import Any

import numpy as np
from onnx import ModelProto, helper
from sklearn.utils.validation import check_is_fitted

from widemargin.estimators.kernel_machine import KernelMachine
from widemargin.estimators.linear_machine import LinearMachine
from widemargin.estimators.search.estimators import Search
from widemargin.io.onnx.decisions import decide
from widemargin.io.onnx.graph import Graph, Tensor
from widemargin.io.onnx.kernels import check_kernel
from widemargin.io.onnx.outputs import add_outputs
from widemargin.io.onnx.precision import suits_float32
from widemargin.io.onnx.table import read_features
from widemargin.workflow.model import TableModel

#: The name of the node that stops a run, which the runtime's message shows.
NOT_FINITE = "The input has NaN or infinity"


def convert(model: Any, dtype: Any) -> ModelProto:
    estimator = _estimator_of(model)
    record = model.preprocessing_ if isinstance(model, TableModel) else None
    if dtype is None:
        dtype = np.float32 if suits_float32(estimator, record) else np.float64
    elif not any(np.dtype(allowed) == dtype for allowed in (np.float32, np.float64)):
        raise ValueError(f"dtype must be float32, float64 or None; got {dtype!r}.")
    if record is None:
        graph = Graph(["X"])
        # LIBSVM's file of a precomputed kernel does not say how many rows were trained on.
        X = graph.input("X", dtype, getattr(estimator, "n_features_in_", None)).astype(float)
    else:
        graph = Graph(record.columns)
        X = read_features(graph, record, dtype)
    add_outputs(estimator, decide(estimator, X) + _zero_if_finite(X))
    exported = graph.finish(type(model).__name__)
    helper.set_model_props(exported, _metadata(model))
    return exported


def _estimator_of(model: Any) -> Any:
    """The fitted estimator that makes this model's predictions."""
    if not isinstance(model, KernelMachine | LinearMachine | Search | TableModel):
        kind = type(model)
        raise ValueError(
            f"{kind.__name__} from {kind.__module__.partition('.')[0]} cannot be exported to ONNX: "
            "only widemargin's estimators and table models can."
        )
    check_is_fitted(model)
    if isinstance(model, TableModel):
        return _estimator_of(model.estimator_)
    if isinstance(model, Search):
        return _estimator_of(model.best_estimator_)
    if isinstance(model, KernelMachine):
        check_kernel(model.kernel_)
    return model


def _zero_if_finite(X: Tensor) -> Tensor:
    """Stop the run where `predict` would raise, rather than give a row of NaN the first class.

    ONNX has no assertion, but an index that is out of range is an error.
    """
    total = X.apply("ReduceSum", keepdims=0)
    is_bad = (total - total).apply("IsNaN")
    return X.graph.apply("Gather", [0.0], is_bad.astype(np.int64), name=NOT_FINITE)


def _metadata(model: Any) -> dict[str, str]:
    """The order of the probabilities, and of the columns."""
    names = {"classes": "classes_", "columns": "feature_names_in_"}
    return {
        key: json.dumps(np.array(getattr(model, name).tolist()).tolist())
        for key, name in names.items()
        if hasattr(model, name)
    }
