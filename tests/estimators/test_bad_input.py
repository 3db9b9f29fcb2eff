"""Bad input gets an error that names the cause, and leaves an earlier fit intact."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tests.samples import NAMES, build, outputs, sample
from widemargin import SVC, SVR


def with_value(array, value):
    array = np.array(array, dtype=float)
    array.flat[3] = value
    return array


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda X: {"X": with_value(X, np.nan)}, "NaN"),
        (lambda X: {"X": with_value(X, -np.inf)}, "infinity"),
        (lambda X: {"X": X[:, 0]}, "2D array"),
        (lambda X: {"X": X[:, :0]}, "0 feature"),
        (lambda X: {"sample_weight": with_value(np.ones(40), -1)}, "negative for row 3"),
        (lambda X: {"sample_weight": with_value(np.ones(40), np.nan)}, "sample_weight.*NaN"),
        (lambda X: {"sample_weight": np.ones(39)}, "one weight for each row"),
        (lambda X: {"sample_weight": np.zeros(40)}, "weight is zero"),
    ],
)
@pytest.mark.parametrize("name", NAMES)
def test_bad_data(name, damage, cause):
    X, y = sample(name, 40)
    model = build(name).fit(X, y)
    before = outputs(model, X)
    with pytest.raises(ValueError, match=cause):
        model.fit(**({"X": X[:, :4], "y": y} | damage(X[:, :4])))
    assert_array_equal(outputs(model, X), before)


@pytest.mark.parametrize(
    ("model", "y", "cause"),
    [
        (SVC(), ["a"] * 4, "1 class, 'a'"),
        (SVC(), [0, 1, 0], "inconsistent numbers of samples"),
        (SVC(), [0.5, 0.1, 0.2, 0.3], "continuous"),
        (SVC(), [0, 1, np.nan, 1], "NaN"),
        (SVC(class_weight={0: -1}), [0, 1, 0, 1], "class_weight must be"),
        (SVC(class_weight={0: 0}), [0, 1, 0, 1], "two classes need a weight"),
        (SVC(kernel="precomputed"), [0, 1, 0, 1], "square"),
        (SVC(kernel=lambda X, Z: X), [0, 1, 0, 1], "must return their kernel matrix"),
        (SVC(kernel="poly", degree=400, gamma=10), [0, 1, 0, 1], "range that float64"),
        (SVR(), [0, 1, np.inf, 1], "infinity"),
        (SVR(), [0, 1, 1e200, 1], "range"),
    ],
)
def test_bad_targets_and_kernels(model, y, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(np.arange(8.0).reshape(4, 2), y)
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [
        *(("SVC", "C", value) for value in (0, -1, np.nan, "1")),
        *(("NuSVR", "nu", value) for value in (0, 1.1)),
        *(("SVC", "gamma", value) for value in (-1, "large", np.inf)),
        ("SVR", "epsilon", -0.1),
        ("SVR", "kernel", "gaussian"),
        ("SVC", "degree", 2.5),
        ("OneClassSVM", "tol", 0),
        ("SVC", "cache_size", 0),
        ("SVC", "max_iter", -2),
        ("SVC", "max_time", 0),
        ("SVC", "n_jobs", 0),
    ],
)
def test_impossible_parameters(name, parameter, value):
    with pytest.raises(ValueError, match=f"'{parameter}' parameter of {name} must be"):
        build(name, **{parameter: value}).fit(*sample(name, 20))


@pytest.mark.parametrize("missing", [None, pd.NA])
def test_a_missing_label_is_named_by_its_row(missing):
    with pytest.raises(ValueError, match="no label in row 2"):
        SVC().fit(np.eye(4), ["a", "b", missing, "a"])
