"""Library calls of every kind, beside the faster of scikit-learn and scikit-learn-intelex.

    python -m benchmarks.calls [PATTERN ...]        for example: 'one-row-*' laplacian

The target: no call is slower than the peer, and one that takes it over 0.1 s is twice as fast.
Both peers get a 1024 MB cache, and intelex gets float32. We get float64 and the defaults.
"""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from functools import partial
from statistics import median
from time import sleep
from timeit import timeit
from typing import Any

import numpy as np
import sklearn.svm
import sklearnex.svm
from sklearn import datasets
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale

import widemargin
from benchmarks.datasets import SHARED, load, read
from benchmarks.timing import print_header, print_row
from widemargin.kernels import RBF, Laplacian, Linear, Spectrum

Rows = tuple[Any, np.ndarray]
#: A call that takes the peer longer than this, in seconds, is to be twice as fast.
NOTICEABLE = 0.1
#: Quick calls are timed in runs of about this many seconds: up to this many, within this time.
SHORTEST_RUN, MOST_RUNS, BUDGET = 0.005, 15, 0.3
#: A call long enough to use threads waits this long, until the last one's have stopped spinning.
SETTLING = 0.1


def bundled(name: str, rows: int | None = None, frame: bool = False) -> Rows:
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    X = X.apply(scale).sample(frac=1, random_state=0)[:rows]
    y = y[X.index].to_numpy()
    return X if frame else np.ascontiguousarray(X), scale(y) if name == "diabetes" else y


def text(name: str, rows: int | None = None) -> Rows:
    X, y = read(name)
    order = np.random.default_rng(0).permutation(len(y))[:rows]
    return TfidfTransformer().fit_transform(X[order]), y[order]


def gram(name: str, rows: int) -> Rows:
    X, y = load(name, rows)
    return rbf_kernel(X), y


def strings() -> Rows:
    stored = np.load(SHARED / "data" / "splice.npz")
    return stored["seq"], stored["y"]


def made(rows: int, columns: int, classes: int = 2, separation: float = 1.0) -> Rows:
    options = {"n_classes": classes, "class_sep": separation, "flip_y": 0, "random_state": 0}
    return datasets.make_classification(rows, columns, n_informative=8, **options)


def blobs(rows: int, classes: int = 2) -> Rows:
    """Classes so far apart that a few rows hold the margin."""
    return datasets.make_blobs(rows, 10, centers=classes, random_state=0)


def textbook_margins(model: Any, X: Any, y: np.ndarray) -> np.ndarray:
    """Geometric margins under an RBF kernel, as a user of scikit-learn gets them."""
    beta, vectors = model.dual_coef_[0], model.support_vectors_
    norm = np.sqrt(beta @ rbf_kernel(vectors, gamma=model.gamma) @ beta)
    return np.where(y == model.classes_[1], 1, -1) * model.decision_function(X) / norm


@dataclass(frozen=True)
class Case:
    data: Callable[[], Rows]
    model: str = "SVC"
    options: dict[str, Any] = field(default_factory=dict)
    #: "fit", "margins", or the method that is asked about the first `queries` rows.
    call: str = "fit"
    queries: int | None = None
    #: What the peers take in place of a kernel object.
    plain_kernel: Any = None
    weighted: bool = False

    def asking(self, call: str, queries: int | None = None) -> "Case":
        return replace(self, call=call, queries=queries)

    def prepare(self, library: Any) -> Callable[[], object]:
        """Return the call to time."""
        (X, y), options = self.data(), self.options
        if library is not widemargin and not self.model.startswith("Linear"):
            options = options | {"cache_size": 1024}
            options |= {"kernel": self.plain_kernel} if self.plain_kernel else {}
        model = getattr(library, self.model)(**options)
        if library is not widemargin and isinstance(kernel := self.options.get("kernel"), Spectrum):
            counter = CountVectorizer(analyzer="char", ngram_range=(kernel.k, kernel.k))
            model = make_pipeline(counter, model)
        elif library is sklearnex.svm:
            X = X.astype(np.float32)
        weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
        fit = partial(model.fit, X, y, **({"sample_weight": weights} if self.weighted else {}))
        if self.call == "fit":
            return fit
        fit()
        if self.call == "margins":
            measure = widemargin.margins if library is widemargin else textbook_margins
            return partial(measure, model, X, y)
        return partial(getattr(model, self.call), X[: self.queries])


