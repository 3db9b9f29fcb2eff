"""Minimising any smooth function, with a true verdict on the point that was found."""

from widemargin.optimize.checks import GradientCheck, check_gradient, classify_point
from widemargin.optimize.history import History
from widemargin.optimize.many_starts import Minima, multistart
from widemargin.optimize.methods import METHODS
from widemargin.optimize.minibatch import minimize_sum
from widemargin.optimize.minimizing import maximize, minimize
from widemargin.optimize.result import Progress, Result, Verdict
from widemargin.optimize.schedules import cosine_decay, exponential_decay, inverse_time_decay
from widemargin.optimize.textbook import gradient_descent

__all__ = [
    "METHODS",
    "GradientCheck",
    "History",
    "Minima",
    "Progress",
    "Result",
    "Verdict",
    "check_gradient",
    "classify_point",
    "cosine_decay",
    "exponential_decay",
    "gradient_descent",
    "inverse_time_decay",
    "maximize",
    "minimize",
    "minimize_sum",
    "multistart",
]
