"""What the kernel classifiers share: a binary problem for each pair of classes, and a vote."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from widemargin.arrays import Floats, Indices
from widemargin.engines.interface import Accuracy
from widemargin.estimators.calibration import calibrate
from widemargin.estimators.coupling import class_probabilities
from widemargin.estimators.inputs import read_labels, weigh_classes
from widemargin.estimators.kernel_machine import KernelMachine, Sample, Solver, Training
from widemargin.estimators.lazy import Scored, lazy_on_dask
from widemargin.estimators.pair_problems import Pairs, pose_pairs
from widemargin.estimators.pairs import count_votes, one_against_rest
from widemargin.problem import DualProblem, Solution


def _wants_probabilities(model: "KernelClassifier") -> bool:
    # "deprecated" is scikit-learn's default, which `SVC(**theirs.get_params())` hands over.
    return model.probability != "deprecated" and bool(model.probability)


class KernelClassifier(Scored, ClassifierMixin, KernelMachine):
    probability: bool | str
    random_state: Any
    class_weight: dict[Any, float] | str | None
    decision_function_shape: str
    break_ties: bool
    #: The order of the classes in a LIBSVM model file, by which ties and the coupling then go.
    _class_order: Indices | None = None

    @abstractmethod
    def _formulate(self, pairs: Pairs) -> list[DualProblem]:
        """The problem of each pair of classes."""

    @lazy_on_dask
    def decision_function(self, X: Any) -> Floats:
        """Return decision values, accurate to float64.

        With two classes there is one for each row, positive for `classes_[1]`. With more there is
        a column for each class ("ovr"), or for each pair ("ovo"), positive for its first class.
        """
        parts = []
        for decisions in self._decisions(X, Accuracy()):
            if len(self.classes_) == 2:
                decisions = decisions[:, 0]
            elif self.decision_function_shape == "ovr":
                decisions = one_against_rest(decisions, len(self.classes_))
            parts.append(decisions)
        return np.ascontiguousarray(np.concatenate(parts))

    @lazy_on_dask
    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class that wins most pairs. A tie goes to the first, unless `break_ties`.

        A model fitted with `probability=True` returns the likeliest class instead.
        """
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        if len(getattr(self, "probA_", ())):
            return self.classes_[np.concatenate([p.argmax(axis=1) for p in self._probabilities(X)])]
        codes = []
        accuracy = Accuracy(signs_only=not self.break_ties, by_vote=True)
        for decisions in self._decisions(X, accuracy):
            if len(self.classes_) == 2:
                codes.append((decisions[:, 0] >= 0).astype(np.intp))
            elif self.break_ties:
                codes.append(one_against_rest(decisions, len(self.classes_)).argmax(axis=1))
            else:
                votes, order = count_votes(decisions > 0, len(self.classes_)), self._class_order
                codes.append(votes.argmax(1) if order is None else order[votes[:, order].argmax(1)])
        return self.classes_[np.concatenate(codes)]

    @available_if(_wants_probabilities)
    @lazy_on_dask
    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, in the order of `classes_`. Needs `probability=True`."""
        return np.concatenate(list(self._probabilities(X)))

    @available_if(_wants_probabilities)
    @lazy_on_dask
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`, which is always finite."""
        return np.log(self.predict_proba(X))

    def _probabilities(self, X: Any) -> Iterator[Floats]:
        parts, n_classes = self._decisions(X, Accuracy()), len(self.classes_)
        if not len(self.probA_):
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        for decisions in parts:
            for_first = decisions if n_classes > 2 else -decisions
            yield class_probabilities(
                for_first, self.probA_, self.probB_, n_classes, self._class_order
            )

    def _finish(self, training: Training) -> None:
        wanted = _wants_probabilities(self)
        self.probA_, self.probB_ = calibrate(self, training) if wanted else np.empty((2, 0))

    def _read_targets(self, y: Any, weights: Floats) -> tuple[Indices, Floats]:
        self.__dict__.pop("_class_order", None)
        self.classes_, codes = read_labels(y)
        self.class_weight_ = weigh_classes(self.class_weight, self.classes_, codes, weights)
        return codes, weights * self.class_weight_[codes]

    def _runs(self, targets: Indices) -> tuple[Indices, int]:
        return targets, len(self.classes_)

    def _solve(self, sample: Sample, solver: Solver) -> list[Solution]:
        return self._solve_pairs(sample, solver)

    def _solve_pairs(self, sample: Sample, solver: Solver) -> list[Solution]:
        """Solve every pair of classes, for each row of weights in turn, in one call."""
        posed = pose_pairs(sample, len(self.classes_), self._formulate)
        found = iter(solver([one for one in posed if isinstance(one, DualProblem)]))
        return [one if isinstance(one, Solution) else next(found) for one in posed]
