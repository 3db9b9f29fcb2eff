"""A set of rows' own Gram matrix, and sums over it, of which only one triangle is made."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Floats, Indices, split_range
from widemargin.engines.cpu.cutting import row_chunks
from widemargin.engines.cpu.tiles import PARTS_AT_ONCE, Tiles, scaled
from widemargin.threads import Workers

#: With fewer rows, the tiles on the diagonal are too large a share for symmetry to pay.
FEWEST_MUTUAL = 768
#: Rows of a Gram matrix that one task makes.
STRIP = 256


def gram_by_strips(tiles: Tiles, rows: Indices, workers: Workers) -> NDArray[Any]:
    matrix, strips = np.empty((len(rows), len(rows)), tiles.dtype), split_range(len(rows), STRIP)
    operands = workers.share(lambda strip: tiles.take(rows[strip]), strips)

    def fill(k: int) -> None:
        strip, movers = strips[k], tiles.take_movers(rows[strips[k]])
        for other, operand in zip(strips[: k + 1], operands, strict=False):
            tile = tiles.between(movers, operand)
            matrix[other, strip], matrix[strip, other] = tile.T, tile

    workers.share(fill, range(len(strips))[::-1])
    return matrix


def mutual_sums(tiles: Tiles, rows: Indices, coefficients: Floats, workers: Workers) -> Floats:
    """K(rows, rows) @ coefficients."""
    weights, scale = scaled(coefficients)
    weights, strips = weights.astype(tiles.dtype), row_chunks(len(rows))
    sums = np.zeros(len(rows))

    def meet(own: slice) -> list[tuple[slice, Floats]]:
        """What one strip and the movers in hand add to each other's sums."""
        operand, terms = tiles.take(rows[own]), []
        for other, movers in in_hand:
            if own.start <= other.start:
                with np.errstate(over="ignore", invalid="ignore"):  # Callers check their sums.
                    tile = tiles.between(movers, operand)
                    terms += [(own, weights[other] @ tile)]
                    terms += [(other, tile @ weights[own])] if own != other else []
        return terms

    for some in split_range(len(strips), PARTS_AT_ONCE):
        movers = workers.share(lambda strip: tiles.take_movers(rows[strip]), strips[some])
        in_hand = list(zip(strips[some], movers, strict=True))
        for terms in workers.share(meet, strips[: some.stop]):
            for strip, values in terms:
                sums[strip] += values
    return scale * sums
