"""ν-SVR, whose tube's half-width ε is a variable that costs `mass` for each unit.

ε becomes the weight of one more column, with no penalty, that holds each variable's side of the
tube. Its cost is the loss of two more rows, which hold nothing else and always miss their target.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from widemargin.solvers.linear.budget import Budget
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.multipliers import stages
from widemargin.solvers.linear.problem import Estimate, LinearProblem, Point

#: A target that no model comes near, in the problem's units.
OUT_OF_REACH = 1e30


def free_tube_stages(
    design: Design, problem: LinearProblem, mass: float, budget: Budget
) -> Iterator[Estimate]:
    """The problem is the tube of no width, on a design with a free intercept."""
    count, ends = len(problem.rows), np.array([-1.0, 1.0])
    joined = LinearProblem(
        rows=np.arange(count + 2),
        targets=np.append(problem.targets, OUT_OF_REACH * problem.unit * ends),
        lower=np.append(problem.lower, [-mass / 2, 0]),
        upper=np.append(problem.upper, [0, mass / 2]),
        softness=np.zeros(count + 2),
        unit=problem.unit,
    )
    sides, X = np.append(np.where(problem.upper > 0, 1.0, -1.0), -ends), design.X[problem.rows]
    if design.is_sparse:
        X = sparse.vstack([X, sparse.csr_array((2, design.width))], format="csr")
        X = sparse.hstack([X, sparse.csr_array(sides[:, None])], format="csr")
    else:
        X = np.column_stack([np.pad(X, ((0, 2), (0, 0))), sides])
    wider = Design(X, None, design.workers)
    wider.ridge[-2] = 0
    start = Estimate(Point(np.zeros(wider.width + 1), np.zeros(count + 2)), np.inf)
    for (model, beta), violation in stages(wider, joined, budget, start):
        yield Estimate(Point(np.delete(model, -2), beta[:count]), violation)
