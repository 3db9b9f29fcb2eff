"""Tiles for kernels that are a function of an inner product, however the rows are kept."""

import copy
from functools import cached_property
from typing import Self

import numpy as np

from widemargin.arrays import Data, Floats
from widemargin.engines.cpu.links import blank_tile, link_in_place
from widemargin.engines.cpu.tiles import Tiles
from widemargin.engines.embedding import Embedding, suits_float32
from widemargin.threads import Workers

#: What the link function costs, in multiply-adds.
LINK_COST = 12
#: Entries that one task embeds.
CHUNK_ENTRIES = 1 << 17


class EmbeddedTiles(Tiles):
    embedding: Embedding
    #: ‖x'‖² for each row.
    squares: Floats

    @cached_property
    def magnitudes(self) -> Floats:  # type: ignore[override]
        return self.embedding.form.magnitudes(self.squares)

    @cached_property
    def diagonal(self) -> Floats:  # type: ignore[override]
        products, run = blank_tile(np.float64, len(self.squares))
        products[:] = self.squares + 2 * self.embedding.form.shifts(self.squares)
        link_in_place(run, *self._link)
        return products

    @property
    def _link(self) -> tuple[int, int]:
        return int(self.embedding.form.link), self.embedding.form.degree

    def fast(self, workers: Workers) -> Tiles:
        return self._in_float32(workers) if suits_float32(self.magnitudes) else self

    def like(self, X: Data, workers: Workers) -> Self:
        tiles = type(self)(self.embedding, X, workers)  # type: ignore[call-arg]
        return tiles._in_float32(workers) if self.dtype == np.float32 else tiles

    def _in_float32(self, workers: Workers) -> Self:
        rounded = copy.copy(self)
        rounded.dtype = np.float32
        return rounded
