"""The solver for stored Gram matrices agrees with the general one, and rarely needs it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs

from tests.oracle import assert_true_certificate
from tests.samples import NAMES, build, outputs, sample
from widemargin import SVC, SVR, NuSVC


@pytest.mark.parametrize("name", NAMES)
def test_it_finds_the_general_solvers_optimum(name, request):
    X, y = sample(name, 150, n_classes=3)
    small = build(name).fit(X, y)
    request.getfixturevalue("on_an_engine")
    general = build(name).fit(X, y)
    assert len(small.rounds_.gap) == 2
    assert_allclose(outputs(small, X), outputs(general, X), atol=1e-8)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize(
    ("name", "options"), [("SVC", {}), ("SVC", {"C": 30}), ("NuSVC", {"nu": 0.1})]
)
def test_rows_made_on_first_use_are_the_same_on_any_threads(name, options, kernel, without_engines):
    X, y = make_blobs(590, 6, centers=3, cluster_std=3, random_state=0)
    models = [build(name, kernel=kernel, n_jobs=n, **options).fit(X, y) for n in (1, 2)]
    assert_true_certificate(models[0], X, y)
    assert_array_equal(*(model.dual_coef_ for model in models))


def test_an_ill_conditioned_problem_is_finished_by_linear_algebra(without_engines):
    X = np.random.default_rng(0).uniform(-3, 3, (120, 1))
    y = np.sin(X[:, 0]) + 0.2 * np.cos(40 * X[:, 0])
    model = SVR(C=30).fit(X, y)
    assert_true_certificate(model, X, y)
    assert model.certificate_.violation < 1e-9


@pytest.mark.parametrize("cache_size", [1024, 70], ids=["one matrix", "a matrix a pair"])
def test_text_in_many_classes(cache_size, without_engines):
    rng = np.random.default_rng(0)
    y = np.arange(2200) % 4
    words = sparse.random_array((len(y), 1500), density=0.004, rng=rng)
    X = sparse.hstack([words, (y + rng.normal(size=len(y)))[:, None]], format="csr")
    assert_true_certificate(SVC(cache_size=cache_size).fit(X, y), X, y)


def test_a_group_with_nothing_to_move_does_not_hold_up_the_other():
    """SMO needs a few pair updates for each row here. Steps that count twice never settle."""
    for seed in range(60):
        y = np.arange(40) % 2
        X = np.random.default_rng(seed).normal(size=(40, 2)) + 2 * y[:, None]
        assert NuSVC(gamma=0.1).fit(X, y).n_iter_ < 10 * len(y)
