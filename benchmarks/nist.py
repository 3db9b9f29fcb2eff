"""NIST's 27 nonlinear regressions from both starts, as plain sums of squares, beside SciPy.

python -m benchmarks.nist [METHOD]
"""

import re
import sys
from dataclasses import dataclass

import numpy as np
import scipy.optimize
from numpy import arctan, cos, exp, pi, sin

from benchmarks.datasets import SHARED
from widemargin.optimize import minimize

FOLDER = SHARED / "data" / "files" / "nist"
TARGET = 50


def saturation(b, x):
    return b[0] * (1 - exp(-b[1] * x))


def chwirut(b, x):
    return exp(-b[0] * x) / (b[1] + b[2] * x)


def two_peaks(b, x):
    peaks = sum(b[i] * exp(-(((x - b[i + 1]) / b[i + 2]) ** 2)) for i in (2, 5))
    return b[0] * exp(-b[1] * x) + peaks


def three_decays(b, x):
    return sum(b[i] * exp(-b[i + 1] * x) for i in (0, 2, 4))


def rational(b, x):
    degree = len(b) // 2
    top = sum(b[k] * x**k for k in range(degree + 1))
    return top / (1 + sum(b[degree + k] * x**k for k in range(1, degree + 1)))


def three_cycles(b, x):
    cycles = [(12, b[1], b[2]), (b[3], b[4], b[5]), (b[6], b[7], b[8])]
    return b[0] + sum(c * cos(2 * pi * x / t) + s * sin(2 * pi * x / t) for t, c, s in cycles)


MODELS = {
    "Bennett5": lambda b, x: b[0] * (b[1] + x) ** (-1 / b[2]),
    "BoxBOD": saturation,
    "Chwirut1": chwirut,
    "Chwirut2": chwirut,
    "DanWood": lambda b, x: b[0] * x ** b[1],
    "ENSO": three_cycles,
    "Eckerle4": lambda b, x: b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    "Gauss1": two_peaks,
    "Gauss2": two_peaks,
    "Gauss3": two_peaks,
    "Hahn1": rational,
    "Kirby2": rational,
    "Lanczos1": three_decays,
    "Lanczos2": three_decays,
    "Lanczos3": three_decays,
    "MGH09": lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
    "MGH10": lambda b, x: b[0] * exp(b[1] / (x + b[2])),
    "MGH17": lambda b, x: b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]),
    "Misra1a": saturation,
    "Misra1b": lambda b, x: b[0] * (1 - (1 + b[1] * x / 2) ** -2),
    "Misra1c": lambda b, x: b[0] * (1 - (1 + 2 * b[1] * x) ** -0.5),
    "Misra1d": lambda b, x: b[0] * b[1] * x / (1 + b[1] * x),
    "Nelson": lambda b, x, z: b[0] - b[1] * x * exp(-b[2] * z),
    "Rat42": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)),
    "Rat43": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Roszman1": lambda b, x: b[0] - b[1] * x - arctan(b[2] / (x - b[3])) / pi,
    "Thurber": rational,
}


@dataclass(frozen=True)
class Regression:
    name: str
    starts: np.ndarray
    certified_sum: float
    response: np.ndarray
    predictors: np.ndarray

    def residuals(self, b):
        return MODELS[self.name](b, *self.predictors) - self.response

    def jacobian(self, b):
        """By a complex step, which is exact to rounding."""
        return self.residuals((b[:, None] + 1e-100j * np.eye(b.size))[:, :, None]).imag.T * 1e100

    def sum_of_squares(self, b):
        residuals = self.residuals(b)
        return residuals @ residuals

    def gradient(self, b):
        return 2 * self.residuals(b) @ self.jacobian(b)

    def is_solved(self, value):
        return abs(value - self.certified_sum) <= 1e-4 * self.certified_sum + 1e-14

    def is_local_minimum(self, b):
        """Levenberg–Marquardt, which sees the residuals, finds nothing lower near b."""
        with np.errstate(all="ignore"):
            polished = scipy.optimize.least_squares(
                self.residuals, b, self.jacobian, method="lm", ftol=1e-15, xtol=1e-15, gtol=1e-15
            )
        is_no_lower = 2 * polished.cost >= self.sum_of_squares(b) * (1 - 1e-8) - 1e-20
        # On a plateau the model no longer depends on one of its parameters.
        influence = np.linalg.norm(self.jacobian(b) * b, axis=0)
        return is_no_lower and influence.min() > 1e-10 * influence.max()


def load(name):
    text = (FOLDER / f"{name}.dat").read_text()
    starts = np.array(re.findall(r"^\s*b\d+\s*=\s*(\S+)\s+(\S+)", text, re.MULTILINE), float).T
    certified_sum = float(re.search(r"Residual Sum of Squares:\s*(\S+)", text)[1])
    response, *predictors = np.loadtxt(text.rsplit("Data:", 1)[1].splitlines()[1:]).T
    response = np.log(response) if name == "Nelson" else response
    return Regression(name, starts, certified_sum, response, np.array(predictors))


def main(method=None):
    ours = peers = false_claims = 0
    print(
        "| problem | start | verdict | solved | evaluations | SciPy solved |\n" + "|---" * 6 + "|"
    )
    for problem in map(load, MODELS):
        for number, start in enumerate(problem.starts, 1):
            result = minimize(problem.sum_of_squares, start, method=method, jac=problem.gradient)
            with np.errstate(all="ignore"):
                peer = scipy.optimize.minimize(problem.sum_of_squares, start, jac=problem.gradient)
            solved, peer_solved = problem.is_solved(result.fun), problem.is_solved(peer.fun)
            ours, peers = ours + solved, peers + peer_solved
            false_claims += result.success and not problem.is_local_minimum(result.x)
            row = [problem.name, number, result.verdict, solved, result.nfev, peer_solved]
            print("|", " | ".join(map(str, row)), "|")
    print(f"\nSolved {ours} of 54 (target {TARGET}); SciPy's default {peers}.")
    print(f"Minima claimed where there is none: {false_claims}.")
    return int(ours < TARGET or false_claims > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
