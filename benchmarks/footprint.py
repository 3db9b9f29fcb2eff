"""Peak memory of a kernel fit, and the time from a new process to its first prediction (Linux).

python -m benchmarks.footprint [memory] [start]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

from benchmarks.timing import print_header, print_row

CACHE_MB = 100
FIT = """
import re, numpy as np, widemargin
from pathlib import Path
def megabytes(field):
    return int(re.search(field + r":\\s+(\\d+)", Path("/proc/self/status").read_text())[1]) / 1024
X = np.random.default_rng(0).normal(size=({rows}, {columns}))
y = X[:, 0] > 0
X[:, 0] += np.where(y, 1, -1)
widemargin.SVC().fit(X[:3000], y[:3000])
Path("/proc/self/clear_refs").write_text("5")  # Start the peak afresh.
before = megabytes("VmRSS")
assert widemargin.SVC(cache_size={cache}).fit(X, y).certificate_.converged
print(megabytes("VmHWM") - before)
"""
FIRST_PREDICTION = """
import time, numpy as np
from {library} import SVC
X = np.random.default_rng(0).normal(size=({rows}, 10))
SVC().fit(X, X[:, 0] > 0).predict(X)
print(time.time())
"""


def python(code: str, **environment: str) -> str:
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=os.environ | environment, text=True)


def memory() -> None:
    print_header("rows × columns", "data, MB", "fit's peak, MB", "3 × data + cache, MB")
    for columns in (20, 100):
        for rows in (30_000, 300_000):
            data = rows * columns * 8 / 2**20
            peak = float(python(FIT.format(rows=rows, columns=columns, cache=CACHE_MB)))
            print_row(
                f"{rows:,} × {columns}", *(f"{mb:.0f}" for mb in (data, peak, 3 * data + CACHE_MB))
            )


def time_to_predict(code: str, cache: str) -> float:
    began = time.time()
    return float(python(code, NUMBA_CACHE_DIR=cache)) - began


def start() -> None:
    print_header("rows", "scikit-learn, s", "ours, s", "ours the first time ever, s")
    for rows in (100, 2000):
        peer, ours = (
            FIRST_PREDICTION.format(library=name, rows=rows)
            for name in ("sklearn.svm", "widemargin")
        )
        with tempfile.TemporaryDirectory() as cache:
            python("from widemargin import SVC", PYTHONDONTWRITEBYTECODE="")  # As pip leaves it.
            first = time_to_predict(ours, cache)
            turns = [[time_to_predict(code, cache) for code in (peer, ours)] for _ in range(5)]
        times = map(statistics.median, zip(*turns, strict=True))
        print_row(rows, *(f"{taken:.1f}" for taken in (*times, first)))


if __name__ == "__main__":
    for part in sys.argv[1:] or ["memory", "start"]:
        {"memory": memory, "start": start}[part]()
        print()
