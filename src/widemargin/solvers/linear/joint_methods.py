"""Coordinate ascent and the method of multipliers, for Crammer and Singer's problem."""

import itertools
from collections.abc import Iterator

import numpy as np
import scipy  # Its `optimize` is slow to load, and this way loads on first use.

from widemargin.arrays import Floats, Indices, Mask
from widemargin.solvers.linear import simplex
from widemargin.solvers.linear.automatic import HINGE_STEPS, Automatic
from widemargin.solvers.linear.budget import Budget
from widemargin.solvers.linear.coordinates import ROUND_GAIN, intercept_coupling
from widemargin.solvers.linear.crammer_singer import JointProblem, violations
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.multipliers import HEADROOM, Band
from widemargin.solvers.linear.newton import FLAT_ENOUGH, LEAST_CURVATURE, MOST_STEPS
from widemargin.solvers.linear.problem import Estimate, Point
from widemargin.solvers.linear.pursuit import Outcome, pursue
from widemargin.solvers.linear.systems import MOST_UNKNOWNS, solve_by_cholesky, solve_by_products


def solve_jointly(design: Design, labels: Indices, costs: Floats, budget: Budget) -> Outcome:
    """The model has a row for each class. `labels` count from 0, and leave no class out."""
    problem = JointProblem.of(design, labels, costs)
    automatic = Automatic(design)
    estimates = automatic.combine(
        lambda passes: _ascend(problem, budget, passes),
        lambda basis, start: _stages(JointProblem.of(basis, labels, costs), budget, start),
        automatic.trial_passes(design.height, problem.own.shape[1], HINGE_STEPS),
        budget,
    )
    outcome = pursue(estimates, problem.measure, budget)
    return outcome._replace(point=Point(outcome.point.model.T, outcome.point.beta))


def _ascend(problem: JointProblem, budget: Budget, passes: float) -> Iterator[Estimate]:
    design, own, costs = problem.design, problem.own, problem.costs
    gain, inertia = intercept_coupling(design, costs.sum())
    model, shares = np.zeros((design.width + 1, own.shape[1])), own.copy()
    intercepts, rng = np.zeros(own.shape[1]), np.random.default_rng(0)
    state = own.argmax(axis=1), costs, design.square_norms, shares, model, intercepts, gain
    active, violation = problem.rows, 1.0
    while True:
        worst, most = np.inf, budget.spent + passes
        while worst > ROUND_GAIN * violation and budget.spent < most and not budget.ending:
            intercepts[:] = gain * (costs @ (own - shares) + inertia * intercepts)
            worst = simplex.sweep(design.matrix, rng.permutation(active), *state)
            budget.spend(len(active) / design.height + 0.01)
        model[-1] = intercepts / (design.constant or 1)
        scores = problem.scores(model)
        violation = violations(scores, shares).max()
        active = _unsettled(scores, shares, violation)
        yield Estimate(Point(model.copy(), shares.copy()), violation)


def _stages(problem: JointProblem, budget: Budget, start: Estimate | None) -> Iterator[Estimate]:
    zeros = np.zeros((problem.design.width + 1, problem.own.shape[1]))
    (model, shares), violation = start or Estimate(Point(zeros, problem.own), np.inf)
    band, scores = Band.first(violation), problem.scores(model)
    while True:
        near = _unsettled(scores, shares, band.reach)
        gives = _gives(problem, shares, band.width)[near]
        wanted = shares[near] + scores[near] / gives
        shares = shares.copy()
        shares[near] = problem.own[near]
        held = problem.combine(problem.own - shares)
        stage = problem.take(near), wanted, gives, model, held
        model, shares[near] = _descend(*stage, band.accuracy, budget)
        before, scores = scores, problem.scores(model)
        violation = violations(scores, shares).max()
        yield Estimate(Point(model, shares), violation)
        band = band.following(violation, np.abs(scores - before).mean())


def _gives(problem: JointProblem, shares: Floats, width: float) -> Floats:
    """A column of each row's width. A cost far beyond every β would make it stiff for nothing."""
    given = problem.costs * (shares * (1 - problem.own)).sum(axis=1)
    largest = given.max() or 1 / (problem.design.square_norms.mean() or 1.0)
    return width * np.maximum(problem.costs / (HEADROOM * largest), 1)[:, None]


