"""Fits on a GPU, beside our CPU engine on the same machine's cores and the arithmetic floor.

    python -m benchmarks.gpu [CASE ...]

Times are warm, from NumPy arrays, with the certificate. The floor is the time that the card's own
float32 matrix product takes over rows × support vectors entries, summed over the pairs of classes.
"""

import sys
from functools import partial

import numpy as np
import torch
from sklearn.datasets import make_classification

from benchmarks.datasets import load
from benchmarks.timing import print_header, print_row, seconds
from widemargin import SVC


def synthetic(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    X, y = make_classification(rows, columns, n_informative=columns // 2, random_state=0)
    return X / X.std(axis=0), y


#: Label: (data, C, whether the CPU runs it too).
CASES = {
    "fashion": (partial(load, "fashion"), 10, True),
    "200k-10": (partial(synthetic, 200_000, 10), 1, True),
    "200k-50": (partial(synthetic, 200_000, 50), 1, True),
    "200k-128": (partial(synthetic, 200_000, 128), 1, True),
    "500k-50": (partial(synthetic, 500_000, 50), 1, True),
    "2m-128": (partial(synthetic, 2_000_000, 128), 1, False),
}


def multiply_adds_a_second() -> float:
    square = torch.randn(8192, 8192, device="cuda")
    return 8192**3 / seconds(lambda: (square @ square)[0, 0].item())


def entries_to_verify(model: SVC, y: np.ndarray) -> int:
    counts = np.bincount(y)
    owners = y[model.support_]
    rivals = np.arange(len(counts) - 1)[:, None]
    rivals = rivals + (rivals >= owners)
    return int(((model.dual_coef_ != 0) * (counts[owners] + counts[rivals])).sum())


def main(labels: list[str]) -> None:
    print(torch.cuda.get_device_name())
    speed = multiply_adds_a_second()
    print_header(
        "set",
        "rows × columns",
        "support vectors",
        "GPU, s",
        "floor, s",
        "CPU, s",
        "ratio",
        "GPU memory, GB",
    )
    for label in labels:
        make, C, runs_on_cpu = CASES[label]
        X, y = make()
        model = SVC(C=C, device="cuda").fit(X[:60_000], y[:60_000])
        torch.cuda.reset_peak_memory_stats()
        gpu = seconds(partial(model.fit, X, y), budget=3)
        assert model.certificate_.converged
        floor, beside = entries_to_verify(model, y) * X.shape[1] / speed, ["", ""]
        if runs_on_cpu:
            cpu = seconds(partial(SVC(C=C).fit(X[:5000], y[:5000]).fit, X, y), budget=3)
            beside = [f"{cpu:.3g}", f"{cpu / gpu:.1f}×"]
        shape, memory = f"{len(X):,} × {X.shape[1]}", torch.cuda.max_memory_allocated() / 1e9
        print_row(
            label,
            shape,
            f"{len(model.support_):,}",
            f"{gpu:.3g}",
            f"{floor:.2g}",
            *beside,
            f"{memory:.1f}",
        )


if __name__ == "__main__":
    main(sys.argv[1:] or list(CASES))
