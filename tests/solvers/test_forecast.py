"""Larger data does without an engine where that is faster, and is solved whatever was guessed."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs

from tests.oracle import assert_true_certificate
from tests.samples import NAMES, build, sample
from widemargin import SVC
from widemargin.solvers import direct


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("classes", [2, 3])
def test_many_rows_with_few_support_vectors_need_no_engine(kernel, classes, without_engines):
    X, y = make_blobs(2500, 10, centers=classes, random_state=0)
    models = [SVC(kernel=kernel, n_jobs=n).fit(X, y) for n in (1, 2)]
    assert_true_certificate(models[0], X, y)
    assert_array_equal(*(model.dual_coef_ for model in models))


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("name", NAMES)
def test_a_hard_problem_that_looks_easy_is_still_solved(name, kernel, monkeypatch):
    monkeypatch.setattr(direct, "looks_easy", lambda *_: True)
    X, y = sample(name, 2000, n_classes=3)
    X = X + 3 * (name == "OneClassSVM")  # Centred rows have no region under a linear kernel.
    options = {"nu": 0.9} if name == "NuSVC" else {}
    assert_true_certificate(build(name, kernel=kernel, **options).fit(X, y), X, y)


def test_noisy_classes_do_not_look_easy(monkeypatch):
    monkeypatch.setattr(direct, "solve_small", lambda *_, **__: pytest.fail("It was tried."))
    X, y = make_blobs(2000, 4, centers=2, cluster_std=8, random_state=0)
    assert_true_certificate(SVC().fit(X, y), X, y)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("name", NAMES)
def test_long_noisy_rows_get_a_whole_gram_matrix(name, kernel, without_engines):
    X, y = sample(name, 1100, n_columns=500, n_classes=3)
    weights, options = np.arange(1100) % 4, {"kernel": kernel, "coef0": 1}
    models = [build(name, n_jobs=n, **options).fit(X, y, weights) for n in (1, 2)]
    assert_true_certificate(models[0], X, y, weights)
    assert_array_equal(*(model.dual_coef_ for model in models))


def test_folds_on_a_whole_gram_matrix_give_the_engines_probabilities(monkeypatch):
    X, y = sample("SVC", 1000, n_columns=400, n_classes=3)
    model = SVC(probability=True, random_state=0, tol=1e-7)
    monkeypatch.setattr(direct, "is_worth_a_gram", lambda *_: False)
    expected = model.fit(X, y).predict_proba(X)
    monkeypatch.setattr(direct, "is_worth_a_gram", lambda *_: True)
    assert_allclose(model.fit(X, y).predict_proba(X), expected, atol=1e-4)


@pytest.mark.parametrize("options", [{"cache_size": 10}, {"max_time": 100.0}], ids=str)
def test_no_whole_matrix_is_made_past_the_cache_or_against_a_deadline(options, monkeypatch):
    monkeypatch.setattr(direct, "tiled_gram_of", lambda *_: pytest.fail("It was made."))
    X, y = sample("SVC", 1100, n_columns=500)
    assert_true_certificate(SVC(**options).fit(X, y), X, y)
