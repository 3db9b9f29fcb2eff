"""Decisions straight from a kernel's definition, for jobs that no engine could start on in time."""

from functools import reduce
from itertools import pairwise
from operator import iadd

import numpy as np

from widemargin.arrays import Data, Floats, count_rows, split_range
from widemargin.kernels import Kernel, Precomputed
from widemargin.kernels.numeric import FEW_ROWS, LONG, NEAR_ORIGIN
from widemargin.problem import SMALL, Expansion
from widemargin.threads import Workers, single_threaded_blas

#: Starting an engine costs as much as this many multiply-adds of the definition, in which the
#: kernel's function counts for the second number.
ENGINE_START, LINK_COST = 1e6, 10
#: Precomputed values that one task gathers.
CHUNK_ENTRIES = 1 << 17
#: Up to this many long rows are multiplied, in up to this many parts by column, before an engine
#: would have copied them.
MOST_LONG_ROWS, MOST_PARTS = 256, 20
#: BLAS uses one thread anyway for fewer multiply-adds than this, and telling it to takes longer.
#: It also threads a dot product that is longer than the second number.
UNTHREADED, UNTHREADED_DOT = 200_000, 10_000


def is_plain(kernel: Kernel, vectors: Data, X: Data, device: str) -> bool:
    """Whether `decide_plainly` is the faster."""
    if isinstance(kernel, Precomputed):
        return True
    if device.startswith("cuda"):
        return False
    if (n := count_rows(X)) <= FEW_ROWS:  # An engine would take longer to load the vectors.
        return True
    width = X.shape[1] if getattr(X, "ndim", 1) == 2 else np.inf
    if _are_long(kernel, X) and n <= MOST_LONG_ROWS and isinstance(vectors, np.ndarray):
        return len(vectors) <= SMALL
    return n * count_rows(vectors) * (width + LINK_COST) < ENGINE_START


def decide_plainly(
    kernel: Kernel, vectors: Data, X: Data, expansion: Expansion, workers: Workers
) -> Floats:
    def decide(rows: Data) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):  # Callers check their sums.
            if _are_long(kernel, X) and len(X) > FEW_ROWS and isinstance(vectors, np.ndarray):
                return add_up(_by_columns(kernel, rows, vectors, workers), expansion)
            return add_up(kernel(rows, vectors), expansion)

    width = X.shape[1] if getattr(X, "ndim", 1) == 2 else 0
    work = count_rows(X) * count_rows(vectors) * (width + len(expansion.coefficients))
    if work < UNTHREADED and max(count_rows(vectors), width) <= UNTHREADED_DOT:
        return decide(X)
    with single_threaded_blas:
        if not isinstance(kernel, Precomputed):
            return decide(X)
        bands = split_range(len(X), 1 + CHUNK_ENTRIES // len(vectors))
        return np.concatenate(workers.share(lambda band: decide(X[band]), bands))


def _by_columns(kernel: Kernel, X: Floats, Z: Floats, workers: Workers) -> Floats:
    """The kernel's values on long rows. Each task reads its columns from memory only once."""
    form = kernel.product_form()
    assert form

    def multiply(columns: slice) -> list[Floats]:
        rows, others = X[:, columns], Z[:, columns]
        with np.errstate(over="ignore", invalid="ignore"):
            return [rows @ others.T, np.vecdot(rows, rows), np.vecdot(others, others)]

    parts = split_range(X.shape[1], max(LONG, 1 + X.shape[1] // MOST_PARTS))
    found = zip(*workers.share(multiply, parts), strict=True)
    products, own, theirs = (form.scale * reduce(iadd, sums) for sums in found)
    if form.is_radial and not own.max() + theirs.max() < NEAR_ORIGIN:
        return kernel(X, Z)
    return form.values(products, own, theirs)


def _are_long(kernel: Kernel, X: Data) -> bool:
    return isinstance(X, np.ndarray) and X.shape[-1] > LONG and kernel.product_form() is not None


def add_up(values: Floats, expansion: Expansion) -> Floats:
    """Decisions from the kernel's values, which have a column for each support vector."""
    coefficients, intercepts = expansion.coefficients, expansion.intercepts
    offsets = expansion.offsets
    if len(intercepts) == 1:
        return values @ coefficients.T + intercepts
    if len(values) == 1:  # A product for each run would take longer than its arithmetic.
        is_used = offsets[:-1] < offsets[1:]
        sums = np.add.reduceat(coefficients * values, offsets[:-1][is_used], axis=1)
        outputs = expansion.outputs[is_used].ravel()
        return np.bincount(outputs, sums.T.ravel(), len(intercepts))[None] + intercepts
    runs = pairwise(offsets.tolist())
    terms = np.concatenate([coefficients[:, a:b] @ values[:, a:b].T for a, b in runs])
    # Every output has as many terms as any other: one from each of its classes.
    terms = terms[expansion.outputs.argsort(axis=None).reshape(len(intercepts), -1).T]
    return terms.sum(axis=0).T + intercepts
