"""Check what a user passes to `fit` and `predict`, and put it in the one form the solvers take."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.utils import assert_all_finite, check_array, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from widemargin.arrays import Data, Floats, Indices
from widemargin.estimators.survey import LARGEST

#: How `validate_data` is to return a matrix.
MATRIX: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64, "order": "C"}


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
    low, high = targets.min(), targets.max()
    centre = low + (high - low) / 2 if high - low <= 2 * epsilon else np.median(targets)
    deviations = targets - centre
    deviations -= np.average(deviations, weights=weights)
    return float(centre), float(np.sqrt(np.average(deviations**2, weights=weights))) or 1.0


def read_labels(y: Any) -> tuple[NDArray[Any], Indices]:
    """Return the sorted classes, and each row's position among them."""
    y = column_or_1d(y, warn=True)
    assert_all_finite(y, input_name="y")
    # The check is slow, and has nothing to say of whole numbers that repeat.
    if y.dtype.kind not in "biu" or 2 * len(np.unique(y)) > len(y):
        check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            "The number of classes has to be greater than one; "
            f"got 1 class, {classes.tolist()[0]!r}."
        )
    return classes, codes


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
    if not ((factors >= 0) & np.isfinite(factors)).all():
        raise ValueError(f"class_weight must be finite and not negative; got {class_weight}.")
    if len(left := classes[totals * factors > 0].tolist()) < 2:
        raise ValueError(
            f"At least two classes need a weight above zero, but the weights leave only {left}."
        )
    return factors
