"""Choosing a device, the errors where it cannot be used, and the steps that only hard fits take."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.samples import sample
from widemargin import SVC
from widemargin.engines import choice
from widemargin.engines.interface import Resources
from widemargin.kernels import RBF
from widemargin.solvers import formulations, free_variables

torch = pytest.importorskip("torch")
pytest.importorskip("triton")
from widemargin.engines.cuda import CudaEngine, card  # noqa: E402

X, y = sample("SVC", 8)


@pytest.fixture
def no_card(monkeypatch):
    return lambda: monkeypatch.setattr(card, "count_cards", lambda: 0)


def test_a_fit_never_falls_back(no_card, monkeypatch):
    with pytest.raises(ValueError, match="past the last GPU"):
        SVC(device="cuda:99").fit(X, y)
    with pytest.raises(ValueError, match="only the built-in kernels"):
        SVC(device="cuda", kernel=lambda A, B: A @ B.T).fit(X, y)
    with pytest.raises(ValueError, match="'device' parameter"):
        SVC(device="gpu").fit(X, y)
    no_card()
    with pytest.raises(ValueError, match=r"finds no GPU.*device='cpu'"):
        SVC(device="cuda").fit(X, y)
    monkeypatch.setattr(choice, "find_spec", lambda name: None)
    with pytest.raises(ValueError, match="`cuda` extra"):
        SVC(device="cuda").fit(X, y)


def test_a_model_from_a_card_predicts_without_one_and_says_so(no_card):
    model = SVC(device="cuda").fit(X, y)
    expected = model.decision_function(X)
    no_card()
    with pytest.warns(UserWarning, match="Predicting on the CPU"):
        assert_allclose(model.decision_function(X), expected, atol=1e-12)


def test_auto_takes_a_card_only_if_there_is_one_and_the_data_is_large(no_card):
    def is_on_card(n_rows):
        data = np.broadcast_to(0.0, (n_rows, 50))
        return isinstance(choice.make_engine(RBF(), data, Resources(device="auto")), CudaEngine)

    assert is_on_card(1_000_000)
    assert not is_on_card(1000)
    no_card()
    assert not is_on_card(1_000_000)


def test_data_that_cannot_fit_is_refused_with_the_remedy(monkeypatch):
    monkeypatch.setattr(card.Card, "free_bytes", lambda self: 100)
    with pytest.raises(MemoryError, match="device='cpu'"):
        SVC(device="cuda").fit(X, y)


def test_little_memory_means_smaller_tiles_and_batches_but_the_same_model(monkeypatch):
    X, y = sample("SVC", 12, n_classes=3)
    monkeypatch.setattr(card.Card, "free_bytes", lambda self: 100_000)
    ours, expected = (SVC(device=device).fit(X, y) for device in ("cuda", "cpu"))
    assert_allclose(ours.decision_function(X), expected.decision_function(X), atol=1e-9)


def test_takes_tensors_that_are_on_the_card():
    there = card.Card("cuda").device
    rows = torch.tensor(X, device=there, requires_grad=True)
    model = SVC(device="cuda").fit(rows, torch.tensor(y, device=there), torch.ones(8, device=there))
    assert_allclose(model.dual_coef_, SVC().fit(X, y).dual_coef_, atol=1e-9)
    assert_array_equal(model.predict(rows), model.predict(X))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_gradient_follows_a_linear_solve_and_the_turn_to_float64(device):
    X, t = sample("SVR", 650, n_columns=3)
    kernel, rows = RBF(0.3), np.arange(650)
    problems = [
        formulations.epsilon_tube(r, t[r], np.full(len(r), 50.0), 0.1, 1.0)
        for r in (rows, rows[::3])
    ]

    def drive(batch, state):
        def error():
            beta, gradient = state.fetch()
            spans = map(batch.rows.span, range(len(batch.sizes)))
            exact = [kernel(X[batch.rows.items[s]]) @ beta[s] for s in spans]
            return np.abs(np.concatenate(exact) + batch.p - gradient).max()

        def advance(max_steps):
            state.select(np.full(len(batch.sizes), 1e-3))
            state.solve(max_steps)
            state.update()

        advance(15)
        before = state.fetch()[0].copy()
        state.improve_free(0, free_variables.minimise_free)
        assert (state.fetch()[0] != before).any()
        assert 1e-10 < error() < 1e-3
        state.sharpen()
        state.refresh(np.arange(len(batch.p)))
        advance(30)
        assert error() < 1e-10
        return [None] * len(batch.sizes)

    choice.make_engine(kernel, X, Resources(device=device)).run(problems, drive)


def test_cupy_arrays_give_the_same_model():
    cupy = pytest.importorskip("cupy")
    expected = SVC(device="cuda").fit(X, y)
    model = SVC(device="cuda").fit(cupy.asarray(X), cupy.asarray(y), cupy.ones(len(y)))
    assert_array_equal(model.dual_coef_, expected.dual_coef_)
    assert_array_equal(model.predict(cupy.asarray(X)), expected.predict(X))
