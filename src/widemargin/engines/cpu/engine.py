"""Choose the tiles for the data, and spread problems and predictions over the threads."""

import heapq
import itertools
import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from widemargin.arrays import Data, Floats, count_rows, read_only, take_rows
from widemargin.engines.cpu.called import CalledTiles
from widemargin.engines.cpu.combined import CombinedTiles
from widemargin.engines.cpu.compressed import NARROW, CompressedTiles
from widemargin.engines.cpu.dense import DenseTiles
from widemargin.engines.cpu.manhattan import ManhattanTiles
from widemargin.engines.cpu.remembered import remembering
from widemargin.engines.cpu.skipping import SkippingTiles
from widemargin.engines.cpu.state import CpuState
from widemargin.engines.cpu.stored import GramTiles
from widemargin.engines.cpu.tiles import Tiles
from widemargin.engines.embedding import Embedding, check_range, needs_float64, rounding_scale
from widemargin.engines.interface import Accuracy, Outcome, Resources, State
from widemargin.kernels import Composite, Function, Kernel, Laplacian, Precomputed
from widemargin.problem import SMALL, Batch, DualProblem, Expansion
from widemargin.threads import Workers, single_threaded_blas

#: Rows are compressed up to this many non-zeros, or this share of the columns. Sparse input is
#: given a larger share, since a dense copy would be out of proportion to it.
FEW_NONZEROS, THIN, THIN_IF_SPARSE = 64, 0.125, 0.25
#: Up to this share of non-zeros, skipping the zeros beats BLAS.
WORTH_SKIPPING = 0.6
#: Small problems are loaded together, which spares each a Python loop of its own. There are at
#: least this many batches, as long as each has between these numbers of variables.
FEWEST_BATCHES, BATCH_VARIABLES = 4, (4096, 65536)
#: Where an entry costs more multiply-adds than this, fewer variables are worth a thread.
USUAL_COST = 32
#: The cache is cut into a fixed number of shares, so that the thread count changes no result.
CACHE_SHARES = 16
#: Below this many multiply-adds, a prediction costs less than the choice of a faster path.
TINY_PREDICTION = 4e6
#: On the plain path, preparing a row costs as much as its entries with this many support vectors.
ROW_COST = 200
#: Small data stays in float64, where the medians of this many rows are centre enough.
SMALL_SAMPLE = 7


