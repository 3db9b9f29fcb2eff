"""Kernel values for a whole batch at once. Index tensors have a row for each problem."""

from typing import Protocol

import torch
import triton
from torch import Tensor

from widemargin.arrays import split_range
from widemargin.engines.cuda import fused
from widemargin.engines.cuda.card import INTERPRETED, Card
from widemargin.engines.cuda.formulas import Formula, ProductFormula
from widemargin.engines.cuda.rows import Rows

#: Movers in one float64 tile.
TILE_MOVERS = 4096
#: The rows and movers of one fused tile. The interpreter is faster with fewer, larger programs.
ACROSS, DOWN = 1024 if INTERPRETED else 128, 64


class Tiles(Protocol):
    dtype: torch.dtype
    roundoff: float

    def fill_blocks(self, rows: Tensor, is_open: Tensor, out: Tensor) -> None:
        """out[k] = K(rows[k], rows[k]), at least for the open problems."""

    def add_products(
        self,
        rows: Tensor,
        sizes: Tensor,
        movers: Tensor,
        changes: Tensor,
        counts: Tensor,
        out: Tensor,
    ) -> None:
        """out[k, i, :] += K(rows[k, i], movers[k]) @ changes[k], for i < sizes[k].

        Only the first counts[k] changes are non-zero.
        """


class ExactTiles:
    """Any kernel and any rows, in float64, by PyTorch."""

    dtype, roundoff = torch.float64, torch.finfo(torch.float64).eps

    def __init__(self, formula: Formula, rows: Rows, card: Card) -> None:
        self.formula, self.rows, self._entries = formula, rows, card.tile_entries()

    def fill_blocks(self, rows: Tensor, is_open: Tensor, out: Tensor) -> None:
        for problems, across, down in self._cut(rows, rows.shape[1]):
            first, second = (self.rows.take(rows[problems, part]) for part in (across, down))
            out[problems, across, down] = self.formula(first, second)

    def add_products(
        self,
        rows: Tensor,
        sizes: Tensor,
        movers: Tensor,
        changes: Tensor,
        counts: Tensor,
        out: Tensor,
    ) -> None:
        busy, most = counts.nonzero()[:, 0], int(counts.max())
        weights = changes[busy, :most, None]
        out[busy] += self.products(self.rows, rows[busy], movers[busy, :most], weights)

    def products(self, queries: Rows, rows: Tensor, movers: Tensor, weights: Tensor) -> Tensor:
        """K(rows[k], movers[k]) @ weights[k] for each k, where `rows` are rows of `queries`."""
        sums = weights.new_zeros((*rows.shape, weights.shape[-1]))
        for problems, across, down in self._cut(rows, movers.shape[1]):
            tile = self.formula(
                queries.take(rows[problems, across]), self.rows.take(movers[problems, down])
            )
            sums[problems, across] += tile @ weights[problems, down]
        return sums

    def _cut(self, rows: Tensor, n_movers: int) -> list[tuple[slice, slice, slice]]:
        """Cut problems × rows × movers into tiles that fit, with their dense operands."""
        (count, n_rows), width = rows.shape, self.rows.width
        down = max(1, min(n_movers, TILE_MOVERS, self._entries // width))
        across = max(1, min(n_rows, self._entries // max(down, width)))
        together = max(1, self._entries // max(across * down, max(across, down) * width))
        return [
            (problems, some_rows, some_movers)
            for problems in split_range(count, together)
            for some_movers in split_range(n_movers, down)
            for some_rows in split_range(n_rows, across)
        ]


class FusedTiles:
    """Dense float32 rows on the tensor cores, with no tile ever stored."""

    dtype = torch.float32
    #: Three TF32 products give float32's digits, but the tensor cores truncate where they add.
    roundoff = 4 * torch.finfo(torch.float32).eps

    def __init__(self, formula: ProductFormula, rows: Rows, card: Card) -> None:
        depth = 16 if rows.width <= 16 else 32
        width = triton.cdiv(rows.width, depth) * depth
        card.require(4 * rows.count * width)
        points = torch.zeros((rows.count, width), device=card.device)
        for chunk in formula.chunks:
            points[chunk, : rows.width] = formula.embed(rows.take(chunk)).float()
        form = formula.form
        self._data = points, form.shifts(formula.squares).float(), width
        self._constants = {"LINK": int(form.link), "DEGREE": form.degree, "DEPTH": depth}

    def fill_blocks(self, rows: Tensor, is_open: Tensor, out: Tensor) -> None:
        count, size = rows.shape
        fused.fill_blocks[count, size // DOWN, size // DOWN](
            *self._data, rows, is_open, out, SIZE=size, SIDE=DOWN, **self._constants
        )

    def add_products(
        self,
        rows: Tensor,
        sizes: Tensor,
        movers: Tensor,
        changes: Tensor,
        counts: Tensor,
        out: Tensor,
    ) -> None:
        count, n_rows, copies = out.shape
        targets, sources = (rows, sizes, n_rows), (movers, changes, counts, movers.shape[1])
        fused.add_products[triton.cdiv(n_rows, ACROSS), count](
            *self._data, *targets, *sources, out, copies, ACROSS, DOWN, **self._constants
        )
