"""Kernel fits and predictions, beside the faster of scikit-learn and scikit-learn-intelex.

    python -m benchmarks.kernel [SET ...]
    python -m benchmarks.kernel --others

The peers get float32 and a 1024 MB cache. We get float64 and the defaults.
"""

import sys
from functools import partial

import numpy as np
import sklearn.svm
import sklearnex.svm

import widemargin
from benchmarks.datasets import REGRESSION, load
from benchmarks.timing import mean_ratio, print_header, print_row, seconds
from widemargin.arrays import Ragged
from widemargin.engines.cpu import CpuEngine
from widemargin.engines.interface import Resources
from widemargin.threads import single_threaded_blas

#: Label: (data set, rows, C).
CASES = {
    "spambase": ("spambase", None, 10),
    "magic": ("magic", None, 10),
    "magic-1000": ("magic", 8000, 1000),
    "a9a": ("a9a", 32561, 1),
    "w8a": ("w8a", None, 10),
    "shuttle": ("shuttle", None, 10),
    "letter": ("letter", None, 10),
    "pendigits": ("pendigits", None, 10),
    "cpu_act": ("cpu_act", None, 10),
    "california": ("california", None, 10),
    "fashion": ("fashion", 20000, 10),
}
#: Further public sets, and then dense noise, where we lead by the least.
OTHERS = {
    "abalone": ("abalone", None, 10),
    "adult": ("adult", 20000, 1),
    "cod_rna": ("cod_rna", 30000, 10),
    "ijcnn1": ("ijcnn1", None, 10),
    "splice": ("splice", None, 10),
    **{f"noise-{columns}": (f"noise-{columns}", 8000, 10) for columns in (50, 100, 300)},
}
#: A peer that is this many times slower than the other on a sample of the rows is not run in full.
OUTRUN, SAMPLE_ROWS = 2.0, 4000
PREDICTED_ROWS = 10_000


def measure(model, X: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    model.fit(X[:1000], y[:1000]).predict(X[:PREDICTED_ROWS])  # Compile and load first.
    fit = seconds(partial(model.fit, X, y))
    return fit, seconds(partial(model.predict, X[:PREDICTED_ROWS]), budget=0.3)


def floor(model, X: np.ndarray) -> float:
    """The time of rows × support vectors kernel entries in float32, the fewest for a proof."""
    engine, sums = CpuEngine(model.kernel_, X, Resources(None)), np.zeros(len(X))
    lists = Ragged.single(np.arange(len(X))), Ragged.single(model.support_.astype(np.int64))
    terms = *lists, np.ones(len(model.support_)), sums, engine.workers
    with single_threaded_blas:
        return seconds(partial(engine.fast_tiles.add_products, engine.fast_tiles, *terms), 0.3)


def fastest_peer(kind: str, C: float, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    plain, intel = (
        getattr(peer, kind)(C=C, cache_size=1024) for peer in (sklearn.svm, sklearnex.svm)
    )
    X = X.astype(np.float32)
    times = [measure(intel, X, y)]
    # scikit-learn's own only falls further behind as the rows grow, and can take minutes.
    head = X[:SAMPLE_ROWS], y[:SAMPLE_ROWS]
    if seconds(partial(plain.fit, *head), 0.1) < OUTRUN * seconds(partial(intel.fit, *head), 0.1):
        times.append(measure(plain, X, y))
    return np.min(times, axis=0)


def main(labels: list[str]) -> None:
    fit = "peer's fit, s", "ours", "ratio"
    print_header(
        "set", "rows × columns", "C", *fit, "predict's ratio", "ours over the floor", "gap"
    )
    ratios = []
    for label in labels:
        name, rows, C = (CASES | OTHERS).get(label, (label, None, 10))
        (X, y), kind = load(name, rows), "SVR" if name in REGRESSION else "SVC"
        model = getattr(widemargin, kind)(C=C)
        model.fit(X, y)  # The path depends on the size, and each is compiled on first use.
        ours, peer = measure(model, X, y), fastest_peer(kind, C, X, y)
        assert model.certificate_.converged
        ratios.append(peer / ours)
        shape, gap = f"{len(X):,} × {X.shape[1]}", f"{model.certificate_.gap:.0e}"
        times, gains = (f"{peer[0]:.3g}", f"{ours[0]:.3g}"), (f"{r:.1f}×" for r in ratios[-1])
        print_row(label, shape, C, *times, *gains, f"{ours[0] / floor(model, X):.1f}", gap)
    print_row("geometric mean", "", "", "", "", *map(mean_ratio, zip(*ratios, strict=True)), "", "")


if __name__ == "__main__":
    main(list(OTHERS) if sys.argv[1:] == ["--others"] else sys.argv[1:] or list(CASES))
