"""`LinearSVC` and `LinearSVR` beside scikit-learn's, at ten times the size, and on unscaled data.

python -m benchmarks.linear [speed [SET ...] | growth | unscaled]
"""

import sys
import tracemalloc
import warnings
from functools import partial

import numpy as np
import sklearn.svm
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize, scale

import widemargin
from benchmarks.datasets import REGRESSION, load, read
from benchmarks.timing import mean_ratio, print_header, print_row, seconds

LOSSES = {
    "LinearSVC": ("squared_hinge", "hinge"),
    "LinearSVR": ("squared_epsilon_insensitive", "epsilon_insensitive"),
}
CLASSIFICATION = "a9a", "adult", "ijcnn1", "cod_rna", "w8a", "fashion", "news20", "sms_spam"
#: scikit-learn takes minutes on all 60,000.
FASHION_ROWS = 20_000
#: The first fits the last-level cache.
TEXT_ROWS = 10_000, 100_000, 1_000_000


def load_set(name: str):
    if name not in ("w8a", "news20", "sms_spam"):
        return load(name, FASHION_ROWS if name == "fashion" else None)
    X, y = read(name)
    X = sparse.csr_matrix((X.data, X.indices, X.indptr), X.shape, dtype=float)  # 32-bit indices.
    return (X if name == "w8a" else TfidfTransformer().fit_transform(X)), y


def liblinear_objective(model, X, y) -> float:
    decisions = X @ np.atleast_2d(model.coef_).T + model.intercept_
    if hasattr(model, "classes_"):
        positives = model.classes_[-decisions.shape[1] :]
        losses = 1 - np.where(y[:, None] == positives, decisions, -decisions)
    else:
        losses = np.abs(decisions - y[:, None]) - model.epsilon
    losses = np.maximum(losses, 0) ** (2 if model.loss.startswith("squared") else 1)
    return ((model.coef_**2).sum() + (model.intercept_**2).sum()) / 2 + model.C * losses.sum()


def time_fit(model, X, y) -> float:
    """Our models must converge, and their first fit, which may compile, is not timed."""
    if hasattr(model, "n_jobs"):
        assert model.fit(X, y).certificate_.converged
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return seconds(partial(model.fit, X, y))


def speed(*sets: str) -> None:
    sets = sets or (*CLASSIFICATION, *sorted(REGRESSION))
    print_header(
        "set", "loss", "scikit-learn (s)", "ours (s)", "ratio", "objective", "free intercept"
    )
    ratios: dict[str, list[float]] = {}
    for name in sets:
        X, y = load_set(name)
        estimator = "LinearSVR" if name in REGRESSION else "LinearSVC"
        for loss in LOSSES[estimator]:
            theirs = getattr(sklearn.svm, estimator)(loss=loss, random_state=0)
            ours, free = (
                getattr(widemargin, estimator)(loss=loss, intercept_scaling=s) for s in (1, None)
            )
            slow, fast, default = (time_fit(model, X, y) for model in (theirs, ours, free))
            excess = liblinear_objective(ours, X, y) / liblinear_objective(theirs, X, y) - 1
            ratios.setdefault(loss, []).append(slow / fast)
            times = f"{slow:.3g}", f"{fast:.3g}", f"{slow / fast:.1f}×"
            print_row(name, loss, *times, f"{excess:+.0e}", f"{default / fast:.1f}×")
    for loss, found in ratios.items():
        print_row("geometric mean", loss, "", "", mean_ratio(found), "", "")


def make_text(n_rows: int, words: int = 40):
    """Rows of unit length, over as many columns as rows, with Zipf's frequencies."""
    rng = np.random.default_rng(0)
    columns = (n_rows ** rng.random(n_rows * words)).astype(np.int32)
    X = sparse.csr_array((np.log1p(columns), columns, words * np.arange(n_rows + 1)), (n_rows,) * 2)
    X.sum_duplicates()
    X = normalize(X)
    return X, X @ rng.normal(size=n_rows) + 0.3 * rng.normal(size=n_rows)


def growth() -> None:
    """A bare product shows how much dearer a non-zero gets once the caches no longer hold it."""
    print_header(
        *("rows and columns", "non-zeros", "loss", "passes", "seconds", "ns a non-zero and pass"),
        *("ns a non-zero in `X @ w`", "peak MB", "data MB"),
    )
    widemargin.LinearSVC().fit(make_text(3000)[0], np.arange(3000) % 2)  # Loads the compiled code.
    for n_rows in TEXT_ROWS:
        X, signal = make_text(n_rows)
        size = (X.data.nbytes + X.indices.nbytes) / 2**20
        product = seconds(partial(X.dot, signal))
        for loss in LOSSES["LinearSVC"]:
            model = widemargin.LinearSVC(loss=loss)
            tracemalloc.start()
            assert model.fit(X, signal > 0).certificate_.converged
            peak = tracemalloc.get_traced_memory()[1] / 2**20
            tracemalloc.stop()
            taken = seconds(partial(model.fit, X, signal > 0))
            print_row(
                *(f"{n_rows:,}", f"{X.nnz:,}", loss, model.n_iter_, f"{taken:.3g}"),
                *(f"{1e9 * each / X.nnz:.1f}" for each in (taken / model.n_iter_, product)),
                *(f"{megabytes:.0f}" for megabytes in (peak, size)),
            )


def unscaled() -> None:
    Cs = 0.01, 1, 100, 1000
    print_header("set", "model", *(f"C = {C}" for C in Cs))
    sets = {"adult": read("adult"), "california": read("california")}
    for name, (X, y) in (sets | {"breast cancer": load_breast_cancer(return_X_y=True)}).items():
        X, estimator = X.astype(float), "LinearSVR" if name in REGRESSION else "LinearSVC"
        scaled = scale(X), scale(y.astype(float)) if name in REGRESSION else y
        models = {loss: getattr(widemargin, estimator)(loss=loss) for loss in LOSSES[estimator]}
        models["linear kernel"] = getattr(widemargin, estimator[-3:])(kernel="linear")
        for label, model in models.items():
            cells = []
            for C in Cs:
                raw = time_fit(model.set_params(C=C), X, y)
                cells.append(f"{1000 * raw:.2g} ms, {raw / time_fit(model, *scaled):.1f}×")
            print_row(name, label, *cells)


if __name__ == "__main__":
    parts = {"speed": speed, "growth": growth, "unscaled": unscaled}
    for part in sys.argv[1:2] or parts:
        parts[part](*sys.argv[2:])
        print()
