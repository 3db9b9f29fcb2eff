"""A table model for LIBSVM: its SVM as a model file, and its scaling as a range file."""

from collections.abc import Iterator

import numpy as np
from sklearn.utils.validation import check_is_fitted

from widemargin.io.atomic import StrPath, replacing
from widemargin.io.libsvm.models import save_libsvm
from widemargin.io.libsvm.ranges import Ranges, Scaling
from widemargin.workflow.model import TableModel
from widemargin.workflow.preprocessing import Preprocessing
from widemargin.workflow.text import quote_some


def save_with_ranges(model: TableModel, model_path: StrPath, range_path: StrPath) -> None:
    """Write both files or neither. Index 1 is the first of the model's columns."""
    check_is_fitted(model)
    if lost := list(_beyond_scaling(model)):
        raise ValueError(f"LIBSVM's files cannot hold {', nor '.join(lost)}. ONNX can.")
    with replacing(range_path) as file:
        file.write(_ranges(model.preprocessing_).encode())
        save_libsvm(model.estimator_, model_path)


def _beyond_scaling(model: TableModel) -> Iterator[str]:
    record = model.preprocessing_
    if record.encodings:
        yield f"the categories of {quote_some(one.column for one in record.encodings)}"
    if filled := [name for name in model.record_.get("empty_cells", ()) if name in record.columns]:
        yield f"the filling of empty cells in {quote_some(filled)}"


def _ranges(record: Preprocessing) -> Ranges:
    """svm-scale does not clip, so taking centre ± scale to ±1 is the same standardisation."""
    scaling = Scaling(-1.0, 1.0, record.centres - record.scales, record.centres + record.scales)
    return Ranges(np.arange(len(record.centres)) + 1, scaling)
