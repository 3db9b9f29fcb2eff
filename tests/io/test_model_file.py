import dataclasses
import inspect
import io
import json
import os
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.lib import format as npy
from scipy import sparse
from sklearn.base import BaseEstimator, is_regressor
from sklearn.datasets import load_iris
from sklearn.model_selection import RepeatedStratifiedKFold, ShuffleSplit, StratifiedKFold
from sklearn.pipeline import make_pipeline

import widemargin
from widemargin import SVC, SVCCV, SVR, TableModel, kernels, load, save
from widemargin.io.model_file import VERSION

X, CODES = (part[::3] for part in load_iris(return_X_y=True))
LABELS = np.array(["=a", "b", "çé"])[CODES]
FRAME = pd.DataFrame(X, columns=list("pqrs"))
OUTPUTS = "predict", "predict_proba", "decision_function", "score_samples"


def estimators_in(module):
    found = (getattr(module, name) for name in module.__all__)
    return [kind for kind in found if inspect.isclass(kind) and issubclass(kind, BaseEstimator)]


def assert_same(first, second):
    if isinstance(first, BaseEstimator) or dataclasses.is_dataclass(first):
        assert type(first) is type(second)
        assert_same(vars(first), vars(second))
    elif isinstance(first, dict):
        assert first.keys() == second.keys()
        for key in first:
            assert_same(first[key], second[key])
    elif isinstance(first, list | tuple):
        assert type(first) is type(second)
        for pair in zip(first, second, strict=True):
            assert_same(*pair)
    elif sparse.issparse(first):
        assert type(first) is type(second)
        assert_same(first.toarray(), second.toarray())
    else:
        np.testing.assert_array_equal(first, second, strict=isinstance(first, np.ndarray))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.wm"


@pytest.fixture
def round_trip(path):
    def run(model, rows):
        save(model, path)
        loaded = load(path)
        for output in (name for name in OUTPUTS if hasattr(model, name)):
            assert_same(getattr(model, output)(rows), getattr(loaded, output)(rows))
        return loaded

    return run


@pytest.fixture
def saved(path):
    save(SVC().fit(X, LABELS), path)
    return path


def rewrite(path, edit=None, members=None):
    with zipfile.ZipFile(path) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(contents["model.json"])
    if edit:
        edit(manifest, manifest["model"]["object"][1])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (
            contents | {"model.json": json.dumps(manifest)} | (members or {})
        ).items():
            archive.writestr(name, content)


@pytest.mark.parametrize("kind", estimators_in(widemargin))
def test_every_public_estimator_comes_back_whole(kind, round_trip):
    model = kind()
    model.fit(FRAME, CODES * 1.5 if is_regressor(model) else LABELS)
    loaded = round_trip(model, FRAME)
    assert_same(model, loaded)
    assert loaded.certificate_.gap == model.certificate_.gap


@pytest.mark.parametrize(
    "model",
    [
        SVC(probability=True, class_weight={"b": 2.0}, random_state=np.random.RandomState(3)),
        SVC(kernel="poly", degree=np.int64(2), max_time=np.inf),
        SVC(kernel="linear"),
        SVC(kernel=kernels.RBF(0.3)),
        SVCCV(Cs=np.array([1.0, 2.0]), gammas=(0.1,), cv=StratifiedKFold(3, shuffle=True)),
        SVCCV(Cs=[1], gammas=[1], cv=RepeatedStratifiedKFold(n_splits=2, n_repeats=2)),
        SVCCV(Cs=range(1, 3), gammas=[1], cv=ShuffleSplit(2, test_size=0.3)),
        SVCCV(Cs=[1], gammas=[1], cv=list(StratifiedKFold(2).split(X, LABELS))),
    ],
)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_parameters_of_every_kind_are_kept(model, form, round_trip):
    loaded = round_trip(model.fit(form(X), LABELS.astype(object)), form(X))
    assert repr(loaded.get_params().get("cv")) == repr(model.get_params().get("cv"))
    assert loaded.fit(X, LABELS).score(X, LABELS) > 0.9


def test_every_public_kernel_comes_back(round_trip):
    points = (
        2 * kernels.RBF(0.2) * kernels.Laplacian(0.1)
        + kernels.Linear()
        + kernels.Polynomial(2, 0.1, 1)
        + kernels.Sigmoid(1e-4)
    )
    strings = pd.Series(["ACGT" * (1 + code) + "TTG" * code for code in CODES])
    covered = {kernels.Function, kernels.Precomputed}  # Each has a test of its own.
    for kernel, rows in ((points, X), (kernels.Spectrum(2) * 0.5, strings)):
        assert repr(round_trip(SVC(kernel=kernel).fit(rows, CODES), rows).kernel) == repr(kernel)
        covered |= set(map(type, [kernel, *kernel.get_params().values()]))
    assert {kind for kind in estimators_in(kernels) if not inspect.isabstract(kind)} <= covered


def test_a_linear_model_keeps_its_history_and_sparse_weights(round_trip):
    model = widemargin.LinearSVC(solver="lbfgs").fit(X, CODES).sparsify()
    assert_same(model, round_trip(model, X))
    assert len(model.history_) == 3


