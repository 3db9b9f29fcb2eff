"""A duality gap bounds the distance to the optimum only if the kernel is valid."""

from dataclasses import replace

import numpy as np

from widemargin.arrays import Data, Floats, Indices, count_rows, split_range, take_rows
from widemargin.engines.remote import at_hand
from widemargin.kernels import Domain, Kernel, Precomputed
from widemargin.kernels.mercer import ROUNDING_32, ROUNDING_64, is_valid
from widemargin.problem import SMALL, Certificate
from widemargin.threads import Workers

#: A precomputed matrix is read in bands of this many entries, by up to this many tasks.
BAND_ENTRIES, MOST_TASKS = 1 << 16, 16
NOT_A_KERNEL = (
    "the kernel fails Mercer's test on these rows, so the gap does not bound the distance to the "
    "global optimum; see widemargin.kernels.check_mercer"
)
STATIONARY = f"it reached a stationary point, but {NOT_A_KERNEL}"


def is_stationary(certificate: Certificate) -> bool:
    """Whether every problem ended within `tol`, be its optimum global or not."""
    return all(one.converged or one.reason == STATIONARY for one in certificate.problems)


def qualify(
    certificate: Certificate,
    kernel: Kernel,
    X: Data,
    rows: Indices,
    support: Indices,
    workers: Workers,
) -> Certificate:
    """Withdraw the claim to a global optimum if the kernel proves invalid on the training rows."""
    if kernel.is_mercer:
        return certificate
    passes = _passes(kernel, X, _sample(rows, support), workers)
    if passes and len(rows) <= SMALL:
        return certificate
    change = _with_proviso if passes else _without_claim
    return Certificate.worst_of([change(problem) for problem in certificate.problems])


def _sample(rows: Indices, support: Indices) -> Indices:
    """All the rows of a small fit; else support vectors, and as many of any kind."""
    if len(rows) <= SMALL:
        return rows
    random = np.random.default_rng(0)
    return np.union1d(*(random.permutation(some)[: SMALL // 2] for some in (support, rows)))


def _passes(kernel: Kernel, X: Data, sample: Indices, workers: Workers) -> bool:
    # A user's values may have been through float32, or a text file.
    tol = ROUNDING_32 if kernel.domain == Domain.ANYTHING else ROUNDING_64
    if isinstance(kernel, Precomputed):
        if len(sample) == len(X):
            return is_valid(X, tol)
        return is_valid(X[np.ix_(sample, sample)], tol) and _is_symmetric(X, tol, workers)
    chosen = at_hand(take_rows(X, sample))
    return is_valid(kernel(chosen, chosen), tol)


def _is_symmetric(gram: Floats, tol: float, workers: Workers) -> bool:
    """Kv = Kᵀv for a random v tests every entry, with no copy of the matrix."""
    probe = np.random.default_rng(0).standard_normal(count_rows(gram))
    allowed = 5 * tol * np.linalg.norm(probe) * np.abs(gram.diagonal()).max()

    def compare(part: slice) -> Floats:
        difference = np.zeros(len(gram))
        for band in bands[part]:  # The second product finds the band in cache.
            difference[band] += gram[band] @ probe
            difference -= probe[band] @ gram[band]
        return difference

    bands = split_range(len(gram), 1 + BAND_ENTRIES // len(gram))
    differences = workers.share(compare, split_range(len(bands), 1 + len(bands) // MOST_TASKS))
    return bool(np.abs(np.sum(differences, axis=0)).max() <= allowed)


def _with_proviso(problem: Certificate) -> Certificate:
    proviso = "provided that the kernel is valid, which was tested on a sample of the rows"
    return replace(problem, reason=f"{problem.reason}, {proviso}") if problem.converged else problem


def _without_claim(problem: Certificate) -> Certificate:
    reason = STATIONARY if problem.converged else f"{problem.reason}; also, {NOT_A_KERNEL}"
    return replace(problem, converged=False, reason=reason)
