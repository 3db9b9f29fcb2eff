"""Minimise over the free variables by linear algebra, where SMO would zigzag."""

import numpy as np
from scipy.linalg import lapack

from widemargin.arrays import Floats, Indices, Mask
from widemargin.problem import Subproblem

#: Added to the diagonal, as a share of it. Along a flat direction the step is then long but finite.
RIDGE = 1e-9
#: More free variables than this would keep Ctrl-C waiting.
MOST_VARIABLES = 2048
#: Fewer pair updates than this never pay for a factorisation.
FEWEST_STEPS = 2000


def is_worthwhile(free: Indices, steps: Indices) -> Mask:
    """Whether `steps` of SMO have already cost about as much as `minimise_free` would."""
    # Both in nanoseconds, as measured: only their ratio matters.
    smo = steps * (np.maximum(free, 100) + 100.0)
    algebra = (free / 30 + 100) * free**2 + 2e6
    return (smo > algebra) & (free > 2) & (free <= MOST_VARIABLES)


def minimise_free(problem: Subproblem) -> Floats:
    """Follow the Newton step, and hold each variable that meets a bound there.

    Each constraint takes one rank-one term from the inverse, so one factorisation serves them all.
    """
    gram, gradient, start, lower, upper, group = problem
    size = len(start)
    ridged = np.array(gram, order="F")
    ridged.flat[:: size + 1] *= 1 + RIDGE
    factor, failure = lapack.dpotrf(ridged, overwrite_a=True)
    if failure:  # The kernel is not positive semi-definite here.
        return start
    inverse = lapack.dpotri(factor, overwrite_c=True)[0]
    inverse += np.triu(inverse, 1).T
    groups = [members for members in (~group, group) if members.any()]
    gradient = _without_means(gradient, groups)
    step, beta = -(inverse @ gradient), start
    taken, moving = np.empty((size, size)), np.ones(size, bool)
    wall = None
    for rank in range(size):
        # The constraint is normal · step = 0: first each group's sum, then a variable at its wall.
        normal = np.flatnonzero(groups[rank]) if wall is None else [wall]
        column = inverse[:, normal].sum(axis=1) - taken[:rank, normal].sum(axis=1) @ taken[:rank]
        if not (pivot := column[normal].sum()) > 0:
            break
        taken[rank] = column / np.sqrt(pivot)
        step -= column * (step[normal].sum() / pivot)
        if rank + 1 < len(groups):
            continue
        # An ill-conditioned inverse lets the sums drift, so they are put right at every step.
        step = _without_means(step * moving, [members & moving for members in groups])
        bound = np.where(step > 0, upper, lower)
        room = np.divide(bound - beta, step, out=np.ones(size), where=step != 0)
        wall = int(room.argmin())
        beta = np.clip(beta + min(room[wall], 1) * step, lower, upper)
        if room[wall] >= 1:
            break
        beta[wall], moving[wall] = bound[wall], False
        step *= 1 - room[wall]
    change = beta - start
    return beta if change @ (gradient + gram @ change / 2) < 0 else start


def _without_means(values: Floats, groups: list[Mask]) -> Floats:
    for members in groups:
        values = values - members * (values @ members / (members.sum() or 1))
    return values
