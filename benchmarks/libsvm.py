"""`widemargin svm-train` and `svm-predict` beside LIBSVM's programs, as whole processes, on a9a.

    python -m benchmarks.libsvm [TRAINING_ROWS ...]

On all 32,561 rows the targets are 20 times faster to train and 5 times faster to predict. The
smaller sizes show where Python's start-up loses. Each size predicts half as many rows.
"""

import re
import subprocess
import sys
import tempfile
from functools import partial

from benchmarks.datasets import read
from benchmarks.timing import print_header, print_row, seconds
from widemargin import write_libsvm

TRAINING_ROWS = 32_561
SIZES = 4000, 8000, 16_000, TRAINING_ROWS
OURS = [sys.executable, "-m", "widemargin"]
#: A program is run again until this many seconds have passed.
BUDGET = 8.0


def time_programs(
    prefix: list[str], folder: str, budget: float = BUDGET
) -> tuple[float, float, str]:
    """The seconds to train and to predict, and the accuracy."""
    printed = []

    def run(*words: str) -> None:
        printed.append(subprocess.check_output([*prefix, *words], cwd=folder, text=True))

    training = seconds(partial(run, "svm-train", "train"), budget)
    predicting = seconds(partial(run, "svm-predict", "test", "train.model", "out"), budget)
    return training, predicting, re.findall(r"[\d.]+%", printed[-1])[0]


def compare(rows: int) -> None:
    X, y = read("a9a")
    test = slice(TRAINING_ROWS, TRAINING_ROWS + (rows + 1) // 2)
    with tempfile.TemporaryDirectory() as folder:
        write_libsvm(X[:rows], y[:rows], f"{folder}/train")
        write_libsvm(X[test], y[test], f"{folder}/test")
        # The first run ever compiles.
        time_programs(OURS, folder, budget=0.1)
        ours, theirs = time_programs(OURS, folder), time_programs([], folder)
    cells = [
        cell
        for slow, fast in zip(theirs[:2], ours[:2], strict=True)
        for cell in (f"{slow:.2f}", f"{fast:.2f}", f"{slow / fast:.2f}×")
    ]
    print_row(f"{rows:,}", *cells, f"{theirs[2]}, {ours[2]}")


def main() -> None:
    names = [[f"{job}: LIBSVM, s", "ours, s", "ratio"] for job in ("train", "predict")]
    print_header("rows", *names[0], *names[1], "accuracy: LIBSVM, ours")
    for rows in map(int, sys.argv[1:] or SIZES):
        compare(rows)


if __name__ == "__main__":
    main()
