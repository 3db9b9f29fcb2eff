"""`widemargin fit` beside the same nested search in scikit-learn.

python -m benchmarks.tables [SET ...]     whole processes: time and score
python -m benchmarks.tables --shuffled    golub with its labels shuffled
python -m benchmarks.tables --large       a table of 100,000 rows
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone

import widemargin
from benchmarks import datasets
from benchmarks.timing import print_header, print_row, seconds
from widemargin.workflow.folds import Split
from widemargin.workflow.study import Study
from widemargin.workflow.tuning import Tuning
from widemargin.workflow.validation import Plan

ROOT, FILES = Path(__file__).parents[1], datasets.SHARED / "data" / "files" / "csv"
TABLES = {
    "breast_cancer": (ROOT / "examples" / "breast_cancer.csv", "diagnosis"),
    "penguins": (FILES / "penguins.csv", "species"),
    "bank": (FILES / "bank-additional.csv", "y"),
}
SETS = ["breast_cancer", "golub", "khan", "colon", "penguins", "bank"]
OURS = [sys.executable, "-m", "widemargin", "fit"]
PEER = [sys.executable, "-m", "benchmarks.tables_peer"]
#: A command is run again until this many seconds have passed.
BUDGET = 6.0


def read(name: str) -> tuple[pd.DataFrame, str]:
    if name in TABLES:
        return widemargin.read_table(TABLES[name][0]), TABLES[name][1]
    X, y = datasets.read(name)
    return pd.DataFrame(X).add_prefix("gene ").assign(label=y), "label"


def shuffled_scores(table: pd.DataFrame, target: str) -> list[float]:
    scores = []
    for seed in range(20):
        shuffled = table.assign(**{target: np.random.default_rng(seed).permutation(table[target])})
        scores.append(widemargin.fit_table(shuffled, target, select=50, seed=seed).score.value)
    return scores


def run(command: list) -> tuple[float, dict]:
    """The median time, and what the command prints."""
    printed = []
    taken = seconds(lambda: printed.append(subprocess.check_output(command, cwd=ROOT)), BUDGET)
    return taken, json.loads(printed[-1])


def run_ours(path: Path, target: str) -> tuple[float, dict]:
    outputs = "--output", path.with_suffix(".wm"), "--report", path.with_suffix(".html")
    return run([*OURS, path, "--target", target, "--json", *outputs])


def describe_search(study: Study) -> dict:
    """Our outer folds, and the grid of each of our searches, for the peer to repeat."""
    data = study.data

    def describe_fold(fold: Split) -> dict:
        part = data.cells.take(fold.train), data.target.take(fold.train)
        return {
            "test": fold.test.tolist(),
            "grid": grid_of(clone(study.model).fit_cells(*part, None)),
        }

    return {
        "target": study.model.target_,
        "metric": study.score.metric,
        "grid": grid_of(study.tuning),
        "rounds": [list(map(describe_fold, one)) for one in Plan.of(data.target, None, 0).rounds],
    }


def grid_of(tuning: Tuning) -> list[dict]:
    return [
        {"kernel": [kernel], "C": search.Cs_.tolist()}
        | ({} if search.gammas_ is None else {"gamma": search.gammas_.tolist()})
        for kernel, search in tuning.searches.items()
    ]


def compare(name: str, folder: Path) -> None:
    (table, target), path, search = read(name), folder / "table.csv", folder / "search.json"
    table.to_csv(path, index=False)
    # This first fit also fills Numba's cache.
    search.write_text(json.dumps(describe_search(widemargin.fit_table(table, target))))
    ours, found = run_ours(path, target)
    theirs, peer = run([*PEER, path, search])
    score = "{value:.1%} ({low:.1%} to {high:.1%})".format(**found["score"])
    times = f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}×"
    print_row(name, *times, score, f"{peer['score']:.1%}")


def time_large(folder: Path) -> str:
    """Rows of adult, drawn with replacement and jittered so that no two are equal."""
    (X, y), random = datasets.read("adult"), np.random.default_rng(0)
    rows = random.integers(len(y), size=100_000)
    table = pd.DataFrame(X[rows]).add_prefix("x").assign(label=y[rows])
    table["x0"] += random.uniform(-0.5, 0.5, len(rows))
    table.to_csv(folder / "large.csv", index=False, float_format="%g")
    taken, found = run_ours(folder / "large.csv", "label")
    return f"{found['rows']:,} rows and {found['features']} features: {taken:.0f} s"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--shuffled", action="store_true")
    parser.add_argument("--large", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.shuffled:
            scores = shuffled_scores(*read("golub"))
            print(f"Mean of 20: {np.mean(scores):.1%} ± {np.std(scores, ddof=1) / 20**0.5:.1%}")
        elif arguments.large:
            print(time_large(Path(folder)))
        else:
            print_header(
                "table", "ours, s", "scikit-learn, s", "ratio", "our score (95%)", "its score"
            )
            for name in arguments.sets:
                compare(name, Path(folder))


if __name__ == "__main__":
    main()
