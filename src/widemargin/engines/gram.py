"""Whole Gram matrices in float64, for data that is small enough to have one."""

from functools import reduce
from operator import iadd
from typing import NamedTuple

import numpy as np
from scipy import sparse

from widemargin.arrays import Data, Floats, Indices, count_rows, read_only, split_range
from widemargin.compiling import compiled_lean
from widemargin.engines.cpu.engine import CpuEngine
from widemargin.engines.cpu.links import blank_tile, link_in_place
from widemargin.engines.cpu.mutual import gram_by_strips
from widemargin.engines.cpu.rows import Gram, GramRows, LazyGram, flat_with_room
from widemargin.engines.embedding import check_range
from widemargin.engines.interface import Resources
from widemargin.kernels import Composite, Kernel, Precomputed, ProductForm
from widemargin.problem import SMALL
from widemargin.threads import Workers, single_threaded_blas

#: Entries that are worked on at once: they stay in the second-level cache.
CHUNK_ENTRIES = 1 << 16
#: Rows of a large product that one task makes, which is enough for BLAS to reach its speed.
BAND = 128
#: Few long rows are multiplied in up to this many parts by column, each of this many multiply-adds.
COLUMN_PARTS, PART_WORK = 4, 2e7
#: With one operand NumPy makes half of a product and mirrors it, which pays past this many columns.
MIRRORED = 200
#: A sparse column that is fuller than this goes faster through BLAS.
FULL_SHARE = 0.1


class StoredGram(NamedTuple):
    #: Row j holds K(row i, row j) for every i.
    matrix: Floats
    #: aᵢ such that rounding changes Kᵢⱼ by about roundoff × aᵢ × aⱼ.
    magnitudes: Floats

    @property
    def capacity(self) -> int:
        return len(self.matrix)

    def rows(self) -> GramRows:
        return GramRows.of(self.matrix)

    def block(self, chosen: Indices) -> Floats:
        return self.matrix[np.ix_(chosen, chosen)]


def small_gram_of(kernel: Kernel, X: Data, workers: Workers) -> Gram:
    """Like `gram_of`, but where the kernel allows it a row is made only when it is used."""
    if not ((form := kernel.product_form()) and isinstance(X, np.ndarray)):
        return gram_of(kernel, X, workers)
    # BLAS makes all the products sooner where rows are few and long, or outgrow the cache.
    is_long = 2 * X.shape[1] > len(X) or X.size > 2 * CHUNK_ENTRIES
    gram = lazy_gram_of(kernel, form, X, len(X), workers if is_long else None)
    return gram or gram_of(kernel, X, workers)


def lazy_gram_of(
    kernel: Kernel, form: ProductForm, X: Floats, capacity: int, workers: Workers | None = None
) -> LazyGram | None:
    """Return None if inner products lose the distances. Given workers, they are made at once."""
    with np.errstate(over="ignore", invalid="ignore"):
        if workers:
            products = inner_products(X, form.is_radial, workers)
            squares = products.diagonal()
            source = {"products": flat_with_room(products, form.scale)}
        else:
            moved = X - _centre(X) if form.is_radial else X
            squares = np.vecdot(moved, moved)
            source = {"columns": flat_with_room(moved.T, form.factor)}
        squares = form.scale * squares
        if form.loses_distances(squares):
            return None
        gram = LazyGram(kernel, X, form, squares, capacity, **source)
    check_range(gram.magnitudes)
    return gram


def gram_of(kernel: Kernel, X: Data, workers: Workers) -> StoredGram:
    with np.errstate(over="ignore", invalid="ignore"):
        return stored(*_evaluate(kernel, X, workers))


def tiled_gram_of(kernel: Kernel, X: Data, rows: Indices, workers: Workers) -> StoredGram:
    """For many dense rows, in the given order."""
    with single_threaded_blas:
        tiles = CpuEngine(kernel, X, Resources(workers.count)).exact_tiles
        return stored(gram_by_strips(tiles, rows, workers), tiles.magnitudes[rows])


def stored(matrix: Floats, magnitudes: Floats) -> StoredGram:
    check_range(magnitudes)
    return StoredGram(read_only(np.ascontiguousarray(matrix)), magnitudes)


