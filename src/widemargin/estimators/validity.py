"""A duality gap bounds the distance to the optimum only if the kernel is valid."""

from dataclasses import replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite

from widemargin.arrays import (
    Data,
    Floats,
    Indices,
    random_direction,
    read_only,
    split_range,
    take_rows,
)
from widemargin.compiling import compiled_lean
from widemargin.engines.remote import at_hand
from widemargin.kernels import Domain, Kernel, Precomputed, Sigmoid
from widemargin.kernels.mercer import ROUNDING_32, ROUNDING_64, is_valid
from widemargin.problem import SMALL, Certificate
from widemargin.threads import Workers

#: A precomputed matrix is read by up to this many tasks, of at least this many rows.
MOST_TASKS, FEWEST_ROWS = 16, 512
#: A sigmoid mostly fails on this many rows already, which spares it the whole test.
FIRST_LOOK = 32
NOT_A_KERNEL = (
    "the kernel fails Mercer's test on these rows, so the gap does not bound the distance to the "
    "global optimum; see widemargin.kernels.check_mercer"
)
STATIONARY = f"it reached a stationary point, but {NOT_A_KERNEL}"


def is_stationary(certificate: Certificate) -> bool:
    """Whether every problem ended within `tol`, be its optimum global or not."""
    return all(one.converged or one.reason == STATIONARY for one in certificate.problems)


def examine_gram(gram: Floats, workers: Workers) -> bool:
    """Refuse NaN and infinity, and say whether the matrix is symmetric, all in one reading.

    Kv = Kᵀv for a random v tests every entry.
    """
    probe = random_direction(n := len(gram))

    def compare(rows: slice) -> Floats:
        _add_difference(read_only(gram), probe, rows.start, rows.stop, difference := np.zeros(n))
        return difference

    with np.errstate(over="ignore", invalid="ignore"):
        parts = workers.share(compare, split_range(n, max(1 + n // MOST_TASKS, FEWEST_ROWS)))
        if not np.isfinite(asymmetry := np.abs(reduce(np.add, parts)).max()):
            assert_all_finite(gram, input_name="X")
    return bool(asymmetry <= 5 * ROUNDING_32 * n**0.5 * np.abs(gram.diagonal()).max())


@compiled_lean
def _add_difference(gram: Floats, probe: Floats, first: int, last: int, out: Floats) -> None:
    for i in range(first, last):
        product, factor = 0.0, probe[i]
        for j in range(len(probe)):
            product += gram[i, j] * probe[j]
            out[j] -= gram[i, j] * factor
        out[i] += product


def qualify(
    certificate: Certificate,
    kernel: Kernel,
    X: Data,
    rows: Indices,
    support: NDArray[np.integer],
    is_symmetric: bool,
) -> Certificate:
    """Withdraw the claim to a global optimum if the kernel proves invalid on the training rows."""
    if kernel.is_mercer:
        return certificate
    sample = _sample(rows, support)
    looks_first = isinstance(kernel, Sigmoid) and len(sample) > 4 * FIRST_LOOK
    samples = [sample[:FIRST_LOOK], sample] if looks_first else [sample]
    passes = is_symmetric and all(_passes(kernel, X, some) for some in samples)
    if passes and len(rows) <= SMALL:
        return certificate
    change = _with_proviso if passes else _without_claim
    return Certificate.worst_of([change(problem) for problem in certificate.problems])


def _sample(rows: Indices, support: NDArray[np.integer]) -> Indices:
    """All the rows of a small fit; else support vectors, and as many of any kind."""
    if len(rows) <= SMALL:
        return rows
    random = np.random.default_rng(0)
    return np.union1d(*(random.permutation(some)[: SMALL // 2] for some in (support, rows)))


def _passes(kernel: Kernel, X: Data, sample: Indices) -> bool:
    # A user's values may have been through float32, or a text file.
    tol = ROUNDING_32 if kernel.domain == Domain.ANYTHING else ROUNDING_64
    if isinstance(kernel, Precomputed):
        return is_valid(X if len(sample) == len(X) else X[np.ix_(sample, sample)], tol)
    chosen = at_hand(take_rows(X, sample))
    return is_valid(kernel(chosen, chosen), tol)


def _with_proviso(problem: Certificate) -> Certificate:
    proviso = "provided that the kernel is valid, which was tested on a sample of the rows"
    return replace(problem, reason=f"{problem.reason}, {proviso}") if problem.converged else problem


def _without_claim(problem: Certificate) -> Certificate:
    reason = STATIONARY if problem.converged else f"{problem.reason}; also, {NOT_A_KERNEL}"
    return replace(problem, converged=False, reason=reason)
