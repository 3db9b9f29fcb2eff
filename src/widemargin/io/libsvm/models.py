"""Estimators to LIBSVM's model files, and back."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from widemargin import kernels
from widemargin.arrays import Indices, as_dense
from widemargin.estimators.classifiers import SVC, NuSVC
from widemargin.estimators.kernel_machine import KernelMachine
from widemargin.estimators.one_class import OneClassSVM
from widemargin.estimators.regressors import SVR, NuSVR
from widemargin.io.atomic import StrPath
from widemargin.io.faults import blaming
from widemargin.io.libsvm.data import to_columns, to_indices
from widemargin.io.libsvm.model_file import (
    KERNEL_PARAMETERS,
    LARGEST_LABEL,
    SVM_TYPES,
    ModelFile,
    read_model,
)

ESTIMATORS: dict[str, Any] = dict(
    zip(SVM_TYPES, [SVC, NuSVC, OneClassSVM, SVR, NuSVR], strict=True)
)
#: Each `kernel_type`'s name as a parameter, and its class.
KERNELS: dict[str, tuple[str, type]] = {
    "linear": ("linear", kernels.Linear),
    "polynomial": ("poly", kernels.Polynomial),
    "rbf": ("rbf", kernels.RBF),
    "sigmoid": ("sigmoid", kernels.Sigmoid),
    "precomputed": ("precomputed", kernels.Precomputed),
}


def save_libsvm(model: Any, path: StrPath, *, zero_based: bool = False) -> None:
    """Write a model file from which LIBSVM predicts what `model` does, or say why there is none.

    Column 0 is index 1, unless `zero_based`.

    Examples
    --------
    >>> import tempfile
    >>> import widemargin
    >>> model = widemargin.SVC().fit([[0], [1]], [3, 7])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     widemargin.save_libsvm(model, f"{folder}/two.model")
    ...     widemargin.load_libsvm(f"{folder}/two.model").predict([[0.9]]).tolist()
    [7]
    """
    from widemargin.estimators.linear import LinearSVC, LinearSVR

    check_is_fitted(model)
    model = getattr(model, "best_estimator_", model)
    if isinstance(model, LinearSVC | LinearSVR):
        contents = _describe_hyperplanes(model, zero_based)
    elif isinstance(model, KernelMachine):
        contents = describe(model, zero_based)
    else:
        raise ValueError(
            f"A LIBSVM model file cannot hold a {type(model).__name__}: it holds one SVM, and no "
            "preprocessing. Export to ONNX, or save the SVM alone."
        )
    _with_last_index(contents).write(path)


def load_libsvm(
    path: StrPath, *, n_features: int | None = None, zero_based: bool | None = None
) -> Any:
    """Return the estimator that predicts what LIBSVM does from this model file.

    The file does not say how it was trained, so there is no `certificate_`, and C, nu and epsilon
    are at their defaults.

    Parameters
    ----------
    n_features : int, optional
        The width of the rows to predict, if the support vectors do not use the last columns.
    zero_based : bool, optional
        Whether column 0 is index 0, and not index 1. By default, whether the file uses index 0.
    """
    contents = read_model(path)
    order = np.argsort(contents.labels)
    with blaming(path):
        if len(order) == 1:
            raise ValueError(f"it knows one class, {contents.labels[0]}; an estimator needs two.")
        if len(order):
            contents = contents.reordered(order)
        if contents.kernel_type != "precomputed":
            contents = replace(
                contents, vectors=to_columns(contents.vectors, n_features, zero_based)
            )
    model = rebuild(contents)
    if len(order):
        model._class_order = np.argsort(order)
    return model


def describe(model: Any, zero_based: bool) -> ModelFile:
    """The contents of a fitted kernel estimator's file."""
    svm_type = next(name for name, kind in ESTIMATORS.items() if isinstance(model, kind))
    kernel_type = _kernel_type(model.kernel_)
    parameters = {name: getattr(model.kernel_, name) for name in KERNEL_PARAMETERS[kernel_type]}
    if kernel_type == "precomputed":
        vectors = sparse.csr_array(model.support_[:, None] + 1.0)
    else:
        vectors = to_indices(model.support_vectors_, zero_based)
    sign = _sign(len(model.n_support_))
    arrays = -sign * model.intercept_, sign * as_dense(model.dual_coef_), vectors
    contents = ModelFile(svm_type, kernel_type, parameters, *arrays)
    if not is_classifier(model):
        return contents
    if model.break_ties and len(model.classes_) > 2 and not len(model.probA_):
        raise ValueError("A LIBSVM model file cannot hold break_ties=True: its ties go by order.")
    classes = {"labels": _labels(model), "nr_sv": model.n_support_.astype(np.int64)}
    contents = replace(contents, **classes, probA=model.probA_, probB=model.probB_)
    return contents if model._class_order is None else contents.reordered(model._class_order)


