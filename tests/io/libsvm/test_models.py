import re
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import widemargin as wm
from benchmarks.datasets import SHARED
from tests.libsvm_tools import make_rows, needs_libsvm, theirs, write_split

KINDS = [wm.SVC, wm.NuSVC, wm.OneClassSVM, wm.SVR, wm.NuSVR]
KERNELS = ["linear", "poly", "rbf", "sigmoid", "precomputed"]
THREE_CLASSES = """\
svm_type c_svc
kernel_type polynomial
degree 2
gamma 0.5
coef0 1
nr_class 3
total_sv 4
rho 0.5 -0.25 1
label 5 -1 2
probA -1 -2 -3
probB 0.1 0.2 0.3
nr_sv 2 1 1
SV
1 0 1:1 3:2
0.5 1 2:-1
-1.5 2 1:0.5 2:0.5 3:0.5
-1 -2 3:-1
"""


def predicted_by_libsvm(test, model_file, *options):
    theirs("svm-predict", *options, test, model_file, output := test.with_suffix(".out"))
    return np.loadtxt(output, skiprows=len(options) // 2)


def read_rows(path, precomputed):
    X = wm.read_libsvm(path)[0]
    return X[:, 1:].toarray() if precomputed else X


@needs_libsvm
@pytest.mark.filterwarnings("ignore:.*stationary point")
@pytest.mark.parametrize("kernel", range(5), ids=KERNELS)
@pytest.mark.parametrize("svm_type", range(5), ids=[kind.__name__ for kind in KINDS])
def test_model_files_cross_both_ways(tmp_path, svm_type, kernel):
    X, y = make_rows(svm_type)
    if (svm_type, kernel) == (2, 0):
        X = abs(X)  # No hyperplane parts rows from an origin that is among them.
    train, test = write_split(tmp_path, X, y, precomputed=kernel == 4)
    rows, new_rows = read_rows(train, kernel == 4), read_rows(test, kernel == 4)
    nu = {"nu": 0.8} if svm_type == 1 else {}
    model = KINDS[svm_type](kernel=KERNELS[kernel], gamma=0.1, coef0=0.3, degree=2, **nu)
    wm.save_libsvm(model.fit(rows, y[:150]), file := tmp_path / "model")
    np.testing.assert_allclose(predicted_by_libsvm(test, file), model.predict(new_rows), atol=1e-9)

    theirs("svm-train", "-s", svm_type, "-t", kernel, "-n", 0.8, "-r", 0.3, "-d", 2, train, file)
    expected, loaded = predicted_by_libsvm(test, file), wm.load_libsvm(file)
    np.testing.assert_allclose(loaded.predict(new_rows), expected, atol=1e-9)
    wm.save_libsvm(loaded, again := tmp_path / "again")
    np.testing.assert_allclose(predicted_by_libsvm(test, again), expected, atol=1e-9)


@needs_libsvm
@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_cross_both_ways(tmp_path, n_classes):
    X, y = make_rows(0, n_classes)
    train, test = write_split(tmp_path, X, y)
    model = wm.SVC(probability=True).fit(X[:150], y[:150])
    wm.save_libsvm(model, file := tmp_path / "model")
    found = predicted_by_libsvm(test, file, "-b", 1)
    assert np.array_equal(found[:, 0], model.predict(X[150:]))
    np.testing.assert_allclose(found[:, 1:], model.predict_proba(X[150:]), atol=1e-6)

    theirs("svm-train", "-b", 1, train, file)
    found, loaded = predicted_by_libsvm(test, file, "-b", 1), wm.load_libsvm(file)
    assert loaded.classes_.tolist() == sorted(y[:n_classes])
    in_our_order = found[:, 1 + np.argsort(y[:n_classes])]
    np.testing.assert_allclose(loaded.predict_proba(X[150:]), in_our_order, atol=1e-6)


def test_the_newest_libsvm_crosses_too(tmp_path):
    svmutil = pytest.importorskip("libsvm.svmutil")
    (X, y), file = make_rows(0), str(tmp_path / "model")
    for options in "-q", "-q -s 2 -b 1":
        svmutil.svm_save_model(
            file, svmutil.svm_train(y[:150], sparse.csr_matrix(X[:150]), options)
        )
        expected = svmutil.svm_predict([], X[150:], svmutil.svm_load_model(file), "-q")[0]
        assert wm.load_libsvm(file).predict(X[150:]).tolist() == expected
        wm.save_libsvm(wm.load_libsvm(file), file)
        assert svmutil.svm_predict([], X[150:], svmutil.svm_load_model(file), "-q")[0] == expected


@needs_libsvm
@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (wm.LinearSVC(), 2),
        (wm.LinearSVC(), 4),
        (wm.LinearSVR(), 4),
        (wm.SVR(epsilon=100), 4),
        (wm.SVCCV(Cs=[1], gammas=[1], cv=2), 4),
        (wm.SVC(kernel=wm.kernels.RBF(2.0), class_weight={30: 0}), 4),
    ],
    ids=str,
)
def test_other_estimators_that_the_format_can_hold(tmp_path, model, n_classes):
    X, y = make_rows(0, n_classes)
    wm.save_libsvm(model.fit(X[:150], y[:150]), file := tmp_path / "model")
    found = predicted_by_libsvm(write_split(tmp_path, X, y)[1], file)
    np.testing.assert_allclose(found, model.predict(X[150:]), atol=1e-9)


