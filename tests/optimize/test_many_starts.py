import numpy as np
import pytest

from benchmarks import smooth_problems as smooth
from widemargin.optimize import multistart


def test_finds_each_of_himmelblaus_four_minima_once():
    found = multistart(smooth.himmelblau().both, [(-5, 5)] * 2, 30, jac=True)
    expected = [(-3.779310, -3.283186), (-2.805118, 3.131312), (3, 2), (3.584428, -1.848126)]
    np.testing.assert_allclose(sorted(tuple(run.x) for run in found.minima), expected, atol=1e-5)
    assert sum(found.counts) == len(found.runs) == 30


def test_equal_periodic_minima_are_told_apart_and_the_seed_fixes_the_runs():
    first, again = (multistart(lambda x: np.cos(x[0]), [(1, 24)], 40, seed=3) for _ in range(2))
    np.testing.assert_allclose(sorted(run.x[0] / np.pi for run in first.minima), [1, 3, 5, 7])
    assert [run.x[0] for run in first.runs] == [run.x[0] for run in again.runs]


@pytest.mark.parametrize("f", [lambda x: (x[0] - x[1]) ** 2, lambda x: x[0] ** 4 + x[1] ** 6 + 1])
def test_a_valley_or_a_flat_bottom_is_one_minimum(f):
    assert multistart(f, [(-1, 2)] * 2, 8).counts == [8]


def test_the_lowest_comes_first():
    found = multistart(lambda x: (x[0] ** 2 - 1) ** 2 - x[0] / 4, [(-2, 2)])
    assert [np.sign(run.x[0]) for run in found.minima] == [1, -1]
    assert found.best is found.minima[0]


def test_needs_finite_bounds():
    with pytest.raises(ValueError, match="finite bounds"):
        multistart(np.sum, [(0, None)])
