"""L-BFGS beside SciPy's L-BFGS-B: its own time, its memory, and the evaluations that it needs.

python -m benchmarks.optimizers [time] [memory] [evaluations]
"""

import sys
import tracemalloc
from statistics import geometric_mean
from time import perf_counter

import numpy as np
import scipy.optimize

from benchmarks import smooth_problems as smooth
from widemargin.optimize import minimize

# Variables: (iterations, repeats, the least ratio of SciPy's time to ours).
TIME_TARGETS = {100: (200, 25, 1.0), 10_000: (150, 5, 2.0), 1_000_000: (25, 1, 2.0)}
# The share of the start's excess over the least value that counts as reached.
ACCURACIES = (1e-6, 1e-10)
PEER_PAIRS = 10
NEVER_STOP = {"ftol": 0, "gtol": 0, "maxfun": 10**6, "maxiter": 10**6}

PROBLEMS = {
    "Rosenbrock, 2": smooth.rosenbrock(2),
    "Beale, 2": smooth.beale(),
    "Himmelblau, 2": smooth.himmelblau(),
    "Wood, 4": smooth.wood(),
    "Rosenbrock, 100": smooth.rosenbrock(100),
    "Powell singular, 100": smooth.powell_singular(100),
    "quadratic, condition 1e4, 100": smooth.quadratic(100, 1e4),
    "quadratic, condition 1e3, 10,000": smooth.quadratic(10_000, 1e3),
    "Broyden tridiagonal, 1,000": smooth.broyden_tridiagonal(1000),
    "Dixon–Price, 1,000": smooth.dixon_price(1000),
    "logistic regression, 200": smooth.logistic_regression(200),
    "non-negative least squares, 200": smooth.nonnegative_least_squares(200),
    "obstacle, 300": smooth.obstacle(300),
}


def ours(both, start, bounds=None, callback=None, **options):
    return minimize(
        both, start, jac=True, method="lbfgs", bounds=bounds, callback=callback, options=options
    )


def peer(both, start, bounds=None, callback=None):
    return scipy.optimize.minimize(
        both,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        callback=callback,
        options=NEVER_STOP,
    )


def own_time(solver, problem, iterations, **options):
    """Seconds an iteration outside the function, once the first have filled the memory."""
    inside, marks, warm_up = 0.0, [], min(30, iterations // 2)

    def timed(x):
        nonlocal inside
        began = perf_counter()
        returned = problem.both(x)
        inside += perf_counter() - began
        return returned

    def callback(x):
        marks.append(perf_counter() - inside)
        if len(marks) == iterations:
            raise StopIteration

    solver(timed, problem.start, callback=callback, **options)
    return (marks[-1] - marks[warm_up]) / (len(marks) - 1 - warm_up)


def report_time():
    print(
        f"| variables | SciPy, µs | ours, µs | ratio | at {PEER_PAIRS} pairs | bounded | target |"
    )
    print("|---" * 7 + "|")
    is_met = True
    for n, (iterations, repeats, target) in TIME_TARGETS.items():
        problem, box = smooth.quadratic(n, 1e6), {"bounds": scipy.optimize.Bounds(-1, 1.8)}
        runs = [(peer, {}), (ours, {}), (ours, {"maxcor": PEER_PAIRS}), (peer, box), (ours, box)]
        times = [[own_time(s, problem, iterations, **o) for s, o in runs] for _ in range(repeats)]
        theirs, default, equal, theirs_bounded, bounded = np.median(times, axis=0) * 1e6
        ratios = (
            f"{theirs / default:.1f}× | {theirs / equal:.1f}× | {theirs_bounded / bounded:.1f}×"
        )
        print(f"| {n:,} | {theirs:,.0f} | {default:,.0f} | {ratios} | {target:.0f}× |")
        is_met &= theirs / default >= target
    return is_met


def report_memory():
    print("| variables | pairs | peak in vectors of n, verdict included |\n" + "|---" * 3 + "|")
    is_met = True
    for n, pairs in [(100_000, 10), (100_000, 20), (1_000_000, 10)]:
        problem = smooth.quadratic(n, 10)
        tracemalloc.start()
        result = ours(problem.both, problem.start, maxcor=pairs)
        vectors = tracemalloc.get_traced_memory()[1] / (8 * n)
        tracemalloc.stop()
        print(f"| {n:,} | {pairs} | {vectors:.0f} |")
        is_met &= result.success and vectors < 2 * pairs + 40
    return is_met


def values_seen(solver, problem, **options):
    values = []

    def recorded(x):
        value, gradient = problem.both(x)
        values.append(value)
        return value, gradient

    return values, solver(recorded, problem.start, problem.bounds, **options)


def evaluations_needed(values, least):
    """Fails if the run never came near the least value, as in another local minimum."""
    excess = np.array(values) - least
    return [np.flatnonzero(excess <= share * excess[0])[0] + 1 for share in ACCURACIES]


def report_evaluations():
    print(f"Evaluations until the excess has shrunk to {ACCURACIES[0]:g} and {ACCURACIES[1]:g}.\n")
    print(f"| problem | SciPy | ours | ours at {PEER_PAIRS} pairs | whole run | of it, verdict |")
    print("|---" * 6 + "|")
    ratios = []
    for name, problem in PROBLEMS.items():
        runs = [
            values_seen(peer, problem),
            values_seen(ours, problem),
            values_seen(ours, problem, maxcor=PEER_PAIRS),
        ]
        least = min(result.fun for _, result in runs)
        counts = np.array([evaluations_needed(values, least) for values, _ in runs])
        ratios.append(counts[1:] / counts[0])
        cells = [", ".join(map(str, row)) for row in counts]
        print("|", " | ".join([name, *cells]), f"| {runs[1][1].nfev} | {runs[1][1].verdict_nfev} |")
    default, equal = (geometric_mean(np.array(ratios)[:, k].ravel()) for k in range(2))
    print(f"\nOurs over SciPy's, geometric mean: {default:.2f} (target 1);", end=" ")
    print(f"at {PEER_PAIRS} pairs: {equal:.2f}.")
    return default <= 1


def main(*parts):
    reports = {"time": report_time, "memory": report_memory, "evaluations": report_evaluations}
    missed = []
    for part in parts or reports:
        if not reports[part]():
            missed.append(part)
        print()
    return f"Missed: {', '.join(missed)}" if missed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
