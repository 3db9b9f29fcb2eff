"""How closely ONNX Runtime follows an exported model, and its time beside our own.

python -m benchmarks.onnx_export [SET ...]
"""

import sys

import numpy as np
import onnxruntime

from benchmarks.datasets import REGRESSION, load
from benchmarks.timing import print_header, print_row, seconds
from widemargin import SVC, SVR, to_onnx

SETS = ["spambase", "pendigits", "letter", "cpu_act"]
OFFSETS = [0, 1e3, 1e9]
TRAINING_ROWS, NEW_ROWS = 3000, 1500


def compare(name: str, offset: float) -> None:
    """The reference sees the float64 rows, so the errors include the rounding of the input."""
    X, y = load(name, TRAINING_ROWS + NEW_ROWS)
    X, new = np.split(X + offset, [TRAINING_ROWS])
    model = SVR(C=10, tol=1e-6) if name in REGRESSION else SVC(C=10, probability=True)
    model.set_params(gamma=1 / X.shape[1]).fit(X, y[:TRAINING_ROWS])
    if name not in REGRESSION:
        model.decision_function_shape = "ovo"
    session = onnxruntime.InferenceSession(to_onnx(model).SerializeToString())
    dtype = np.float32 if session.get_inputs()[0].type == "tensor(float)" else np.float64
    feed = {"X": new.astype(dtype)}
    predictions, *others = session.run(None, feed)
    if others:
        errors = (
            np.count_nonzero(predictions != model.predict(new)),
            _error(others[1], model.decision_function(new)),
            _error(others[0], model.predict_proba(new)),
        )
    else:
        errors = "", _error(predictions, model.predict(new)), ""
    ratio = seconds(lambda: session.run(None, feed)) / seconds(lambda: model.predict(new))
    print_row(name, f"{offset:g}", dtype.__name__, *errors, f"{ratio:.1f}×")


def _error(found: np.ndarray, expected: np.ndarray) -> str:
    return f"{np.abs(found - expected).max():.0e}"


if __name__ == "__main__":
    print_header("set", "offset", "input", "labels changed", "decision", "probability", "time")
    for name in sys.argv[1:] or SETS:
        for offset in OFFSETS:
            compare(name, offset)
