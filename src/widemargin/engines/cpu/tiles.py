"""Where kernel values come from. Each kind of data has its own `Tiles`, in one precision."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Data, Floats, Indices, Ragged, count_rows, split_range, take_rows
from widemargin.compiling import compiled_lean
from widemargin.engines.cpu.lanes import padded
from widemargin.engines.cpu.sources import Source
from widemargin.kernels import Function, Kernel
from widemargin.problem import Expansion
from widemargin.threads import Workers

#: The most movers in a tile, and the range of its rows: large enough for BLAS to reach its speed,
#: and small enough to stay in cache.
TILE_MOVERS, TILE_ROWS = 1024, (256, 1024)
#: A user's function runs on one thread and may be slow to start, so it gets more rows at once.
CALLED_ROWS = 4096
#: In multiply-adds: less than the first is not worth waking a thread for, and more than the second
#: would keep Ctrl-C waiting.
SHARED_WORK = 4e6, 1e9
#: Cores differ in speed from moment to moment, so a thread takes less than its share of what is
#: left, by the first factor, down to the second's multiple of the least work.
OVERCUT, SMALLEST_PIECE = 1.3, 3
#: Tiles that one task makes with its rows in hand: more would keep Ctrl-C waiting.
PARTS_AT_ONCE = 4
#: A called kernel gives its diagonal in squares of this side: a call can cost a millisecond.
DIAGONAL_ROWS = 128

#: Movers, a row of coefficients for each output that they add to, and those outputs' numbers.
Term = tuple[Indices, Floats, Indices]
#: `add_products` for targets that are already known: it takes movers, coefficients and the sums.
Adder = Callable[[Ragged, Floats, Floats], None]


class Tiles(ABC):
    dtype: type[np.floating] = np.float64
    #: Roughly the multiply-adds that one entry costs.
    cost: float
    #: Whether compiled code can make any entry on demand, for a whole batch of problems at once.
    is_compiled = False
    #: K(x, x) for each row.
    diagonal: Floats
    #: aᵢ such that rounding changes Kᵢⱼ by about roundoff × aᵢ × aⱼ.
    magnitudes: Floats

    @property
    def roundoff(self) -> float:
        return float(np.finfo(self.dtype).eps)

    def fast(self, workers: Workers) -> "Tiles":
        """The tiles to descend with: float32 ones where that is safe."""
        return self

    def like(self, X: Data, workers: Workers) -> Self:
        """Tiles of new rows, to meet these."""
        raise NotImplementedError

    def source(self, n_packed: int) -> Source:
        """What compiled code needs to make a block's entries, if `is_compiled`."""
        raise NotImplementedError

    @abstractmethod
    def take(self, rows: Indices) -> Any:
        """Gather rows as the second operand of `between`."""

    def take_movers(self, rows: Indices) -> Any:
        """Gather rows as the first."""
        return self.take(rows)

    @abstractmethod
    def between(self, movers: Any, rows: Any) -> NDArray[Any]:
        """The tile whose entry (j, i) is K(row i, mover j)."""

    def write(self, movers: Any, rows: Any, out: NDArray[Any], slots: Indices, at: slice) -> None:
        """Put the tile in out[slots, at]. The rows of `out` are padded to whole lanes."""
        out[slots, at] = self.between(movers, rows)

    def weigh(self, weights: NDArray[Any], movers: Any, rows: Any) -> NDArray[Any]:
        """The product of the weights and the tile."""
        return weights @ self.between(movers, rows)

    def chunks(self, n_rows: int) -> list[slice]:
        """How to cut rows into tiles."""
        return row_chunks(n_rows)

    def gram(self, rows: Indices) -> NDArray[Any]:
        return self.between(self.take_movers(rows), self.take(rows))

    def add_products(
        self,
        queries: Self,
        targets: Ragged,
        movers: Ragged,
        coefficients: Floats,
        out: Floats,
        workers: Workers,
    ) -> None:
        """out += K(targets, movers) @ coefficients, list by list. Targets are rows of `queries`."""
        for k in range(len(targets.offsets) - 1):
            rows, slots = without_twins(targets.items[targets.span(k)])
            terms = movers.items[movers.span(k)], coefficients[movers.span(k)]
            out[targets.span(k)] += self._sums(queries, rows, *terms, workers)[slots]

    def adder(self, targets: Ragged, budget: float, workers: Workers) -> Adder:
        """For targets that are met again and again, on which `budget` bytes may be spent."""
        return partial(self.add_products, self, targets, workers=workers)

    def add_expansion(
        self, queries: Self, expansion: Expansion, sums: Floats, workers: Workers
    ) -> None:
        """Add each output of an expansion over these rows to its row of `sums`."""
        runs = [np.arange(begin, end) for begin, end in itertools.pairwise(expansion.offsets)]
        terms = [
            (run, expansion.coefficients[:, run], outputs)
            for run, outputs in zip(runs, expansion.outputs, strict=True)
        ]
        self._add_terms(queries, np.arange(sums.shape[1]), terms, sums, workers)

    def _sums(
        self, queries: Self, rows: Indices, movers: Indices, coefficients: Floats, workers: Workers
    ) -> Floats:
        """K(rows, movers) @ coefficients, for distinct rows."""
        sums, term = np.zeros((1, len(rows))), (movers, coefficients[None], np.arange(1))
        self._add_terms(queries, rows, [term], sums, workers)
        return sums[0]

    def _add_terms(
        self, queries: Self, rows: Indices, terms: Sequence[Term], sums: Floats, workers: Workers
    ) -> None:
        """sums[outputs] += coefficients @ K(movers, rows) for each term, tile by tile."""
        parts = [
            (movers[part], coefficients[:, part], outputs)
            for movers, coefficients, outputs in terms
            for part in split_range(len(movers) if len(rows) else 0, TILE_MOVERS)
        ]

        def prepare(part: Term) -> tuple[Any, NDArray[Any], np.float64, Indices]:
            movers, coefficients, outputs = part
            weights, scale = scaled(coefficients)
            return self.take_movers(movers), weights.astype(self.dtype, "C"), scale, outputs

        def add(chunk: slice) -> None:
            operand = queries.take(rows[chunk])
            for movers, weights, scale, outputs in prepared:
                with np.errstate(over="ignore", invalid="ignore"):  # Callers check their sums.
                    sums[outputs, chunk] += scale * self.weigh(weights, movers, operand)

        for some in split_range(len(parts), PARTS_AT_ONCE):
            prepared = [prepare(part) for part in parts[some]]
            workers.share(add, self.chunks(len(rows)))


