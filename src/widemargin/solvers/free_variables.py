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
COLUMNS_AT_ONCE = 32


def is_worthwhile(free: Indices, steps: Indices) -> Mask:
    """Whether `steps` of SMO have already cost about as much as `minimise_free` would."""
    # Both in nanoseconds, as measured: only their ratio matters.
    smo = steps * (np.maximum(free, 100) + 100.0)
    algebra = (free / 25 + 120) * free**2 + 2e6
    return (smo > algebra) & (free > 2) & (free <= MOST_VARIABLES)


def minimise_free(problem: Subproblem) -> Floats:
    """Follow the Newton step, and hold each variable that meets a bound there.

    Each constraint takes one rank-one term from the inverse, so one factorisation serves them all.
    """
    gram, gradient, start, lower, upper, group = problem
    if (size := len(start)) < 2:  # They were counted before the last round.
        return start
    ridged = np.array(gram.T, order="F")
    ridged.flat[:: size + 1] *= 1 + RIDGE
    factor, failure = lapack.dpotrf(ridged, clean=False, overwrite_a=True)
    if failure:  # The kernel is not positive semi-definite here.
        return start
    groups = [members for members in (~group, group) if members.any()]
    gradient = _without_means(gradient, groups)
    step, *columns = lapack.dpotrs(factor, np.column_stack([-gradient, *groups]))[0].T
    inverse, beta = _Inverse(factor), start
    taken, moving = np.empty((size, size)), np.ones(size, bool)
    for rank in range(size):
        # The constraint is normal · step = 0: first each group's sum, then a variable at its wall.
        if rank < len(groups):
            normal, column = np.flatnonzero(groups[rank]), columns[rank]
        column = column - taken[:rank, normal].sum(axis=1) @ taken[:rank]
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
        normal, column = np.array([wall]), inverse.column(wall, room)
    change = beta - start
    return beta if change @ (gradient + gram @ change / 2) < 0 else start


class _Inverse:
    """The columns of a matrix's inverse, from its Cholesky factor. Few of them may be needed."""

    def __init__(self, factor: Floats) -> None:
        self._factor = factor
        self._columns: dict[int, Floats] = {}

    def column(self, number: int, room: Floats) -> Floats:
        """Columns are much cheaper in bulk, so those with least room are made along with it."""
        if number not in self._columns:
            likely = [v for v in np.argsort(room, kind="stable").tolist() if v not in self._columns]
            likely = [number, *likely[1:COLUMNS_AT_ONCE]]
            units = np.arange(len(room))[:, None] == likely
            self._columns |= zip(likely, lapack.dpotrs(self._factor, units)[0].T, strict=True)
        return self._columns[number]


def _without_means(values: Floats, groups: list[Mask]) -> Floats:
    for members in groups:
        values = values - members * (values @ members / (members.sum() or 1))
    return values
