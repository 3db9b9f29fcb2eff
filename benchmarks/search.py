"""`SVCCV` beside `GridSearchCV(sklearn.svm.SVC(), n_jobs=-1)`, on a 5 × 4 grid with 5 folds.

    python -m benchmarks.search [SET ...]

The target is 25 times faster in the geometric mean, and 8 times on each set.
"""

import sys
import tracemalloc

import numpy as np
from sklearn import svm
from sklearn.model_selection import GridSearchCV

from benchmarks.datasets import load
from benchmarks.timing import mean_ratio, print_header, print_row, seconds
from widemargin import SVCCV

#: Each set, and how many of its rows are used.
SETS = {"spambase": None, "adult": 4000, "golub": None, "khan": None, "colon": None}
CS = [0.1, 1, 10, 100, 1000]
#: Multiples of 1 / columns.
GAMMAS = np.array([0.1, 0.3, 1, 3])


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
    our_time, their_time = seconds(lambda: ours.fit(X, y)), seconds(lambda: theirs.fit(X, y))
    apart = np.abs(ours.cv_results_["mean_test_score"] - theirs.cv_results_["mean_test_score"])
    times = f"{their_time:.3g}", f"{our_time:.3g}", f"{their_time / our_time:.0f}×"
    peak = peak_megabytes(ours, X, y)
    print_row(name, f"{len(X)} × {X.shape[1]}", *times, f"{apart.max():.4f}", f"{peak:.0f}")
    return their_time / our_time


def main() -> None:
    print_header(
        "set", "shape", "GridSearchCV, s", "SVCCV, s", "ratio", "scores differ by", "peak, MB"
    )
    ratios = [compare(name) for name in sys.argv[1:] or SETS]
    print_row("geometric mean", "", "", "", mean_ratio(ratios), "", "")


if __name__ == "__main__":
    main()
