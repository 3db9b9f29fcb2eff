"""ONNX Runtime, which shares no code with us, must give what each estimator gives."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.runtime import assert_agrees, input_type, run
from tests.samples import NAMES, build, outputs, sample
from widemargin import (
    SVC,
    SVCCV,
    SVR,
    SVRCV,
    LinearSVC,
    LinearSVR,
    load_libsvm,
    save_libsvm,
    to_onnx,
)
from widemargin.io.onnx import decisions, graph
from widemargin.kernels import RBF, Laplacian, Linear, Polynomial, Sigmoid, Spectrum

KERNELS = [
    *("linear", "poly", "rbf"),
    Linear(),
    Polynomial(0),
    Polynomial(5, 0.1, 1),
    Sigmoid(0.05, -0.3),
    Laplacian(0.2),
    0.3 * RBF(0.1),
    Laplacian(0.1) * Polynomial(2, 0.2, 1) + 0.7 * (RBF(0.4) + Linear()),
]
#: Rows that float32 holds exactly, so that only the graph's own error shows.
NEW = sample("SVC", 200, seed=1)[0].astype(np.float32).astype(float)


def fitted(name, n_classes=3, move=lambda X: X, **parameters):
    X, y = sample(name, 120, n_classes=n_classes)
    return build(name, **parameters).fit(move(X), y)


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("name", NAMES)
def test_every_estimator_with_every_kernel(name, kernel):
    if kernel is KERNELS[4] and name in ("NuSVC", "OneClassSVM"):
        kernel = kernel + RBF(0.2)  # A constant kernel leaves them no margin.
    # No hyperplane parts rows from an origin that is among them.
    move = np.abs if name == "OneClassSVM" else np.asarray
    model = fitted(name, move=move, kernel=kernel, **({"nu": 0.9} if name == "NuSVC" else {}))
    assert_agrees(to_onnx(model), model, NEW)


@pytest.mark.parametrize("n_classes", [2, 3, 7])
@pytest.mark.parametrize(
    "options",
    [{}, {"probability": True}, {"break_ties": True}, {"decision_function_shape": "ovo"}],
    ids=str,
)
def test_votes_ties_and_probabilities(n_classes, options):
    model = fitted("SVC", n_classes, C=10, **options)
    assert_agrees(to_onnx(model), model, NEW)


@pytest.mark.parametrize(
    ("name", "n_classes", "options"),
    [
        ("LinearSVC", 2, {}),
        ("LinearSVC", 4, {}),
        ("LinearSVC", 3, {"fit_intercept": False}),
        ("LinearSVC", 3, {"multi_class": "crammer_singer"}),
        ("LinearSVR", 2, {}),
        ("LinearSVR", 2, {"fit_intercept": False}),
    ],
)
def test_linear_estimators(name, n_classes, options):
    model = fitted(name, n_classes, **options)
    assert_agrees(to_onnx(model), model, NEW)


@pytest.mark.parametrize("search", [SVCCV(probability=True), SVRCV()], ids=str)
def test_a_search_exports_its_best_model(search):
    X, y = sample(type(search).__name__[:3], 90, n_classes=3)
    search.set_params(Cs=[1, 10], gammas=[0.1, 1], cv=3).fit(X, y)
    assert_agrees(to_onnx(search), search, NEW)


@pytest.mark.parametrize(
    "classes",
    [
        np.array(["b", "ä <b>", "猫"]),
        np.array(["b", "a", ""], object),
        np.array([-7, 2**40, 3]),
        np.array([1, 2, 3], np.uint8),
        np.array([-1.0, 2.0, 5.0]),
        np.array([True, False, False]),
    ],
    ids=str,
)
def test_labels_keep_their_kind(classes):
    X, y = sample("SVC", 120, n_classes=3)
    model = SVC().fit(X, classes[y])
    exported = to_onnx(model)
    assert_agrees(exported, model, NEW)
    assert type(run(exported, NEW)["prediction"].tolist()[0]) is type(classes.tolist()[0])


def test_metadata_gives_the_order_of_classes_and_columns():
    model = SVC().fit(pd.DataFrame({"b": [0, 1], "a": [1, 0]}), ["yes", "no"])
    metadata = {one.key: json.loads(one.value) for one in to_onnx(model).metadata_props}
    assert metadata == {"classes": ["no", "yes"], "columns": ["b", "a"]}


@pytest.mark.parametrize("kernel", ["rbf", Laplacian(0.2), RBF(0.1) + Laplacian(0.1)], ids=str)
@pytest.mark.parametrize("name", ["SVC", "SVR", "OneClassSVM"])
def test_an_offset_costs_no_digits(name, kernel):
    model = fitted(name, move=lambda X: X + 1e9, kernel=kernel)
    exported = to_onnx(model)
    assert input_type(exported) is np.float64
    assert_agrees(exported, model, NEW + 1e9)


@pytest.mark.parametrize(
    "model", [LinearSVC(), LinearSVR(), SVC(kernel="linear"), SVR(kernel="linear")], ids=str
)
@pytest.mark.parametrize("offset", [1e2, 1e6, 1e9])
def test_linear_models_of_offset_rows(model, offset):
    X, y = sample(type(model).__name__, 120, n_classes=3)
    model.fit(X + offset, y)
    exported = to_onnx(model)
    assert input_type(exported) is (np.float32 if offset < 1e3 else np.float64)
    assert_agrees(exported, model, NEW + offset, error=1e-3)


def test_rows_that_were_float32_all_along_stay_float32_whatever_their_offset():
    model = fitted("SVC", move=lambda X: (X + 1e6).astype(np.float32), probability=True)
    exported = to_onnx(model)
    assert input_type(exported) is np.float32
    assert_agrees(exported, model, (NEW + 1e6).astype(np.float32))


@pytest.mark.parametrize("factor", [1e-60, 1e60])
def test_rows_beyond_float32s_range(factor):
    model = fitted("SVC", move=lambda X: X * factor)
    assert_agrees(to_onnx(model), model, NEW * factor)


def test_clusters_too_far_apart_for_one_centre():
    def move(X):
        return X + 1e8 * (np.arange(len(X)) % 2)[:, None]

    model = fitted("SVC", move=move, gamma=0.2)
    assert_agrees(to_onnx(model), model, move(NEW))


def test_an_offset_target_keeps_its_digits():
    X, y = sample("SVR", 120)
    model = SVR().fit(X, y + 1e9)
    assert_allclose(run(to_onnx(model), NEW)["prediction"], model.predict(NEW), rtol=0, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_input_type_can_be_fixed(dtype):
    for offset in (0, 1e9):
        model = fitted("SVC", move=lambda X, offset=offset: X + offset)
        assert input_type(to_onnx(model, dtype.__name__)) is dtype


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", Laplacian(0.1)], ids=str)
@pytest.mark.parametrize("width", [40, 20_000])
def test_sparse_vectors_take_the_room_of_their_entries(kernel, width):
    X = sparse.random_array((150, width), density=10 / width, format="csr", rng=0)
    X = sparse.hstack([X, np.linspace(0, 1, 150)[:, None] ** 2], format="csr")
    model = SVC(kernel=kernel, gamma=0.3).fit(X[::2], np.arange(75) % 3)
    exported = to_onnx(model, "float64")
    assert_agrees(exported, model, X)
    dense_rows = 3 if kernel == "linear" else 1  # Each pair's w, or the centre.
    assert exported.ByteSize() < 100 * X.nnz + 8 * width * dense_rows


def test_sparse_weights():
    X = sparse.random_array((60, 5000), density=0.001, format="csr", rng=0)
    model = LinearSVC(penalty="l1", C=10).fit(X, np.arange(60) % 3).sparsify()
    assert_agrees(to_onnx(model, "float64"), model, X)


def test_a_precomputed_kernel_takes_rows_of_the_gram_matrix():
    X, y = sample("SVC", 120, n_classes=3)
    model = SVC(kernel="precomputed").fit(RBF(0.2)(X), y)
    assert_agrees(to_onnx(model, "float64"), model, RBF(0.2)(NEW, X))


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_model_with_no_support_vectors_is_a_constant(kernel):
    model = fitted("SVR", epsilon=100, kernel=kernel)
    assert not len(model.support_)
    assert_agrees(to_onnx(model), model, NEW)


@pytest.mark.parametrize("probability", [False, True])
def test_a_class_with_no_weight_keeps_its_place(probability):
    model = fitted("SVC", 4, class_weight={1: 0}, probability=probability)
    assert_agrees(to_onnx(model), model, NEW)


@pytest.mark.parametrize("n_rows", [0, 1, 6, 7, 8, 200])
def test_a_batch_of_any_size_goes_through_the_blocks(monkeypatch, n_rows):
    model = fitted("SVC", probability=True)
    monkeypatch.setattr(decisions, "VALUES_AT_ONCE", 7 * len(model.support_))
    found = run(to_onnx(model), NEW[:n_rows])
    assert_allclose(found["decision"], outputs(model, NEW)[:n_rows], atol=1e-9, strict=True)
    assert_allclose(found["probabilities"], model.predict_proba(NEW)[:n_rows], strict=True)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_row_that_predict_refuses_stops_the_run(value):
    with pytest.raises(Exception, match="The input has NaN or infinity"):
        run(to_onnx(fitted("SVC")), [[0, 0, 0, 0, 0, 0], [0, value, 0, 0, 0, 0]])


def my_kernel(X, Z):
    return X @ Z.T


class Stretched(RBF):
    def __call__(self, X, Z=None):
        return super().__call__(2 * X, 2 * Z)


@pytest.mark.parametrize(
    ("kernel", "name"),
    [(my_kernel, "my_kernel"), (2 * (RBF() + my_kernel), "my_kernel"), (Stretched(), "Stretched")],
)
def test_a_kernel_of_the_users_is_refused_by_name(kernel, name):
    with pytest.raises(ValueError, match=f"ONNX cannot hold .*{name}"):
        to_onnx(fitted("SVC", kernel=kernel))


def test_other_refusals_name_their_cause(monkeypatch):
    X, y = sample("SVC", 40)
    with pytest.raises(ValueError, match="cannot hold the kernel Spectrum"):
        to_onnx(SVC(kernel=Spectrum(2)).fit(["ACGT", "TTGA"], [0, 1]))
    with pytest.raises(ValueError, match="Pipeline from sklearn"):
        to_onnx(make_pipeline(StandardScaler(), SVC()).fit(X, y))
    with pytest.raises(NotFittedError):
        to_onnx(SVC())
    with pytest.raises(ValueError, match="dtype must be float32, float64 or None; got 'int8'"):
        to_onnx(SVC().fit(X, y), "int8")
    monkeypatch.setattr(graph, "MOST_BYTES", 1000)
    with pytest.raises(ValueError, match="the limit is 1,000"):
        to_onnx(SVC().fit(X, y))
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"pip install 'widemargin\[onnx\]'"):
        to_onnx(SVC().fit(X, y))


def test_a_hard_margin():
    model = fitted("SVC", C=np.inf, gamma=1.0)
    assert_agrees(to_onnx(model), model, NEW)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "precomputed"])
@pytest.mark.parametrize("name", ["SVC", "SVR", "OneClassSVM"])
def test_a_model_that_came_from_a_libsvm_file(tmp_path, name, kernel):
    X, y = sample(name, 120, n_classes=4)
    X = np.abs(X) if name == "OneClassSVM" else X
    X, new = (RBF(0.2)(X), RBF(0.2)(NEW, X)) if kernel == "precomputed" else (X, NEW)
    save_libsvm(build(name, kernel=kernel).fit(X, y), tmp_path / "model")
    model = load_libsvm(tmp_path / "model")
    assert_agrees(to_onnx(model), model, new.astype(np.float32))
