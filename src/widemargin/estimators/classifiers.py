"""Kernel classifiers: one binary problem for each pair of classes, and a vote."""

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
from widemargin.estimators.docstrings import with_shared_docs
from widemargin.estimators.inputs import read_labels, weigh_classes
from widemargin.estimators.kernel_machine import KernelMachine, Sample, Solver, Training
from widemargin.estimators.lazy import Scored, lazy_on_dask
from widemargin.estimators.pairs import count_votes, list_pairs, one_against_rest
from widemargin.estimators.parameters import UNBOUNDED_RULES, keep_parameters
from widemargin.problem import Certificate, DualProblem, Solution
from widemargin.solvers import formulations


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
    def _formulate(self, rows: Indices, signs: Floats, weights: Floats) -> DualProblem:
        """The problem of one pair of classes."""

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
        posed = list(self._pose_pairs(sample))
        found = iter(solver([one for one in posed if isinstance(one, DualProblem)]))
        return [one if isinstance(one, Solution) else next(found) for one in posed]

    def _pose_pairs(self, sample: Sample) -> Iterator[DualProblem | Solution]:
        """The weights may have a row for each fold, with zeros for what it holds out."""
        n_classes, end = len(self.classes_), 0
        classes = list(_by_class(sample, n_classes))
        sides = [
            classes[first + code]
            for first in range(0, len(classes), n_classes)
            for pair in list_pairs(n_classes)
            for code in pair
        ]
        sizes = [len(rows) for rows, _ in sides]
        rows, weights = map(np.concatenate, zip(*sides, strict=True))
        # scikit-learn's sign: positive for a pair's first class, but for the second of only two.
        signs = np.repeat(
            ([1.0, -1.0] if n_classes > 2 else [-1.0, 1.0]) * (len(sides) // 2), sizes
        )
        for first, second in zip(sizes[::2], sizes[1::2], strict=True):
            span = slice(end, end := end + first + second)
            if first and second:
                yield self._formulate(rows[span], signs[span], weights[span])
            else:
                yield _walkover(first > 0)


def _by_class(sample: Sample, n_classes: int) -> Iterator[tuple[Indices, Floats]]:
    """The rows that have weight, and their weights, for each class of each fold."""
    members = [(sample.targets == code).nonzero()[0] for code in range(n_classes)]
    for fold in sample.weights.reshape(-1, len(sample.rows)):
        for some in members:
            kept = some[fold[some] > 0]
            yield sample.rows[kept], fold[kept]


def _walkover(first_wins: bool) -> Solution:
    """The constant decision of a pair in which a class has no weight."""
    certificate = Certificate(True, 0.0, 0.0, 0.0, 0.0, "a class of this pair has no weight")
    return Solution(np.arange(0), np.zeros(0), 1.0 if first_wins else -1.0, 1.0, 0, certificate)


@with_shared_docs
class SVC(KernelClassifier):
    """C-support vector classification, in place of `sklearn.svm.SVC`.

    Parameters
    ----------
    C : float, default=1.0
        The cost of each unit of slack. A larger C fits the training rows more closely.
        `np.inf` is the hard margin, and raises `NotSeparableError` if there is none.
    {classifier}
    {shared}

    Examples
    --------
    >>> from widemargin import SVC
    >>> model = SVC(kernel="linear", C=10).fit([[0, 0], [-1, 0], [2, 2], [3, 3]], [0, 0, 1, 1])
    >>> model.coef_.round(9).tolist(), model.intercept_.round(9).tolist()
    ([[0.5, 0.5]], [-1.0])
    >>> model.certificate_.converged
    True
    """

    C: float
    _rules = UNBOUNDED_RULES

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
        tol: float = 1e-3,
        cache_size: float = 1024,
        verbose: bool | int = False,
        max_iter: int = -1,
        max_time: float | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        warm_start: bool = False,
        class_weight: dict[Any, float] | str | None = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
    ) -> None:
        keep_parameters(self, locals())

    @property
    def _cost(self) -> float:
        return self.C

    def _formulate(self, rows: Indices, signs: Floats, weights: Floats) -> DualProblem:
        if np.inf == self.C:
            return formulations.hard_margin(rows, signs)
        return formulations.soft_margin(rows, signs, self.C * weights)


@with_shared_docs
class NuSVC(KernelClassifier):
    """ν-support vector classification, in place of `sklearn.svm.NuSVC`.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the weight lies inside the margin, and at least this share belongs
        to support vectors.
    {classifier}
    {shared}

    Examples
    --------
    >>> from widemargin import NuSVC
    >>> NuSVC().fit([[-1, -1], [-2, -1], [1, 1], [2, 1]], ["a", "a", "b", "b"]).predict([[3, 2]])
    array(['b'], dtype='<U1')
    """

    nu: float

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
        tol: float = 1e-3,
        cache_size: float = 1024,
        verbose: bool | int = False,
        max_iter: int = -1,
        max_time: float | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        warm_start: bool = False,
        class_weight: dict[Any, float] | str | None = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
    ) -> None:
        keep_parameters(self, locals())

    def _formulate(self, rows: Indices, signs: Floats, weights: Floats) -> DualProblem:
        return formulations.nu_margin(rows, signs, weights, self.nu)

    def _solve(self, sample: Sample, solver: Solver) -> list[Solution]:
        labels, totals = self.classes_.tolist(), np.bincount(sample.targets, sample.weights)
        heaviest, lightest = totals.argmax(), np.where(totals > 0, totals, np.inf).argmin()
        most = 2 * totals[lightest] / (totals[lightest] + totals[heaviest])
        if self.nu > most * (1 + 1e-14):
            raise ValueError(
                f"nu={self.nu:g} is infeasible: it is too large for classes {labels[heaviest]!r} "
                f"({totals[heaviest]:g} rows, by weight) and {labels[lightest]!r} "
                f"({totals[lightest]:g}); the most they allow is {_round_down(most):g}."
            )
        solutions = super()._solve(sample, solver)
        for (first, second), solution in zip(list_pairs(len(labels)), solutions, strict=True):
            if not solution.margin:
                raise ValueError(
                    f"nu={self.nu:g} is too small for classes {labels[first]!r} and "
                    f"{labels[second]!r}: they overlap so much that it leaves no margin. Raise nu."
                )
        return solutions


def _round_down(value: float) -> float:
    """To three significant digits, so that the figure in a message can be used as it stands."""
    unit = 10 ** (np.floor(np.log10(value)) - 2)
    return np.floor(value / unit * (1 + 1e-14)) * unit
