"""`SVCCV` beside `GridSearchCV(sklearn.svm.SVC(), n_jobs=-1)`, on a 5 × 4 grid with 5 folds.

    python -m benchmarks.search [SET ...]
"""

import sys
import time
import tracemalloc

import numpy as np
from scipy.stats import gmean
from sklearn import svm
from sklearn.model_selection import GridSearchCV

from benchmarks.datasets import load
from widemargin import SVCCV

#: Each set, and how many of its rows are used.
SETS = {"spambase": None, "adult": 4000, "golub": None, "khan": None, "colon": None}
CS = [0.1, 1, 10, 100, 1000]
#: Multiples of 1 / columns.
GAMMAS = np.array([0.1, 0.3, 1, 3])
#: A search is repeated, and its best time taken, until it has run this long.
SECONDS = 2.0


def best_time(search, X: np.ndarray, y: np.ndarray) -> float:
    times: list[float] = []
    while sum(times) < SECONDS:
        started = time.perf_counter()
        search.fit(X, y)
        times.append(time.perf_counter() - started)
    return min(times)


def peak_megabytes(search, X: np.ndarray, y: np.ndarray) -> float:
    tracemalloc.start()
    search.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def compare(name: str) -> float:
    X, y = load(name, SETS[name])
    gammas = GAMMAS / X.shape[1]
    ours = SVCCV(Cs=CS, gammas=gammas, cv=5)
    theirs = GridSearchCV(svm.SVC(), {"C": CS, "gamma": gammas}, cv=5, n_jobs=-1)
    # Neither compiling nor starting the workers is timed.
    ours.fit(X, y)
    theirs.fit(X[:100], y[:100])
    our_time, their_time = best_time(ours, X, y), best_time(theirs, X, y)
    apart = np.abs(ours.cv_results_["mean_test_score"] - theirs.cv_results_["mean_test_score"])
    print(
        f"| {name} | {len(X)} × {X.shape[1]} | {their_time:.3g} | {our_time:.3g} "
        f"| {their_time / our_time:.0f}× | {apart.max():.4f} | {peak_megabytes(ours, X, y):.0f} |",
        flush=True,
    )
    return their_time / our_time


def main() -> None:
    print("| set | shape | GridSearchCV, s | SVCCV, s | ratio | scores differ by | peak, MB |")
    print("|---|---|---|---|---|---|---|")
    ratios = [compare(name) for name in sys.argv[1:] or SETS]
    print(f"\nGeometric mean {gmean(ratios):.0f}× (target 25×); least {min(ratios):.0f}× (8×).")


if __name__ == "__main__":
    main()
