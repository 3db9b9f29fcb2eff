"""Check what a user passes to `fit` and `predict`, and put it in the one form the solvers take.

scikit-learn's checks take longer than a small fit, so input that is plainly in order goes round
them. They still judge all the rest, and word every complaint.
"""

from collections.abc import Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.utils import assert_all_finite, check_array, check_consistent_length, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from widemargin.arrays import Data, Floats, Indices, split_range
from widemargin.estimators.survey import CHUNK_ENTRIES, LARGEST
from widemargin.threads import Workers

#: How `validate_data` is to return a matrix.
MATRIX: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64, "order": "C"}
#: NumPy's kinds of real number.
NUMBERS = "biuf"


def read_matrix(model: Any, X: Any, *, reset: bool, checks_finite: bool = True) -> Data:
    """Return X as a float64 array or canonical CSR matrix, and note or check its columns."""
    matrix = _plain_matrix(X)
    if matrix is None or (checks_finite and not _is_finite(matrix, model.n_jobs)):
        matrix = validate_data(model, X, reset=reset, ensure_all_finite=checks_finite, **MATRIX)
    elif hasattr(X, "columns") or hasattr(model, "feature_names_in_"):
        validate_data(model, X, reset=reset, skip_check_array=True)
    elif reset:
        model.n_features_in_ = matrix.shape[1]
    elif matrix.shape[1] != getattr(model, "n_features_in_", None):
        validate_data(model, X, reset=False, skip_check_array=True)
    return canonical(matrix)


def _plain_matrix(X: Any) -> Data:
    if sparse.issparse(X):
        is_plain = X.format == "csr" and X.ndim == 2 and X.dtype.kind in NUMBERS and all(X.shape)
        return X.astype(np.float64, copy=False) if is_plain else None
    X = _plain_array(X, 2, NUMBERS)
    return None if X is None else np.ascontiguousarray(X, np.float64)


def _plain_array(values: Any, ndim: int, kinds: str) -> NDArray[Any] | None:
    """A list or a dense array of NumPy's or pandas's, if it has these dimensions and kinds."""
    if isinstance(values, list) or (hasattr(values, "iloc") and not hasattr(values, "sparse")):
        with suppress(ValueError):  # Rows of unequal length.
            values = np.asarray(values)
    is_plain = type(values) is np.ndarray and values.ndim == ndim and values.dtype.kind in kinds
    return values if is_plain and values.size else None


def _is_finite(X: Data, n_jobs: int | None) -> bool:
    values = X.data if sparse.issparse(X) else X.ravel()
    if len(values) <= CHUNK_ENTRIES:
        return bool(np.isfinite(values).all())
    chunks = split_range(len(values), CHUNK_ENTRIES)
    return all(Workers(n_jobs).share(lambda chunk: np.isfinite(values[chunk]).all(), chunks))


def _plain_floats(values: Any) -> Floats | None:
    """A column of numbers, if none is NaN, infinite or too large."""
    if (column := _plain_array(values, 1, NUMBERS)) is None:
        return None
    column = column.astype(np.float64, copy=False)
    return column if np.abs(column).max() <= LARGEST else None


def check_lengths(X: Any, y: Any) -> None:
    if not (rows := getattr(X, "shape", ())[:1]) or rows != getattr(y, "shape", ())[:1]:
        check_consistent_length(X, y)


def canonical(X: Data) -> Data:
    """Sort a sparse matrix's indices and add up its repeats, without touching the caller's."""
    if sparse.issparse(X) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def as_sparse(X: Data) -> Data:
    """A CSR matrix or array, whichever scikit-learn is set to hand out."""
    is_matrix = get_config().get("sparse_interface", "spmatrix") == "spmatrix"
    return sparse.csr_matrix(X) if is_matrix else sparse.csr_array(X)


def read_weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    if (weights := _plain_floats(sample_weight)) is None:
        weights = check_array(
            sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
        )
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but X has {n_rows} rows; "
            "it needs one weight for each row."
        )
    if weights.min() < 0:
        row = weights.argmin()
        raise ValueError(f"sample_weight is negative for row {row}: {weights[row]}.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero, so there is nothing to fit.")
    return weights


def read_targets(y: Any) -> Floats:
    if (targets := _plain_floats(y)) is not None:
        return targets
    y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
    if (size := np.abs(y).max()) > LARGEST:
        raise ValueError(
            f"y has large values, up to {size:.1e}; the range that a fit can work in ends at "
            f"{LARGEST:.0e}. Divide it by a constant."
        )
    return column_or_1d(y, warn=True)


def locate_targets(targets: Floats, weights: Floats, epsilon: float = 0.0) -> tuple[float, float]:
    """Return a centre, which is inside a tube that holds every target if one does, and the spread.

    Only a free intercept follows a shift of the targets, and a large one would cost digits.
    """
    low, median, high = np.sort(targets)[[0, len(targets) // 2, -1]]
    centre = low + (high - low) / 2 if high - low <= 2 * epsilon else median
    deviations, shares = targets - centre, weights / weights.sum()
    deviations -= (shares * deviations).sum()
    return float(centre), float((shares * deviations**2).sum() ** 0.5) or 1.0


def read_labels(y: Any) -> tuple[NDArray[Any], Indices]:
    """Return the sorted classes, and each row's position among them."""
    if (labels := _plain_array(y, 1, NUMBERS + "UO")) is None or not _are_plain_labels(labels):
        labels = column_or_1d(y, warn=True)
        for row, label in enumerate(labels if labels.dtype.kind == "O" else ()):
            if label is None or type(label).__name__ == "NAType":
                raise ValueError(f"y has no label in row {row}. Drop the rows that have none.")
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
    classes = np.unique(labels)
    if 2 * len(classes) > len(labels):  # This may be a quantity, which deserves a warning.
        check_classification_targets(labels)
    if len(classes) < 2:
        raise ValueError(
            "The number of classes has to be greater than one; "
            f"got 1 class, {classes.tolist()[0]!r}."
        )
    return classes, classes.searchsorted(labels)


def _are_plain_labels(labels: NDArray[Any]) -> bool:
    if labels.dtype.kind == "f":
        return bool((np.abs(labels) < 2**15).all() and (labels == labels.round()).all())
    return labels.dtype.kind != "O" or set(map(type, labels)) == {str}


def weigh_classes(
    class_weight: Mapping[Any, float] | str | None,
    classes: NDArray[Any],
    codes: Indices,
    weights: Floats,
) -> Floats:
    """Return each class's weight. "balanced" counts a row of weight 2 as two rows."""
    totals = np.bincount(codes, weights, len(classes))
    if class_weight is None:
        factors = np.ones(len(classes))
    elif isinstance(class_weight, str):
        even_share = totals.sum() / np.count_nonzero(totals)
        factors = np.divide(even_share, totals, out=np.ones(len(classes)), where=totals > 0)
    else:
        factors = compute_class_weight(dict(class_weight), classes=classes, y=classes)
    if class_weight and not ((factors >= 0) & np.isfinite(factors)).all():
        raise ValueError(f"class_weight must be finite and not negative; got {class_weight}.")
    if len(left := classes[totals * factors > 0].tolist()) < 2:
        raise ValueError(
            f"At least two classes need a weight above zero, but the weights leave only {left}."
        )
    return factors
