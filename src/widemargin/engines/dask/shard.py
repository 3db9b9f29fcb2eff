"""What a worker holds for one fit: its rows, their tiles, and its share of the current batch."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from widemargin.arrays import Data, Floats, Indices, split_range
from widemargin.engines.cpu import CpuEngine
from widemargin.engines.dask.actors import Servant
from widemargin.engines.dask.messages import Assignment
from widemargin.engines.dask.share import Share
from widemargin.engines.interface import Accuracy, Resources
from widemargin.kernels import Kernel
from widemargin.problem import Expansion

#: Rows that a function gets at once, which bounds the copy that is made of them.
ROWS_AT_ONCE = 1 << 16


class Shard(Servant):
    _engine: CpuEngine
    _share: Share

    def __init__(self, X: Data, threads: int) -> None:
        self._X, self._threads = X, threads

    def take(self, rows: Indices) -> Data:
        return self._X[rows]

    def prepare(self, kernel: Kernel, resources: Resources) -> float:
        """Make the tiles of the fit's one kernel, and return their precision."""
        if not hasattr(self, "_engine"):
            self._engine = CpuEngine(kernel, self._X, replace(resources, n_jobs=self._threads))
            self._budget = resources.cache_size * 2**20
        return self._engine.fast_tiles.roundoff

    def magnitudes(self, rows: Indices) -> Floats:
        return self._engine.fast_tiles.magnitudes[rows]

    def load(self, assignment: Assignment) -> None:
        self._share = Share(self._X, self._engine, assignment, self._budget)

    def decide(
        self, rows: Indices, kernel: Kernel, vectors: Data, expansion: Expansion, accuracy: Accuracy
    ) -> Floats:
        """Decision values for these rows."""
        engine = CpuEngine(kernel, vectors, Resources(self._threads))
        return self.map_rows(lambda X: engine.decide(X, expansion, accuracy), rows)

    def map_rows(self, function: Callable[[Data], Any], rows: Indices) -> Data:
        parts = split_range(len(rows), ROWS_AT_ONCE)
        return np.concatenate([function(self._X[rows[part]]) for part in parts] or [[]])

    def _owner(self, method: Callable[..., Any]) -> Any:
        return self._share if method in vars(Share).values() else self
