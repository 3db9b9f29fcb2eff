"""Tiles for a sum, product or multiple of kernels, from the tiles of its parts."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Data, Floats, Indices
from widemargin.engines.cpu.tiles import Tiles
from widemargin.engines.embedding import suits_float32
from widemargin.kernels import Composite
from widemargin.threads import Workers


class CombinedTiles(Tiles):
    def __init__(self, kernel: Composite, parts: Sequence[Tiles]) -> None:
        self._kernel, self._parts = kernel, parts
        self.cost = sum(part.cost for part in parts)
        self.dtype = parts[0].dtype

    @cached_property
    def diagonal(self) -> Floats:  # type: ignore[override]
        return self._kernel.combine(*(part.diagonal for part in self._parts))

    @cached_property
    def magnitudes(self) -> Floats:  # type: ignore[override]
        # a² bounds a part's values as well as its errors, so it combines as the values do.
        with np.errstate(over="ignore"):
            return self._kernel.combine(*(part.magnitudes**2 for part in self._parts)) ** 0.5

    def fast(self, workers: Workers) -> Tiles:
        parts = [part.fast(workers) for part in self._parts]
        is_safe = all(part.dtype == np.float32 for part in parts) and suits_float32(self.magnitudes)
        return CombinedTiles(self._kernel, parts) if is_safe else self

    def like(self, X: Data, workers: Workers) -> Self:
        return type(self)(self._kernel, [part.like(X, workers) for part in self._parts])

    def take(self, rows: Indices) -> list[Any]:
        return [part.take(rows) for part in self._parts]

    def take_movers(self, rows: Indices) -> list[Any]:
        return [part.take_movers(rows) for part in self._parts]

    def between(self, movers: list[Any], rows: list[Any]) -> NDArray[Any]:
        operands = zip(self._parts, movers, rows, strict=True)
        return self._kernel.combine(*(part.between(*pair) for part, *pair in operands))
