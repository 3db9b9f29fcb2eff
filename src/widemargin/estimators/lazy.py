"""Dask input outside a kernel fit: predictions stay lazy, and the rest is computed here."""

import copy
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from sklearn.base import is_classifier

from widemargin.engines.remote import is_dask
from widemargin.estimators.tensors import on_host

Method = TypeVar("Method", bound=Callable[[Any, Any], Any])


def in_memory(*inputs: Any) -> tuple[Any, ...]:
    """The inputs in this process's memory. Dask's are computed in one go, to keep rows aligned."""
    inputs = tuple(map(on_host, inputs))
    if not any(map(is_dask, inputs)):
        return inputs
    from widemargin.engines.dask.chunks import compute_together

    return compute_together(inputs)


def lazy_on_dask(method: Method) -> Method:
    """Make an estimator's method of X work chunk by chunk, if X is a Dask array or DataFrame."""

    @wraps(method)
    def dispatch(self: Any, X: Any) -> Any:
        if not is_dask(X):
            return method(self, X)
        from widemargin.engines.dask.mapping import map_rows

        model = copy.copy(self)  # A later fit must not change what has been promised.
        model.n_jobs = model.n_jobs or 1  # Dask already runs a chunk on each thread.
        return map_rows(getattr(type(self), method.__name__), model, X)

    return cast(Method, dispatch)


class Scored:
    """It goes before scikit-learn's mixins, whose `score` cannot take chunks of unknown size."""

    predict: Callable[..., Any]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of a classifier's predictions, or the R² of a regressor's."""
        from sklearn.metrics import accuracy_score, r2_score  # They are slow to load.

        y, predicted, sample_weight = in_memory(y, self.predict(X), sample_weight)
        metric = accuracy_score if is_classifier(self) else r2_score
        return metric(y, predicted, sample_weight=sample_weight)
