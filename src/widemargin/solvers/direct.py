"""Solve, on kept kernel rows, those problems for which an engine is not worth starting."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from widemargin.arrays import Data, Indices, count_rows, take_rows
from widemargin.engines.cpu.compressed import NARROW
from widemargin.engines.cpu.embedded import LINK_COST
from widemargin.engines.cpu.engine import FEW_NONZEROS
from widemargin.engines.cpu.rows import Gram
from widemargin.engines.gram import gram_of, lazy_gram_of, small_gram_of, tiled_gram_of
from widemargin.engines.interface import Resources
from widemargin.engines.remote import RemoteRows
from widemargin.kernels import Kernel, Precomputed
from widemargin.problem import SMALL, DualProblem, Solution
from widemargin.solvers.dual import aim_of
from widemargin.solvers.forecast import is_worth_a_gram, looks_easy
from widemargin.solvers.limits import Limits
from widemargin.solvers.small import LARGEST, MOST_TURNS, solve_small
from widemargin.threads import Workers

#: The share of the cache that kept kernel rows may take. The solver copies parts of them.
CACHE_SHARE = 0.5
#: Most rows of text become support vectors, and their products cost little when made all at once.
LARGEST_SPARSE = 2048
#: Starting an engine costs about as much as kernel rows of this many multiply-adds.
ENGINE_START = 8e6
#: A fit seldom gets by with fewer kernel rows than this, times the root of its count of problems.
FEWEST_KERNEL_ROWS = 32

#: Solutions, by their problems' numbers.
Solved = dict[int, Solution]


class Placed(NamedTuple):
    gram: Gram
    #: The data's rows, in the Gram matrix's order, or None if that is their own.
    rows: Indices | None = None

    def solve(self, problems: Sequence[DualProblem], **terms: Any) -> Solved:
        if (rows := self.rows) is None:
            return solve_small(problems, self.gram, **terms)
        place = np.empty(rows.max() + 1, np.int64)
        place[rows] = np.arange(len(rows))
        placed = [replace(one, rows=place[one.rows]) for one in problems]
        found = solve_small(placed, self.gram, **terms)
        return {k: replace(one, rows=rows[one.rows]) for k, one in found.items()}


class DirectSolver:
    def __init__(self, kernel: Kernel, X: Data, resources: Resources, workers: Workers) -> None:
        self._kernel, self._X, self._workers = kernel, X, workers
        self._is_elsewhere = resources.device.startswith("cuda") or isinstance(X, RemoteRows)
        #: How many kernel values may be kept.
        self._room = CACHE_SHARE * resources.cache_size * 2**20 / 8
        #: The Gram matrix of all the rows, which serves later problems too.
        self._whole: Placed | None = None

    def solve(
        self,
        problems: Sequence[DualProblem],
        limits: Limits,
        exactly: bool,
        turns: int = MOST_TURNS,
    ) -> Solved:
        if limits.traces_gap or self._is_elsewhere:
            return {}
        aim = aim_of(limits, exactly)
        solved = self._on_whole_grams(problems, limits, aim, turns)
        if not solved and count_rows(self._X) > SMALL:
            solved = self._on_few_rows(problems, limits, aim)
        if limits.advance:
            limits.advance(len(solved))
        return solved

    def _on_whole_grams(
        self, problems: Sequence[DualProblem], limits: Limits, aim: float, turns: int
    ) -> Solved:
        n, largest = count_rows(self._X), self._largest(problems, limits)
        if not (chosen := [k for k, one in enumerate(problems) if len(one.rows) <= largest]):
            return {}
        solve = partial(Placed.solve, limits=limits, aim=aim, workers=self._workers, turns=turns)
        some = [problems[k] for k in chosen]

        def solve_alone(problem: DualProblem) -> Solution | None:
            rows = np.unique(problem.rows)
            gram = gram_of(self._kernel, take_rows(self._X, rows), self._workers)
            return solve(Placed(gram, rows), [problem]).get(0)

        is_free = self._whole or n <= SMALL or isinstance(self._kernel, Precomputed)
        if is_free or n**2 <= min(self._room, 2 * sum(len(one.rows) ** 2 for one in some)):
            self._whole = self._whole or self._whole_gram(some)
            return {chosen[k]: one for k, one in solve(self._whole, some).items()}
        if sparse.issparse(self._X) and (at_once := int(self._room / largest**2)):
            parts = self._workers.distribute(solve_alone, some, at_once)
            return {k: one for k, one in zip(chosen, parts, strict=True) if one}
        return {}

    def _largest(self, problems: Sequence[DualProblem], limits: Limits) -> int:
        """The most variables that a problem may have, for a whole Gram matrix to beat an engine."""
        kernel, X = self._kernel, self._X
        if count_rows(X) <= SMALL:
            return 2 * SMALL  # A regression has two for each row.
        if isinstance(kernel, Precomputed):
            return SMALL
        if not (form := kernel.product_form()):
            return 0
        if sparse.issparse(X):
            return LARGEST_SPARSE if X.shape[1] > NARROW else 0
        if X.shape[1] <= FEW_NONZEROS:
            return 0
        # A large matrix cannot be stopped half-way with anything to show for it.
        could_stop = limits.max_time is not None or limits.max_iter >= 0
        largest = min(int(self._room**0.5), LARGEST)
        if could_stop or len(X) > largest:
            return SMALL
        return largest if self._whole or is_worth_a_gram(form, X, problems) else SMALL

    def _whole_gram(self, problems: Sequence[DualProblem]) -> Placed:
        kernel, X, n = self._kernel, self._X, count_rows(self._X)
        if n <= SMALL:
            return Placed(small_gram_of(kernel, X, self._workers))
        if sparse.issparse(X) or isinstance(kernel, Precomputed):
            return Placed(gram_of(kernel, X, self._workers))
        # In the order of their first use, a class's rows are adjacent, and faster to read.
        used = np.concatenate([one.rows for one in problems])
        first_use = np.full(n, len(used))
        np.minimum.at(first_use, used, np.arange(len(used)))
        rows = first_use.argsort(kind="stable")
        return Placed(tiled_gram_of(kernel, X, rows, self._workers), rows)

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
