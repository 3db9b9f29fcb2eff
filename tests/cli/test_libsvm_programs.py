"""Our three programs beside the real ones."""

import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_files
from sklearn.svm import SVC

from benchmarks.datasets import SHARED
from tests.libsvm_tools import make_rows, needs_libsvm, ours, theirs, write_split

TOL = 1e-3
NUMBER = r"-?\d+\.?\d*(?:e[-+]\d+)?"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_same_text(found, expected, atol):
    assert re.sub(NUMBER, "#", found) == re.sub(NUMBER, "#", expected)
    numbers = (np.array(re.findall(NUMBER, text), float) for text in (found, expected))
    np.testing.assert_allclose(*numbers, atol=atol, rtol=atol)


def assert_both_predict_alike(model, *options):
    printed = [run("svm-predict", *options, "test", model, run.__name__) for run in (ours, theirs)]
    assert_same_text(*printed, atol=1e-5)
    assert_same_text(Path("ours").read_text(), Path("theirs").read_text(), atol=1e-6)


def account(printed):
    """Without the progress marks and the counts of iterations, which are each solver's own."""
    return re.sub(r"(?m)^[.*]*\n|(?<=#iter = )\d+|WARNING.*\n", "", printed)


@needs_libsvm
@pytest.mark.filterwarnings("ignore:.*stationary point")
@pytest.mark.parametrize("kernel", range(5))
@pytest.mark.parametrize("svm_type", range(5))
def test_either_program_predicts_alike_from_eithers_model(tmp_path, svm_type, kernel):
    X, y = make_rows(svm_type)
    if (svm_type, kernel) == (2, 0):
        X = abs(X)  # No hyperplane parts rows from an origin that is among them.
    write_split(tmp_path, X, y, precomputed=kernel == 4)
    options = "-s", svm_type, "-t", kernel, "-n", 0.8, "-r", 0.3, "-q", "train"
    for run in ours, theirs:
        assert run("svm-train", *options) == ""
        assert_both_predict_alike("train.model")


@needs_libsvm
@pytest.mark.parametrize(
    "options",
    [
        "",
        "-c 5 -g 2 -w-2 3 -w7 0.5 -h 0 -m 10",
        "-s 1 -n 0.6",
        "-s 2 -n 0.33",
        "-s 3 -p 0.2 -t 1 -d 2 -r 1",
        "-s 4 -c 2 -n 0.3",
    ],
)
def test_training_prints_libsvms_lines_and_writes_its_header(tmp_path, options):
    words, (X, y) = options.split(), make_rows(3 * bool(re.search("-s [34]", options)))
    write_split(tmp_path, X + np.random.default_rng(0).normal(0, 0.1, X.shape).round(3), y)
    printed = [
        run("svm-train", *words, "-e", 1e-7, "train", run.__name__) for run in (ours, theirs)
    ]
    assert_same_text(*map(account, printed), atol=1e-3)
    headers = (Path(name).read_text().split("SV\n")[0] for name in ("ours", "theirs"))
    assert_same_text(*headers, atol=1e-3)


@needs_libsvm
@pytest.mark.parametrize(("svm_type", "n_classes"), [(0, 2), (0, 4), (1, 4), (3, 2)])
def test_probability_models_cross_both_ways(tmp_path, svm_type, n_classes):
    write_split(tmp_path, *make_rows(svm_type, n_classes))
    scales = []
    for run in ours, theirs:
        run("svm-train", "-s", svm_type, "-b", 1, "train")
        assert_both_predict_alike("train.model", "-b", 1)
        assert_both_predict_alike("train.model")
        scales.append(float(re.search(f"probA ({NUMBER})", Path("train.model").read_text())[1]))
    if svm_type == 3:  # The folds differ.
        assert scales[0] == pytest.approx(scales[1], rel=0.2)


@needs_libsvm
@pytest.mark.parametrize("options", ["", "-s 3", "-t 4"])
def test_leaving_one_out_scores_as_libsvm_does(tmp_path, options):
    write_split(tmp_path, *make_rows(3 * (options == "-s 3")), precomputed=options == "-t 4")
    Path("few").write_text("".join(Path("train").read_text().splitlines(keepends=True)[:25]))
    words = "svm-train", *options.split(), "-q", "-e", 1e-7, "-v", 25, "few"
    assert_same_text(ours(*words), theirs(*words), atol=1e-4)
    assert not Path("few.model").exists()


@needs_libsvm
@pytest.mark.parametrize(
    "train", ["-1 1:1 4:1\n1 2:1\n1 0:2\n", "3 1:1\n3 2:1\n", "2\n1\n1\n"], ids=["0", "one", "none"]
)
def test_odd_files_and_test_rows_with_other_features(train):
    Path("train").write_text(train)
    Path("test").write_text("1 2:1\n-1 1:1 4:1 90000:0.5\n3\n1 0:2")
    for run in ours, theirs:
        run("svm-train", "train")
        assert_both_predict_alike("train.model")


def test_an_index_at_the_limit_costs_no_memory_for_the_others():
    Path("wide").write_text("1 100000000:1\n-1 1:1\n")
    ours("svm-train", "-g", 1, "wide")
    assert "(2/2)" in ours("svm-predict", "wide", "wide.model", "out")
    assert ours("svm-scale", "-l", 0, "wide") == "1 100000000:1 \n-1 1:1 \n"


