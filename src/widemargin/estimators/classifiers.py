"""`SVC` and `NuSVC`."""

from typing import Any

import numpy as np

from widemargin.estimators.docstrings import with_shared_docs
from widemargin.estimators.kernel_classifier import KernelClassifier
from widemargin.estimators.kernel_machine import Sample, Solver
from widemargin.estimators.pair_problems import Pairs
from widemargin.estimators.pairs import list_pairs
from widemargin.estimators.parameters import UNBOUNDED_RULES, keep_parameters
from widemargin.problem import DualProblem, Solution
from widemargin.solvers import formulations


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

    def _formulate(self, pairs: Pairs) -> list[DualProblem]:
        rows, signs, weights, spans = pairs
        if np.inf == self.C:
            return [formulations.hard_margin(rows[span], signs[span]) for span in spans]
        return formulations.soft_margins(rows, signs, self.C * weights, spans)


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

    def _formulate(self, pairs: Pairs) -> list[DualProblem]:
        rows, signs, weights, spans = pairs
        return formulations.nu_margins(rows, signs, weights, self.nu, spans)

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
