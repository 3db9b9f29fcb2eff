"""Reading and writing files in one process, each call beside its peers.

python -m benchmarks.files [models] [data] [tables]
"""

import pickle
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import skops.io
from libsvm import svmutil
from skl2onnx import to_onnx
from sklearn import svm
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import widemargin
from benchmarks.datasets import SHARED, load, read
from benchmarks.timing import print_header, print_row, seconds

Call = Callable[[], object]
BUDGET = 0.6


def compare(job: str, ours: Call, **peers: Call) -> None:
    ours()  # The first call loads modules.
    times = {name: seconds(call, BUDGET) for name, call in peers.items()}
    peer, own = min(times, key=times.get), seconds(ours, BUDGET)
    figures = f"{times[peer] * 1e3:,.2f}", f"{own * 1e3:,.2f}", f"{times[peer] / own:.2f}×"
    others = [f"{name} {time / own:.2f}×" for name, time in times.items() if name != peer]
    print_row(job, peer.replace("_", "-"), *figures, ", ".join(others))


def models(name: str, rows: int) -> None:
    X, y = load(name, rows)
    ours, theirs = widemargin.SVC().fit(X, y), svm.SVC().fit(X, y)
    size = "{:,} × {} vectors".format(*ours.support_vectors_.shape)
    compare(
        f"`save`, {size}",
        lambda: widemargin.save(ours, "m.wm"),
        pickle=lambda: Path("m.pickle").write_bytes(pickle.dumps(theirs)),
        joblib=lambda: joblib.dump(theirs, "m.joblib"),
        skops=lambda: skops.io.dump(theirs, "m.skops"),
    )
    compare(
        f"`load`, {size}",
        lambda: widemargin.load("m.wm"),
        pickle=lambda: pickle.loads(Path("m.pickle").read_bytes()),
        joblib=lambda: joblib.load("m.joblib"),
        skops=lambda: skops.io.load("m.skops"),
    )
    widemargin.save_libsvm(ours, "m.txt")
    real = svmutil.svm_load_model("m.txt")
    compare(
        f"`save_libsvm`, {size}",
        lambda: widemargin.save_libsvm(ours, "m.txt"),
        LIBSVM=lambda: svmutil.svm_save_model("real.txt", real),
    )
    compare(
        f"`load_libsvm`, {size}",
        lambda: widemargin.load_libsvm("real.txt"),
        LIBSVM=lambda: svmutil.svm_load_model("real.txt"),
    )
    compare(
        f"`to_onnx`, {size}",
        lambda: widemargin.to_onnx(ours).SerializeToString(),
        skl2onnx=lambda: to_onnx(theirs, X[:1].astype(np.float32)).SerializeToString(),
    )


def data(name: str) -> None:
    X, y = (part.astype(float) for part in read(name))
    compare(
        f"`write_libsvm`, {name}",
        lambda: widemargin.write_libsvm(X, y, "data"),
        scikit_learn=lambda: dump_svmlight_file(X, y, "data", zero_based=False),
    )
    compare(
        f"`read_libsvm`, {name}",
        lambda: widemargin.read_libsvm("data"),
        scikit_learn=lambda: load_svmlight_file("data"),
    )


def table(name: str, text: str, **options: object) -> None:
    """pandas is told the layout, which `read_table` has to find."""
    Path("table.csv").write_text(text)
    compare(
        "`read_table`, {}, {:,} × {:,}".format(name, *widemargin.read_table("table.csv").shape),
        lambda: widemargin.read_table("table.csv"),
        pandas=lambda: pd.read_csv("table.csv", **options),
    )


def tables() -> None:
    for name in "golub", "california", "adult":
        X, y = read(name)
        table(name, pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(index=False))
    numbers = pd.DataFrame(np.random.default_rng(0).normal(size=(50_000, 100))).add_prefix("x")
    table("17 digits", numbers.to_csv(index=False))
    style = {"sep": ";", "decimal": ","}
    messy = numbers.round(4).mask(numbers > 2).to_csv(index=False, lineterminator="\r\n", **style)
    table("title, gaps, decimal commas", f"Results\r\n{messy}", skiprows=1, **style)
    files = SHARED / "data" / "files" / "csv"
    table("quoted words", repeat_rows((files / "bank-additional.csv").read_text(), 10), sep=";")
    table("penguins", (files / "penguins.csv").read_text())


def repeat_rows(text: str, times: int) -> str:
    header, _, rows = text.partition("\n")
    return f"{header}\n{rows * times}"


PARTS = {
    "models": lambda: (models("fashion", 3000), models("a9a", 8000), models("spambase", 100)),
    "data": lambda: (data("a9a"), data("magic")),
    "tables": tables,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)  # skl2onnx uses deprecated attributes.
    print_header("call", "fastest peer", "its time, ms", "ours, ms", "ratio", "other peers")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
