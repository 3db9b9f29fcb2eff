"""Reads the text of a formula. Python never sees it.

sum     = product {("+" | "-") product}
product = signed {("*" | "/") signed}
signed  = ("+" | "-") signed | atom [("**" | "^") signed]
atom    = number | constant | variable | [function] "(" sum ")"
"""

import re
from collections.abc import Callable

import numpy as np

from widemargin.cli.formula import FUNCTIONS, OPERATORS, Formula, Operation, Rule

MAX_LENGTH = 10_000
# A level of nesting takes six of the thousand frames that Python allows.
MAX_DEPTH = 100
CONSTANTS = {"e": np.e, "pi": np.pi}
SYNONYMS = {"^": "**", "−": "-", "×": "*", "·": "*", "ln": "log"} | {
    f"arc{name}": f"a{name}" for name in FUNCTIONS if f"a{name}" in FUNCTIONS
}

NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
NAME = re.compile(r"[^\W\d]\w*")
VARIABLE = re.compile(r"([^\W\d_])(?:_?([0-9]{1,9}))?")
TOKEN = re.compile(rf"{NUMBER.pattern}|{NAME.pattern}|\*\*|\S")

Operand = int | np.float64


def parse(text: str) -> Formula:
    """The variables are ordered by letter and then by number: x2 comes before x10."""
    if len(text) > MAX_LENGTH:
        raise ValueError(
            f"The expression has {len(text):,} characters; the limit is {MAX_LENGTH:,}."
        )
    return _Parser([SYNONYMS.get(token, token) for token in TOKEN.findall(text)]).formula()


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        order = {}
        for name in filter(NAME.fullmatch, tokens):
            if name in FUNCTIONS or name in CONSTANTS:
                continue
            if not (match := VARIABLE.fullmatch(name)):
                raise ValueError(
                    f"Unknown name {name[:40]!r}. A variable is a letter and perhaps a number, "
                    f"like x or w2; the other names are {', '.join([*CONSTANTS, *FUNCTIONS])}."
                )
            order[name] = (match[1], int(match[2] or -1))
        self._variables = sorted(order, key=order.__getitem__)
        self._operations: list[Operation] = []
        self._unread, self._depth = ["", *reversed(tokens)], 0

    def formula(self) -> Formula:
        self._sum()
        self._expect("", "an operator such as *")
        if not self._variables:
            raise ValueError("The expression has no variable, such as x.")
        return Formula(self._variables, self._operations)

    def _sum(self) -> Operand:
        return self._chain(("+", "-"), self._product)

    def _product(self) -> Operand:
        return self._chain(("*", "/"), self._signed)

    def _chain(self, operators: tuple[str, ...], read: Callable[[], Operand]) -> Operand:
        left = read()
        while operator := self._take(*operators):
            left = self._apply(OPERATORS[operator], left, read())
        return left

    def _signed(self) -> Operand:
        if self._depth > MAX_DEPTH:
            raise ValueError(f"The expression is nested more than {MAX_DEPTH} deep.")
        self._depth += 1
        if sign := self._take("+", "-"):
            operand = self._apply(OPERATORS[sign], np.float64(0), self._signed())
        else:
            operand = self._atom()
            if self._take("**"):
                operand = self._apply(OPERATORS["**"], operand, self._signed())
        self._depth -= 1
        return operand

    def _atom(self) -> Operand:
        token = self._unread[-1]
        if token in self._variables:
            return self._variables.index(self._unread.pop())
        if token in CONSTANTS or NUMBER.fullmatch(token):
            return _finite(np.float64(CONSTANTS.get(token, self._unread.pop())))
        function = self._take(*FUNCTIONS)
        self._expect("(", f"( after {function}" if function else "a number, a name or (")
        inside = self._sum()
        self._expect(")", "an operator or )")
        return self._apply(FUNCTIONS[function], inside) if function else inside

    def _apply(self, rule: Rule, *operands: Operand) -> Operand:
        if not any(isinstance(operand, int) for operand in operands):
            with np.errstate(all="ignore"):  # In float64, where 9**9**9 overflows at once.
                return _finite(rule(*operands)[0])
        self._operations.append(Operation(rule, operands))
        return len(self._variables) + len(self._operations) - 1

    def _take(self, *tokens: str) -> str | None:
        return self._unread.pop() if self._unread[-1] in tokens else None

    def _expect(self, token: str, wanted: str) -> None:
        if self._take(token) is None:
            found = repr(self._unread[-1][:40]) if self._unread[-1] else "its end"
            raise ValueError(f"Expected {wanted} in the expression, and found {found}.")


def _finite(constant: np.float64) -> np.float64:
    if not np.isfinite(constant):
        raise ValueError("A constant in the expression is undefined or too large for float64.")
    return constant
