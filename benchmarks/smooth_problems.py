"""Standard test functions with their gradients. Each has the least value 0, unless it says."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import rosen, rosen_der
from scipy.special import expit


@dataclass(frozen=True)
class Problem:
    both: Callable  # x → (value, gradient)
    start: np.ndarray
    solution: np.ndarray | None = None
    bounds: list | None = None

    def value(self, x):
        return self.both(x)[0]

    def gradient(self, x):
        return self.both(x)[1]


def squares(residuals, start, solution=None):
    """A sum of squares, whose gradient comes exactly from a complex step."""

    def both(x):
        stepped = np.array(residuals(x[:, None] + 1e-100j * np.eye(x.size)))
        values = stepped[:, 0].real
        return values @ values, 2e100 * (values @ stepped.imag)

    return Problem(both, np.array(start, float), None if solution is None else np.array(solution))


def rosenbrock(n):
    return Problem(lambda x: (rosen(x), rosen_der(x)), np.resize([-1.2, 1.0], n), np.ones(n))


def quadratic(n, condition):
    """Its axes are turned by a reflection, so that no scaling of the variables helps."""
    curvatures = np.geomspace(1, condition, n)
    normal = np.random.default_rng(0).standard_normal(n)
    normal *= np.sqrt(2 / (normal @ normal))
    solution = np.linspace(1, 2, n)

    def both(x):
        turned = (x - solution) - normal * (normal @ (x - solution))
        pull = curvatures * turned
        return turned @ pull / 2, pull - normal * (normal @ pull)

    return Problem(both, np.zeros(n), solution)


def beale():
    targets = {1: 1.5, 2: 2.25, 3: 2.625}
    return squares(
        lambda x: [y - x[0] * (1 - x[1] ** k) for k, y in targets.items()], [1, 1], [3, 0.5]
    )


def booth():
    return squares(lambda x: [x[0] + 2 * x[1] - 7, 2 * x[0] + x[1] - 5], [0, 0], [1, 3])


def himmelblau():
    return squares(lambda x: [x[0] ** 2 + x[1] - 11, x[0] + x[1] ** 2 - 7], [2, 1], [3, 2])


def wood():
    def residuals(x):
        a, b, c, d = x
        valleys = [10 * (b - a**2), 1 - a, 90**0.5 * (d - c**2), 1 - c]
        return [*valleys, 10**0.5 * (b + d - 2), (b - d) / 10**0.5]

    return squares(residuals, [-3, -1, -3, -1], np.ones(4))


def powell_singular(n):
    """Its Hessian is singular at the solution."""

    def both(x):
        a, b, c, d = x.reshape(-1, 4).T
        p, q, r, s = a + 10 * b, c - d, b - 2 * c, a - d
        slopes = [2 * p + 40 * s**3, 20 * p + 4 * r**3, 10 * q - 8 * r**3, -10 * q - 40 * s**3]
        return np.sum(p**2 + 5 * q**2 + r**4 + 10 * s**4), np.column_stack(slopes).ravel()

    return Problem(both, np.resize([3.0, -1, 0, 1], n), np.zeros(n))


def broyden_tridiagonal(n):
    def both(x):
        padded = np.pad(x, 1)
        residuals = (3 - 2 * x) * x - padded[:-2] - 2 * padded[2:] + 1
        padded = np.pad(residuals, 1)
        return residuals @ residuals, 2 * ((3 - 4 * x) * residuals - padded[2:] - 2 * padded[:-2])

    return Problem(both, -np.ones(n))


def dixon_price(n):
    """From this start, descent ends at the local value 2/3."""

    def both(x):
        links = 2 * x[1:] ** 2 - x[:-1]
        pulls = 2 * np.arange(2, n + 1) * links
        gradient = np.append(2 * (x[0] - 1), 4 * x[1:] * pulls) - np.append(pulls, 0)
        return (x[0] - 1) ** 2 + pulls @ links / 2, gradient

    return Problem(both, np.ones(n))


def logistic_regression(n):
    """On correlated columns with a light penalty. Its least value is not 0."""
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((4 * n, n)) @ (np.eye(n) + rng.standard_normal((n, n)) / n**0.5)
    rows *= np.sign(rows @ rng.standard_normal(n) + n**0.5 * rng.standard_normal(4 * n))[:, None]

    def both(w):
        margins = rows @ w
        return np.logaddexp(0, -margins).sum() + w @ w / 20, w / 10 - expit(-margins) @ rows

    return Problem(both, np.zeros(n))


def nonnegative_least_squares(n):
    """About half of the bounds hold at the solution. Its least value is not 0."""
    rng = np.random.default_rng(0)
    matrix = rng.standard_normal((2 * n, n)) * np.geomspace(1, 30, n)
    target = rng.standard_normal(2 * n)

    def both(x):
        residuals = matrix @ x - target
        return residuals @ residuals / 2, residuals @ matrix

    return Problem(both, np.ones(n), bounds=[(0, None)] * n)


def obstacle(n):
    """A loaded string that sags onto a wavy floor. Its least value is not 0."""
    floor = -0.3 + 0.1 * np.sin(np.linspace(0, 15, n))

    def both(x):
        slopes = np.diff(x, prepend=0, append=0) * n
        return (slopes @ slopes / 2 + 8 * x.sum()) / n, 8 / n - np.diff(slopes)

    return Problem(both, np.zeros(n), bounds=[(low, None) for low in floor])
