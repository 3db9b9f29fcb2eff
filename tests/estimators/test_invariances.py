"""Changes to the input that must not change the model."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from tests.samples import NAMES, build, outputs, sample
from widemargin import SVC

quick = settings(max_examples=20, deadline=None, derandomize=True, database=None)
names, seeds = st.sampled_from(NAMES), st.integers(0, 2**16)
#: On both sides of the size where float32 takes over.
sizes = st.sampled_from([12, 70, 700])


def fitted_outputs(name, X, y, new, weights=None):
    nu = {"nu": 0.2} if name == "NuSVC" else {}
    return outputs(build(name, tol=1e-9, **nu).fit(X, y, sample_weight=weights), new)


def pick(y, rows):
    return None if y is None else y[rows]


@quick
@given(names, sizes, seeds)
def test_row_order(name, n_rows, seed):
    X, y = sample(name, n_rows, n_classes=3, seed=seed)
    order = np.random.default_rng(seed).permutation(n_rows)
    shuffled = fitted_outputs(name, X[order], pick(y, order), X)
    assert_allclose(shuffled, fitted_outputs(name, X, y, X), atol=1e-6)


@quick
@given(sizes, seeds, st.lists(st.text("abé日 $", min_size=1), min_size=3, max_size=3, unique=True))
def test_label_names(n_rows, seed, labels):
    X, y = sample("SVC", n_rows, n_classes=3, seed=seed)
    labels = np.array(labels)
    named, numbered = (SVC(tol=1e-9, break_ties=True).fit(X, t) for t in (labels[y], y))
    assert_array_equal(named.predict(X), labels[numbered.predict(X)])


@quick
@given(names, sizes, seeds, st.floats(-1e6, 1e6))
def test_shift_under_rbf(name, n_rows, seed, shift):
    X, y = sample(name, n_rows, seed=seed)
    moved = fitted_outputs(name, X + shift, y, X + shift)
    assert_allclose(moved, fitted_outputs(name, X, y, X), atol=1e-6)


@quick
@given(names, sizes, seeds, st.sampled_from([(6, 0.5), (90, 0.9), (1100, 0.02)]))
def test_dense_against_sparse(name, n_rows, seed, shape):
    X, y = sample(name, n_rows, shape[0], seed=seed)
    X[:, 3:] *= np.random.default_rng(seed).random(X[:, 3:].shape) < shape[1]
    expected, compressed = fitted_outputs(name, X, y, X), sparse.csr_array(X)
    assert_allclose(fitted_outputs(name, compressed, y, X), expected, atol=1e-6)
    assert_allclose(fitted_outputs(name, X, y, compressed), expected, atol=1e-6)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", NAMES)
def test_whole_number_weights_equal_repeated_rows(name, form):
    X, y = sample(name, 60, n_classes=3)
    weights = np.random.default_rng(0).integers(0, 4, 60)
    rows = np.arange(60).repeat(weights)
    repeated = fitted_outputs(name, form(X[rows]), pick(y, rows), X)
    assert_allclose(fitted_outputs(name, form(X), y, X, weights), repeated, atol=1e-9)


@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
def test_class_weights_equal_sample_weights(name):
    X, y = sample(name, 90)
    by_class = build(name, gamma=0.2, class_weight={0: 1.5}).fit(X, y)
    by_row = build(name, gamma=0.2).fit(X, y, sample_weight=np.where(y, 1, 1.5))
    assert_allclose(by_class.decision_function(X), by_row.decision_function(X), atol=1e-9)


def test_balanced_classes_count_rows_by_their_weight():
    X, y = sample("SVC", 40)
    model = SVC(class_weight="balanced").fit(X, y, sample_weight=np.where(y, 3, 1))
    assert_allclose(model.class_weight_, [2, 2 / 3])
