"""Run an exported model in ONNX Runtime, and compare it with the model that it came from."""

import numpy as np
import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from widemargin.arrays import as_dense

TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(string)": object}
METHODS = {"probabilities": "predict_proba", "decision": "decision_function"}


def start(exported):
    onnx.checker.check_model(exported, full_check=True)
    onnxruntime = pytest.importorskip("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(exported.SerializeToString(), options)


def run(exported, X):
    """Each output by its name, for a matrix or, if the inputs are columns, a table."""
    session = start(exported)
    types = {one.name: TYPES[one.type] for one in session.get_inputs()}
    if isinstance(X, pd.DataFrame):
        feed = {name: _column(X[name], kind) for name, kind in types.items()}
    else:
        feed = {"X": np.asarray(as_dense(X), types["X"])}
    names = [one.name for one in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


def input_type(exported):
    return TYPES[start(exported).get_inputs()[0].type]


def assert_agrees(exported, model, X, error=1e-9):
    """The outputs are those that the model has, with its values."""
    found, predictions = run(exported, X), model.predict(X)
    offered = [name for name, method in METHODS.items() if hasattr(model, method)]
    assert list(found) == ["prediction", *offered]
    if offered:
        assert found["prediction"].tolist() == predictions.tolist()
    else:
        assert_allclose(found["prediction"], predictions, rtol=error, atol=error, strict=True)
    for name in offered:
        expected = getattr(model, METHODS[name])(X)
        assert_allclose(found[name], expected, rtol=error, atol=error, strict=True)


def _column(cells, kind):
    cells = cells.astype(object).fillna("").map(str) if kind is object else cells
    return cells.to_numpy(kind)[:, None]
