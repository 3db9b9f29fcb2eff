"""Decisions straight from a kernel's definition, for jobs that no engine could start on in time."""

from itertools import pairwise

import numpy as np

from widemargin.arrays import Data, Floats, count_rows, split_range
from widemargin.kernels import Kernel, Precomputed
from widemargin.problem import Expansion
from widemargin.threads import Workers, single_threaded_blas

#: An engine reads the support vectors about this many times before it makes a kernel value.
FEW_ROWS = 4
#: Starting an engine costs as much as this many multiply-adds of the definition, in which the
#: kernel's function counts for the second number.
ENGINE_START, LINK_COST = 1e6, 10
#: Precomputed values that one task gathers.
CHUNK_ENTRIES = 1 << 17


def is_plain(kernel: Kernel, vectors: Data, X: Data, device: str) -> bool:
    """Whether `decide_plainly` is the faster."""
    if isinstance(kernel, Precomputed):
        return True
    if device.startswith("cuda"):
        return False
    if (n := count_rows(X)) <= FEW_ROWS:
        return True
    width = X.shape[1] if getattr(X, "ndim", 1) == 2 else np.inf
    return n * count_rows(vectors) * (width + LINK_COST) < ENGINE_START


def decide_plainly(
    kernel: Kernel, vectors: Data, X: Data, expansion: Expansion, workers: Workers
) -> Floats:
    def decide(rows: Data) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):  # Callers check their sums.
            return add_up(kernel(rows, vectors), expansion)

    with single_threaded_blas:
        if not isinstance(kernel, Precomputed):
            return decide(X)
        bands = split_range(len(X), 1 + CHUNK_ENTRIES // len(vectors))
        return np.concatenate(workers.share(lambda band: decide(X[band]), bands))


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
