import numpy as np
import pytest

from widemargin.cli.expression import MAX_DEPTH, MAX_LENGTH, parse
from widemargin.cli.formula import FUNCTIONS
from widemargin.optimize import check_gradient


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("x", 3),
        ("-x**2", -9),
        ("2^x^2", 512),
        ("2**-x", 1 / 8),
        ("x - 1 - 1", 1),
        ("12 / x / 2", 2),
        ("1 + 2*x^2", 19),
        ("(-x)**3", -27),
        ("1.5e1*x + .5", 45.5),
        ("ln(e) + cos(pi*x)", 0),
        ("log10(x + 997) × log2(x + 5) − cbrt(−9·x)", 12),
        ("log1p(expm1(x)) + arcsinh(sinh(x)) + acosh(cosh(x)) + atanh(tanh(x))", 12),
        ("(" * MAX_DEPTH + "x" + ")" * MAX_DEPTH, 3),
        ("+".join(["x"] * (MAX_LENGTH // 2)), 15_000),
    ],
    ids=lambda value: str(value)[:20],
)
def test_reads_as_mathematics_does(text, value):
    assert parse(text).value(np.array([3.0])) == pytest.approx(value)


def test_variables_are_ordered_by_letter_and_number():
    assert parse("y + x10 + x2 + a").variables == ["a", "x2", "x10", "y"]


@pytest.mark.parametrize(
    "text",
    [
        *(f"y * {name}(x*y - y/4 + {int(name == 'acosh')})" for name in FUNCTIONS),
        "x**y / (x - y)**3 - 2**x * x*x",
    ],
)
def test_derivatives_agree_with_differences(text):
    formula, point = parse(text), np.array([0.9, 0.7])
    assert check_gradient(formula.value, formula.gradient, point, tol=1e-8)
    for i in range(2):
        assert check_gradient(
            lambda x, i: formula.gradient(x)[i],
            lambda x, i: formula.hessian(x)[i],
            point,
            args=(i,),
        )


def test_derivatives_of_powers_are_exact_at_zero():
    formula, zero = parse("x**0 + 3*x**1 + 5*x**2 + x**3"), np.zeros(1)
    assert (formula.value(zero), formula.gradient(zero)[0], formula.hessian(zero)[0, 0]) == (
        1,
        3,
        10,
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("foo(x)", "Unknown name 'foo'"),
        ("__import__('os')", "Unknown name '__import__'"),
        ("x.real", "Unknown name 'real'"),
        ("x[0]", r"found '\['"),
        ("2x", r"operator such as \*"),
        ("sin x", r"\( after sin"),
        ("(x", "its end"),
        ("", "its end"),
        ("1 + 2", "no variable"),
        ("9**9**9 + x", "too large"),
        ("x + 1e999", "too large"),
        ("x + 1/0", "undefined"),
        ("x+" * MAX_LENGTH, "the limit is 10,000"),
        ("(" * 4000 + "x" + ")" * 4000, "nested"),
        ("-" * 4000 + "x", "nested"),
        ("x^" * 4000 + "x", "nested"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_text_is_refused_with_its_cause(text, words):
    with pytest.raises(ValueError, match=words):
        parse(text)
