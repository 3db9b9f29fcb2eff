"""`SVCCV` and `SVRCV`."""

from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from widemargin.arrays import Floats
from widemargin.estimators.classifiers import SVC
from widemargin.estimators.docstrings import with_shared_docs
from widemargin.estimators.parameters import keep_parameters
from widemargin.estimators.regressors import SVR
from widemargin.estimators.search.base import Search


def _has_probabilities(search: Search) -> bool:
    return hasattr(search._model(), "predict_proba")


@with_shared_docs
class SVCCV(Search, ClassifierMixin, BaseEstimator):
    """`SVC`, with C and gamma chosen by cross-validation, in place of a `GridSearchCV` on it.

    Parameters
    ----------
    class_weight : dict, "balanced" or None, default=None
        As for `SVC`. Each fold works out "balanced" from its own training rows.
    probability : bool, default=False
        Whether `best_estimator_` has `predict_proba`.
    random_state : int, RandomState or None, default=None
        As for `SVC`, where only the probabilities use it. To shuffle the folds, pass a splitter.
    {search}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from widemargin import SVCCV
    >>> search = SVCCV(Cs=[0.01, 1], gammas=[0.001, 0.1]).fit(*load_iris(return_X_y=True))
    >>> search.best_params_, round(search.best_score_, 2)
    ({'C': 1.0, 'gamma': 0.1}, 0.98)
    """

    _searched = SVC

    def __init__(
        self,
        *,
        Cs: Any = None,
        gammas: Any = None,
        cv: Any = None,
        scoring: Any = None,
        kernel: Any = "rbf",
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: dict[Any, float] | str | None = None,
        probability: bool = False,
        random_state: Any = None,
        tol: float = 1e-3,
        cache_size: float = 1024,
        verbose: bool | int = False,
        max_iter: int = -1,
        max_time: float | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        keep_parameters(self, locals())

    def decision_function(self, X: Any) -> Floats:
        """Return the decision values of `best_estimator_`."""
        return self._best.decision_function(X)

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """Return the probabilities of `best_estimator_`. Needs `probability=True`."""
        return self._best.predict_proba(X)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`."""
        return self._best.predict_log_proba(X)


@with_shared_docs
class SVRCV(Search, RegressorMixin, BaseEstimator):
    """`SVR`, with C and gamma chosen by cross-validation, in place of a `GridSearchCV` on it.

    Parameters
    ----------
    epsilon : float, default=0.1
        The tube's half-width, in the target's units.
    {search}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from widemargin import SVRCV
    >>> round(SVRCV().fit(*load_diabetes(return_X_y=True)).best_score_, 1)
    0.5
    """

    _searched = SVR

    def __init__(
        self,
        *,
        Cs: Any = None,
        gammas: Any = None,
        cv: Any = None,
        scoring: Any = None,
        kernel: Any = "rbf",
        degree: int = 3,
        coef0: float = 0.0,
        epsilon: float = 0.1,
        tol: float = 1e-3,
        cache_size: float = 1024,
        verbose: bool | int = False,
        max_iter: int = -1,
        max_time: float | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        keep_parameters(self, locals())
