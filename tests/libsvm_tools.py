"""The real LIBSVM's programs, ours, and files for both."""

import shutil
import subprocess

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, make_classification
from typer.testing import CliRunner

from widemargin.cli.app import app

needs_libsvm = pytest.mark.skipif(not shutil.which("svm-train"), reason="LIBSVM is not installed")
#: Labels that first appear in neither ascending nor descending order.
LABELS = np.array([7, -2, 30, 4])


def theirs(*words):
    return subprocess.run([*map(str, words)], capture_output=True, text=True, check=True).stdout


def ours(*words):
    result = CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def make_rows(svm_type, n_classes=4):
    """Overlapping classes, so that votes tie, or a smooth target. Half the values are zero."""
    X, codes = make_classification(
        400, 6, n_informative=4, n_classes=n_classes, class_sep=0.6, random_state=0
    )
    codes[:n_classes] = np.arange(n_classes)
    X = np.round(X * (np.abs(X) > 0.7) / 2, 4)
    return X, np.round(np.sin(X[:, 0]) + X[:, 1], 4) if svm_type >= 3 else LABELS[codes]


def write_split(folder, X, y, precomputed=False):
    """Write the first 150 rows for training and the others for testing."""
    if precomputed:
        X = np.column_stack([np.arange(1, len(X) + 1), np.exp(X @ X[:150].T / 4).round(6)])
    for name, rows in ("train", slice(150)), ("test", slice(150, None)):
        dump_svmlight_file(X[rows], y[rows], str(folder / name), zero_based=precomputed)
    return folder / "train", folder / "test"
