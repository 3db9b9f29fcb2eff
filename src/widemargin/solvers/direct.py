"""Solve, on kept kernel rows, those problems for which an engine is not worth starting."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from widemargin.arrays import Data, count_rows, take_rows
from widemargin.engines.cpu.embedded import LINK_COST
from widemargin.engines.cpu.rows import Gram
from widemargin.engines.gram import gram_of, largest_to_store, lazy_gram_of, small_gram_of
from widemargin.engines.interface import Resources
from widemargin.kernels import Kernel, Precomputed
from widemargin.problem import SMALL, DualProblem, Solution
from widemargin.solvers.dual import aim_of
from widemargin.solvers.ease import looks_easy
from widemargin.solvers.limits import Limits
from widemargin.solvers.small import LARGEST, MOST_TURNS, solve_small
from widemargin.threads import Workers

#: The share of the cache that kept kernel rows may take. The solver copies parts of them.
CACHE_SHARE = 0.5
#: Starting an engine costs about as much as kernel rows of this many multiply-adds.
ENGINE_START = 8e6
#: A fit seldom gets by with fewer kernel rows than this, times the root of its count of problems.
FEWEST_KERNEL_ROWS = 32

#: Solutions, by their problems' numbers.
Solved = dict[int, Solution]


class DirectSolver:
    def __init__(self, kernel: Kernel, X: Data, resources: Resources, workers: Workers) -> None:
        self._kernel, self._X, self._workers = kernel, X, workers
        self._is_for_a_card = resources.device.startswith("cuda")
        #: How many kernel values may be kept.
        self._room = CACHE_SHARE * resources.cache_size * 2**20 / 8

    def solve(
        self,
        problems: Sequence[DualProblem],
        limits: Limits,
        exactly: bool,
        turns: int = MOST_TURNS,
    ) -> Solved:
        if limits.traces_gap or self._is_for_a_card:
            return {}
        aim = aim_of(limits, exactly)
        solved = self._on_whole_grams(problems, limits, aim, turns)
        if not solved and count_rows(self._X) > SMALL:
            solved = self._on_few_rows(problems, limits, aim)
        if limits.advance:
            limits.advance(len(solved))
        return solved

    @cached_property
    def _gram(self) -> Gram:
        # Lazy rows are made for each thread, which only a small matrix can afford.
        is_small = count_rows(self._X) <= SMALL
        return (small_gram_of if is_small else gram_of)(self._kernel, self._X, self._workers)

    def _on_whole_grams(
        self, problems: Sequence[DualProblem], limits: Limits, aim: float, turns: int
    ) -> Solved:
        n, largest = count_rows(self._X), largest_to_store(self._kernel, self._X)
        if not (chosen := [k for k, one in enumerate(problems) if len(one.rows) <= largest]):
            return {}
        is_free = n <= SMALL or isinstance(self._kernel, Precomputed)

        def solve_alone(k: int) -> Solution | None:
            rows, places = np.unique(problems[k].rows, return_inverse=True)
            gram = gram_of(self._kernel, take_rows(self._X, rows), self._workers)
            alone = [replace(problems[k], rows=places)]
            found = solve_small(alone, gram, limits, aim, self._workers, turns).get(0)
            return found and replace(found, rows=rows[found.rows])

        if is_free or n**2 <= min(self._room, 2 * sum(len(problems[k].rows) ** 2 for k in chosen)):
            some = [problems[k] for k in chosen]
            found = solve_small(some, self._gram, limits, aim, self._workers, turns)
            return {chosen[k]: one for k, one in found.items()}
        if sparse.issparse(self._X) and (at_once := int(self._room / largest**2)):
            parts = self._workers.distribute(solve_alone, chosen, at_once)
            return {k: one for k, one in zip(chosen, parts, strict=True) if one}
        return {}

    def _on_few_rows(self, problems: Sequence[DualProblem], limits: Limits, aim: float) -> Solved:
        """Spend up to an engine's start on kernel rows, if that looks like enough."""
        kernel, X = self._kernel, self._X
        if not ((form := kernel.product_form()) and isinstance(X, np.ndarray)):
            return {}
        capacity = int(min(ENGINE_START / (X.shape[1] + LINK_COST), self._room / 4) / len(X))
        if (
            capacity < FEWEST_KERNEL_ROWS * len(problems) ** 0.5
            or max(len(one.rows) for one in problems) > LARGEST
            or not looks_easy(form, X, problems[0], capacity)
        ):
            return {}
        gram = lazy_gram_of(kernel, form, X, capacity)
        # With more threads, chance would decide which problems get the rows.
        return solve_small(problems, gram, limits, aim, Workers(1), turns=1) if gram else {}
