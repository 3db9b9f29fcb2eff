"""Where kernel values come from. Each kind of data has its own `Tiles`, in one precision."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Data, Floats, Indices, Ragged, split_range
from widemargin.engines.cpu.cutting import TILE_MOVERS, row_chunks
from widemargin.engines.cpu.sources import Source
from widemargin.problem import Expansion
from widemargin.threads import Workers

#: Tiles that one task makes with its rows in hand: more would keep Ctrl-C waiting.
PARTS_AT_ONCE = 4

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
            prepared = workers.share(prepare, parts[some])
            workers.share(add, self.chunks(len(rows)))


def scaled(coefficients: Floats) -> tuple[Floats, np.float64]:
    """Weights of at most 1, and their scale: coefficients can be past float32's range."""
    scale = np.abs(coefficients).max(initial=np.finfo(np.float64).tiny)
    return coefficients / scale, scale


def without_twins(rows: Indices) -> tuple[Indices, Indices]:
    """Drop adjacent repeats, and say where each of the given rows went."""
    is_new = np.diff(rows, prepend=-1) != 0
    return rows[is_new], is_new.cumsum() - 1
