"""From a method's name and SciPy-style options to a step rule and a stopping rule."""

import math
from collections.abc import Mapping
from typing import Any

from widemargin.optimize.arguments import share, tolerance, warn_of_unread, whole_number
from widemargin.optimize.directions import Adam, Direction, Momentum, Nesterov
from widemargin.optimize.objective import Objective
from widemargin.optimize.quasi_newton import BFGS, LBFGS, Secant
from widemargin.optimize.schedules import check_rate
from widemargin.optimize.steps import AutomaticRate, GivenRate, Searching, StepRule
from widemargin.optimize.stopping import Stopping
from widemargin.optimize.trust_region import TrustRegion

RATE_METHODS = ("gd", "momentum", "nesterov", "adam")
METHODS = (*RATE_METHODS, "newton", "bfgs", "lbfgs")
ALIASES = {
    "gradient-descent": "gd",
    "l-bfgs": "lbfgs",
    "l-bfgs-b": "lbfgs",
    "newton-cg": "newton",
    **{f"trust-{kind}": "newton" for kind in ("constr", "exact", "krylov", "ncg", "region")},
}

DEFAULT_TOL = 1e-7
DEFAULT_MAX_ITER = 20_000
# Up to this many variables, 2n gradients for a Hessian are repaid: Newton's method needs
# far fewer iterations than BFGS, and is less often led astray by badly scaled variables.
NEWTON_LIMIT = 10
# Up to this many variables a BFGS update costs no more than the Python around it.
BFGS_LIMIT = 100
# L-BFGS keeps as many pairs as fit in this many numbers (2 MB), within these limits: more pairs
# save evaluations, and cost little time while they stay in the processor's cache.
PAIR_BUDGET = 2**18
FEWEST_PAIRS, MOST_PAIRS = 10, 30


def configure(
    objective: Objective, method: str | None, tol: float | None, options: Mapping[str, Any]
) -> tuple[StepRule, Stopping]:
    name = _best_method(objective, options) if method is None else canonical_name(method)
    unread = {key: value for key, value in options.items() if value is not None and key != "disp"}
    rule, stopping = _step_rule(objective, name, unread), _stopping(tol, unread)
    warn_of_unread(name, unread, stacklevel=4)
    return rule, stopping


def canonical_name(method: str) -> str:
    name = str(method).lower().replace("_", "-")
    name = ALIASES.get(name, name)
    if name not in METHODS:
        raise ValueError(
            f"There is no method {method!r}. Choose from {', '.join(METHODS)}; SciPy's BFGS, "
            "L-BFGS-B, Newton-CG and trust-* name the last three."
        )
    return name


def first_order(name: str, options: dict[str, Any], has_rate: bool = True) -> Direction:
    """The direction of a method that takes a rate. It removes the options that it reads."""
    if name == "adam":
        return Adam(
            share("beta1", options.pop("beta1", 0.9)), share("beta2", options.pop("beta2", 0.999))
        )
    if name in ("momentum", "nesterov"):
        is_fixed = has_rate or "momentum" in options
        momentum = share("momentum", options.pop("momentum", 0.9)) if is_fixed else None
        return (Momentum if name == "momentum" else Nesterov)(momentum)
    return Direction()


def _best_method(objective: Objective, options: Mapping[str, Any]) -> str:
    if options.get("rate") is not None:
        return "gd"
    if objective.box:
        return "lbfgs"
    is_tiny = objective.size <= NEWTON_LIMIT
    if objective.has_hessian or objective.has_products or is_tiny:
        return "newton"
    return "bfgs" if objective.size <= BFGS_LIMIT else "lbfgs"


def _step_rule(objective: Objective, name: str, options: dict[str, Any]) -> StepRule:
    if name == "newton":
        return TrustRegion(objective)
    if name == "bfgs":
        return Searching(objective, BFGS())
    if name == "lbfgs":
        pairs = min(max(PAIR_BUDGET // (2 * objective.size), FEWEST_PAIRS), MOST_PAIRS)
        pairs = whole_number("maxcor", options.pop("maxcor", pairs), least=1)
        return Searching(objective, LBFGS(objective.size, pairs))
    if "rate" in options:
        check_rate(options["rate"])
        return GivenRate(objective, first_order(name, options), options.pop("rate"))
    if name == "gd":
        return Searching(objective, Secant())
    return AutomaticRate(objective, first_order(name, options, has_rate=False))


def _stopping(tol: float | None, options: dict[str, Any]) -> Stopping:
    tols = [] if tol is None else [tolerance("tol", tol)]
    if "xtol" in options:
        tols.append(tolerance("xtol", options.pop("xtol")))
    if "ftol" in options:
        tols.append(math.sqrt(tolerance("ftol", options.pop("ftol"))))
    maxfun = options.pop("maxfun", math.inf)
    return Stopping(
        tol=max(min(tols, default=DEFAULT_TOL), 1e-16),
        max_iter=whole_number("maxiter", options.pop("maxiter", DEFAULT_MAX_ITER)),
        max_evaluations=maxfun if maxfun == math.inf else whole_number("maxfun", maxfun),
        gtol=tolerance("gtol", options.pop("gtol")) if "gtol" in options else None,
    )