def case(*data: Any, model: str = "SVC", plain_kernel: Any = None, **options: Any) -> Case:
    return Case(partial(*data), model, options, plain_kernel=plain_kernel)


CANCER, WINE, DIABETES = ((bundled, name, 100) for name in ("breast_cancer", "wine", "diabetes"))
MEDIUM, ABALONE = (load, "ijcnn1", 6000), (load, "abalone")
SMALL_FITS = {
    "100-rows": case(*CANCER),
    "100-rows-frame": case(*CANCER, True),
    "100-rows-3-classes": case(*WINE),
    "100-rows-10-classes": case(bundled, "digits", 100),
    "100-rows-linear": case(*CANCER, kernel="linear"),
    "100-rows-poly": case(*CANCER, kernel="poly"),
    "100-rows-sigmoid": case(*CANCER, kernel="sigmoid"),
    "100-rows-precomputed": case(gram, "ijcnn1", 100, kernel="precomputed"),
    "100-rows-sparse": case(text, "sms_spam", 100),
    "100-rows-nu": case(*CANCER, model="NuSVC"),
    "100-rows-svr": case(*DIABETES, model="SVR"),
    "100-rows-nu-svr": case(*DIABETES, model="NuSVR"),
    "100-rows-one-class": case(*CANCER, model="OneClassSVM"),
    "100-rows-probability": case(*CANCER, probability=True),
    "100-rows-linear-svc": case(*CANCER, model="LinearSVC"),
    "100-rows-linear-svc-hinge": case(*CANCER, model="LinearSVC", loss="hinge"),
    "100-rows-linear-svr": case(*DIABETES, model="LinearSVR"),
    "300-rows-easy": case(blobs, 300),
    "600-rows-easy": case(blobs, 600),
    "1000-rows-easy": case(blobs, 1000),
    "1500-rows-easy": case(blobs, 1500),
    "600-rows-easy-linear": case(blobs, 600, kernel="linear"),
    "1500-rows-easy-linear": case(blobs, 1500, kernel="linear"),
    "1000-rows-easy-10-classes-linear": case(blobs, 1000, 10, kernel="linear"),
    "150-rows-30-classes": case(made, 150, 20, 30),
    "500-rows": case(bundled, "breast_cancer", 500),
    "500-rows-svr": case(load, "abalone", 500, model="SVR"),
    "1000-rows": case(load, "cod_rna", 1000),
}
FITS = {
    "rbf": case(*MEDIUM),
    "linear": case(*MEDIUM, kernel="linear"),
    "poly": case(*MEDIUM, kernel="poly"),
    "sigmoid": case(*MEDIUM, kernel="sigmoid"),
    "precomputed": case(gram, *MEDIUM[1:], kernel="precomputed"),
    "callable": case(*MEDIUM, kernel=rbf_kernel),
    "laplacian": case(*MEDIUM, kernel=Laplacian(1 / 22), plain_kernel=laplacian_kernel),
    "composite": case(
        *MEDIUM,
        kernel=RBF(1 / 22) + 0.1 * Linear(),
        plain_kernel=lambda X, Z: rbf_kernel(X, Z) + 0.1 * X @ Z.T,
    ),
    "spectrum": case(strings, kernel=Spectrum(5), plain_kernel="linear"),
    "nu-svc": case(*MEDIUM, model="NuSVC", nu=0.1),
    "svr": case(*ABALONE, model="SVR"),
    "linear-svr": case(*ABALONE, model="SVR", kernel="linear"),
    "nu-svr": case(*ABALONE, model="NuSVR"),
    "one-class": case(*MEDIUM, model="OneClassSVM"),
    "one-class-no-region": case(*MEDIUM, model="OneClassSVM", kernel="linear"),
    "text": case(text, "sms_spam"),
    "text-linear": case(text, "sms_spam", kernel="linear"),
    "text-2000-rows-linear": case(text, "sms_spam", 2000, kernel="linear"),
    "text-20-classes": case(text, "news20", 1500),
    "26-classes": case(made, 5000, 20, 26, 2.0),
    "c-1000": case(load, "cod_rna", 6000, C=1000),
    "100x20000": case(made, 100, 20_000),
    "100x20000-linear": case(made, 100, 20_000, 4, kernel="linear"),
    "100x20000-linear-svc": case(made, 100, 20_000, model="LinearSVC"),
    "200x5000-linear-svr": case(made, 200, 5000, model="LinearSVR"),
    "500000x10": case(made, 500_000, 10, 2, 4.0),
    "2000x5000": case(made, 2000, 5000),
    "10-classes-400-columns": case(made, 4000, 400, 10, 2.0),
    "weights": replace(case(*MEDIUM, class_weight="balanced"), weighted=True),
    "probability": case(load, "cod_rna", 4000, probability=True),
    "probability-10-classes": case(bundled, "digits", probability=True),
}
ASKED = {
    "100-rows": ["predict"],
    "rbf": ["predict", "decision_function"],
    "26-classes": ["predict", "decision_function"],
    "probability": ["predict_proba"],
    "probability-10-classes": ["predict_proba"],
    "linear": ["predict"],
    "poly": ["predict"],
    "sigmoid": ["predict"],
    "precomputed": ["predict"],
    "callable": ["predict"],
    "laplacian": ["predict"],
    "composite": ["predict"],
    "spectrum": ["predict"],
    "svr": ["predict"],
    "one-class": ["predict"],
    "text": ["predict"],
    "text-linear": ["predict"],
    "text-20-classes": ["predict"],
    "100x20000": ["predict"],
    "100x20000-linear-svc": ["predict"],
}
CASES = SMALL_FITS | FITS
CASES |= {
    f"{size}-{call}-{name}": CASES[name].asking(call, queries)
    for size, queries in (("one-row", 1), ("batch", None))
    for name, calls in ASKED.items()
    for call in calls
}
CASES["margins"] = case(*MEDIUM, gamma=1 / 22).asking("margins")


