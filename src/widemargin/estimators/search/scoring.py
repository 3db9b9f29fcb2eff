"""Score held-out decisions: the common scores for all settings at once, any other one by one."""

import copy
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import sklearn  # Its `metrics` are slow to load, and this way load on first use.
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.utils import Tags, get_tags

from widemargin.arrays import Floats, Indices, take_rows
from widemargin.engines.interface import Accuracy
from widemargin.estimators.pairs import count_votes, one_against_rest
from widemargin.estimators.search.common_scores import FROM_COUNTS, FROM_PREDICTIONS
from widemargin.estimators.search.folds import Dataset, Fold

Setting = dict[str, float]


class Scorer:
    def __init__(
        self, scoring: Any, model: Any, dataset: Dataset, X: Any, y: Any, is_weighted: bool
    ) -> None:
        self.model, self.dataset, self.X, self.y = model, dataset, X, y
        self.is_weighted = is_weighted
        default = "accuracy" if is_classifier(model) else "r2"
        self.scoring = default if scoring is None else scoring
        self._n_classes = len(getattr(model, "classes_", ()))
        self._is_common = self.scoring in list(FROM_COUNTS if self._n_classes else FROM_PREDICTIONS)
        #: What the scores need of the decisions.
        self.accuracy = Accuracy(signs_only=self._is_common and self._n_classes > 0)
        if not self._is_common:
            self._scorer = sklearn.metrics.get_scorer(self.scoring)
            sklearn.metrics.check_scoring(model, self._scorer)  # Refuses a bare metric.

    def __call__(self, fold: Fold, settings: list[Setting], decisions: Floats) -> Floats:
        """Return a score for each setting, from decisions by setting, row and output."""
        truth = self.dataset.targets[self.dataset.places[fold.test]]
        weights, predictions = self.dataset.weights[fold.test], self._predict(decisions)
        if not self._is_common:
            return self._one_by_one(fold, settings, decisions, predictions)
        if self._n_classes:
            return FROM_COUNTS[self.scoring](*self._count(truth, predictions, weights))
        return FROM_PREDICTIONS[self.scoring](truth, predictions, weights)

    def _predict(self, decisions: Floats) -> NDArray[Any]:
        if self._n_classes > 2:
            votes = count_votes((decisions > 0).reshape(-1, decisions.shape[2]), self._n_classes)
            return votes.argmax(axis=1).reshape(decisions.shape[:2])
        return (decisions[..., 0] >= 0).astype(np.intp) if self._n_classes else decisions[..., 0]

    def _count(self, truth: Indices, codes: Indices, weights: Floats) -> tuple[NDArray[Any], ...]:
        shape = len(codes), self._n_classes
        cells = (codes + shape[1] * np.arange(shape[0])[:, None]).ravel()
        right, predicted = (
            np.bincount(cells, part.ravel(), shape[0] * shape[1]).reshape(shape)
            for part in (weights * (codes == truth), np.broadcast_to(weights, codes.shape))
        )
        return right, np.bincount(truth, weights, shape[1]), predicted

    def _one_by_one(
        self, fold: Fold, settings: list[Setting], decisions: Floats, predictions: NDArray[Any]
    ) -> Floats:
        X, y, extras = self.part(fold.test, fold)
        scores = []
        for setting, values, predicted in zip(settings, decisions, predictions, strict=True):
            answers = {"predict": self.model.classes_[predicted] if self._n_classes else predicted}
            if self._n_classes:
                is_binary = self._n_classes == 2
                answers["decision_function"] = (
                    values[:, 0] if is_binary else one_against_rest(values, self._n_classes)
                )
            with self._naming_the_remedy():
                model = FoldModel(self, fold, setting, X, answers)
                scores.append(self._scorer(model, X, y, **extras))
        return np.array(scores, dtype=np.float64)

    @contextmanager
    def _naming_the_remedy(self) -> Iterator[None]:
        try:
            yield
        except AttributeError as error:
            if not re.search("_proba|decision_function", str(error)):
                raise
            if not self._n_classes:
                raise ValueError(
                    f"scoring={self.scoring!r} is for classifiers. Choose a score of predicted "
                    "values, such as 'r2' or 'neg_mean_absolute_error'."
                ) from error
            if hasattr(self.model, "predict_proba"):
                raise
            raise ValueError(
                f"scoring={self.scoring!r} needs probabilities: set probability=True, or "
                "choose a score of the decisions, such as 'accuracy' or 'roc_auc'."
            ) from error

    def part(self, rows: Indices, fold: Fold) -> tuple[Any, Any, dict[str, Floats]]:
        """X, y and the keyword for weights, as a scorer or a fit on this fold takes them."""
        X, extras = take_rows(self.X, rows), {}
        if get_tags(self.model).input_tags.pairwise:
            X = np.asarray(X)[:, fold.train]
        if self.is_weighted:
            extras["sample_weight"] = self.dataset.weights[rows]
        return X, take_rows(self.y, rows), extras


class FoldModel:
    """What a scorer takes for one fold's estimator. It knows the answers for the held-out rows.

    A scorer that asks for anything else is answered by a real fit of the fold, made on demand.
    """

    def __init__(
        self, scorer: Scorer, fold: Fold, setting: Setting, X: Any, answers: dict[str, Any]
    ) -> None:
        self._scorer, self._fold, self._setting = scorer, fold, setting
        self._X, self._answers = X, answers

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._scorer.model)

    def __getattr__(self, name: str) -> Any:
        model = self._scorer.model
        if name in self._answers:

            def answer(X: Any) -> Any:
                return self._answers[name] if X is self._X else getattr(self._fitted, name)(X)

            answer.__name__ = name  # scikit-learn tells the methods apart by it.
            return answer
        if name == "classes_":
            return model.classes_
        if name.startswith("_") or not (name.endswith("_") or hasattr(model, name)):
            raise AttributeError(f"{type(model).__name__} has no attribute {name!r}")
        return getattr(self._fitted, name)

    @cached_property
    def _fitted(self) -> Any:
        X, y, extras = self._scorer.part(self._fold.train, self._fold)
        return copy.copy(self._scorer.model).set_params(**self._setting).fit(X, y, **extras)
