"""Each model, stated as the one dual problem that the solver knows."""

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.problem import DualProblem, Form


class HardMargin(DualProblem):
    """A free margin whose bounds are out of reach, so that no row gets any slack."""


def soft_margin(rows: Indices, signs: Floats, costs: Floats) -> DualProblem:
    """Minimise ½‖w‖² + Σ costᵢ ξᵢ."""
    return DualProblem(Form.SOFT_MARGIN, rows, -signs, *_box(signs * costs))


def soft_margins(
    rows: Indices, signs: Floats, costs: Floats, spans: list[slice]
) -> list[DualProblem]:
    """The same for each span of the rows, with the arithmetic done once for all."""
    whole = soft_margin(rows, signs, costs)
    p, lower, upper = whole.p, whole.lower, whole.upper
    return [DualProblem(whole.form, rows[s], p[s], lower[s], upper[s]) for s in spans]


def nu_margins(
    rows: Indices, signs: Floats, weights: Floats, nu: float, spans: list[slice]
) -> list[DualProblem]:
    """Minimise ½‖w‖² − ρνΣω + Σ ωᵢ ξᵢ over each span, where ξ is measured from the margin ρ."""
    (lower, upper), negative = _box(signs * weights), signs < 0
    capacities = np.array([upper, -lower])
    after, (totals, p) = np.zeros_like(capacities), np.zeros((2, len(rows)))
    for span in spans:
        np.add.accumulate(capacities[:, span], axis=1, out=after[:, span])
        totals[span] = after[0, span.stop - 1] + after[1, span.stop - 1]
    start = np.subtract(*_pour(capacities, after, nu * totals / 2))
    return [
        DualProblem(Form.FREE_MARGIN, rows[s], p[s], lower[s], upper[s], negative[s], start[s])
        for s in spans
    ]


def hard_margin(rows: Indices, signs: Floats) -> HardMargin:
    """Find the nearest points of the classes' hulls. Each class's β adds up to ±1."""
    start, negative = np.zeros(len(rows)), signs < 0
    start[negative.argmin()], start[negative.argmax()] = 1, -1
    # Slack at this bound is dearer than scaling the model up, so the primal never uses it.
    return HardMargin(
        Form.FREE_MARGIN, rows, np.zeros(len(rows)), *_box(4 * signs), negative, start
    )


def epsilon_tube(
    rows: Indices, targets: Floats, costs: Floats, epsilon: float, spread: float
) -> DualProblem:
    """Minimise ½‖w‖² + Σ costᵢ max(0, |f(xᵢ) − tᵢ| − ε)."""
    p = _twins(epsilon - targets, -epsilon - targets)
    return DualProblem(Form.TUBE, rows.repeat(2), p, *_box(_twins(costs, -costs)), unit=spread)


def nu_tube(rows: Indices, targets: Floats, costs: Floats, nu: float, spread: float) -> DualProblem:
    """The same, with ε a variable that costs νΣcost."""
    limits, half = _twins(costs, -costs), fill(costs, nu * costs.sum() / 2)
    p, start = -targets.repeat(2), _twins(half, -half)
    return DualProblem(Form.FREE_TUBE, rows.repeat(2), p, *_box(limits), limits < 0, start, spread)


def one_class(rows: Indices, weights: Floats, nu: float) -> DualProblem:
    """Minimise ½‖w‖² − ρνΣω + Σ ωᵢ max(0, ρ − w·xᵢ)."""
    mass, zeros = nu * weights.sum(), np.zeros(len(rows))
    return DualProblem(Form.ONE_CLASS, rows, zeros, *_box(weights), None, fill(weights, mass), mass)


def _box(limits: Floats) -> tuple[Floats, Floats]:
    return np.minimum(limits, 0), np.maximum(limits, 0)


def _twins(above: Floats, below: Floats) -> Floats:
    return np.array([above, below]).ravel(order="F")


def fill(capacities: Floats, amount: float) -> Floats:
    """Pour an amount into the capacities in turn, leaving no crumb of rounding at either end."""
    return _pour(capacities, capacities.cumsum(), amount)


def _pour(capacities: Floats, after: Floats, amount: Floats | float) -> Floats:
    left = amount - (after - capacities)
    crumb = 1e-13 * amount
    return np.where(left < crumb, 0, np.where(left > capacities - crumb, capacities, left))