def times_of(*calls: Callable[[], object]) -> list[float]:
    """Each call's median. They take turns, so that a busy moment slows them all alike."""
    for call in calls:
        call()  # A first call may compile, or load what was compiled.
    numbers = [1 + int(SHORTEST_RUN / timeit(call, number=1)) for call in calls]
    runs: list[list[float]] = [[] for _ in calls]
    for _ in range(MOST_RUNS):
        for call, number, times in zip(calls, numbers, runs, strict=True):
            if sum(times) < BUDGET:
                sleep(SETTLING if number == 1 else 0)
                times.append(timeit(call, number=number))
    return [median(times) / number for times, number in zip(runs, numbers, strict=True)]


def compare(chosen: Case) -> tuple[float, float]:
    """The faster peer's time, and ours. intelex goes last, as its threads spin on after a call.

    It is left out where it would only hand the call to scikit-learn.
    """
    peer, ours = times_of(chosen.prepare(sklearn.svm), chosen.prepare(widemargin))
    kernel = chosen.plain_kernel or chosen.options.get("kernel")
    if hasattr(sklearnex.svm, chosen.model) and not callable(kernel) and kernel != "precomputed":
        peer = min(peer, *times_of(chosen.prepare(sklearnex.svm)))
    return peer, ours


def select(patterns: list[str]) -> list[str]:
    return [name for name in CASES if any(fnmatch(name, pattern) for pattern in patterns)]


def main(patterns: list[str]) -> None:
    warnings.simplefilter("ignore", FutureWarning)  # scikit-learn is retiring `probability`.
    warnings.filterwarnings("ignore", "Liblinear failed to converge|.* is w = 0")
    print_header("call", "faster peer, ms", "ours", "ratio", "target")
    for name in select(patterns):
        peer, ours = compare(CASES[name])
        verdict = "met" if peer / ours >= (2 if peer > NOTICEABLE else 1) else "**missed**"
        print_row(name, f"{1e3 * peer:.3g}", f"{1e3 * ours:.3g}", f"{peer / ours:.1f}×", verdict)


if __name__ == "__main__":
    main(sys.argv[1:] or ["*"])
