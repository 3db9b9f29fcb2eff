"""What each parameter may be."""

import re
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from widemargin.rules import (
    COUNT,
    FINITE,
    FLAG,
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    Rule,
    number,
    one_of,
)

KERNELS = one_of("linear", "poly", "rbf", "sigmoid", "precomputed")

RULES = {
    "C": POSITIVE,
    "nu": number(lambda x: 0 < x <= 1, "a number above 0 and at most 1"),
    "epsilon": NOT_NEGATIVE,
    "kernel": KERNELS
    | Rule(lambda v: callable(v) and not isinstance(v, type), "a callable, such as RBF()"),
    "degree": COUNT,
    "gamma": one_of("scale", "auto") | NOT_NEGATIVE,
    "coef0": FINITE,
    "shrinking": FLAG,
    "warm_start": FLAG,
    "probability": FLAG | one_of("deprecated"),
    "tol": POSITIVE,
    "cache_size": POSITIVE,
    "class_weight": one_of("balanced") | Rule(lambda v: isinstance(v, Mapping), "a dict") | NONE,
    "verbose": FLAG | COUNT,
    "max_iter": COUNT | number(lambda n: n == -1, "-1", Integral),
    "max_time": number(lambda x: x > 0, "a number of seconds above 0") | NONE,
    "n_jobs": number(lambda n: n != 0, "a whole number other than 0", Integral) | NONE,
    "device": one_of("cpu", "auto", "cuda")
    | Rule(
        lambda name: bool(re.fullmatch("cuda:[0-9]+", name) if isinstance(name, str) else 0),
        "like 'cuda:1'",
    ),
    "decision_function_shape": one_of("ovr", "ovo"),
    "break_ties": FLAG,
    "random_state": COUNT
    | Rule(lambda value: isinstance(value, np.random.RandomState), "a RandomState")
    | NONE,
}
#: For the estimators that have a hard margin or a hard tube.
UNBOUNDED_RULES = RULES | {"C": number(lambda x: x > 0, "a number above 0, or infinity")}


def keep_parameters(estimator: BaseEstimator, arguments: Mapping[str, Any]) -> None:
    """Store each argument of `__init__` under its own name, as scikit-learn requires."""
    vars(estimator).update({name: value for name, value in arguments.items() if name != "self"})
