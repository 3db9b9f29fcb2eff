"""Start-up and the short commands, as whole processes, each beside what a user would run instead.

python -m benchmarks.commands
"""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from functools import partial

import joblib
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import widemargin
from benchmarks.datasets import load, read
from benchmarks.timing import print_header, print_row, seconds

OURS = [sys.executable, "-m", "widemargin"]
TRAINING_ROWS, BUDGET = 4000, 2.5
PREDICT = """
import sys, joblib, pandas as pd
model, table = joblib.load("model.joblib"), pd.read_csv(sys.argv[1])
found = pd.DataFrame(model.predict_proba(table), columns=model.classes_)
found.assign(prediction=found.idxmax(axis=1)).to_csv("out.csv")
"""
EXPORT = """
import joblib, numpy as np, pathlib, skl2onnx
model = joblib.load("plain.joblib")
exported = skl2onnx.to_onnx(model, np.zeros((1, model.n_features_in_), np.float32))
pathlib.Path("out.onnx").write_bytes(exported.SerializeToString())
"""


def python(code: str, *words: str) -> list[str]:
    return [sys.executable, "-c", code, *words]


def compare(job: str, ours: list[str], peer: str, theirs: list[str]) -> None:
    with open(os.devnull, "w") as nowhere:
        run = partial(subprocess.run, check=True, stdout=nowhere, stderr=nowhere)
        run(ours)  # The first run ever compiles.
        slow, fast = (seconds(partial(run, words), BUDGET) for words in (theirs, ours))
    print_row(job, peer, f"{slow:.2f}", f"{fast:.2f}", f"{slow / fast:.2f}×")


def write_files() -> None:
    X, y = load("magic")
    table = pd.DataFrame(X).add_prefix("x")
    table[:1].to_csv("one.csv", index=False)
    table.to_csv("all.csv", index=False)
    known, labels = table[:TRAINING_ROWS], y[:TRAINING_ROWS]
    ours = widemargin.TableModel(kernel="rbf", C=1.0, gamma=0.1)
    widemargin.save(ours.fit(known, labels), "model.wm")
    theirs = CalibratedClassifierCV(SVC(C=1.0, gamma=0.1), ensemble=False)
    joblib.dump(make_pipeline(StandardScaler(), theirs).fit(known, labels), "model.joblib")
    # skl2onnx cannot convert that one, so it is spared the probabilities.
    joblib.dump(
        make_pipeline(StandardScaler(), theirs.estimator).fit(known, labels), "plain.joblib"
    )
    for name in "magic", "a9a":
        widemargin.write_libsvm(*read(name), name)


def main() -> None:
    write_files()
    print_header("job", "peer", "its time, s", "ours, s", "ratio")
    imports = python("from widemargin import SVC"), python("from sklearn.svm import SVC")
    compare("import `SVC`", imports[0], "scikit-learn", imports[1])
    for rows, file in ("1 row", "one.csv"), ("19,020 rows", "all.csv"):
        ours = [*OURS, "predict", "model.wm", file, "--output", "out.csv"]
        compare(f"`predict`, {rows}", ours, "pandas, scikit-learn", python(PREDICT, file))
    compare(
        "`export`", [*OURS, "export", "model.wm", "--format", "onnx"], "skl2onnx", python(EXPORT)
    )
    for name in "magic", "a9a":
        compare(f"`svm-scale`, {name}", [*OURS, "svm-scale", name], "LIBSVM", ["svm-scale", name])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main()
