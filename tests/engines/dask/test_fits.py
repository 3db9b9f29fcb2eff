"""Fits on worker processes, against the float64 oracle and the fit on one machine."""

import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from tests.oracle import assert_true_certificate
from tests.samples import NAMES, build, outputs, sample
from widemargin import SVC, SVR, kernels
from widemargin.engines.dask.cluster import Cluster
from widemargin.engines.dask.dealing import shard_of

pytestmark = pytest.mark.usefixtures("client")


def chunked(values, rows=700):
    return None if values is None else da.from_array(values, chunks=(rows, *values.shape[1:]))


def assert_same_optimum(model, local):
    for ours, theirs in zip(model.certificate_.problems, local.certificate_.problems, strict=True):
        assert ours.converged
        assert ours.dual == pytest.approx(theirs.dual, rel=model.tol)


@pytest.mark.parametrize("n_columns", [6, 90])
@pytest.mark.parametrize("name", NAMES)
def test_reaches_the_local_optimum_with_a_true_certificate(name, n_columns):
    X, y = sample(name, 2500, n_columns, n_classes=3)
    model = build(name).fit(chunked(X), chunked(y, 900))
    assert_true_certificate(model, X, y)
    assert_same_optimum(model, build(name).fit(X, y))
    np.testing.assert_array_equal(model.support_vectors_, X[model.support_])


@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
@pytest.mark.parametrize("n_columns", [6, 90])
def test_many_pairs_of_classes_reach_the_local_optimum(name, n_columns):
    X, y = sample(name, 2500, n_columns, n_classes=6)
    model = build(name).fit(chunked(X), y)
    assert_true_certificate(model, X, y)
    assert_same_optimum(model, build(name).fit(X, y))


@pytest.mark.parametrize(
    ("name", "n_columns", "parameters"),
    [
        ("SVC", 4, {"C": 1e3}),
        ("SVR", 4, {"C": 10}),
        ("NuSVR", 4, {"shrinking": False}),
        ("SVC", 70, {"cache_size": 4}),
        ("SVC", 6, {"kernel": "linear"}),
        ("SVR", 6, {"kernel": "poly", "coef0": 1.0, "C": 0.1}),
        ("SVC", 6, {"tol": 1e-7}),
    ],
)
def test_is_true_when_it_shrinks_or_needs_float64(name, n_columns, parameters):
    X, y = sample(name, 5000, n_columns)
    assert_true_certificate(build(name, **parameters).fit(chunked(X), y), X, y)


@pytest.mark.parametrize(
    "kernel",
    [kernels.Laplacian(0.2), kernels.RBF(0.2) + 0.1 * kernels.Linear(), lambda X, Z: X @ Z.T + 1],
)
def test_other_kernels_reach_the_local_optimum(kernel):
    X, y = sample("SVC", 1200)
    assert_same_optimum(SVC(kernel=kernel).fit(chunked(X), y), SVC(kernel=kernel).fit(X, y))


def test_uneven_empty_and_one_class_chunks_with_weights_repeats_and_text_labels():
    X, y = sample("SVC", 1500, n_classes=3)
    rows = np.r_[:1500, :400]
    rows = rows[np.argsort(y[rows], kind="stable")]
    X, y = X[rows], np.array(["low", "mid", "high"])[y[rows]]
    weights = np.random.default_rng(0).integers(0, 3, len(y)).astype(float)
    parts = da.from_array(X, chunks=((0, 1, 500, 0, 1399), (2, 4)))
    model = SVC(class_weight="balanced").fit(parts, chunked(y), chunked(weights, 333))
    local = SVC(class_weight="balanced").fit(X, y, weights)
    assert_true_certificate(model, X, y, weights)
    assert_same_optimum(model, local)
    assert model.kernel_.gamma == pytest.approx(local.kernel_.gamma, rel=1e-12)


def test_unknown_chunk_sizes():
    X, y = sample("SVR", 2000)
    kept = chunked(X)[:, 0] > -0.5
    rows = chunked(X)[kept]
    assert np.isnan(rows.shape[0])
    assert_true_certificate(SVR().fit(rows, chunked(y)[kept]), X[X[:, 0] > -0.5], y[X[:, 0] > -0.5])