def rebuild(contents: ModelFile) -> Any:
    """The inverse of `describe`, for vectors that are in the estimator's columns."""
    name, kernel = KERNELS[contents.kernel_type]
    model = ESTIMATORS[contents.svm_type](kernel=name, **contents.kernel_parameters)
    model.kernel_ = kernel(**contents.kernel_parameters)
    count, sign = contents.vectors.shape[0], _sign(len(contents.labels))
    if name == "precomputed":
        model._vectors = contents.vectors[:, :1].toarray().ravel().astype(np.int64) - 1
        model.support_, model.support_vectors_ = model._vectors.astype(np.int32), np.empty((0, 0))
    else:
        model._vectors = model.support_vectors_ = contents.vectors
        model.support_ = np.arange(count, dtype=np.int32)
        model.n_features_in_ = contents.vectors.shape[1]
    model.dual_coef_ = np.ascontiguousarray(sign * contents.coefficients)
    model.intercept_ = -sign * contents.rho
    model.n_support_ = np.array(contents.nr_sv if len(contents.labels) else [count], np.int32)
    if len(contents.labels):
        model.classes_, model.probability = contents.labels, len(contents.probA) > 0
        model.probA_, model.probB_ = contents.probA, contents.probB
    elif contents.is_regressor:
        model.target_std_ = 0.0  # It is not known, so predictions take no liberty with rounding.
    return model


def _sign(n_classes: int) -> float:
    """Of only two classes, scikit-learn's decision favours the second, and LIBSVM's the first."""
    return -1.0 if n_classes == 2 else 1.0


def _kernel_type(kernel: kernels.Kernel) -> str:
    for kernel_type, (_, kind) in KERNELS.items():
        if type(kernel) is kind:
            return kernel_type
    name = "a callable" if isinstance(kernel, kernels.Function) else type(kernel).__name__
    raise ValueError(
        f"A LIBSVM model file cannot hold {name} as its kernel, only {', '.join(KERNELS)}."
    )


def _labels(model: Any) -> Indices:
    for label in model.classes_.tolist():
        if not isinstance(label, int | float) or label % 1 or abs(label) > LARGEST_LABEL:
            raise ValueError(
                f"A LIBSVM model file cannot hold the label {label!r}: its labels are whole "
                f"numbers, up to {LARGEST_LABEL:,} in size."
            )
    return model.classes_.astype(np.int64)


def _describe_hyperplanes(model: Any, zero_based: bool) -> ModelFile:
    """Each w is a support vector. The class with the highest score wins all its pairs."""
    weights = np.atleast_2d(as_dense(model.coef_))
    intercepts = np.broadcast_to(model.intercept_, len(weights))
    if not is_classifier(model):
        vectors = to_indices(weights, zero_based)
        return ModelFile("epsilon_svr", "linear", {}, -intercepts, np.ones((1, 1)), vectors)
    labels = _labels(model)
    if len(labels) == 2:
        # The second class is listed first, so that it needs a decision above zero, as it does here.
        labels, intercepts = labels[::-1], np.append(intercepts, 0)
        weights = np.vstack([weights, 0 * weights])
    first, second = np.triu_indices(count := len(labels), 1)
    signs = np.where(np.arange(count - 1)[:, None] >= np.arange(count), 1.0, -1.0)
    arrays = intercepts[second] - intercepts[first], signs, to_indices(weights, zero_based)
    return ModelFile("c_svc", "linear", {}, *arrays, labels, np.ones(count, np.int64))


def _with_last_index(contents: ModelFile) -> ModelFile:
    """Write a zero for the last column if no vector uses it, or the width would be lost."""
    X, last = contents.vectors, contents.vectors.shape[1] - 1
    if not X.shape[0] or (X.indices == last).any():
        return contents
    arrays = np.append(X.data, 0), np.append(X.indices, last), np.append(X.indptr[:-1], X.nnz + 1)
    return replace(contents, vectors=sparse.csr_array(arrays, X.shape))