def scaled(coefficients: Floats) -> tuple[Floats, np.float64]:
    """Weights of at most 1, and their scale: coefficients can be past float32's range."""
    scale = np.abs(coefficients).max(initial=np.finfo(np.float64).tiny)
    return coefficients / scale, scale


def share_range(
    task: Callable[[int, int], None], length: int, work: float, workers: Workers
) -> None:
    """Split `work` multiply-adds among threads, for a task whose sums do not depend on the cuts."""
    least, most = SHARED_WORK
    if work < 2 * least:
        workers.check()
        return task(0, length)
    threads, cuts = min(workers.available, int(work / least)), [0]
    while (left := length - cuts[-1]) > 0:
        piece = left / (OVERCUT * threads) if threads > 1 else left
        piece = min(max(piece, SMALLEST_PIECE * length * least / work), length * most / work)
        cuts.append(min(cuts[-1] + math.ceil(piece), length))
    workers.share(lambda piece: task(*piece), list(itertools.pairwise(cuts)))


def row_chunks(length: int) -> list[slice]:
    """Tile boundaries depend on the shape alone, so that the thread count changes no result."""
    fewest, most = TILE_ROWS
    count = max(-(-length // most), min(length // fewest, 8), 1)
    return split_range(length, padded(max(1, -(-length // (count + count % 2 * (count > 1))))))


def without_twins(rows: Indices) -> tuple[Indices, Indices]:
    """Drop adjacent repeats, and say where each of the given rows went."""
    is_new = np.diff(rows, prepend=-1) != 0
    return rows[is_new], is_new.cumsum() - 1


class GramTiles(Tiles):
    """Kernel values that are all at hand: `matrix[j, i]` is K(row i, mover j)."""

    cost = 16
    is_compiled = True

    def __init__(self, matrix: Floats, magnitudes: Floats | None = None) -> None:
        self.matrix = matrix
        self.diagonal = matrix.diagonal().copy()
        self.magnitudes = np.abs(self.diagonal) ** 0.5 if magnitudes is None else magnitudes

    def fast(self, workers: Workers) -> "GramTiles":
        # A kernel is symmetric, so a mover's values can be read along whichever way is adjacent.
        return self if self.matrix.flags.c_contiguous else GramTiles(self.matrix.T)

    def source(self, n_packed: int) -> Source:
        return self.matrix

    def take(self, rows: Indices) -> Indices:
        return rows

    def between(self, movers: Indices, rows: Indices) -> Floats:
        return self.matrix[np.ix_(movers, rows)]

    def add_products(
        self,
        queries: Self,
        targets: Ragged,
        movers: Ragged,
        coefficients: Floats,
        out: Floats,
        workers: Workers,
    ) -> None:
        def add(begin: int, end: int) -> None:
            add_stored_products(self.matrix, targets, begin, end, movers, coefficients, out)

        entries = len(out) * len(coefficients) / (len(targets.offsets) - 1)
        share_range(add, len(out), self.cost * entries, workers)


@compiled_lean
def add_stored_products(
    matrix: NDArray[Any],
    targets: Ragged,
    begin: int,
    end: int,
    movers: Ragged,
    coefficients: Floats,
    out: Floats,
) -> None:
    """out[t] += Σⱼ coefficientⱼ matrix[mover j, target t] within each list, for begin ≤ t < end."""
    for k in range(len(targets.offsets) - 1):
        first, last = max(begin, targets.offsets[k]), min(end, targets.offsets[k + 1])
        for j in range(movers.offsets[k], movers.offsets[k + 1]):
            mover, coefficient = np.uint64(movers.items[j]), coefficients[j]
            for t in range(np.uint64(first), np.uint64(last)):
                out[t] += coefficient * matrix[mover, np.uint64(targets.items[t])]


class CalledTiles(Tiles):
    """Tiles from calling the kernel itself."""

    cost = 1000

    def __init__(self, kernel: Kernel, X: Data) -> None:
        self.kernel, self.X = kernel, X

    @cached_property
    def diagonal(self) -> Floats:  # type: ignore[override]
        rows = np.arange(count_rows(self.X))
        return np.concatenate(
            [self.gram(rows[part]).diagonal() for part in split_range(len(rows), DIAGONAL_ROWS)]
        )

    @cached_property
    def magnitudes(self) -> Floats:  # type: ignore[override]
        return np.abs(self.diagonal) ** 0.5

    def like(self, X: Data, workers: Workers) -> Self:
        return type(self)(self.kernel, X)

    def chunks(self, n_rows: int) -> list[slice]:
        is_users = isinstance(self.kernel, Function)
        return split_range(n_rows, CALLED_ROWS) if is_users else row_chunks(n_rows)

    def take(self, rows: Indices) -> Data:
        return take_rows(self.X, rows)

    def between(self, movers: Data, rows: Data) -> Floats:
        return self.kernel(rows, movers).T