def test_an_ill_conditioned_linear_model_keeps_its_decisions(tmp_path):
    X, y = load_breast_cancer(return_X_y=True)
    model = wm.SVC(kernel="linear", C=100).fit(X, y)
    wm.save_libsvm(model, file := tmp_path / "model")
    found = wm.load_libsvm(file).decision_function(X)
    np.testing.assert_allclose(found, model.decision_function(X), atol=1e-4)


@pytest.mark.parametrize("zero_based", [False, True])
def test_a_round_trip_keeps_every_digit_and_an_unused_last_column(tmp_path, zero_based):
    X = np.random.default_rng(0).normal(size=(30, 3)) * [1e-7, 1e9, 0]
    model = wm.SVC().fit(X, np.arange(30) % 3)
    wm.save_libsvm(model, file := tmp_path / "model", zero_based=zero_based)
    loaded = wm.load_libsvm(file)
    assert np.array_equal(loaded.support_vectors_.toarray(), model.support_vectors_)
    assert np.array_equal(loaded.dual_coef_, model.dual_coef_)
    assert wm.load_libsvm(file, n_features=9).n_features_in_ == 9


def test_tied_votes_go_by_the_files_order_after_saving_too(tmp_path):
    # 5 beats -1, 2 beats 5, and -1 beats 2.
    header = "svm_type c_svc\nkernel_type linear\nnr_class 3\ntotal_sv 0\nrho -1 1 -1\n"
    (file := tmp_path / "model").write_text(header + "label 5 -1 2\nnr_sv 0 0 0\nSV\n")
    wm.save(wm.load_libsvm(file), tmp_path / "model.wm")
    assert wm.load(tmp_path / "model.wm").predict([[1.0]]).tolist() == [5]


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared data")
def test_a_published_model_gives_its_published_predictions():
    files = SHARED / "data" / "files"
    model, (X, _) = (
        wm.load_libsvm(files / "models/svmguide1.model"),
        wm.read_libsvm(files / "svmguide1.t"),
    )
    assert np.array_equal(model.predict(X), np.loadtxt(files / "models/svmguide1.predict"))


