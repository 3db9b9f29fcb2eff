"""One row takes the kernel's definition and a batch takes an engine. Plain input skips checks."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from tests.samples import sample
from widemargin import SVC


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("kernel", "offset"), [("rbf", 0), ("rbf", 1e6), ("poly", 0)])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_one_row_is_decided_as_in_a_batch(n_classes, kernel, offset, store):
    X, y = sample("SVC", 500, n_classes=n_classes)
    X = store(X + offset)
    model = SVC(kernel=kernel, gamma=0.2).fit(X, y)
    alone = np.concatenate([model.decision_function(X[[row]]) for row in range(3)])
    assert_allclose(alone, model.decision_function(X)[:3], atol=1e-9)


@pytest.mark.parametrize("weightless", range(3))
def test_one_row_is_decided_as_in_a_batch_when_a_class_has_no_support(weightless):
    X, y = sample("SVC", 60, n_classes=3)
    model = SVC(decision_function_shape="ovo").fit(X, y, y != weightless)
    assert_allclose(model.decision_function(X[:1]), model.decision_function(X)[:1], atol=1e-12)


@pytest.mark.parametrize(
    ("kernel", "offset"), [("rbf", 0), ("rbf", 1e6), ("poly", 0), ("sigmoid", 0)]
)
def test_long_rows_are_decided_alike_in_batches_of_any_size(kernel, offset):
    X, y = sample("SVC", 300, n_columns=1100, n_classes=3)
    X += offset
    model = SVC(kernel=kernel).fit(X[:50], y[:50])
    for count in 1, 100:
        assert_allclose(model.decision_function(X[:count]), model.decision_function(X)[:count])


@pytest.mark.parametrize("form", [np.ndarray.tolist, pd.DataFrame, np.float32, np.asfortranarray])
@pytest.mark.parametrize(
    "labels", [np.ndarray.tolist, pd.Series, np.float64, lambda y: y.astype(str)]
)
def test_the_form_of_the_input_changes_nothing(form, labels):
    X, y = sample("SVC", 60, n_classes=3)
    X = (4 * X).round().astype(int)
    expected = SVC().fit(X, y).decision_function(X)
    assert_array_equal(SVC().fit(form(X), labels(y)).decision_function(form(X)), expected)


def test_a_refit_forgets_the_names_of_columns():
    X, y = sample("SVC", 30)
    model = SVC().fit(pd.DataFrame(X, columns=list("abcdef")), y)
    with pytest.warns(UserWarning, match="fitted with feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X, y), "feature_names_in_")
