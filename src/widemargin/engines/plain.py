"""Decisions straight from a kernel's definition, for jobs that no engine could start on in time."""

from itertools import pairwise

import numpy as np

from widemargin.arrays import Data, Floats, count_rows, split_range
from widemargin.kernels import Kernel, Precomputed
from widemargin.kernels.numeric import FEW_ROWS, LONG
from widemargin.problem import SMALL, Expansion
from widemargin.threads import Workers, single_threaded_blas

#: Starting an engine costs as much as this many multiply-adds of the definition, in which the
#: kernel's function counts for the second number.
ENGINE_START, LINK_COST = 1e6, 10
#: Precomputed values that one task gathers.
CHUNK_ENTRIES = 1 << 17
#: Long rows are multiplied this many to a task. For up to four tasks that beats an engine, which
#: would first copy them.
BAND = 64


def is_plain(kernel: Kernel, vectors: Data, X: Data, device: str) -> bool:
    """Whether `decide_plainly` is the faster."""
    if isinstance(kernel, Precomputed):
        return True
    if device.startswith("cuda"):
        return False
    if (n := count_rows(X)) <= FEW_ROWS:  # An engine would take longer to load the vectors.
        return True
    width = X.shape[1] if getattr(X, "ndim", 1) == 2 else np.inf
    if _are_long(kernel, X) and n <= 4 * BAND and isinstance(vectors, np.ndarray):
        return len(vectors) <= SMALL
    return n * count_rows(vectors) * (width + LINK_COST) < ENGINE_START


def decide_plainly(
    kernel: Kernel, vectors: Data, X: Data, expansion: Expansion, workers: Workers
) -> Floats:
    def decide(rows: Data) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):  # Callers check their sums.
            return add_up(kernel(rows, vectors), expansion)

    with single_threaded_blas:
        if isinstance(kernel, Precomputed):
            bands = split_range(len(X), 1 + CHUNK_ENTRIES // len(vectors))
        elif _are_long(kernel, X):
            bands = split_range(len(X), BAND)
        else:
            return decide(X)
        return np.concatenate(workers.share(lambda band: decide(X[band]), bands))


def _are_long(kernel: Kernel, X: Data) -> bool:
    return isinstance(X, np.ndarray) and X.shape[-1] > LONG and kernel.product_form() is not None


def add_up(values: Floats, expansion: Expansion) -> Floats:
    """Decisions from the kernel's values, which have a column for each support vector."""
    coefficients, intercepts = expansion.coefficients, expansion.intercepts
    if len(intercepts) == 1:
        return values @ coefficients.T + intercepts
    runs = pairwise(expansion.offsets.tolist())
    terms = np.concatenate([coefficients[:, a:b] @ values[:, a:b].T for a, b in runs])
    # Every output has as many terms as any other: one from each of its classes.
    terms = terms[expansion.outputs.argsort(axis=None).reshape(len(intercepts), -1).T]
    return terms.sum(axis=0).T + intercepts
