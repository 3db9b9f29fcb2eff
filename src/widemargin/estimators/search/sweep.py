"""Fit and score every fold at every setting of a grid."""

from collections import Counter, deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from threading import Event
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from widemargin.arrays import Floats
from widemargin.estimators.fitting import progress_bar
from widemargin.estimators.resolution import share_for_targets
from widemargin.estimators.search.folds import Dataset, Fold
from widemargin.estimators.search.scoring import Scorer, Setting
from widemargin.estimators.search.sources import Source, kernel_sources
from widemargin.kernels import Kernel
from widemargin.problem import DualProblem
from widemargin.solvers.limits import Limits
from widemargin.threads import count_threads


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
        self.shortfalls: Counter[str] = Counter()

    def __call__(self, Cs: Floats, gammas: Floats) -> Floats:
        """Return the scores by C, gamma and fold."""
        model, (Cs, places) = self._model, np.unique(Cs, return_inverse=True)
        kernels = [kernel_of(model, self._dataset, gamma) for gamma in gammas]
        scores, done = np.empty((len(Cs), len(gammas), len(self._folds))), 0
        total = len(Cs) * len(gammas) * sum(len(fold.problems) for fold in self._folds)
        sources = kernel_sources(model, self._dataset, kernels)
        with (
            progress_bar(f"{len(Cs)} × {len(gammas)} grid", total, bool(model.verbose)) as advance,
            closing(self._solved(sources, Cs, replace(self._limits, advance=advance))) as solved,
        ):
            for source, paths in solved:
                some = slice(done, done := done + source.count)
                settings = [setting_of(model, C, gamma) for C in Cs for gamma in gammas[some]]
                scores[:, some] = self._score(source, paths, settings)
                self.shortfalls.update(why for path in paths for why in path.shortfalls)
        self.n_problems += total
        return scores[places]

    def _solved(
        self, sources: Iterator[Source], Cs: Floats, limits: Limits
    ) -> Generator[tuple[Source, list[Any]], None, None]:
        """Solve in order. A source that overlaps takes the threads that the last leaves idle."""
        abandoned, share = Event(), 1.0
        if is_regressor(self._model):
            _, targets, weights = self._dataset.sample(slice(None))
            share = share_for_targets(targets, weights, Cs.max(), limits.tol)

        def solve(source: Source) -> tuple[Source, list[Any]]:
            shifts = len(self._dataset.targets) * np.arange(source.count)
            problems = [
                DualProblem(
                    one.form, one.rows + shift, one.p, one.lower, one.upper, unit=share * one.unit
                )
                for fold in self._folds
                for shift in shifts
                for one in fold.problems
            ]
            asked = replace(limits, abandoned=abandoned)
            return source, source.solve(problems, Cs, asked)

        running: deque[Future[tuple[Source, list[Any]]]] = deque()
        with ThreadPoolExecutor(2) as callers, ExitStack() as stack:
            stack.callback(abandoned.set)
            for source in sources:
                if not source.overlaps or count_threads(self._model.n_jobs) == 1:
                    yield solve(source)
                    continue
                running.append(callers.submit(solve, source))
                if len(running) == 2:
                    yield running.popleft().result()
            yield from (future.result() for future in running)

    def _score(self, source: Source, paths: list[Any], settings: list[Setting]) -> Floats:
        scores, done = [], 0
        for fold in self._folds:
            own = paths[done : (done := done + source.count * len(fold.problems))]
            decisions = source.decide(fold, own, self._scorer.accuracy)
            scores.append(self._scorer(fold, settings, np.concatenate(decisions)))
        return np.transpose(scores).reshape(-1, source.count, len(scores))
