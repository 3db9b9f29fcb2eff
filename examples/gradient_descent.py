"""Seven runs of gradient descent and their verdicts, then the other methods, with figures.

python examples/gradient_descent.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from widemargin.optimize import METHODS, gradient_descent, minimize
from widemargin.plot import plot_convergence, plot_gradient_descent, plot_path, plot_tangent

FUNCTIONS = {
    "x²": (lambda x: x**2, lambda x: 2 * x),
    "x³ + (x+1)⁴": (lambda x: x**3 + (x + 1) ** 4, lambda x: 3 * x**2 + 4 * (x + 1) ** 3),
    "x³": (lambda x: x**3, lambda x: 3 * x**2),
}
# The function, start, rate, most updates, eps, and the range of x to draw.
RUNS = {
    "square": [
        ("x²", 5, 0.8, 1000, 1e-5, (-7, 7)),
        ("x²", 5, 1.1, 10, 0, None),
        ("x²", 5, 0.01, 150, 0, (-7, 7)),
        ("x²", 5, 1e-7, 1000, 1e-5, (-7, 7)),
    ],
    "quartic": [
        ("x³ + (x+1)⁴", 3, 0.001, 500, 0, (-5, 3.5)),
        ("x³ + (x+1)⁴", 3, 0.03, 100, 0, (-6, 3.5)),
    ],
    "cube": [("x³", 1, 0.01, 5000, 1e-5, (-1, 1.2))],
}


def panels(count):
    rows, columns = (count + 1) // 2, min(count, 2)
    figure = Figure(figsize=(5.5 * columns, 3.8 * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False).ravel()


def tangent():
    figure, (ax,) = panels(1)
    plot_tangent(*FUNCTIONS["x²"], 5, xlim=(-7, 9), title="The slope says which way is up", ax=ax)
    return figure


def descents(runs):
    figure, axes = panels(len(runs))
    for ax, (name, x0, alpha, max_iter, eps, xlim) in zip(axes, runs, strict=True):
        f, slope = FUNCTIONS[name]
        result = gradient_descent(f, slope, x0, alpha, max_iter, eps)
        print(f"{name} from {x0} at rate {alpha}: x = {result.x} at update {result.nit}")
        print(f"  {result.verdict}: {result.message}")
        title = f"{name}, rate {alpha}: {result.verdict}"
        plot_gradient_descent(f, slope, x0, alpha, result.nit, xlim, title=title, ax=ax)
    return figure


def rates():
    figure, (ax,) = panels(1)
    runs = {
        f"rate {alpha}": gradient_descent(*FUNCTIONS["x²"], 5, alpha, 40, eps=0)
        for alpha in (0.01, 0.1, 0.8, 1.1)
    }
    plot_convergence(runs, optimum=0, title="x² from 5", ax=ax)
    return figure


def rosenbrock(v):
    return 100 * (v[1] - v[0] ** 2) ** 2 + (1 - v[0]) ** 2


def rosenbrock_gradient(v):
    x, y = v
    return np.array([-400 * x * (y - x**2) - 2 * (1 - x), 200 * (y - x**2)])


def methods():
    figure, (left, right) = panels(2)
    runs = {
        method: minimize(rosenbrock, [-1.2, 1], jac=rosenbrock_gradient, method=method)
        for method in METHODS
    }
    plot_path(rosenbrock, runs["bfgs"], title="BFGS in Rosenbrock's valley", ax=left)
    plot_convergence(runs, optimum=0, title="Every method", ax=right)
    right.set(xscale="log", xlim=(1, None), ylim=(1e-14, None))
    return figure


def main(folder="figures"):
    figures = {name: descents(runs) for name, runs in RUNS.items()}
    figures |= {"tangent": tangent(), "rates": rates(), "methods": methods()}
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(Path(folder) / f"descent-{name}.png", dpi=80)
    print(f"The figures are in {folder}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
