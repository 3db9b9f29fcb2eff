"""One batch across a cluster. The client holds β, so a lost worker costs no progress."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.engines.cpu import CpuEngine
from widemargin.engines.cpu.state import GRAM_COPIES
from widemargin.engines.dask.block import Block, descend, goals_of, moved_by
from widemargin.engines.dask.cluster import Cluster
from widemargin.engines.dask.gradient import Sizes, SpreadGradient
from widemargin.engines.dask.shard import Shard
from widemargin.engines.embedding import check_range
from widemargin.engines.interface import Measures, Resources
from widemargin.kernels import Kernel
from widemargin.problem import Batch, Subproblem
from widemargin.threads import single_threaded_blas

Result = TypeVar("Result")

EXACT = float(np.finfo(np.float64).eps)


class DaskState:
    _block: Block
    _gradient: SpreadGradient

    def __init__(
        self, batch: Batch, cluster: Cluster, kernel: Kernel, resources: Resources, sizes: Sizes
    ) -> None:
        """The rows of `batch` are names."""
        self._cluster, self._kernel, self._resources = cluster, kernel, resources
        self._sizes = sizes
        self._begin(batch)
        self.roundoff, self.magnitudes = cluster.persevere(self._inspect)
        check_range(self.magnitudes)
        cluster.persevere(lambda: self._spread(exactly=False))

    def select(self, targets: Floats) -> Measures:
        self._targets = targets
        self._persevere(self._select)
        return self._measures

    def solve(self, max_steps: int) -> None:
        batch, block, beta, measures = self._batch, self._block, self._beta, self._measures
        problems = np.flatnonzero(measures.violation > self._targets).tolist()
        engine = CpuEngine(self._kernel, block.X, replace(self._resources, shrinking=False))
        goals = goals_of(measures.violation, self._targets, engine.exact_tiles)
        posed = [block.pose(batch, beta, k, goals[k]) for k in problems]
        allowed = max_steps - int(measures.steps[problems].max())
        changes, steps = descend(posed, engine, allowed, self._is_sharp)
        measures.steps[problems] += steps
        chosen = np.concatenate([block.variables[block.span(batch, k)] for k in problems])
        self._move = (
            chosen,
            moved_by(changes, beta[chosen], batch.lower[chosen], batch.upper[chosen]),
        )

    def update(self) -> None:
        self._gradient.move(*self._move, self._block.names, self._block.X)

    def improve_free(self, problem: int, method: Callable[[Subproblem], Floats]) -> None:
        batch, beta, span = self._batch, self._beta, self._batch.rows.span(problem)
        is_free = (batch.lower[span] < beta[span]) & (beta[span] < batch.upper[span])
        free = span.start + np.flatnonzero(is_free)
        if not 0 < GRAM_COPIES * 8 * len(free) ** 2 <= self._resources.cache_size * 2**20 / 2:
            return
        names, rows = np.unique(batch.rows.items[free], return_inverse=True)
        gradient, X = self._persevere(
            lambda: (self._gradient.values(free), self._cluster.gather(names))
        )
        part = gradient, beta[free], batch.lower[free], batch.upper[free], batch.cell[free] % 2 > 0
        with single_threaded_blas:
            gram = CpuEngine(self._kernel, X, self._resources).exact_tiles.gram(rows)
            self._gradient.move(free, method(Subproblem(gram, *part)), names, X)
        self._measures.violation[problem] = np.inf

    def fetch(self) -> tuple[Floats, Floats]:
        def fetch() -> Floats:
            self._widen_fully()
            return self._gradient.values()

        return self._beta, self._persevere(fetch)

    def refresh(self, variables: Indices) -> Floats:
        batch = self._batch
        is_asked = np.repeat(np.diff(batch.rows.pick(variables).offsets) > 0, batch.sizes)

        def refresh() -> Floats:
            self._widen_fully()
            self._gradient.reset(variables, batch.p)
            self._gradient.catch_up(self._beta * is_asked, exactly=True)
            return self._gradient.values(variables)

        self._measures.violation[:] = np.inf
        return self._persevere(refresh)

    def reload(self, batch: Batch, gradient: Floats) -> None:
        self._begin(replace(batch, rows=self._batch.rows))
        self._persevere(lambda: self._load(gradient))

    def sharpen(self) -> None:
        self.roundoff = EXACT
        self._persevere(lambda: self._gradient.sharpen())

    @property
    def _is_sharp(self) -> bool:
        return self.roundoff == EXACT

    def _begin(self, batch: Batch) -> None:
        self._batch, self._beta = batch, batch.start.copy()
        self._measures = Measures.unknown(len(batch.sizes))

    def _inspect(self) -> tuple[float, Floats]:
        """Every shard meets the others' rows, so float32 must suit them all."""
        roundoff = self._cluster.prepare(self._kernel, self._resources)
        return roundoff, self._cluster.gather(self._batch.rows.items, Shard.magnitudes)

    def _load(self, gradient: Floats) -> None:
        self._cluster.prepare(self._kernel, self._resources)
        batch = replace(self._batch, p=gradient)
        self._gradient = SpreadGradient(
            self._cluster, batch, self._beta, self._sizes, self._is_sharp
        )

    def _spread(self, exactly: bool) -> None:
        self._load(self._batch.p)
        self._gradient.catch_up(self._beta, exactly)
        self._measures.violation[:] = np.inf

    def _persevere(self, step: Callable[[], Result]) -> Result:
        def attempt() -> Result:
            if self._gradient.deal != self._cluster.deals:
                # In float64, since the solver counts on the gradients that it has refreshed.
                self._spread(exactly=True)
            return step()

        return self._cluster.persevere(attempt)

    def _select(self) -> None:
        measures, gradient = self._measures, self._gradient
        while True:
            if (is_open := measures.violation > self._targets).any():
                self._block = gradient.measure(is_open, measures)
            if (measures.violation > self._targets).any():
                break
            if not gradient.is_shrunk:
                return
            self._widen()
        if self._resources.shrinking:
            gradient.shrink_if_worthwhile(measures)

    def _widen(self) -> None:
        self._measures.violation[:] = np.inf
        self._gradient.widen()

    def _widen_fully(self) -> None:
        while self._gradient.is_shrunk:
            self._widen()
