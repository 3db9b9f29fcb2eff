"""`export`, with ONNX Runtime and LIBSVM's own programs reading what it writes."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import dump_svmlight_file
from typer.testing import CliRunner

import widemargin
from tests.runtime import assert_agrees, input_type
from tests.samples import sample
from widemargin.cli.app import app
from widemargin.kernels import Laplacian, Spectrum

needs_libsvm = pytest.mark.skipif(not shutil.which("svm-scale"), reason="needs libsvm-tools")
X, CLASSES = sample("SVC", 90, n_columns=4, n_classes=3)
#: Whole numbers, of which some are the zeros that LIBSVM's files leave out.
TABLE = pd.DataFrame((X * [3, 100, 5, 1] + [0, 1e6, 2, 0]).round(), columns=list("dcba"))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def export(model, options, name="model.wm"):
    widemargin.save(model, name)
    result = CliRunner().invoke(app, ["export", name, *options.split()], catch_exceptions=False)
    assert result.exit_code == 0
    return result.output


def table_model(table, y, task="classification", **options):
    settings = {"task": task, "kernel": "rbf", "C": 1.0, "gamma": 0.3, **options}
    return widemargin.fit_table(table.assign(y=y), "y", **settings).model


def files():
    return sorted(path.name for path in Path().iterdir())


def test_a_table_model_for_onnx():
    table = TABLE.assign(site=["north", "south", None] * 30)
    model = table_model(table, np.array(["low", "mid", "high"])[CLASSES])
    assert export(model, "--format onnx").splitlines() == [
        "Wrote model.onnx.",
        "Takes float32: 'd', 'c', 'b', 'a'",
        "Takes text: 'site'",
        "Gives: 'prediction', 'probabilities', 'decision'",
    ]
    assert_agrees(onnx.load("model.onnx"), model, table)


def test_an_estimator_for_onnx_with_a_name_and_a_type():
    model = widemargin.NuSVR().fit(X, CLASSES)
    export(model, "--format onnx --output chosen.onnx --dtype float64")
    assert input_type(onnx.load("chosen.onnx")) is np.float64
    assert_agrees(onnx.load("chosen.onnx"), model, X)


@needs_libsvm
def test_an_estimator_for_libsvm():
    model = widemargin.SVC().fit(X, CLASSES)
    export(model, "--format libsvm")
    dump_svmlight_file(X, CLASSES, "data", zero_based=False)
    subprocess.run(["svm-predict", "-q", "data", "model.libsvm", "found"], check=True)
    assert np.loadtxt("found").tolist() == model.predict(X).tolist()


@needs_libsvm
@pytest.mark.parametrize("options", [{}, {"select": 2}, {"task": "regression"}], ids=str)
def test_the_printed_commands_give_a_table_models_predictions(options):
    model = table_model(TABLE, CLASSES, **options)
    lines = export(model, "--format libsvm").splitlines()
    columns = lines[1].partition(": ")[2].replace("'", "").split(", ")
    dump_svmlight_file(TABLE[columns].to_numpy().copy(), CLASSES, "DATA", zero_based=False)
    subprocess.run("&&".join(lines[-2:]), shell=True, check=True)
    if model.task == "regression":
        found, expected = np.loadtxt("PREDICTIONS"), model.predict(TABLE)
    else:
        found = np.loadtxt("PREDICTIONS", skiprows=1)
        expected = np.column_stack([model.predict(TABLE), model.predict_proba(TABLE)])
    assert_allclose(found, expected, atol=2e-5)  # svm-scale writes six digits.


@pytest.mark.parametrize(
    ("table", "y", "cause"),
    [
        (TABLE.assign(site=["north", "south"] * 45), CLASSES, "the categories of 'site'"),
        (TABLE.assign(b=TABLE["b"][5:]), CLASSES, "the filling of empty cells in 'b'"),
        (TABLE, np.where(CLASSES, "ill", "well"), "the label 'ill'"),
    ],
)
def test_libsvm_refuses_by_name_and_leaves_earlier_files_whole(table, y, cause):
    earlier = [Path("model.libsvm"), Path("model.libsvm.range")]
    for path in earlier:
        path.write_text("earlier")
    with pytest.raises(ValueError, match=rf"^model\.wm: .*cannot hold {cause}"):
        export(table_model(table, y), "--format libsvm")
    assert [path.read_text() for path in earlier] == ["earlier"] * 2
    assert files() == ["model.libsvm", "model.libsvm.range", "model.wm"]


def test_a_kernel_that_the_format_lacks_is_named():
    with pytest.raises(ValueError, match="Laplacian"):
        export(widemargin.SVC(kernel=Laplacian()).fit(X, CLASSES), "--format libsvm")
    with pytest.raises(ValueError, match="Spectrum"):
        export(widemargin.SVC(kernel=Spectrum(2)).fit(["ACG", "TTG"], [0, 1]), "--format onnx")
    assert files() == ["model.wm"]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("model.wm", "--format onnx --output ./model.wm"),
        ("model.onnx", "--format onnx"),
        ("model.range", "--format libsvm --output model"),
    ],
)
def test_no_output_replaces_the_input(name, options):
    with pytest.raises(ValueError, match="is also an input"):
        export(table_model(TABLE, CLASSES), options, name)
    assert files() == [name]
    assert widemargin.load(name).classes_.tolist() == [0, 1, 2]


def test_a_missing_extra_is_a_mistake_with_a_way_out(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ValueError, match=r"pip install 'widemargin\[onnx\]'"):
        export(widemargin.SVC().fit(X, CLASSES), "--format onnx")
