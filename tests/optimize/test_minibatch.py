import numpy as np
import pytest

from widemargin.optimize import cosine_decay, inverse_time_decay, minimize_sum

RNG = np.random.default_rng(0)
ROWS = RNG.standard_normal((400, 4))
TARGET = ROWS @ [1, -2, 3, 0.5] + RNG.standard_normal(400)
BEST = np.linalg.lstsq(ROWS, TARGET)[0]


def fit(scale=1.0, **settings):
    def both(x, rows):
        residuals = ROWS[rows] @ x - TARGET[rows]
        return scale * np.mean(residuals**2), scale * 2 * residuals @ ROWS[rows] / len(rows)

    return minimize_sum(both, np.zeros(4), len(ROWS), jac=True, **settings)


@pytest.mark.parametrize("scale", [1, 1e12, 1e-12])
@pytest.mark.parametrize("method", ["sgd", "momentum", "nesterov", "adam"])
def test_default_rates_reach_the_least_squares_solution(method, scale):
    result = fit(scale, method=method)
    assert (result.verdict, result.nit, len(result.history)) == ("minimum", 100, 101)
    np.testing.assert_allclose(result.x, BEST, atol=1e-2)


def test_the_seed_fixes_the_run():
    first, again, other = (fit(seed=seed, epochs=3).x for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert (first != other).all()


def test_an_epoch_uses_each_row_once():
    batches = []

    def gradient(x, rows):
        batches.append(rows)
        return 2 * x

    minimize_sum(lambda x, rows: x @ x, 1, 10, jac=gradient, batch_size=4, epochs=1, rate=0.1)
    partial = [rows for rows in batches if len(rows) < 10]
    assert sorted(np.concatenate(partial)) == list(range(10))
    assert max(map(len, partial)) == 4


def test_noise_from_a_constant_rate_is_no_minimum_and_a_high_rate_diverges():
    noisy = fit(rate=0.1, batch_size=4, epochs=5)
    assert noisy.verdict == "limit"
    assert "decays" in noisy.message
    assert fit(rate=5).verdict == "diverged"


def test_schedules():
    assert [inverse_time_decay(6, half_life=10)(k) for k in (0, 10, 20)] == [6, 3, 2]
    assert [cosine_decay(6, 10)(k) for k in (0, 5, 10, 15)] == pytest.approx([6, 3, 0, 0])
    with pytest.raises(ValueError, match="schedule"):
        fit(rate=lambda epoch: -1)
