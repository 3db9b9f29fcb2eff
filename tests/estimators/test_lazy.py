"""Predictions for Dask input are lazy, and equal those for the same rows in memory."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from tests.samples import NAMES, build, sample
from widemargin import SVC, SVR, kernels

da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

METHODS = "predict", "decision_function", "predict_proba", "predict_log_proba", "score_samples"
EXTRAS = {
    "SVC": {"probability": True},
    "NuSVC": {"decision_function_shape": "ovo"},
    "SVCCV": {"Cs": [1], "gammas": [0.1], "probability": True},
    "SVRCV": {"Cs": [1], "gammas": [0.1]},
}


@pytest.mark.parametrize("name", [*NAMES, "LinearSVC", "LinearSVR", "SVCCV", "SVRCV"])
def test_every_output_equals_the_one_in_memory(name):
    X, y = sample(name.removesuffix("CV"), 120, n_classes=4)
    y = np.array(list("abcd"))[y] if "SVC" in name else y
    model = build(name, **EXTRAS.get(name, {})).fit(X, y)
    rows = da.from_array(X, chunks=((50, 0, 70), (2, 4)))
    for method in (getattr(model, one) for one in METHODS if hasattr(model, one)):
        lazy, expected = method(rows), method(X)
        assert isinstance(lazy, da.Array)
        assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(lazy.compute(), expected, atol=1e-9)
        else:
            np.testing.assert_array_equal(lazy.compute(), expected)


def test_a_frame_of_unknown_length_is_matched_by_its_column_names():
    X, y = sample("SVC", 120, n_classes=3)
    table = pd.DataFrame(X, columns=list("abcdef"))
    model, frame = SVC().fit(table, y), dd.from_pandas(table, npartitions=40)
    for method in model.predict, model.decision_function:
        lazy = method(frame[frame.a > 0])
        assert isinstance(lazy, da.Array)
        np.testing.assert_allclose(lazy.compute(), method(table[table.a > 0]))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[list("bacdef")])


def test_nothing_is_computed_until_asked_for_and_a_later_fit_changes_nothing():
    X, y = sample("SVR", 100)
    model, reads = SVR().fit(X, y), []
    rows = da.from_array(X, chunks=(50, 6)).map_blocks(lambda x: reads.append(1) or x, meta=X[:0])
    lazy, expected = model.predict(rows), model.predict(X)
    model.fit(X, -y)
    assert not reads
    np.testing.assert_allclose(lazy.compute(scheduler="synchronous"), expected)


def test_strings_and_precomputed_rows_are_lazy_too():
    words, y = np.array(["aab", "aaab", "bba", "bbba"]), [0, 0, 1, 1]
    model = SVC(kernel=kernels.Spectrum(2)).fit(words, y)
    assert model.predict(da.from_array(words, chunks=3)).compute().tolist() == y
    model = SVC(kernel="precomputed").fit(np.eye(4), y)
    assert model.predict(da.eye(4, chunks=2)).compute().tolist() == y


def test_what_is_wrong_already_is_raised_at_once():
    with pytest.raises(NotFittedError):
        SVC().predict(da.ones((5, 6)))
    with pytest.raises(ValueError, match="5 features"):
        SVC().fit(*sample("SVC", 50)).predict(da.ones((5, 5)))


@pytest.mark.parametrize("name", ["LinearSVC", "LinearSVR", "SVCCV"])
def test_estimators_with_no_cluster_engine_compute_their_input(name):
    X, y = sample(name, 100)
    kept = da.arange(100, chunks=30) % 10 > 0
    inputs = da.from_array(X, chunks=(30, 6))[kept], da.from_array(y, chunks=30)[kept]
    model, local = (build(name, **EXTRAS.get(name, {})) for _ in range(2))
    local.fit(*(one.compute() for one in inputs))
    np.testing.assert_array_equal(model.fit(*inputs).predict(X), local.predict(X))


@pytest.mark.parametrize("name", ["SVC", "SVR", "LinearSVC", "LinearSVR", "SVCCV"])
def test_scores_equal_those_in_memory(name):
    X, y = sample(name, 100)
    table = pd.DataFrame(X, columns=list("abcdef"))
    model = build(name, **EXTRAS.get(name, {})).fit(table, y)
    frame = dd.from_pandas(table.assign(y=y), npartitions=3)
    assert model.score(frame[list("abcdef")], frame.y) == pytest.approx(model.score(table, y))
