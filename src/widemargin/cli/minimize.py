"""`widemargin minimize`: a formula's minimum, or what was found instead."""

import re
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from widemargin.io.atomic import replacing

if TYPE_CHECKING:
    from widemargin.cli.formula import Formula
    from widemargin.optimize import Result

# 1 is for bad input, and Typer uses 2 for bad usage.
EXIT_NO_MINIMUM = 3


def minimize(
    expression: Annotated[str, typer.Argument(help='A formula, such as "x**3 + (x+1)**4".')],
    start: Annotated[
        list[str],
        typer.Option(help="A number for each variable in alphabetical order: 1,0 or x=1,y=0."),
    ],
    method: Annotated[
        str | None,
        typer.Option(help="gd, momentum, nesterov, adam, newton (the default), bfgs or lbfgs."),
    ] = None,
    rate: Annotated[
        float | None,
        typer.Option(help="A fixed rate. Alone or with gd, it runs textbook gradient descent."),
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(min=0, help="The most updates; textbook descent makes exactly this many."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the run in a .png, .svg or .pdf.")
    ] = None,
) -> None:
    """Minimise a formula, and say what kind of point was found.

    The exit status is 0 at a local minimum and 3 for any other verdict.
    """
    from widemargin.cli.expression import parse

    formula = parse(expression)
    result = _solve(formula, _read_start(",".join(start), formula.variables), method, rate, steps)
    rows = [("verdict", result.verdict), *zip(formula.variables, result.x.tolist(), strict=True)]
    for name, value in [*rows, ("value", result.fun), ("steps", result.nit)]:
        print(f"{name:<7}  {value}")
    print(result.message)
    if plot:
        _draw(formula, result, expression, plot)
    if not result.success:
        raise typer.Exit(EXIT_NO_MINIMUM)


def _read_start(text: str, variables: list[str]) -> list[float]:
    entries = re.findall(r"=|[^\s=,;()\[\]]+", text.replace("−", "-"))
    wanted = f"one number for each of {textwrap.shorten(', '.join(variables), 60)}"
    if "=" in entries:
        named = dict(zip(entries[::3], entries[2::3], strict=False))
        is_complete = set(named) == set(variables) and len(entries) == 3 * len(variables)
        entries = [named[name] for name in variables] if is_complete else []
    try:
        return [float(entry) for entry, _ in zip(entries, variables, strict=True)]
    except ValueError:
        raise ValueError(f"--start needs {wanted}; it is {text[:60]!r}.") from None


def _solve(
    formula: "Formula",
    start: list[float],
    method: str | None,
    rate: float | None,
    steps: int | None,
) -> "Result":
    from widemargin import optimize
    from widemargin.optimize.methods import DEFAULT_MAX_ITER, RATE_METHODS, canonical_name
    from widemargin.optimize.schedules import check_rate

    if rate is not None:
        check_rate(rate, "--rate")
        name = canonical_name(method or "gd")
        if name not in RATE_METHODS:
            raise ValueError(f"{name} takes no --rate; only {', '.join(RATE_METHODS)} do.")
        if name == "gd":
            limits = (DEFAULT_MAX_ITER,) if steps is None else (steps, 0)
            return optimize.gradient_descent(formula.value, formula.gradient, start, rate, *limits)
    return optimize.minimize(
        formula.value,
        start,
        method=method,
        jac=formula.gradient,
        hess=formula.hessian,
        options={"rate": rate, "maxiter": steps},
    )


def _draw(formula: "Formula", result: "Result", expression: str, path: Path) -> None:
    from matplotlib.figure import Figure

    from widemargin.plot import plot_convergence, plot_path

    figure = Figure(layout="constrained")
    words = " ".join(expression.split())
    title = f"{words if len(words) <= 50 else words[:49] + '…'}: {result.verdict}"
    if len(formula.variables) <= 2:
        ax = figure.add_subplot()
        plot_path(formula.value, result, title=title, names=formula.variables, ax=ax)
    else:
        plot_convergence(result, title=title, ax=figure.add_subplot())
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:] or "png")