@needs_libsvm
@pytest.mark.parametrize("options", ["", "-l 0", "-l -2 -u 0.5 -y -1 3"])
def test_scaling_and_range_files_match_letter_for_letter(tmp_path, options):
    X, y = make_rows(3)
    X[:, 1], X[:, 2], X[:150, 5] = np.abs(X[:, 1]), 4, 0
    write_split(tmp_path, X, y)
    for writer in ours, theirs:
        saved = writer("svm-scale", *options.split(), "-s", "range", "train")
        assert saved == theirs("svm-scale", *options.split(), "train")
        assert ours("svm-scale", "-r", "range", "test") == theirs(
            "svm-scale", "-r", "range", "test"
        )
        assert theirs("svm-scale", "-r", "range", "train") == saved


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared data")
@pytest.mark.parametrize(
    ("name", "scaled", "settings", "accuracy"),
    [
        ("svmguide1", False, {}, "66.925"),
        ("svmguide1", True, {}, "96.15"),
        ("svmguide1", True, {"C": 2, "gamma": 2}, "96.875"),
        ("svmguide3", True, {"C": 128, "gamma": 0.125}, "87.8049"),
    ],
)
def test_the_practical_guides_commands_print_its_accuracies(name, scaled, settings, accuracy):
    """A row next to the optimum's boundary may fall either way, for the guide as for us.

    `tol` bounds the error at the training rows, and a new row is allowed twice that.
    """
    train, test = (SHARED / "data" / "files" / file for file in (name, f"{name}.t"))
    if scaled:
        Path(name).write_text(ours("svm-scale", "-l", -1, "-u", 1, "-s", "range", train))
        Path("test").write_text(ours("svm-scale", "-r", "range", test))
        train, test = name, "test"
    flags = ["-c", settings["C"], "-g", settings["gamma"]] if settings else []
    ours("svm-train", *flags, train)
    printed = ours("svm-predict", test, f"{name}.model", "out")

    X, y, new, truth = load_svmlight_files([train, test])
    optimum = SVC(gamma="auto", tol=1e-8).set_params(**settings).fit(X.toarray(), y)
    is_clear = np.abs(optimum.decision_function(new.toarray())) > 2 * TOL
    expected = optimum.predict(new.toarray())[is_clear]
    np.testing.assert_array_equal(np.loadtxt("out")[is_clear], expected)
    least, doubtful = (expected == truth[is_clear]).sum(), (~is_clear).sum()
    possible = {f"{100 * (least + k) / len(truth):g}" for k in range(doubtful + 1)}
    assert doubtful <= len(truth) / 500
    assert {accuracy, re.match("Accuracy = (.*?)%", printed)[1]} <= possible


def test_fit_and_predict_take_a_data_file_whose_features_differ(tmp_path):
    X, y = make_rows(0, 2)
    write_split(tmp_path, X, y)
    ours("fit", "train", "--kernel", "linear", "--C", 1, "--output", "model.wm")
    Path("narrow").write_text("7 1:1\n7 2:1 9:1\n")
    Path("same.csv").write_text("1,2,3,4,5,6\n1,0,0,0,0,0\n0,1,0,0,0,0\n")
    assert ours("predict", "model.wm", "narrow") == ours("predict", "model.wm", "same.csv")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("svm-train", "Expected .*training_set_file"),
        ("svm-train -x 1 data", "no option '-x'"),
        ("svm-train -c 0 data", "-c takes a number above 0; got '0'"),
        ("svm-train -s 5 data", "-s takes a whole number from 0 to 4"),
        ("svm-train -v 1 data", "-v takes a number of folds"),
        ("svm-train data -g", "-g takes"),
        ("svm-train -wx 2 data", "must end in a class's label"),
        ("svm-train -s 2 -b 1 data", "no probabilities"),
        ("svm-train -s 1 -n 0.9 data", r"classes 8 \(2 rows.* and 5"),
        ("svm-train -t 4 data", "data, line 1: index 0 must hold the row's serial number"),
        ("svm-train real", "real, line 2: the label is 0.5, .* use -s 3"),
        ("svm-train data data", "also an input"),
        ("svm-predict data data out", "data, line 1: '5' is not a keyword"),
        ("svm-predict -b 1 data data.model out", "has no probabilities"),
        ("svm-predict data data.model data.model", "also an input"),
        ("svm-scale -l 1 data", "must be below"),
        ("svm-scale -s a -r b data", "cannot be used together"),
        ("svm-scale -r data data", "data is not a range file"),
        ("svm-scale -r range data", "range, line 3: it needs a lower limit"),
    ],
)
def test_mistakes_are_named_and_change_no_file(command, cause):
    Path("data").write_text("5 1:1\n8 1:2\n8 1:3\n")
    Path("real").write_text("1 1:1\n0.5 1:2\n")
    Path("range").write_text("x\n-1 1\n1 5\n")
    ours("svm-train", "data")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(ValueError, match=cause):
        ours(*command.split())
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
