"""Train on a data file and predict another, by LIBSVM's conventions, with the estimators."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from widemargin.arrays import Data, Floats, Indices, deal_folds
from widemargin.io.libsvm.data import DataFile, pick_columns
from widemargin.io.libsvm.model_file import LARGEST_LABEL, ModelFile
from widemargin.io.libsvm.models import ESTIMATORS, KERNELS, describe, rebuild
from widemargin.io.libsvm.summary import summarise

#: Folds for the scale of a regressor's errors, and the standard deviations past which an error is
#: left out of it.
ERROR_FOLDS, OUTLYING = 5, 5


@dataclass(frozen=True)
class Recipe:
    svm_type: str
    kernel_type: str
    #: Each goes to the estimator if it has a parameter of that name.
    parameters: dict[str, Any]
    class_weight: dict[int, float] = field(default_factory=dict)
    probability: bool = False
    #: Takes LIBSVM's account of each fit.
    report: Callable[[str], None] | None = None

    @property
    def has_classes(self) -> bool:
        return self.svm_type.endswith("svc")

    def check(self, data: DataFile) -> None:
        if self.has_classes:
            data.refuse(
                (data.y % 1 != 0) | (np.abs(data.y) > LARGEST_LABEL),
                f"the label is {{}}, but a class is a whole number up to {LARGEST_LABEL:,} in "
                "size. For regression, use -s 3.",
                data.y,
            )
        if self.kernel_type == "precomputed":
            serials, width = _serials(data.X), data.X.shape[1] - 1
            data.refuse(
                (serials < 1) | (serials > width) | (serials % 1 != 0),
                f"index 0 must hold the row's serial number, from 1 to {width:,}, and not {{}}.",
                serials,
            )

    def train(self, data: DataFile) -> ModelFile:
        y: Any = data.y.astype(np.int64) if self.has_classes else data.y
        labels = _in_libsvm_order(y) if self.has_classes else np.arange(0)
        model, order = self._estimator(labels), labels.argsort().argsort()
        if len(labels) == 1:
            nothing = np.zeros(0), np.zeros((0, 0)), sparse.csr_array((0, 1))
            return ModelFile(self.svm_type, "linear", {}, *nothing, labels, np.zeros(1, np.int64))
        X = self._rows(data.X)
        contents = describe(model.fit(X, y), zero_based=True)
        if self.report:
            self.report("\n".join(summarise(model, X, y, order)))
        vectors = data.X[model.support_]
        vectors = vectors[:, :1] if self.kernel_type == "precomputed" else vectors
        contents = replace(contents, vectors=vectors)
        if self.has_classes:
            return contents.reordered(order)
        if self.probability and contents.is_regressor:
            return replace(contents, probA=self._error_scale(data))
        return contents

    def cross_validate(self, data: DataFile, n_folds: int) -> Floats:
        """Each row's prediction by the other folds, which are shuffled the same way every time."""
        strata = data.y if self.has_classes else np.zeros(len(data.y))
        fold, predictions = deal_folds(strata, n_folds, seed=0), np.empty(len(strata))
        for number in range(fold.max() + 1):
            contents = self.train(data.take(np.flatnonzero(fold != number)))
            held = np.flatnonzero(fold == number)
            predictions[held] = predict(contents, data.take(held), self.probability)[0]
        return predictions

    def _estimator(self, labels: Indices) -> Any:
        model = ESTIMATORS[self.svm_type](kernel=KERNELS[self.kernel_type][0])
        wanted = self.parameters | {"probability": self.probability}
        if self.svm_type == "c_svc":
            wanted["class_weight"] = {one: self.class_weight.get(one, 1) for one in labels.tolist()}
        return model.set_params(**{name: wanted[name] for name in wanted.keys() & vars(model)})

    def _rows(self, X: sparse.csr_array) -> Data:
        if self.kernel_type != "precomputed":
            return pick_columns(X, _used_indices(X))
        return _kernel_values(X, _serials(X))

    def _error_scale(self, data: DataFile) -> Floats:
        """The scale of the Laplace distribution that fits the held-out errors."""
        plain = replace(self, probability=False)
        errors = np.abs(data.y - plain.cross_validate(data, ERROR_FOLDS))
        return np.array([errors[errors <= OUTLYING * 2**0.5 * errors.mean()].mean()])


def predict(contents: ModelFile, data: DataFile, probability: bool) -> tuple[Floats, Floats | None]:
    """Return the predictions and, if asked of a classifier, the probabilities in label order."""
    labels, n = contents.labels, len(data.y)
    if len(labels) == 1:
        return np.full(n, float(labels[0])), np.ones((n, 1)) if probability else None
    if contents.kernel_type == "precomputed":
        serials = _serials(contents.vectors)
        needed, last = serials.max(initial=0), _last_indices(data.X)
        cause = f"its kernel values end at index {{}}, but the model needs index {needed:.0f}."
        data.refuse(last < needed, cause, last)
        X = _kernel_values(data.X, serials if len(serials) else np.ones(1))
        vectors = sparse.csr_array(np.arange(1.0, len(serials) + 1)[:, None])
    else:
        used = np.union1d(_used_indices(data.X), _used_indices(contents.vectors))
        X, vectors = pick_columns(data.X, used), pick_columns(contents.vectors, used)
    sigmoids = contents.probA if probability else np.zeros(0)
    model = rebuild(replace(contents, vectors=vectors, probA=sigmoids))
    if probability and len(labels):
        probabilities = model.predict_proba(X)
        return labels[probabilities.argmax(axis=1)].astype(np.float64), probabilities
    return model.predict(X).astype(np.float64), None


def _in_libsvm_order(y: Any) -> Indices:
    """LIBSVM's order of labels is that of first appearance, but +1 comes before −1."""
    labels, firsts = np.unique(y, return_index=True)
    return labels[::-1] if labels.tolist() == [-1, 1] else labels[np.argsort(firsts)]


def _used_indices(X: sparse.csr_array) -> Indices:
    """Leaving the others out keeps a large index from costing memory. There is at least one."""
    return np.unique(X.indices) if X.nnz else np.arange(1)


def _last_indices(X: sparse.csr_array) -> Floats:
    return np.append(0.0, X.indices)[X.indptr[1:]] * (np.diff(X.indptr) > 0)


def _serials(X: sparse.csr_array) -> Floats:
    return pick_columns(X, np.arange(1)).toarray().ravel()


def _kernel_values(X: sparse.csr_array, serials: Floats) -> Floats:
    distinct, places = np.unique(serials.astype(np.int64), return_inverse=True)
    return pick_columns(X, distinct).toarray().take(places, axis=1)
