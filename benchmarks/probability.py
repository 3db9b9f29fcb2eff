"""`probability=True` beside scikit-learn, and the spectrum kernel on DNA.

    python -m benchmarks.probability [speed [SET ...] | quality [SET ...] | spectrum]

scikit-learn gets a 1024 MB cache. Log loss is measured on rows that no fit saw.
"""

import statistics
import sys
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import sklearn.svm
from scipy.stats import sem
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss

from benchmarks.datasets import SHARED, load
from benchmarks.timing import mean_ratio, print_header, print_row, seconds
from widemargin import SVC
from widemargin.kernels import Spectrum

#: Data set: rows, of which a quarter is kept for the log loss.
TIMED = {
    "spambase": None,
    "magic": None,
    "a9a": 16_000,
    "pendigits": None,
    "letter": None,
    "shuttle": None,
}
#: Data set, and training rows of each class.
SAMPLED = [
    ("spambase", 10),
    ("spambase", [400, 10]),
    ("spambase", 150),
    ("magic", 10),
    ("magic", [500, 20]),
    ("colon", 12),
    ("cod_rna", [100, 10]),
    ("ijcnn1", 25),
    ("khan", 6),
    ("splice", [20, 20, 200]),
    ("pendigits", 8),
    ("letter", 5),
]
#: Two classes get more draws, because there the methods are close.
DRAWS, DRAWS_OF_TWO, TEST_ROWS = 3, 20, 500


def speed(*names: str) -> None:
    print_header("set", "rows", "classes", "scikit-learn, s", "ours", "ratio", "log loss", "ours")
    ratios = []
    for name in names or TIMED:
        X, y = load(name, TIMED.get(name))
        n = len(y) * 3 // 4
        ours = SVC(C=10, probability=True)
        ours.fit(X[:n], y[:n])  # Compile and load first.
        models = sklearn.svm.SVC(C=10, probability=True, cache_size=1024, random_state=0), ours
        times = [seconds(partial(model.fit, X[:n], y[:n])) for model in models]
        losses = [log_loss(y[n:], m.predict_proba(X[n:]), labels=m.classes_) for m in models]
        ratios.append(times[0] / times[1])
        figures = *(f"{t:.3g}" for t in times), f"{ratios[-1]:.1f}×", *(f"{v:.4f}" for v in losses)
        print_row(name, f"{n:,}", len(ours.classes_), *figures)
    print_row("geometric mean", "", "", "", "", mean_ratio(ratios), "", "")


def draw(y: np.ndarray, sizes: int | list[int]) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield training rows, test rows, and weights that give both the same shares of classes."""
    codes = np.unique(y, return_inverse=True)[1]
    counts = np.broadcast_to(sizes, codes.max() + 1)
    for seed in range(DRAWS if len(counts) > 2 else DRAWS_OF_TWO):
        order = np.random.default_rng(seed).permutation(len(y))
        train = np.concatenate([order[codes[order] == c][:n] for c, n in enumerate(counts)])
        test = np.random.default_rng(seed).permutation(np.setdiff1d(order, train))[:TEST_ROWS]
        yield train, test, (counts / np.bincount(codes[test]))[codes[test]]


def quality(*names: str) -> None:
    peers = [CalibratedClassifierCV(sklearn.svm.SVC(), ensemble=flag) for flag in (True, False)]
    print_header(
        "set", "rows a class", "ensemble=True", "ensemble=False", "ours", "over the better"
    )
    ratios = []
    for name, sizes in (one for one in SAMPLED if one[0] in names or not names):
        X, y = load(name)
        losses = np.array(
            [
                [
                    log_loss(
                        y[test],
                        model.fit(X[train], y[train]).predict_proba(X[test]),
                        sample_weight=w,
                    )
                    for train, test, w in draw(y, sizes)
                ]
                for model in [*peers, SVC(probability=True)]
            ]
        )
        better = min(losses[:2], key=np.mean)
        ratios.append(losses[2].mean() / better.mean())
        error = sem(losses[2] - better) / better.mean()
        means = (f"{loss:.3f}" for loss in losses.mean(axis=1))
        print_row(name, str(sizes).strip("[]"), *means, f"{ratios[-1]:.3f} ± {error:.3f}")
    print_row("geometric mean", "", "", "", "", f"**{statistics.geometric_mean(ratios):.2f}**")


def spectrum() -> None:
    stored = np.load(SHARED / "data" / "splice.npz")
    order = np.random.default_rng(0).permutation(len(stored["y"]))
    strings, y = stored["seq"][order], stored["y"][order]
    print_header("kernel", "fit on 3,190 strings, s", "gap", "accuracy on a held-out quarter")
    n = len(y) * 3 // 4
    for kernel in Spectrum(3), Spectrum(4), Spectrum(6), Spectrum(6, normalize=True):
        model = SVC(kernel=kernel)
        accuracy = model.fit(strings[:n], y[:n]).score(strings[n:], y[n:])
        time = seconds(partial(model.fit, strings, y))
        print_row(f"`{kernel}`", f"{time:.2f}", f"{model.certificate_.gap:.0e}", f"{accuracy:.1%}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)  # scikit-learn is retiring `probability`.
    parts = {"speed": speed, "quality": quality, "spectrum": spectrum}
    for part in sys.argv[1:2] or parts:
        parts[part](*sys.argv[2:])
        print()
