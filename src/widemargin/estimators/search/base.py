"""What `SVCCV` and `SVRCV` share: the scikit-learn contract round a search."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import sklearn  # Its `metrics` are slow to load, and this way load on first use.
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.validation import check_is_fitted

from widemargin.arrays import Floats
from widemargin.estimators.fitting import undone_on_error
from widemargin.estimators.lazy import in_memory
from widemargin.estimators.parameters import RULES
from widemargin.estimators.search.folds import Dataset, make_folds
from widemargin.estimators.search.grid import Axis, default_Cs, default_gammas, explore
from widemargin.estimators.search.scoring import Scorer, Setting
from widemargin.estimators.search.sweep import Sweep, has_gamma, kernel_of, setting_of
from widemargin.rules import NONE, NOT_NEGATIVE, POSITIVE, Rule, check_rules
from widemargin.solvers.limits import Limits


def _list_of(rule: Rule) -> Rule:
    return Rule(
        lambda values: np.ndim(values) == 1 and len(values) > 0 and all(map(rule.allows, values)),
        f"a list in which each value is {rule.wording},",
    )


SEARCH_RULES = RULES | {
    "Cs": _list_of(POSITIVE) | NONE,
    "gammas": _list_of(NOT_NEGATIVE) | NONE,
    "scoring": Rule(lambda value: isinstance(value, str), "the name of one score")
    | Rule(callable, "a callable")
    | NONE,
}
#: Attributes of the refitted model that the search shows as its own.
ADOPTED = "classes_", "n_features_in_", "feature_names_in_", "certificate_", "n_iter_"


class Search:
    """What the two searches share. It goes before the mixins, whose `score` it replaces."""

    Cs: Any
    gammas: Any
    cv: Any
    scoring: Any
    _searched: Callable[[], Any]

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Score every setting, and fit the best on all rows.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n_samples, n_features)
            For `kernel="precomputed"`, the Gram matrix; for a callable, whatever it takes.
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            Weighs the rows in every fit and every score.
        groups : array of shape (n_samples,), optional
            Passed to `cv`. If that is a number of folds, each group stays in one of them.
        """
        with undone_on_error(self):
            check_rules(self, SEARCH_RULES)
            X, y, sample_weight, groups = in_memory(X, y, sample_weight, groups)
            sweep = self._search(X, y, sample_weight, groups)
            best = self.best_estimator_ = self._model(**self.best_params_).fit(X, y, sample_weight)
            for name in ADOPTED:
                vars(self).pop(name, None)
            vars(self).update({name: vars(best)[name] for name in ADOPTED if name in vars(best)})
        for why, count in sweep.shortfalls.items():
            warnings.warn(
                f"{count} of the {sweep.n_problems} problems of {type(self).__name__}'s folds "
                f"ended before tol={best.tol:g}, so their scores are approximate: {why}.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the predictions of `best_estimator_`."""
        return self._best.predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the score that the search went by: accuracy or R², unless `scoring` is set."""
        extras = {} if sample_weight is None else {"sample_weight": sample_weight}
        if self.scoring is None:
            return self._best.score(X, y, **extras)
        return sklearn.metrics.get_scorer(self.scoring)(self._best, X, y, **extras)

    @property
    def _best(self) -> Any:
        check_is_fitted(self)
        return self.best_estimator_

    def _model(self, **setting: float) -> Any:
        """The estimator with this one's parameters, through which every fit gets its engine."""
        model = self._searched()
        shared = {name: value for name, value in vars(self).items() if name in vars(model)}
        vars(model).update(shared | setting)
        return model

    def _search(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Sweep:
        model = self._model()
        limits = Limits(model.tol, model.max_iter, model.max_time)
        dataset = Dataset.read(model, X, y, sample_weight)
        X, y, groups = indexable(X, np.ravel(np.asarray(y)), groups)
        folds = make_folds(model, dataset, self.cv, X, y, groups)
        scorer = Scorer(self.scoring, model, dataset, X, y, sample_weight is not None)
        sweep = Sweep(model, dataset, folds, scorer, limits)
        Cs, gammas = self._axes(model, dataset)
        scores, self.best_index_ = explore(Cs, gammas, sweep)

        settings = [setting_of(model, C, gamma) for C in Cs.values for gamma in gammas.values]
        self.Cs_, self.gammas_ = Cs.values, gammas.values if has_gamma(model) else None
        self.n_splits_ = len(folds)
        self.cv_results_ = _tabulate(settings, scores.reshape(len(settings), -1))
        self.best_params_ = settings[self.best_index_]
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])
        return sweep

    def _axes(self, model: Any, dataset: Dataset) -> tuple[Axis, Axis]:
        if not has_gamma(model):
            gammas, kernel = Axis.given([1.0]), kernel_of(model, dataset, 1.0)
        elif self.gammas is None:
            gammas, kernel = default_gammas(model, dataset), None
        else:
            gammas, kernel = Axis.given(self.gammas), None
        Cs = default_Cs(model, dataset, kernel) if self.Cs is None else Axis.given(self.Cs)
        return Cs, gammas

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags = get_tags(self._model()).input_tags
        return tags


def _tabulate(settings: list[Setting], scores: Floats) -> dict[str, Any]:
    """`cv_results_`, with the names and the order that `GridSearchCV` gives it."""
    means = scores.mean(axis=1)
    losses = np.where(np.isnan(means), np.inf, -means)
    return {
        **{f"param_{name}": np.array([one[name] for one in settings]) for name in settings[0]},
        "params": settings,
        **{f"split{k}_test_score": column for k, column in enumerate(scores.T)},
        "mean_test_score": means,
        "std_test_score": scores.std(axis=1),
        "rank_test_score": 1 + np.searchsorted(np.sort(losses), losses).astype(np.int32),
    }
