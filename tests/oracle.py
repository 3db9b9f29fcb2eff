"""The gap and the violation of a fitted model, in plain float64 from its public attributes alone.

Nothing here uses the package: each primal is written out as the textbooks state it.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse
from scipy.spatial.distance import cdist


class Truth(NamedTuple):
    primal: float
    dual: float
    gap: float
    violation: float


def dense(X):
    return X.toarray() if sparse.issparse(X) else np.asarray(X, dtype=float)


def gram(model, A, B, X, weights=None):
    """K(A, B) for a model trained on X."""
    gamma = model.gamma
    if gamma == "scale":
        mean = np.average(X.mean(axis=1), weights=weights)
        gamma = 1 / (X.shape[1] * np.average(((X - mean) ** 2).mean(axis=1), weights=weights))
    elif gamma == "auto":
        gamma = 1 / X.shape[1]
    if model.kernel == "rbf":
        return np.exp(-gamma * cdist(A, B, "sqeuclidean"))
    products = A @ B.T
    if model.kernel == "poly":
        return (gamma * products + model.coef0) ** model.degree
    return np.tanh(gamma * products + model.coef0) if model.kernel == "sigmoid" else products


def pair_coefficients(model, n_rows):
    """Yield each pair's positive class, its negative class, and every row's coefficient."""
    coef, ends = dense(model.dual_coef_), np.r_[0, np.cumsum(model.n_support_)]
    for a, b in itertools.combinations(range(len(model.classes_)), 2):
        beta = np.zeros(n_rows)
        beta[model.support_[ends[a] : ends[a + 1]]] = coef[b - 1, ends[a] : ends[a + 1]]
        beta[model.support_[ends[b] : ends[b + 1]]] = coef[a, ends[b] : ends[b + 1]]
        yield *model.classes_[[a, b] if len(model.classes_) > 2 else [b, a]], beta


def recompute(model, X, y=None, weights=None):
    """Return a Truth for each of the model's problems."""
    X = dense(X)
    omega = np.ones(len(X)) if weights is None else np.asarray(weights, dtype=float)

    def expansion(rows, beta):
        support = np.flatnonzero(beta)
        parts = np.array_split(rows, 1 + len(rows) // 2000)
        return np.concatenate(
            [gram(model, X[r], X[support], X, weights) @ beta[support] for r in parts]
        )

    if hasattr(model, "classes_"):
        truths = []
        omega = omega * model.class_weight_[np.searchsorted(model.classes_, y)]
        pairs = pair_coefficients(model, len(X))
        for (positive, negative, beta), b in zip(pairs, model.intercept_, strict=True):
            rows = np.flatnonzero(((y == positive) | (y == negative)) & (omega > 0))
            signs = np.where(y[rows] == positive, 1.0, -1.0)
            f = expansion(rows, beta)
            truths.append(_classifier(model, signs, omega[rows], beta[rows], f, b))
        return truths
    beta, rows = np.zeros(len(X)), np.flatnonzero(omega)
    beta[model.support_] = dense(model.dual_coef_)[0]
    known = omega[rows], beta[rows], expansion(rows, beta), model.intercept_[0]
    return [_one_class(model, *known) if y is None else _regressor(model, y[rows], *known)]


def _truth(primal, dual, violation):
    size = max(abs(primal), abs(dual))
    return Truth(primal, dual, (primal - dual) / size if size else 0.0, max(violation, 0))


def _violation(gradient, beta, lower, upper):
    assert (lower * (1 + 1e-9) <= beta).all()
    assert (beta <= upper * (1 + 1e-9)).all()
    falls = beta > np.where(lower < 0, lower * (1 - 1e-9), 0)
    rises = beta < np.where(upper > 0, upper * (1 - 1e-9), 0)
    return gradient[falls].max(initial=-np.inf) - gradient[rises].min(initial=np.inf)


def _classifier(model, signs, omega, beta, f, b):
    alpha = signs * beta
    assert abs(beta.sum()) <= 1e-9 * alpha.sum()
    # A ν-SVC is the C-SVC whose C is 1/ρ, and its multipliers add up to νΣω/ρ.
    costs = omega * (model.C if hasattr(model, "C") else alpha.sum() / (model.nu * omega.sum()))
    norm = beta @ f

    def primal(s):
        return s * s * norm / 2 + costs @ np.maximum(0, 1 - s * signs * (f + b))

    best = primal(1)
    if norm > 0:
        for bounds in (0, np.sqrt(2 * primal(0) / norm)), (0.99, 1.01):
            found = optimize.minimize_scalar(primal, bounds=bounds, options={"xatol": 1e-13})
            best = min(best, found.fun)
    box = np.minimum(signs * costs, 0), np.maximum(signs * costs, 0)
    return _truth(best, alpha.sum() - norm / 2, _violation(f - signs, beta, *box))


def _regressor(model, targets, omega, beta, f, b):
    assert abs(beta.sum()) <= 1e-9 * np.abs(beta).sum()
    costs, errors, norm = model.C * omega, np.abs(f + b - targets), beta @ f
    spread = np.sqrt(np.cov(targets, aweights=omega, ddof=0)) or 1.0
    above = f - targets, np.maximum(beta, 0), 0 * costs, costs
    below = f - targets, np.minimum(beta, 0), -costs, 0 * costs
    if hasattr(model, "nu"):
        budget = model.nu * costs.sum()
        assert np.abs(beta).sum() <= budget * (1 + 1e-9)
        order = np.argsort(-errors)  # The best ε leaves a share ν of the cost outside the tube.
        inside = order[costs[order].cumsum() > budget]
        epsilon = errors[inside[0]] if len(inside) else 0.0
        primal = norm / 2 + budget * epsilon + costs @ np.maximum(0, errors - epsilon)
        violation = max(_violation(*above), _violation(*below))
        return _truth(primal, targets @ beta - norm / 2, violation / spread)
    primal = norm / 2 + costs @ np.maximum(0, errors - model.epsilon)
    dual = targets @ beta - model.epsilon * np.abs(beta).sum() - norm / 2
    gradient, *rest = (np.r_[a, b] for a, b in zip(above, below, strict=True))
    gradient += np.repeat([model.epsilon, -model.epsilon], len(f))
    return _truth(primal, dual, _violation(gradient, *rest) / spread)


def _one_class(model, omega, beta, f, b):
    mass, norm = model.nu * omega.sum(), beta @ f
    assert abs(beta.sum() - mass) <= 1e-9 * mass
    primal = norm / 2 + b * mass + omega @ np.maximum(0, -b - f)
    return _truth(primal, -norm / 2, _violation(f, beta, 0 * omega, omega) / mass)


def assert_true_certificate(model, X, y=None, weights=None, converged=True):
    """Every figure of the certificate is within a tenth of tol of the truth."""
    certificate, slack = model.certificate_, model.tol / 10
    truths = recompute(model, X, y, weights)
    for claim, truth in zip(certificate.problems, truths, strict=True):
        size = max(abs(truth.primal), abs(truth.dual))
        assert abs(claim.gap - truth.gap) <= slack, (claim, truth)
        assert abs(claim.violation - truth.violation) <= slack, (claim, truth)
        assert abs(claim.primal - truth.primal) <= slack * size, (claim, truth)
        assert abs(claim.dual - truth.dual) <= slack * size, (claim, truth)
        assert not claim.converged or max(truth.gap, truth.violation) <= model.tol, (claim, truth)
    assert certificate.gap == max(claim.gap for claim in certificate.problems)
    assert certificate.violation == max(claim.violation for claim in certificate.problems)
    assert certificate.converged == converged, certificate


def assert_published(margins, percent):
    """The optimum's margins on a test set give an accuracy that LIBSVM printed.

    LIBSVM stops at a violation of 1e-3, so it puts a row that near the boundary on either side.
    One row of svmguide1 is 2e-4 on the wrong side at the optimum, and right in the published run.
    """
    surely, possibly = ((margins > edge).sum() for edge in (1e-3, -1e-3))
    assert possibly - surely <= 2
    assert surely <= round(percent * len(margins) / 100) <= possibly
