"""Start a fit from the multipliers of the last. Any feasible start leads to the same optimum."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from widemargin.arrays import Floats, Indices, as_dense
from widemargin.estimators.merging import MergedRows
from widemargin.problem import DualProblem
from widemargin.solvers.formulations import fill

#: Multipliers grow with their bounds if at least this share of them were at one.
MOSTLY_BOUNDED = 0.5
#: A difference of this share is rounding, which must not free a variable from its bound.
ROUNDING = 1e-13


def resumption(
    model: Any, merged: MergedRows, rows: Indices, runs: Indices, n_runs: int
) -> Callable[[DualProblem], DualProblem]:
    """Return the function that gives a problem the model's last coefficients as its start.

    `rows` and `runs` are each merged row's number in the engine's data, and its run.
    """
    if not (model.warm_start and hasattr(model, "_fitted_cost")) or len(model.n_support_) != n_runs:
        return lambda problem: problem
    if np.isinf(model._cost):  # It is posed in other units, or at several costs.
        return lambda problem: problem
    coefficients = merged.join(model.support_, as_dense(model.dual_coef_))
    growth = model._cost / model._fitted_cost

    def resume(problem: DualProblem) -> DualProblem:
        columns = np.searchsorted(rows, problem.rows)
        first, second = runs[columns].min(), runs[columns].max()
        beta = coefficients[np.where(runs[columns] == first, max(second - 1, 0), first), columns]
        beta = np.where(problem.upper > 0, np.maximum(beta, 0), np.minimum(beta, 0))
        if not beta.any():
            return problem
        return replace(problem, start=_with_sums_kept(problem, _rescaled(problem, beta, growth)))

    return resume


def _rescaled(problem: DualProblem, beta: Floats, growth: float) -> Floats:
    """β within the problem's bounds, which are `growth` times what they were."""
    if problem.start is not None and not problem.form.has_twins:  # Their total is fixed.
        growth = np.abs(problem.start).sum() / np.abs(beta).sum()
    limits = problem.lower + problem.upper
    is_bounded = np.isclose(beta * growth, limits, rtol=ROUNDING, atol=0)
    is_mostly_free = is_bounded.sum() < MOSTLY_BOUNDED * np.count_nonzero(beta)
    if problem.start is None and is_mostly_free and growth > 1:
        return beta.clip(problem.lower, problem.upper)
    return np.where(is_bounded, limits, beta * growth).clip(problem.lower, problem.upper)


def _with_sums_kept(problem: DualProblem, beta: Floats) -> Floats:
    """Give each group the sum that the problem fixes, moving the free variables first."""
    group = np.zeros(len(beta), bool) if problem.group is None else problem.group
    excess = beta if problem.start is None else beta - problem.start
    order = np.argsort((beta == problem.lower) | (beta == problem.upper), kind="stable")
    for members in (order[~group[order]], order[group[order]]):
        surplus = excess[members].sum()
        if abs(surplus) <= ROUNDING * np.abs(beta[members]).sum():
            continue
        bounds = (problem.lower if surplus > 0 else problem.upper)[members]
        room = np.abs(beta[members] - bounds)
        moves = fill(room, abs(surplus))
        beta[members] = np.where(moves == room, bounds, beta[members] - np.sign(surplus) * moves)
    return beta