@pytest.mark.parametrize(
    ("model", "labels", "name"),
    [
        (wm.SVC(), list("abc"), "the label 'a'"),
        (wm.SVC(), [1, 2, 2**40], "the label 1099511627776"),
        (wm.SVC(break_ties=True), [1, 2, 3], "break_ties"),
        (wm.SVC(kernel=wm.kernels.Laplacian()), [1, 2, 3], "Laplacian"),
        (wm.SVC(kernel=lambda A, B: A @ B.T), [1, 2, 3], "a callable"),
        (make_pipeline(StandardScaler(), wm.SVC()), [1, 2, 3], "Pipeline"),
    ],
)
def test_what_the_format_cannot_hold_is_refused_by_name(tmp_path, model, labels, name):
    with pytest.raises(ValueError, match=f"cannot hold.* {name}"):
        wm.save_libsvm(model.fit(np.eye(3), labels), tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("total_sv 4", "total_sv 99000000", "line 7: total_sv is 99,000,000, but 4 vectors"),
        ("total_sv 4", "total_sv 9" + "0" * 5000, "line 7: total_sv .* outside the limits"),
        ("nr_class 3", "nr_class 90000000", "line 9: label has 3 values, and needs 90,000,000"),
        ("nr_sv 2 1 1", "nr_sv 2 1 7", "line 12: nr_sv adds up to 10, not 4"),
        ("nr_sv 2 1 1", "nr_sv 5 -2 1", "line 12: nr_sv is '-2'"),
        ("3:-1", "2000000000:-1", "line 17: an index is '2000000000', outside .* 100,000,000"),
        ("0.5 1 2:-1", "0.5 2:-1", "line 15: a coefficient is '2:-1'"),
        ("0.5 1 2:-1", "0.5 1 1 2:-1", "line 15: '1' is not of the form"),
        ("0.5 1 2:-1", "0.5", "line 15: it has 1 coefficients"),
        ("rho 0.5", "rho nan", "line 8: rho is 'nan'"),
        ("label 5 -1 2", "label 5 5 2", "line 9: label repeats"),
        ("probB 0.1 0.2 0.3\n", "", "no line for probB"),
        ("gamma 0.5\n", "", "no line for gamma"),
        ("polynomial", "cubic", "line 2: kernel_type is 'cubic'"),
        ("polynomial", "precomputed", "line 14: index 0 must hold a serial number"),
        ("svm_type", "solver_type", "line 1: 'solver_type' is not a keyword"),
    ],
    ids=lambda text: text[:20],
)
def test_a_damaged_model_is_refused_with_no_memory_taken_for_its_claims(tmp_path, old, new, cause):
    (file := tmp_path / "bad.model").write_text(THREE_CLASSES.replace(old, new))
    load = wm.load_libsvm
    tracemalloc.start()
    with pytest.raises(ValueError, match=f"bad.model.*{cause}"):
        load(file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22


DEBRIS = ["", " ", "\n", ":", "-", "0", "7", "1e999", "nan", "99999999999", "SV\n", "\0", "é", "#"]
EDITS = st.tuples(st.integers(0, len(THREE_CLASSES)), st.integers(0, 20), st.sampled_from(DEBRIS))


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    st.sampled_from(["c_svc", "nu_svc", "one_class", "nu_svr"]),
    st.lists(EDITS, min_size=1, max_size=2),
)
def test_any_damage_gives_a_clear_error_or_a_valid_model(tmp_path_factory, svm_type, edits):
    text = THREE_CLASSES.replace("c_svc", svm_type)
    if not svm_type.endswith("svc"):
        text = f"svm_type {svm_type}\nkernel_type rbf\ngamma 1\nnr_class 2\ntotal_sv 2\nrho 1\nSV\n"
        text += "1 1:1 3:2\n0.5 2:-1\n"
    for at, length, debris in edits:
        text = text[: at % len(text)] + debris + text[at % len(text) + length % 7 ** (at % 3) :]
    (file := tmp_path_factory.getbasetemp() / "damaged").write_bytes(text.encode())
    try:
        model = wm.load_libsvm(file)
    except ValueError as error:
        message = str(error)
    else:
        assert np.isfinite(model.predict(sparse.csr_array((2, model.n_features_in_)))).all()
        return
    assert message.startswith(str(file))
    assert message.isprintable()


@pytest.mark.parametrize("sigmoids", ["", "probA -1 -2 -3\nprobB 0.1 0.2 0.3\n"])
def test_onnx_keeps_the_files_order_of_labels(tmp_path, sigmoids):
    runtime = pytest.importorskip("onnxruntime")
    (file := tmp_path / "model").write_text(re.sub("probA.*\n.*\n", sigmoids, THREE_CLASSES))
    model, X = wm.load_libsvm(file), np.random.default_rng(0).normal(size=(2000, 3))
    session = runtime.InferenceSession(wm.to_onnx(model, np.float64).SerializeToString())
    labels, values, *_ = session.run(None, {"X": X})
    assert np.array_equal(labels, model.predict(X))
    expected = model.predict_proba(X) if sigmoids else model.decision_function(X)
    np.testing.assert_allclose(values, expected, atol=1e-6)
