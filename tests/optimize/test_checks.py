import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der

from widemargin.optimize import check_gradient


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e12, 0), (1e-12, 0), (1, 1e9)])
@pytest.mark.parametrize("seed", range(5))
def test_a_right_gradient_passes_and_a_wrong_entry_is_named(seed, scale, shift):
    x = np.random.default_rng(seed).standard_normal(5)

    def check(errors):
        return check_gradient(
            lambda x: scale * rosen(x) + shift, lambda x: scale * rosen_der(x) * errors, x
        )

    assert check(1)
    assert check([1, 1, 1.001, 1, 1]).wrong == [2]


@pytest.mark.parametrize(
    ("f", "slope", "x"),
    [
        (rosen, rosen_der, [1, 1]),
        (lambda x: x**3, lambda x: 3 * x**2, 0),
        (np.log, lambda x: 1 / x, 1e-12),
        (np.sin, np.cos, 1e6),
    ],
)
def test_a_right_gradient_passes_where_differences_are_hard(f, slope, x):
    assert check_gradient(f, slope, x)


def test_a_nan_gradient_is_wrong():
    assert not check_gradient(np.sin, lambda x: np.nan, 1)
