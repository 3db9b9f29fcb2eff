"""What a worker holds to solve some small problems by itself: their rows, in a CPU engine."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from widemargin.arrays import Data, Floats
from widemargin.engines.cpu import CpuEngine
from widemargin.engines.cpu.state import CpuState
from widemargin.engines.dask.actors import Servant
from widemargin.engines.dask.dealing import stack
from widemargin.engines.embedding import check_range
from widemargin.engines.interface import Measures, Resources
from widemargin.kernels import Kernel
from widemargin.problem import Batch

#: One call brings each violation down to this share, in at most this many of the CPU engine's
#: rounds. Between calls the client learns β, and sees to Ctrl-C and `max_time`.
SHARE_OF_VIOLATION, MOST_ROUNDS = 0.2, 20


class Job(Servant):
    _state: CpuState

    def __init__(self, parts: Sequence[Data], kernel: Kernel, resources: Resources) -> None:
        self._engine, self._resources = CpuEngine(kernel, stack(parts), resources), resources

    def is_compiled(self) -> bool:
        check_range(self._engine.fast_tiles.magnitudes)
        return self._engine.fast_tiles.is_compiled

    def load(self, batch: Batch) -> tuple[float, Floats]:
        """Return the precision and the magnitudes of the batch's state."""
        engine, budget = self._engine, self._resources.cache_size * 2**20
        tiles = engine.fast_tiles, engine.exact_tiles
        self._state = CpuState(batch, *tiles, engine.workers, budget, self._resources.shrinking)
        return self._state.roundoff, self._state.magnitudes

    def resume(self, batch: Batch, beta: Floats, is_sharp: bool) -> None:
        """Go on from β. The gradient is in float64, as the solver may have refreshed it."""
        self.load(replace(batch, start=np.zeros(len(beta))))
        self._state.reload(replace(batch, start=beta), batch.p)
        self._state.refresh(np.arange(len(beta)))
        if is_sharp:
            self._state.sharpen()

    def forward(self, name: str, *arguments: Any) -> Any:
        """Call a method of the state."""
        return getattr(self._state, name)(*arguments)

    def descend(self, targets: Floats, steps: Any, max_steps: int) -> tuple[Measures, Floats]:
        """Go on from these counts of pair updates, and return the measures and β."""
        state = self._state
        measures = state.select(targets)
        measures.steps[:] = steps
        goals = np.maximum(SHARE_OF_VIOLATION * measures.violation, targets)
        for _ in range(MOST_ROUNDS):
            state.solve(max_steps)
            state.update()
            measures = state.select(targets)
            is_spent = (measures.violation > targets) & (measures.steps >= max_steps)
            if is_spent.any() or (measures.violation <= goals).all():
                break
        return measures, state.beta
