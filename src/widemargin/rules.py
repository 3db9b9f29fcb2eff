"""Rules for what a parameter may be, each with the wording of its error."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np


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
    kinds = (int, float, kind) if kind is Real else (int, kind)  # An abstract class is slow to ask.
    return Rule(lambda value: isinstance(value, kinds) and test(value), wording)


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
FINITE = number(math.isfinite, "a finite number")


def check_rules(owner: object, rules: Mapping[str, Rule]) -> None:
    defaults = getattr(type(owner).__init__, "__kwdefaults__", None) or {}
    for name, value in vars(owner).items():
        if name not in rules or (name in defaults and value is defaults[name]):
            continue
        if not rules[name].allows(value):
            raise ParameterError(
                f"The {name!r} parameter of {type(owner).__name__} must be "
                f"{rules[name].wording}. Got {value!r} instead."
            )
