"""Fit and score every fold at every setting of a grid."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from widemargin.arrays import Floats
from widemargin.estimators.fitting import progress_bar
from widemargin.estimators.search.folds import Dataset, Fold
from widemargin.estimators.search.scoring import Scorer, Setting
from widemargin.estimators.search.sources import Source, kernel_sources
from widemargin.kernels import Kernel
from widemargin.problem import DualProblem
from widemargin.solvers.limits import Limits, Reason
from widemargin.solvers.path import Path, solve_paths


def has_gamma(model: Any) -> bool:
    return model.kernel in ("rbf", "poly", "sigmoid")


def setting_of(model: Any, C: float, gamma: float) -> Setting:
    return {"C": float(C), "gamma": float(gamma)} if has_gamma(model) else {"C": float(C)}


def kernel_of(model: Any, dataset: Dataset, gamma: float) -> Kernel:
    model.gamma = gamma
    return model._choose_kernel(dataset.data, dataset.survey, dataset.weights)


class Sweep:
    def __init__(
        self, model: Any, dataset: Dataset, folds: Sequence[Fold], scorer: Scorer, limits: Limits
    ) -> None:
        self._model, self._dataset, self._folds = model, dataset, folds
        self._scorer, self._limits = scorer, limits
        #: How many problems have been solved, and why some fell short of `tol`.
        self.n_problems = 0
        self.shortfalls: Counter[Reason] = Counter()

    def __call__(self, Cs: Floats, gammas: Floats) -> Floats:
        """Return the scores by C, gamma and fold."""
        model, (Cs, places) = self._model, np.unique(Cs, return_inverse=True)
        kernels = [kernel_of(model, self._dataset, gamma) for gamma in gammas]
        scores, done = np.empty((len(Cs), len(gammas), len(self._folds))), 0
        total = len(Cs) * len(gammas) * sum(len(fold.problems) for fold in self._folds)
        with progress_bar(f"{len(Cs)} × {len(gammas)} grid", total, bool(model.verbose)) as advance:
            limits = replace(self._limits, advance=advance)
            for source in kernel_sources(model, self._dataset, kernels):
                some = slice(done, done := done + source.count)
                settings = [setting_of(model, C, gamma) for C in Cs for gamma in gammas[some]]
                for k, (fold, paths) in enumerate(self._solve(source, Cs, limits)):
                    decisions = source.decide(fold, paths, self._scorer.accuracy)
                    found = self._scorer(fold, settings, np.concatenate(decisions))
                    scores[:, some, k] = found.reshape(len(Cs), -1)
        self.n_problems += total
        return scores[places]

    def _solve(
        self, source: Source, Cs: Floats, limits: Limits
    ) -> Iterator[tuple[Fold, list[Path]]]:
        shifts = len(self._dataset.targets) * np.arange(source.count)
        problems = [
            DualProblem(one.form, one.rows + shift, one.p, one.lower, one.upper, unit=one.unit)
            for fold in self._folds
            for shift in shifts
            for one in fold.problems
        ]
        paths = solve_paths(problems, Cs, source.engine, limits)
        self.shortfalls.update(why for path in paths for why in path.shortfalls)
        done = 0
        for fold in self._folds:
            yield fold, paths[done : (done := done + source.count * len(fold.problems))]
