"""An infinite C: the error for classes that overlap, and the tube that holds every target."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Indices
from widemargin.estimators.survey import Survey
from widemargin.problem import Solution
from widemargin.solvers.hard_margin import Overlap

#: The most rows of each class that a message names.
ROWS_NAMED = 6
#: The costs that are tried for a tube, in units of the target's spread.
COSTS = 10.0 ** np.arange(1, 12, 2)
#: Each cost takes several times the pair updates of the last. After this many, none is tried.
MOST_STEPS = 150_000
NO_TUBE = (
    "it found no function that is within epsilon of every target, so this is the model of "
    "C={:.3g}; raise epsilon, or use a finite C"
)


class NotSeparableError(ValueError):
    """No hard margin exists for this kernel.

    Attributes
    ----------
    rows : array of int
        Training rows that cannot be separated even by themselves, the most telling first.
    """

    def __init__(self, message: str, rows: Any = ()) -> None:
        super().__init__(message)
        self.rows = np.asarray(rows, dtype=np.int64)


def refuse_equal_rows(survey: Survey, rows: Indices, codes: Indices, classes: NDArray[Any]) -> None:
    """The commonest conflict needs no solver."""
    first = rows[survey.first_equal(rows, np.zeros(len(codes)))]
    if len(clashes := np.flatnonzero(codes[first] != codes[rows])):
        pair = np.array([first[clashes[0]], rows[clashes[0]]])
        raise _not_separable(pair, codes, classes, "are equal. Use a finite C")


@contextmanager
def naming_overlaps(model: Any, given: Indices, codes: Indices) -> Iterator[None]:
    """`given` turns the solver's row numbers into the user's."""
    try:
        yield
    except Overlap as overlap:
        finding = (
            f"have weighted means that coincide under this kernel, to {overlap.precision:.0e} of "
            "the data's spread. Use a finite C, or a more flexible kernel"
        )
        raise _not_separable(given[overlap.rows], codes, model.classes_, finding) from None


def solve_hard_tube(solve: Callable[[float], Solution], spread: float) -> Solution:
    """Raise C until no multiplier reaches its bound. From there on, C changes nothing."""
    last = None
    for C in COSTS * spread:
        solution = solve(C)
        if last is not None and not solution.certificate.converged:
            break
        last, last_C = solution, C
        if np.abs(solution.coefficients).max(initial=0) < C:
            return solution
        if solution.n_iter > MOST_STEPS:
            break
    assert last is not None
    reason = NO_TUBE.format(last_C)
    certificate = replace(last.certificate, converged=False, primal=np.inf, gap=1.0, reason=reason)
    return replace(last, certificate=certificate)


def _not_separable(
    rows: Indices, codes: Indices, classes: NDArray[Any], finding: str
) -> NotSeparableError:
    sides = []
    for code in np.unique(codes[rows]):
        own = rows[codes[rows] == code]
        named = ", ".join(map(str, np.sort(own[:ROWS_NAMED])))
        more = f" and {len(own) - ROWS_NAMED} more" if len(own) > ROWS_NAMED else ""
        sides.append(f"row{'s' * (len(own) > 1)} {named}{more} of class {classes.tolist()[code]!r}")
    return NotSeparableError(
        f"The classes are not separable, so there is no hard margin (C=inf): "
        f"{' and '.join(sides)} {finding}.",
        rows,
    )