def test_a_shuffled_frame_keeps_its_labels_and_column_names():
    X, y = sample("SVC", 1500)
    table = pd.DataFrame(X, columns=list("abcdef")).assign(label=np.where(y, "yes", "no"))
    frame = dd.from_pandas(table.assign(key=np.arange(1500) % 7), npartitions=4).shuffle("key")
    model = SVC().fit(frame[list("abcdef")], frame["label"])
    assert_same_optimum(model, SVC().fit(table[list("abcdef")], table["label"]))
    expected = model.score(table[list("abcdef")], table["label"])
    assert model.score(frame[list("abcdef")], frame["label"]) == expected
    assert model.classes_.tolist() == ["no", "yes"]
    assert model.feature_names_in_.tolist() == list("abcdef")


@pytest.mark.parametrize("n_columns", [300, 3000])
def test_sparse_chunks(n_columns):
    X = sparse.random_array((1200, n_columns), density=10 / n_columns, format="csr", rng=0)
    y = np.asarray(X[:, ::2].sum(axis=1) > X[:, 1::2].sum(axis=1))
    model = SVC(C=10).fit(da.from_array(X, (500, n_columns), asarray=False), y)
    assert_true_certificate(model, X, y)
    assert sparse.issparse(model.support_vectors_)


def test_small_data_gives_the_local_model_to_the_last_digits():
    X, y = sample("SVC", 40)
    np.testing.assert_allclose(outputs(SVC().fit(chunked(X, 7), y), X), outputs(SVC().fit(X, y), X))


def test_hard_margin_and_warm_start():
    X, _ = sample("SVC", 1500)
    X[:, 0] += np.sign(X[:, 0])
    y = X[:, 0] > 0
    assert_same_optimum(SVC(C=np.inf).fit(chunked(X), y), SVC(C=np.inf).fit(X, y))
    model = SVC(warm_start=True).fit(chunked(X), y)
    assert_true_certificate(model.set_params(C=2).fit(chunked(X), y), X, y)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_max_iter_holds_and_the_certificate_stays_true(n_classes):
    X, y = sample("SVC", 2000, n_classes=n_classes)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = SVC(max_iter=50).fit(chunked(X), y)
    assert (model.n_iter_ == 50).all()
    assert_true_certificate(model, X, y, converged=False)


def test_probabilities_agree_with_the_local_fit_and_the_model_pickles():
    X, y = sample("SVC", 2000, n_classes=3)
    model = pickle.loads(pickle.dumps(SVC(probability=True).fit(chunked(X), y)))
    expected = SVC(probability=True).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=0.02)


@pytest.fixture
def round_bytes(monkeypatch):
    rounds, exchange = [], Cluster._exchange

    def measured(self, requests):
        answers = exchange(self, requests)
        if pickle.loads(requests[0])[0].__name__ == "advance":
            rounds.append(sum(map(len, requests)) + len(pickle.dumps(answers)))
        return answers

    monkeypatch.setattr(Cluster, "_exchange", measured)
    return rounds


def test_messages_do_not_grow_with_the_rows(round_bytes, monkeypatch):
    monkeypatch.setattr("widemargin.engines.dask.engine.BLOCK_SIZES", (256, 256))
    X, y = sample("SVC", 20_000)
    SVC().fit(chunked(X, 5000), y)
    # A variable of the block travels at most once up, and once down to each of two workers.
    assert 0 < max(round_bytes) < 3 * 256 * (6 + 5) * 8 + 5000


def test_a_wide_row_travels_once_to_each_process(round_bytes):
    X, y = sample("SVC", 2000, 300)
    SVC(C=10).fit(chunked(X), y)
    assert len(round_bytes) > 4
    assert sum(round_bytes) < 3 * X.nbytes + len(round_bytes) * (3 * 1024 * 5 * 8 + 5000)


@pytest.mark.parametrize("n_shards", [1, 2, 3, 32])
def test_shards_are_equal_and_fair_to_interleaved_classes(n_shards):
    names = np.arange(1000 * n_shards)
    shards = shard_of(names, n_shards)
    assert (np.sort(shards.reshape(-1, n_shards)) == np.arange(n_shards)).all()
    assert np.allclose(np.bincount(shards, names % 2) / 1000, 0.5, atol=0.1)
