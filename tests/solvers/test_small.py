"""The solver for stored Gram matrices agrees with the general one, and rarely needs it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from tests.oracle import assert_true_certificate
from tests.samples import NAMES, build, outputs, sample
from widemargin import SVC, SVR
from widemargin.solvers import routing


@pytest.fixture
def without_engines(monkeypatch):
    monkeypatch.setattr(routing, "make_engine", lambda *_: pytest.fail("An engine was needed."))


@pytest.mark.parametrize("name", NAMES)
def test_it_finds_the_general_solvers_optimum(name, monkeypatch):
    X, y = sample(name, 150, n_classes=3)
    direct = build(name).fit(X, y)
    monkeypatch.setattr(routing, "largest_to_store", lambda *_: 0)
    general = build(name).fit(X, y)
    assert len(direct.rounds_.gap) == 2
    assert_allclose(outputs(direct, X), outputs(general, X), atol=1e-8)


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
