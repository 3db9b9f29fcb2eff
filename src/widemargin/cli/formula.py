"""A formula as a list of operations, and its exact derivatives by the chain rule."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import cbrt, cos, cosh, exp, log, sin, sinh, sqrt, tan, tanh

from widemargin.optimize.vectors import Vector

# From its operands to the value, the first partial derivatives, and the second ones row by row.
Rule = Callable[..., tuple[Any, tuple[Any, ...], tuple[Any, ...]]]

FUNCTIONS: dict[str, Rule] = {
    "abs": lambda a: (abs(a), (np.sign(a),), (0,)),
    "acos": lambda a: (np.arccos(a), (-((1 - a * a) ** -0.5),), (-a * (1 - a * a) ** -1.5,)),
    "acosh": lambda a: (np.arccosh(a), ((a * a - 1) ** -0.5,), (-a * (a * a - 1) ** -1.5,)),
    "asin": lambda a: (np.arcsin(a), ((1 - a * a) ** -0.5,), (a * (1 - a * a) ** -1.5,)),
    "asinh": lambda a: (np.arcsinh(a), ((1 + a * a) ** -0.5,), (-a * (1 + a * a) ** -1.5,)),
    "atan": lambda a: (np.arctan(a), (1 / (1 + a * a),), (-2 * a / (1 + a * a) ** 2,)),
    "atanh": lambda a: (np.arctanh(a), (1 / (1 - a * a),), (2 * a / (1 - a * a) ** 2,)),
    "cbrt": lambda a: (cbrt(a), (cbrt(a) ** -2 / 3,), (-2 / 9 * cbrt(a) ** -5,)),
    "cos": lambda a: (cos(a), (-sin(a),), (-cos(a),)),
    "cosh": lambda a: (cosh(a), (sinh(a),), (cosh(a),)),
    "exp": lambda a: (exp(a), (exp(a),), (exp(a),)),
    "expm1": lambda a: (np.expm1(a), (exp(a),), (exp(a),)),
    "log": lambda a: (log(a), (1 / a,), (-1 / a / a,)),
    "log10": lambda a: (np.log10(a), (1 / a / log(10),), (-1 / a / a / log(10),)),
    "log1p": lambda a: (np.log1p(a), (1 / (1 + a),), (-1 / (1 + a) ** 2,)),
    "log2": lambda a: (np.log2(a), (1 / a / log(2),), (-1 / a / a / log(2),)),
    "sin": lambda a: (sin(a), (cos(a),), (-sin(a),)),
    "sinh": lambda a: (sinh(a), (cosh(a),), (sinh(a),)),
    "sqrt": lambda a: (sqrt(a), (0.5 / sqrt(a),), (-0.25 / a / sqrt(a),)),
    "tan": lambda a: (tan(a), (cos(a) ** -2,), (2 * tan(a) / cos(a) ** 2,)),
    "tanh": lambda a: (tanh(a), (cosh(a) ** -2,), (-2 * tanh(a) / cosh(a) ** 2,)),
}


def _power(a: Any, b: Any) -> Any:
    # The factors b and b − 1 come first, so that x**1 and x**0 have derivatives at zero.
    slope = b and b * a ** (b - 1)
    bend = b * (b - 1) and b * (b - 1) * a ** (b - 2)
    mixed = a ** (b - 1) * (1 + b * log(a))
    return a**b, (slope, a**b * log(a)), (bend, mixed, mixed, a**b * log(a) ** 2)


OPERATORS: dict[str, Rule] = {
    "+": lambda a, b: (a + b, (1, 1), (0, 0, 0, 0)),
    "-": lambda a, b: (a - b, (1, -1), (0, 0, 0, 0)),
    "*": lambda a, b: (a * b, (b, a), (0, 1, 1, 0)),
    "/": lambda a, b: (a / b, (1 / b, -a / b / b), (0, -1 / b / b, -1 / b / b, 2 * a / b / b / b)),
    "**": _power,
}


@dataclass(frozen=True)
class Operation:
    """An operand is a float64 constant, or the index of a variable or of an earlier result."""

    rule: Rule
    operands: tuple[int | np.float64, ...]


@dataclass(frozen=True)
class Formula:
    """Indices count the variables first and then the operations; the last one is the value."""

    variables: list[str]
    operations: list[Operation]

    def value(self, x: Vector) -> float:
        return float(self._forward(x)[0][-1])

    def gradient(self, x: Vector) -> Vector:
        return np.array(self._backward(self._forward(x)[1])[: x.size])

    def hessian(self, x: Vector) -> Vector:
        """Each operation adds its own second derivatives, weighted by its effect on the value."""
        steps = self._forward(x)[1]
        effects, gradients = self._backward(steps), list(np.eye(x.size))
        lefts, rights = [np.zeros(x.size)], [np.zeros(x.size)]
        for effect, (inputs, first, second) in zip(effects[x.size :], steps, strict=True):
            gradients.append(np.sum([first[slot] * gradients[i] for slot, i in inputs], axis=0))
            for row, left in inputs:
                for column, right in inputs:
                    if bend := second[row * len(first) + column]:
                        lefts.append(effect * bend * gradients[left])
                        rights.append(gradients[right])
        return np.transpose(lefts) @ np.array(rights)

    def _forward(self, x: Vector) -> tuple[list[Any], list[Any]]:
        """All values, and for each operation its (slot, index) inputs and partial derivatives."""
        values, steps = list(x), []
        with np.errstate(all="ignore"):
            for operation in self.operations:
                operands = operation.operands
                value, first, second = operation.rule(
                    *[values[a] if isinstance(a, int) else a for a in operands]
                )
                values.append(value)
                inputs = [(slot, a) for slot, a in enumerate(operands) if isinstance(a, int)]
                steps.append((inputs, first, second))
        return values, steps

    def _backward(self, steps: list[Any]) -> list[Any]:
        """The derivative of the value with respect to every variable and result."""
        effects = [0.0] * (len(self.variables) + len(steps) - 1) + [1.0]
        for result, (inputs, first, _) in reversed(list(enumerate(steps, len(self.variables)))):
            for slot, index in inputs:
                effects[index] += effects[result] * first[slot]
        return effects