def test_precomputed_unfitted_and_constant_models(round_trip, path):
    round_trip(SVC(kernel="precomputed").fit(X @ X.T, CODES), X @ X.T)
    assert len(round_trip(SVR(epsilon=10).fit(X, CODES), X).support_) == 0
    save(SVC(C=3), path)
    assert_same(SVC(C=3), load(path))


def test_equal_models_make_equal_files_with_no_pickle(saved, tmp_path):
    save(SVC().fit(X, LABELS), tmp_path / "again.wm")
    assert saved.read_bytes() == (tmp_path / "again.wm").read_bytes()
    with zipfile.ZipFile(saved) as archive:
        for name in set(archive.namelist()) - {"model.json"}:
            np.load(archive.open(name), allow_pickle=False)


def test_a_callable_kernel_is_refused_by_name_and_the_old_file_stays(saved):
    def my_kernel(A, B):
        return A @ B.T

    before = saved.read_bytes()
    with pytest.raises(ValueError, match=r"SVC\.kernel is the callable '.*my_kernel'"):
        save(SVC(kernel=my_kernel).fit(X, CODES), saved)
    with pytest.raises(ValueError, match="Pipeline"):
        save(make_pipeline(SVC()), saved)
    assert saved.read_bytes() == before
    assert os.listdir(saved.parent) == [saved.name]


def test_a_subclass_is_not_passed_off_as_its_parent(path):
    with pytest.raises(ValueError, match="cannot hold"):
        save(type("SVC", (SVC,), {})(), path)


def test_a_cut_or_flipped_file_is_refused_or_unharmed(saved):
    whole, expected = saved.read_bytes(), load(saved).decision_function(X)
    for length in range(0, len(whole), 97):
        saved.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"model\.wm is cut short"):
            load(saved)
    refusals = []
    for place in range(0, len(whole), 7):
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            np.testing.assert_array_equal(load(saved).decision_function(X), expected)
        except ValueError as error:
            refusals.append(str(error))
    assert len(refusals) > len(whole) / 14
    assert all("model.wm" in message for message in refusals)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda file, state: file.update(version=VERSION + 1), "newer widemargin"),
        (lambda file, state: file.update(format="other"), "not a widemargin model"),
        (lambda file, state: file.update(model=[1]), "no estimator"),
        (lambda file, state: state.update(kernel={"object": ["load", {}]}), "'load'.*not know"),
        (lambda file, state: state.update(kernel={"object": ["os.system", {}]}), "not know"),
        (lambda file, state: state.update(predict=1), "no attribute 'predict'"),
        (lambda file, state: state.update(n_features_in_=400), "wrong width"),
        (lambda file, state: state.update(intercept_=state["support_"]), "do not match"),
        (lambda file, state: state.pop("dual_coef_"), "damaged"),
        (lambda file, state: state.update(support_={"array": 99}), "damaged"),
    ],
)
def test_a_file_that_is_newer_or_does_not_add_up_is_refused(saved, edit, cause):
    rewrite(saved, edit)
    with pytest.raises(ValueError, match=rf"model\.wm .*{cause}"):
        load(saved)


@pytest.mark.parametrize(
    ("descr", "shape", "cause"),
    [
        ("<f8", (10**6, 10**6), "past the limit"),
        ("<f8", (10**8,), "declares"),
        ("|O", (1,), "declares"),
    ],
)
def test_an_array_is_not_allocated_or_unpickled_on_its_headers_word(saved, descr, shape, cause):
    member = io.BytesIO()
    npy.write_array_header_1_0(member, {"descr": descr, "fortran_order": False, "shape": shape})
    rewrite(saved, members={"arrays/0.npy": member.getvalue() + pickle.dumps(1)})
    with pytest.raises(ValueError, match=cause):
        load(saved)


def test_the_limit_covers_all_members_together(saved):
    with pytest.raises(ValueError, match="past the limit of 1,000"):
        load(saved, max_bytes=1000)


def test_a_parameter_that_is_newer_than_the_file_takes_its_default(saved):
    expected = load(saved).predict(X)
    rewrite(saved, lambda file, state: [state.pop(name) for name in ("break_ties", "n_jobs")])
    assert load(saved).get_params() == SVC().get_params()
    np.testing.assert_array_equal(load(saved).predict(X), expected)


def test_a_model_from_a_gpu_loads_on_the_device_that_is_asked_for(path):
    model = SVCCV(Cs=[1], gammas=[1]).fit(X, CODES)
    expected = model.decision_function(X)
    model.device = model.best_estimator_.device = "cuda:7"
    save(model, path)
    assert load(path).device == load(path).best_estimator_.device == "cpu"
    np.testing.assert_array_equal(load(path).decision_function(X), expected)
    assert load(path, device="auto").best_estimator_.device == "auto"


def test_a_table_model_comes_back_as_an_estimator_of_data_frames(round_trip):
    table = FRAME.assign(kind=np.resize(["x", "y", None], len(X)))
    loaded = round_trip(TableModel(select=3).fit(table, LABELS), table)
    assert loaded.classes_.tolist() == ["=a", "b", "çé"]
    assert loaded.score(table[table.columns[::-1]], LABELS) > 0.9
