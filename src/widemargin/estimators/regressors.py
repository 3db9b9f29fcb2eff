"""Kernel regressors."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from widemargin.arrays import Data, Floats, Indices
from widemargin.engines.interface import Accuracy
from widemargin.estimators.docstrings import with_shared_docs
from widemargin.estimators.inputs import locate_targets, read_targets
from widemargin.estimators.kernel_machine import KernelMachine, Sample, Solver
from widemargin.estimators.lazy import Scored, lazy_on_dask
from widemargin.estimators.parameters import UNBOUNDED_RULES, keep_parameters
from widemargin.estimators.resolution import share_for_targets
from widemargin.estimators.unbounded import solve_hard_tube
from widemargin.problem import DualProblem, Solution
from widemargin.solvers import formulations


class KernelRegressor(Scored, RegressorMixin, KernelMachine):
    C: float

    @abstractmethod
    def _formulate(
        self, rows: Indices, targets: Floats, costs: Floats, spread: float
    ) -> DualProblem:
        """The problem, for centred targets whose standard deviation is `spread`."""

    @lazy_on_dask
    def predict(self, X: Any) -> Floats:
        """Return the predicted target of each row.

        A large batch uses float32 for the rows whose rounding error is expected to be under half
        of `tol` × the target's standard deviation, and float64 for the others.
        """
        self._check_fitted()
        return self._decision_values(X, Accuracy(slack=self.tol * self.target_std_))

    @property
    def _cost(self) -> float:
        return self.C

    def _read_targets(self, y: Any, weights: Floats) -> tuple[Floats, Floats]:
        return read_targets(y), weights

    def _share_of_unit(self, data: Data, sample: Sample) -> float:
        return share_for_targets(sample.targets, sample.weights, self.C, self.tol)

    def _solve(self, sample: Sample, solver: Solver) -> list[Solution]:
        centre, spread = locate_targets(sample.targets, sample.weights)
        targets = sample.targets - centre
        self.target_std_ = float(spread)

        def solve_at(costs: Floats) -> Solution:
            return solver([self._formulate(sample.rows, targets, costs, spread)])[0]

        if np.isinf(self.C):
            solution = solve_hard_tube(lambda C: solve_at(np.full(len(targets), C)), spread)
        else:
            solution = solve_at(self.C * sample.weights)
        return [replace(solution, intercept=solution.intercept + centre)]


@with_shared_docs
class SVR(KernelRegressor):
    """ε-support vector regression, in place of `sklearn.svm.SVR`.

    Parameters
    ----------
    C : float, default=1.0
        The cost of each unit of error outside the tube. `np.inf` keeps every target inside it,
        and ends with a warning if no function does.
    epsilon : float, default=0.1
        The tube's half-width, in the target's units. Smaller errors cost nothing.
    {shared}

    Examples
    --------
    >>> from widemargin import SVR
    >>> model = SVR(kernel="linear", C=100, epsilon=0.5).fit([[0], [1], [2]], [0, 2, 4])
    >>> model.predict([[0], [2]]).round(9).tolist()
    [0.5, 3.5]
    """

    epsilon: float
    _rules = UNBOUNDED_RULES

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 1024,
        verbose: bool | int = False,
        max_iter: int = -1,
        max_time: float | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        warm_start: bool = False,
    ) -> None:
        keep_parameters(self, locals())

    def _formulate(
        self, rows: Indices, targets: Floats, costs: Floats, spread: float
    ) -> DualProblem:
        return formulations.epsilon_tube(rows, targets, costs, self.epsilon, spread)


@with_shared_docs
class NuSVR(KernelRegressor):
    """ν-support vector regression, in place of `sklearn.svm.NuSVR`.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the weight lies outside the tube, whose width follows from it.
    C : float, default=1.0
        The cost of each unit of error outside the tube.
    {shared}

    Examples
    --------
    >>> from widemargin import NuSVR
    >>> NuSVR(kernel="linear", C=100).fit([[0], [1], [2]], [0, 2, 4]).predict([[3]]).round(6)
    array([6.])
    """

    nu: float

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 1024,
        verbose: bool | int = False,
        max_iter: int = -1,
        max_time: float | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
        warm_start: bool = False,
    ) -> None:
        keep_parameters(self, locals())

    def _formulate(
        self, rows: Indices, targets: Floats, costs: Floats, spread: float
    ) -> DualProblem:
        return formulations.nu_tube(rows, targets, costs, self.nu, spread)
