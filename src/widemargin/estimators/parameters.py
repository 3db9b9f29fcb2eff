"""What each parameter may be."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator


class ParameterError(ValueError, TypeError):
    """Both kinds at once, as scikit-learn's own is, so that either `except` keeps working."""


class Rule(NamedTuple):
    allows: Callable[[Any], bool]
    wording: str

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            lambda value: self.allows(value) or other.allows(value),
            f"{self.wording} or {other.wording}",
        )


def number(test: Callable[[Any], bool], wording: str, kind: type = Real) -> Rule:
    return Rule(lambda value: isinstance(value, kind) and test(value), wording)


def one_of(*options: str) -> Rule:
    wording = ", ".join(map(repr, options))
    return Rule(
        lambda value: isinstance(value, str) and value in options,
        wording if len(options) == 1 else f"one of {wording}",
    )


NONE = Rule(lambda value: value is None, "None")
FLAG = Rule(lambda value: isinstance(value, bool | np.bool_), "True or False")
POSITIVE = number(lambda x: 0 < x < math.inf, "a finite number above 0")
NOT_NEGATIVE = number(lambda x: 0 <= x < math.inf, "a finite number of 0 or more")
COUNT = number(lambda n: n >= 0, "a whole number of 0 or more", Integral)
KERNELS = one_of("linear", "poly", "rbf", "sigmoid", "precomputed")

RULES = {
    "C": POSITIVE,
    "nu": number(lambda x: 0 < x <= 1, "a number above 0 and at most 1"),
    "epsilon": NOT_NEGATIVE,
    "kernel": KERNELS | Rule(callable, "a callable"),
    "degree": COUNT,
    "gamma": one_of("scale", "auto") | NOT_NEGATIVE,
    "coef0": number(math.isfinite, "a finite number"),
    "shrinking": FLAG,
    "probability": FLAG | one_of("deprecated"),
    "tol": POSITIVE,
    "cache_size": POSITIVE,
    "class_weight": one_of("balanced") | Rule(lambda v: isinstance(v, Mapping), "a dict") | NONE,
    "verbose": FLAG | COUNT,
    "max_iter": COUNT | number(lambda n: n == -1, "-1", Integral),
    "max_time": number(lambda x: x > 0, "a number of seconds above 0") | NONE,
    "n_jobs": number(lambda n: n != 0, "a whole number other than 0", Integral) | NONE,
    "decision_function_shape": one_of("ovr", "ovo"),
    "break_ties": FLAG,
    "random_state": COUNT
    | Rule(lambda value: isinstance(value, np.random.RandomState), "a RandomState")
    | NONE,
}


def check_parameters(estimator: BaseEstimator, rules: Mapping[str, Rule] = RULES) -> None:
    for name, value in vars(estimator).items():
        if name in rules and not rules[name].allows(value):
            raise ParameterError(
                f"The {name!r} parameter of {type(estimator).__name__} must be "
                f"{rules[name].wording}. Got {value!r} instead."
            )


def keep_parameters(estimator: BaseEstimator, arguments: Mapping[str, Any]) -> None:
    """Store each argument of `__init__` under its own name, as scikit-learn requires."""
    vars(estimator).update({name: value for name, value in arguments.items() if name != "self"})
