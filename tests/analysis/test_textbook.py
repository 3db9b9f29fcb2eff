"""Cases worked by hand, through kernel objects and `margins`, and the manual that shows them."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_files
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from benchmarks.datasets import SHARED
from tests.oracle import assert_published
from widemargin import SVC, LinearSVC, margins
from widemargin.kernels import RBF, Linear, Polynomial

ROOT = Path(__file__).parents[2]
FOUR = [[0, 0], [-1, 0], [2, 2], [3, 3]], [-1, -1, 1, 1]
XOR = [[1, 1], [-1, -1], [1, -1], [-1, 1]], [-1, -1, 1, 1]


def multipliers(model):
    alpha = np.zeros(4)
    alpha[model.support_] = np.abs(model.dual_coef_[0])
    return alpha


def test_four_rows_with_a_hard_margin():
    model = SVC(kernel=Linear(), C=np.inf).fit(*FOUR)
    found = margins(model, *FOUR)
    assert [*model.coef_[0], *model.intercept_] == pytest.approx([0.5, 0.5, -1])
    assert multipliers(model) == pytest.approx([0.25, 0, 0.25, 0])
    assert [found.norm**2 / 2, model.certificate_.dual] == pytest.approx([0.25, 0.25])
    assert [found.margin, found.width] == pytest.approx([2**0.5, 2**0.5])
    assert found.geometric == pytest.approx(np.array([2, 3, 2, 4]) / 2**0.5)
    assert found.position.tolist() == ["on", "outside", "on", "outside"]


@pytest.mark.parametrize(
    "model", [SVC(kernel=Linear(), C=0.1), LinearSVC(loss="hinge", C=0.1, tol=1e-9)]
)
def test_four_rows_with_a_soft_margin(model):
    found = margins(model.fit(*FOUR), *FOUR)
    assert [*model.coef_[0], *model.intercept_] == pytest.approx([0.296, 0.272, -0.704])
    assert found.norm**2 / 2 + 0.1 * found.slack.sum() == pytest.approx(0.1672)
    assert found.position.tolist() == ["inside", "on", "inside", "on"]


def test_the_soft_margins_multipliers():
    model = SVC(kernel=Linear(), C=0.1).fit(*FOUR)
    assert multipliers(model) == pytest.approx([0.1, 0.024, 0.1, 0.024])


@pytest.mark.parametrize(
    ("kernel", "alpha"), [(Polynomial(2, coef0=1), 1 / 8), (RBF(0.25), 2.502650301077119)]
)
def test_xor_has_every_row_on_the_margin(kernel, alpha):
    model = SVC(kernel=kernel, C=np.inf).fit(*XOR)
    found = margins(model, *XOR)
    assert multipliers(model) == pytest.approx([alpha] * 4, rel=1e-9)
    assert model.intercept_ == pytest.approx([0], abs=1e-9)
    assert found.counts["on"] == 4
    assert found.norm**2 == pytest.approx(4 * alpha)  # For a hard margin, ‖w‖² = Σα.


def test_the_kernel_trick():
    kernel, x, z = Polynomial(2), [1, 2, 3], [4, 5, 6]
    assert kernel(x, z) == 1024
    assert kernel.feature_map(x) @ kernel.feature_map(z) == pytest.approx(1024)


@pytest.mark.skipif(not SHARED.exists(), reason="needs the public data sets")
@pytest.mark.parametrize(
    ("name", "scaler", "C", "gamma", "percent"),
    [
        ("svmguide1", "passthrough", 1, 1 / 4, 66.925),
        ("svmguide1", MinMaxScaler((-1, 1)), 1, 1 / 4, 96.15),
        ("svmguide1", MinMaxScaler((-1, 1)), 2, 2, 96.875),
        ("svmguide3", MinMaxScaler((-1, 1)), 128, 0.125, 87.8049),
    ],
)
def test_positive_margins_give_the_published_accuracies(name, scaler, C, gamma, percent):
    file = SHARED / "data" / "files" / name
    X, y, X_test, y_test = load_svmlight_files([file, f"{file}.t"])
    model = make_pipeline(scaler, SVC(C=C, kernel=RBF(gamma), tol=1e-9)).fit(X.toarray(), y)
    assert_published(margins(model, X_test.toarray(), y_test).functional, percent)


def test_the_example_script_makes_the_manuals_figures(tmp_path, capsys):
    runpy.run_path(str(ROOT / "examples" / "margins.py"))["main"](tmp_path)
    said = capsys.readouterr().out
    exact, descended = re.search(r"‖² = (.*); descent reaches (.*)", said).groups()
    assert float(descended) == pytest.approx(float(exact), rel=2e-3)
    assert "the two models differ by 0.0000" in said
    shown = {path.name for path in (ROOT / "docs" / "images").glob("svm-*")}
    assert {path.name for path in tmp_path.iterdir()} == shown