def _evaluate(kernel: Kernel, X: Data, workers: Workers) -> tuple[Floats, Floats]:
    if vectorise := kernel.vectoriser(X):
        matrix = inner_products(vectorise(X), False, workers)
    elif isinstance(kernel, Composite):
        matrices, sizes = zip(*(_evaluate(part, X, workers) for part in kernel.parts), strict=True)
        # a² bounds a part's values as well as its errors, so it combines as the values do.
        return kernel.combine(*matrices), kernel.combine(*np.square(sizes)) ** 0.5
    elif form := kernel.product_form():
        products = inner_products(X, form.is_radial, workers)
        if not form.loses_distances(form.scale * products.diagonal()):
            return products, link(form, products, products, workers)
        matrix = kernel(X, X)
    else:
        matrix = X if isinstance(kernel, Precomputed) else kernel(X, X)
    return matrix, np.abs(matrix.diagonal()) ** 0.5


def link(form: ProductForm, products: Floats, out: Floats, workers: Workers) -> Floats:
    """Turn inner products into kernel values, and return the rows' magnitudes."""
    squares = form.scale * products.diagonal()
    shifts = form.shifts(squares)

    def fill(band: slice) -> None:
        tile, run = blank_tile(np.float64, *products[band].shape)
        _arguments(products[band], form.scale, shifts[band], shifts, run)
        link_in_place(run, int(form.link), form.degree)
        out[band] = tile

    workers.share(fill, split_range(len(shifts), 1 + CHUNK_ENTRIES // len(shifts)))
    return form.magnitudes(squares)


@compiled_lean
def _arguments(products: Floats, scale: float, own: Floats, shifts: Floats, out: Floats) -> None:
    width = np.uint64(len(shifts))
    for i in range(np.uint64(len(own))):
        for j in range(width):
            out[i * width + j] = scale * products[i, j] + (own[i] + shifts[j])


def inner_products(X: Data, centred: bool, workers: Workers) -> Floats:
    """x·z for all rows; if `centred`, from a point among them, since an offset costs digits."""
    n, rest = count_rows(X), None
    if sparse.issparse(X):
        X, rest = _split_columns(X)
    centre = _centre(X) if centred else np.zeros(X.shape[1])
    with single_threaded_blas:
        products = (_by_columns if n <= SMALL else _by_rows)(X, centre, workers)
    if rest is not None:
        columns = rest.T.tocsr()

        def add(band: slice) -> None:
            products[band] += ((rest if n <= BAND else rest[band]) @ columns).toarray()

        workers.share(add, split_range(n, BAND))
    return products


def _split_columns(X: Data) -> tuple[Floats, Data]:
    """The fuller columns as a dense array, and the others."""
    is_full = np.bincount(X.indices, minlength=X.shape[1]) > FULL_SHARE * X.shape[0]
    values = np.where(is_full[X.indices], 0, X.data)
    rest = sparse.csr_array((values, X.indices.copy(), X.indptr.copy()), X.shape)
    rest.eliminate_zeros()
    return X[:, is_full.nonzero()[0]].toarray(), rest


def _centre(X: Floats) -> Floats:
    """The medians of three rows."""
    a, b, c = X[0], X[len(X) // 2], X[-1]
    return np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))


def _by_columns(X: Floats, centre: Floats, workers: Workers) -> Floats:
    n, d = X.shape
    chunks = split_range(d, max(CHUNK_ENTRIES // n, n)) or [slice(0)]
    count = min(COLUMN_PARTS, len(chunks), 1 + int(n * n * d / PART_WORK))

    def multiply(chunk: slice) -> Floats:
        moved = X[:, chunk] - centre[chunk]
        return moved @ (moved if moved.shape[1] > min(n, MIRRORED) else moved.copy()).T

    def add_up(part: int) -> Floats:
        return reduce(iadd, map(multiply, chunks[part::count]))

    return reduce(iadd, workers.share(add_up, range(count)))


def _by_rows(X: Floats, centre: Floats, workers: Workers) -> Floats:
    moved, products = X - centre, np.empty((len(X), len(X)))

    def multiply(band: slice) -> None:
        products[band, : band.stop] = lower = moved[band] @ moved[: band.stop].T
        products[: band.start, band] = lower[:, : band.start].T

    workers.share(multiply, split_range(len(X), BAND)[::-1])
    return products