class CpuEngine:
    def __init__(self, kernel: Kernel, X: Data, resources: Resources) -> None:
        self._kernel, self._X, self._resources = kernel, X, resources
        # A user's function is not known to be safe in several threads at once.
        self.workers = Workers(1 if isinstance(kernel, Function) else resources.n_jobs)

    def run(
        self, problems: Sequence[DualProblem], solve: Callable[[Batch, State], list[Outcome]]
    ) -> list[Outcome]:
        with single_threaded_blas:
            exact = self._training_tiles()
            check_range(exact.magnitudes)
            cache = self._resources.cache_size * 2**20
            fast, kept = remembering(exact.fast(self.workers), problems, room=cache / 2)
            batches = gather_batches(problems, fast.is_compiled, fast.cost)
            shares = min(len(batches), CACHE_SHARES)
            budget = (cache - kept) / shares

            def solve_batch(numbers: list[int]) -> list[Outcome]:
                batch = Batch.of([problems[number] for number in numbers])
                shrinks = self._resources.shrinking
                return solve(batch, CpuState(batch, fast, exact, self.workers, budget, shrinks))

            solved = self.workers.distribute(solve_batch, batches, at_once=shares)
        found = dict(zip(itertools.chain(*batches), itertools.chain(*solved), strict=True))
        return [found[number] for number in range(len(problems))]

    def decide(self, X: Data, expansion: Expansion, accuracy: Accuracy) -> Floats:
        with single_threaded_blas, np.errstate(over="ignore", invalid="ignore"):
            width = X.shape[1] if getattr(X, "ndim", 1) > 1 else 1
            if count_rows(X) * (count_rows(self._X) + ROW_COST) * width < TINY_PREDICTION:
                return self._expand(self._tiles(is_small=True), X, expansion)[0]
            if accuracy == Accuracy() or self.fast_tiles is self.exact_tiles:
                return self._expand(self.exact_tiles, X, expansion)[0]
            scale = rounding_scale(expansion, self.fast_tiles.magnitudes, self.fast_tiles.roundoff)
            if not accuracy.signs_only and scale.max() > accuracy.slack:
                return self._expand(self.exact_tiles, X, expansion)[0]
            decisions, queries = self._expand(self.fast_tiles, X, expansion)
            is_doubtful = needs_float64(decisions, expansion, scale, queries.magnitudes, accuracy)
            again = np.flatnonzero(is_doubtful)
            if len(again):
                decisions[again] = self._expand(self.exact_tiles, take_rows(X, again), expansion)[0]
            return decisions

    @cached_property
    def exact_tiles(self) -> Tiles:
        return self._tiles(is_small=False)

    @cached_property
    def fast_tiles(self) -> Tiles:
        return self.exact_tiles.fast(self.workers)

    def _training_tiles(self) -> Tiles:
        if isinstance(self._kernel, Precomputed):
            return GramTiles(read_only(self._X).T)
        if count_rows(self._X) > SMALL:
            return self.exact_tiles
        tiles = self._tiles(is_small=True)
        gram = read_only(np.ascontiguousarray(tiles.gram(np.arange(count_rows(self._X)))))
        return GramTiles(gram, None if isinstance(tiles, CalledTiles) else tiles.magnitudes)

    def _tiles(self, is_small: bool, is_part: bool = False) -> Tiles:
        X, form = self._X, self._kernel.product_form()
        if isinstance(self._kernel, Composite):
            engines = (CpuEngine(part, X, self._resources) for part in self._kernel.parts)
            parts = [engine._tiles(is_small, is_part=True) for engine in engines]
            return CombinedTiles(self._kernel, parts)
        if isinstance(self._kernel, Laplacian) and not (is_small or sparse.issparse(X)):
            return ManhattanTiles(self._kernel.gamma, X)
        if form is None:
            return CalledTiles(self._kernel, X)
        typical = X[:: 1 + X.shape[0] // SMALL_SAMPLE] if is_small else X
        embedding = Embedding.of(form, typical)
        kind = _kind_of_tiles(X, embedding.nonzeros, is_small, is_part)
        tiles = kind(embedding, X, self.workers)
        return CalledTiles(self._kernel, X) if form.loses_distances(tiles.squares) else tiles

    def _expand(self, vectors: Tiles, X: Data, expansion: Expansion) -> tuple[Floats, Tiles]:
        queries = vectors.like(X, self.workers)
        sums = np.repeat(expansion.intercepts[:, None], count_rows(X), axis=1)
        vectors.add_expansion(queries, expansion, sums, self.workers)
        return sums.T, queries


def _kind_of_tiles(
    X: Data, nonzeros: float, is_small: bool, is_part: bool
) -> type[CompressedTiles | DenseTiles]:
    share, is_sparse = nonzeros / X.shape[1], sparse.issparse(X)
    is_thin = nonzeros <= FEW_NONZEROS or share <= (THIN_IF_SPARSE if is_sparse else THIN)
    if is_small:
        return CompressedTiles if is_thin and is_sparse and X.shape[1] > NARROW else DenseTiles
    if is_part and X.shape[1] <= FEW_NONZEROS:
        return DenseTiles  # A part's tiles are written out, which BLAS does faster for short rows.
    return CompressedTiles if is_thin else SkippingTiles if share <= WORTH_SKIPPING else DenseTiles


def gather_batches(
    problems: Sequence[DualProblem], together: bool, cost: float = USUAL_COST
) -> list[list[int]]:
    """Number the problems of each batch, the largest first so that the threads end together."""
    sizes = [len(problem.rows) for problem in problems]
    fewest, most = BATCH_VARIABLES
    fewest = math.ceil(fewest * min(USUAL_COST / cost, 1))
    count = max(min(sum(sizes) // fewest, FEWEST_BATCHES), -(-sum(sizes) // most), 1)
    count = min(count + count % 2 * (count > 1), len(sizes)) if together else len(sizes)
    batches: list[list[int]] = [[] for _ in range(count)]
    lightest = [(0, number) for number in range(count)]
    for problem in sorted(range(len(sizes)), key=lambda problem: -sizes[problem]):
        held, number = lightest[0]
        batches[number].append(problem)
        heapq.heapreplace(lightest, (held + sizes[problem], number))
    return batches