def _unsettled(scores: Floats, shares: Floats, reach: float) -> Indices:
    """The rows in which more than one class has a share, or is within reach of one."""
    in_play = (shares > 0) | (scores >= scores.max(axis=1, keepdims=True) - reach)
    return np.flatnonzero(in_play.sum(axis=1) > 1)


def _descend(
    problem: JointProblem,
    wanted: Floats,
    gives: Floats,
    model: Floats,
    held: Floats,
    accuracy: float,
    budget: Budget,
) -> Point:
    """Newton's method, where the shares are the projection of `wanted`."""
    ridge, shares = problem.design.ridge[:, None], _project(wanted)
    stiffness = problem.costs / gives[:, 0]
    for _ in range(MOST_STEPS):
        if not len(shares) or not budget.take_step():
            break
        gradient = ridge * model - held - problem.combine(problem.own - shares)
        curved = np.flatnonzero(np.count_nonzero(shares, axis=1) > 1)
        bent = problem.take(curved)._replace(costs=stiffness[curved])
        floor = LEAST_CURVATURE * stiffness.min()
        step = _newton_step(bent, shares[curved] > 0, gradient, floor, budget)
        if not (slope := float(np.vdot(gradient, step))) < 0:
            break
        moves = problem.decide(step)
        rates, weights = moves / gives, problem.costs[:, None] * moves
        length = _search(wanted, shares, rates, weights, slope, (ridge * step**2).sum())
        model, wanted = model + length * step, wanted + length * rates
        before, shares = shares, _project(wanted)
        if -slope <= accuracy**2 * bent.costs.sum() or np.array_equal(before > 0, shares > 0):
            break
    return Point(model, shares)


def _newton_step(
    problem: JointProblem, support: Mask, gradient: Floats, floor: float, budget: Budget
) -> Floats:
    """A row curves the objective, by its cost, along each difference of classes that share it."""
    design, (size, classes) = problem.design, gradient.shape
    counts, stiffness = support.sum(axis=1), problem.costs
    ridge = np.tile(np.where(design.ridge, design.ridge, floor), classes)
    if gradient.size <= MOST_UNKNOWNS:
        blocks = np.zeros((classes, size, classes, size))
        for first, second in itertools.combinations(range(classes), 2):
            if len(both := np.flatnonzero(support[:, first] & support[:, second])):
                gram = np.zeros((size, size))
                design.add_gram(problem.rows[both], stiffness[both] / counts[both], gram)
                blocks[first, :, first] += gram
                blocks[second, :, second] += gram
                blocks[second, :, first] -= gram + np.tril(gram, -1).T
        step = solve_by_cholesky(blocks.reshape(gradient.size, -1), ridge, gradient.T.ravel())
    else:

        def product(vector: Floats) -> Floats:
            moves = problem.decide(vector.reshape(classes, size).T) * support
            moves -= support * (moves.sum(axis=1) / counts)[:, None]
            return problem.combine(moves).T.ravel()

        diagonal = np.tile(design.gram_diagonal(problem.rows, stiffness / classes), classes)
        step = solve_by_products(product, diagonal, ridge, gradient.T.ravel(), budget)
    # Adding one function to every class changes no loss, and the penalty wants their mean at 0.
    step = step.reshape(classes, size).T
    return step - step.mean(axis=1, keepdims=True)


def _search(
    wanted: Floats, shares: Floats, rates: Floats, weights: Floats, slope: float, bending: float
) -> float:
    """The length at which the slope along the step is about zero."""

    def derivative(length: float) -> float:
        changes = _project(wanted + length * rates) - shares
        value = slope + length * bending + np.vdot(weights, changes)
        return 0.0 if FLAT_ENOUGH * slope <= value <= FLAT_ENOUGH * bending * length else value

    if not derivative(1.0) > 0:
        return 1.0
    return scipy.optimize.brentq(derivative, 0, 1, xtol=1e-300, rtol=1e-6, disp=False)


def _project(wanted: Floats) -> Floats:
    shares = np.empty(wanted.shape)
    simplex.project(np.ascontiguousarray(wanted), shares)
    return shares
