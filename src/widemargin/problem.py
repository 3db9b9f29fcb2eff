"""The records that pass between the estimators, the solver and the engines.

With signed variables β = yα, every kernel SVM is

    minimise ½ βᵀKβ + pᵀβ   subject to   lower ≤ β ≤ upper,   Σβ fixed within each group.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Data, Floats, Indices, Mask, Ragged

#: Data of up to this many rows is solved in float64 throughout, and to the last digits.
SMALL = 600


class Form(IntEnum):
    """Which primal problem a dual one stands for. Only the certificate needs to know."""

    SOFT_MARGIN = 0
    #: The margin ρ is a variable, and the model is the solution divided by it.
    FREE_MARGIN = 1
    TUBE = 2
    #: The tube's half-width ε is a variable.
    FREE_TUBE = 3
    ONE_CLASS = 4

    @property
    def has_twins(self) -> bool:
        """Whether each row has two adjacent variables, one for each side of the tube."""
        return self in (Form.TUBE, Form.FREE_TUBE)


@dataclass  # A fit can make thousands, and a frozen one takes five times as long.
class DualProblem:
    form: Form
    #: The row of the data that each variable sits on.
    rows: Indices
    p: Floats
    lower: Floats
    upper: Floats
    #: True for the variables of the second group; None when there is one group.
    group: Mask | None = None
    #: A feasible β, which fixes each group's sum; None for zero.
    start: Floats | None = None
    #: What the KKT violation is divided by, to put it in units of the decision function.
    unit: float = 1.0


@dataclass(frozen=True)
class Batch:
    """Problems of one form over the same data, with their variables end to end."""

    form: Form
    rows: Ragged
    p: Floats
    lower: Floats
    upper: Floats
    #: 2 × problem + group, which indexes the flattened form of any (problems, 2) array.
    cell: Indices
    start: Floats
    sizes: Indices
    units: Floats

    @classmethod
    def of(cls, problems: Sequence[DualProblem]) -> "Batch":
        sizes = np.array([len(problem.rows) for problem in problems])
        offsets = np.zeros(len(sizes) + 1, np.int64)
        sizes.cumsum(out=offsets[1:])
        rows = Ragged(np.concatenate([problem.rows for problem in problems]), offsets)
        cell = np.arange(0, 2 * len(sizes), 2).repeat(sizes)
        if problems[0].group is not None:
            cell += np.concatenate([problem.group for problem in problems])
        start = np.zeros(len(cell))
        for problem, end in zip(problems, offsets[1:].tolist(), strict=True):
            if problem.start is not None:
                start[end - len(problem.start) : end] = problem.start
        return cls(
            form=problems[0].form,
            rows=rows,
            p=np.concatenate([problem.p for problem in problems]),
            lower=np.concatenate([problem.lower for problem in problems]),
            upper=np.concatenate([problem.upper for problem in problems]),
            cell=cell,
            start=start,
            sizes=sizes,
            units=np.array([problem.unit for problem in problems]),
        )

    @property
    def n_groups(self) -> int:
        return 2 if self.form in (Form.FREE_MARGIN, Form.FREE_TUBE) else 1

    def sum_each(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.rows.offsets[:-1])


class Subproblem(NamedTuple):
    """Some variables of one problem, with their Gram matrix in float64."""

    gram: Floats
    gradient: Floats
    beta: Floats
    lower: Floats
    upper: Floats
    group: Mask


@dataclass(frozen=True)
class Certificate:
    """How far a fit is from the optimum, measured in float64 on the model as returned.

    Attributes
    ----------
    converged : bool
        Whether both `gap` and `violation` are within `tol`.
    primal, dual : float
        The two objectives. The optimum lies between them.
    gap : float
        (primal − dual) / max(|primal|, |dual|).
    violation : float
        The largest violation of the KKT conditions, in units of the decision function.
    reason : str
        Why the fit ended and, if it fell short, what to do about it.
    problems : tuple of Certificate
        Each problem's own certificate: one for each pair of classes, in the order of
        `intercept_`. `gap` and `violation` are the worst of theirs, and `primal` and `dual`
        belong to the one with the worst gap.
    """

    converged: bool
    primal: float
    dual: float
    gap: float
    violation: float
    reason: str
    problems: tuple["Certificate", ...] = field(default=(), repr=False)

    @classmethod
    def worst_of(cls, problems: Sequence["Certificate"]) -> "Certificate":
        widest = max(problems, key=lambda problem: problem.gap)
        telling = next((problem for problem in problems if not problem.converged), widest)
        violation = max(problem.violation for problem in problems)
        measures = widest.primal, widest.dual, widest.gap, violation
        return cls(telling.converged, *measures, telling.reason, tuple(problems))


class Rounds(NamedTuple):
    """The worst problem's violation and gap after 0, 1, 2… rounds; NaN where not measured.

    The last entries are the certificate's. Earlier ones come from the descent's fast arithmetic.
    """

    violation: Floats
    gap: Floats

    @classmethod
    def worst_of(cls, solutions: Sequence["Solution"], whole: Certificate) -> "Rounds":
        """A batch that ends early keeps its last values."""
        batches = {id(one.rounds): one.rounds for one in solutions if one.rounds}.values()
        worst = np.zeros((2, max((len(one.gap) for one in batches), default=1)))
        for one in batches:
            held = np.array(one).take(np.arange(worst.shape[1]), axis=1, mode="clip")
            np.maximum(worst, held, out=worst)
        worst[:, -1] = whole.violation, whole.gap
        return cls(worst[0], worst[1])


@dataclass
class Solution:
    """The decision function Σ coefficientᵢ K(rowᵢ, x) + intercept, once divided by `margin`."""

    rows: Indices
    coefficients: Floats
    intercept: float
    #: ρ for a free margin, and 0 if that cannot be told from zero; 1 for every other form.
    margin: float
    n_iter: int
    certificate: Certificate
    #: Shared by the problems of one batch.
    rounds: Rounds | None = None
    #: Under a linear kernel, w. On unscaled columns it is more exact than the coefficients' sum.
    weights: Data = None


@dataclass(frozen=True)
class Expansion:
    """Decision functions over shared support vectors, which lie in consecutive runs.

    Run c adds `coefficients[i, run] @ K(run, x)` to output number `outputs[c, i]`.
    """

    coefficients: Floats
    offsets: Indices
    outputs: Indices
    intercepts: Floats
