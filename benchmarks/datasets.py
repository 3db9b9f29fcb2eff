"""The data sets that the benchmarks use, shuffled and scaled in one way."""

import gzip
import os
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.datasets import make_classification

SHARED = Path(os.environ.get("WIDEMARGIN_SHARED", Path(__file__).parents[2] / "shared"))
FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
REGRESSION = {"abalone", "california", "cpu_act"}


def read(name: str) -> tuple[np.ndarray | sparse.csr_array, np.ndarray]:
    """Return a set as it is stored."""
    if name == "fashion":
        pixels = _read_idx("train-images-idx3-ubyte.gz", header=16)
        return pixels.reshape(-1, 784), _read_idx("train-labels-idx1-ubyte.gz", header=8)
    if name.startswith("noise-"):  # This many columns, of which a fifth tell the class.
        columns = int(name.removeprefix("noise-"))
        return make_classification(10_000, columns, n_informative=columns // 5, random_state=0)
    stored = np.load(SHARED / "data" / f"{name}.npz")
    if "X" in stored:
        return stored["X"], stored["y"]
    arrays = stored["data"], stored["indices"], stored["indptr"]
    return sparse.csr_array(arrays, shape=stored["shape"]), stored["y"]


def load(name: str, rows: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return shuffled dense rows: standardised, but for pixels and columns of 0 and 1."""
    X, y = read(name)
    order = np.random.default_rng(0).permutation(len(y))[:rows]
    X, y = X[order], y[order]
    X = (X.toarray() if sparse.issparse(X) else X).astype(float)
    if name == "fashion":
        X /= 255
    elif not np.isin(X, (0, 1)).all():
        X = _standardise(X)
    return X, _standardise(y.astype(float)) if name in REGRESSION else y


def _standardise(values: np.ndarray) -> np.ndarray:
    spread = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)


def _read_idx(file: str, header: int) -> np.ndarray:
    return np.frombuffer(gzip.decompress((FASHION / file).read_bytes()), np.uint8, offset=header)
