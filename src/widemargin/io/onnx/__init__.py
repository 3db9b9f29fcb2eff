"""A fitted model as a graph of ONNX's standard operators.

The `SVMClassifier` and `SVMRegressor` operators hold their vectors in float32 and know four
kernels, so they could not give our results on offset data or with kernel objects.
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from onnx import ModelProto


def to_onnx(model: Any, dtype: Any = None) -> "ModelProto":
    """Return a fitted estimator or table model as an ONNX model. Needs the `onnx` extra.

    An estimator has one input, `X`. A table model has one of shape (rows, 1) for each column, under
    the column's name. The outputs are `prediction` and, where the model has them, `probabilities`
    and `decision`. What ONNX cannot hold, such as a callable kernel, raises a `ValueError`.

    Parameters
    ----------
    model : estimator or TableModel
    dtype : {"float32", "float64"}, optional
        The type of the numbers that go in. By default it is float32, unless rounding to it would
        change the model's results, as it does for timestamps. The arithmetic is always float64.

    Examples
    --------
    >>> import widemargin
    >>> exported = widemargin.to_onnx(widemargin.SVC().fit([[0], [1]], ["no", "yes"]))
    >>> [output.name for output in exported.graph.output]
    ['prediction', 'decision']
    """
    if find_spec("onnx") is None:
        raise ModuleNotFoundError(
            "Exporting to ONNX needs the onnx package: pip install 'widemargin[onnx]'", name="onnx"
        )
    from widemargin.io.onnx.conversion import convert

    return convert(model, dtype)
