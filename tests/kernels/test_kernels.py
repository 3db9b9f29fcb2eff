import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris, make_classification
from sklearn.metrics import pairwise
from sklearn.model_selection import GridSearchCV, cross_val_score

from widemargin import SVC, SVR, OneClassSVM
from widemargin.engines.cpu.combined import CombinedTiles
from widemargin.kernels import RBF, Laplacian, Linear, Polynomial, Sigmoid, Spectrum

X, y = make_classification(900, 5, n_informative=4, n_redundant=0, n_classes=3, random_state=0)
DEFINITIONS = [
    (RBF(0.5), lambda A, B: pairwise.rbf_kernel(A, B, 0.5)),
    (Laplacian(0.3), lambda A, B: pairwise.laplacian_kernel(A, B, 0.3)),
    (np.float64(0.1) * Linear() + RBF(2), lambda A, B: A @ B.T / 10 + pairwise.rbf_kernel(A, B, 2)),
    (
        Polynomial(2, 0.1, 1) * (Laplacian(1) * 3),
        lambda A, B: (A @ B.T / 10 + 1) ** 2 * 3 * pairwise.laplacian_kernel(A, B, 1),
    ),
    (
        RBF(1) + pairwise.rbf_kernel,
        lambda A, B: sum(pairwise.rbf_kernel(A, B, g) for g in (1, 0.2)),
    ),
]


def random_strings(n, alphabet="ACGT"):
    random = np.random.default_rng(0)
    return ["".join(random.choice(list(alphabet), random.integers(0, 25))) for _ in range(n)]


def matches(s, t, k):
    starts = [range(len(text) - k + 1) for text in (s, t)]
    return sum(s[i : i + k] == t[j : j + k] for i in starts[0] for j in starts[1])


@pytest.mark.parametrize(("kernel", "definition"), DEFINITIONS)
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n", [100, 900])
def test_a_fit_equals_that_on_the_matrix_of_the_definition(kernel, definition, store, n):
    assert kernel(store(X[:7]), X[:9]) == pytest.approx(definition(X[:7], X[:9]))
    model = pickle.loads(pickle.dumps(clone(SVC(kernel=kernel, tol=1e-6)).fit(store(X[:n]), y[:n])))
    gram = definition(X, X[:n])
    expected = SVC(kernel="precomputed", tol=1e-6).fit(gram[:n], y[:n])
    assert model.decision_function(X) == pytest.approx(expected.decision_function(gram), abs=1e-4)
    assert np.array_equal(model.predict(np.tile(X, (3, 1))), np.tile(expected.predict(gram), 3))


@pytest.mark.parametrize("make", [SVC, SVR, OneClassSVM])
def test_an_object_takes_the_same_path_as_its_name(make):
    named, given = make(gamma=0.5).fit(X, y), make(kernel=RBF(0.5)).fit(X, y)
    assert np.array_equal(named.dual_coef_, given.dual_coef_)
    assert np.array_equal(named.support_vectors_, given.support_vectors_)


def test_a_composite_never_makes_the_whole_matrix(monkeypatch):
    sizes, matrix = [], CombinedTiles.between
    monkeypatch.setattr(
        CombinedTiles, "between", lambda *given: sizes.append((out := matrix(*given)).size) or out
    )
    rows, labels = make_classification(4000, 4, random_state=0)
    SVC(kernel=Laplacian(0.5) + RBF(0.5), cache_size=10).fit(rows, labels).predict(rows)
    assert 0 < max(sizes) <= len(rows) ** 2 / 10


def test_a_search_reaches_nested_parameters_and_leaves_the_fit_its_own_kernel():
    grid = {"kernel__k1__gamma": [1e4, 0.5], "kernel__k2__factor": [1e-9]}
    best = (
        GridSearchCV(SVC(kernel=RBF() + 2 * Linear()), grid).fit(X[:150], y[:150]).best_estimator_
    )
    assert repr(best.kernel_) == "Sum(k1=RBF(gamma=0.5), k2=Scaled(factor=1e-09, kernel=Linear()))"
    before = best.decision_function(X)
    assert np.array_equal(best.set_params(kernel__k1__gamma=9).decision_function(X), before)


@pytest.mark.parametrize(
    "kernel", [Polynomial(2), Polynomial(3, 0.3, 2), Polynomial(1, 2), Polynomial(0)]
)
def test_the_feature_map_has_the_kernel_as_its_inner_product(kernel):
    assert kernel.feature_map(X[:5]) @ kernel.feature_map(X[:8]).T == pytest.approx(
        kernel(X[:5], X[:8])
    )


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: -1 * RBF(), "'factor' parameter of Scaled must be a finite number above 0"),
        (lambda: SVC(kernel=RBF(-1)).fit(X, y), "'gamma' parameter of RBF"),
        (lambda: SVC(kernel=RBF() + RBF()).set_params(kernel__k2=1).fit(X, y), "must be a Kernel"),
        (lambda: SVC(kernel=RBF).fit(X, y), r"such as RBF\(\)"),
        (lambda: Polynomial(2.5)(X), "'degree' parameter"),
        (lambda: Sigmoid()(X, X[:, :2]), "X has 5 columns, but Z has 2"),
        (lambda: Spectrum(0)("a", "b"), "'k' parameter"),
        (lambda: Spectrum() + RBF(), "joins a kernel on strings to one on rows"),
        (lambda: SVC(kernel=Spectrum()).fit(["AC", None], [0, 1]), "row 1 of X is None"),
        (lambda: SVC(kernel=Spectrum()).fit(X, y), r"one string for each row.*\(900, 5\)"),
        (lambda: SVC(kernel=Laplacian()).fit(X * np.nan, y), "NaN"),
        (lambda: Polynomial(2, 1, -1).feature_map(X), "no feature map"),
        (lambda: Polynomial(9).feature_map(np.ones(999)), "too many to write out"),
    ],
)
def test_bad_input_is_named(act, message):
    with pytest.raises(ValueError, match=message):
        act()


@pytest.mark.parametrize("k", [1, 3])
def test_spectrum_counts_matching_substrings(k):
    strings = random_strings(12, "aé😀\0")
    assert Spectrum(k)(strings).tolist() == [[matches(s, t, k) for t in strings] for s in strings]


@pytest.mark.parametrize("k", [1, 2, 30])
def test_spectrum_takes_any_letters_and_lengths(k):
    letters = list("ab\0é\U0001f9ec\ud800")
    text = "".join(letters[i] for i in np.random.default_rng(0).integers(0, 6, 90))
    rows = ["", text[:50], text[10:], "a", text[::-1]]
    parts = [[row[i : i + k] for i in range(len(row) - k + 1)] for row in rows]
    expected = [[sum(map(theirs.count, ours)) for theirs in parts] for ours in parts]
    assert Spectrum(k)(rows, rows).tolist() == expected
    vectorise = Spectrum(k).vectoriser(rows[:2])
    assert (vectorise(rows) @ vectorise(rows[:2]).T).toarray().tolist() == [e[:2] for e in expected]


def test_a_normalised_spectrum_counts_substrings_that_the_other_side_lacks():
    assert Spectrum(1, normalize=True)("ABC", "A") == pytest.approx(3**-0.5)


@pytest.mark.parametrize(
    "kernel",
    [Spectrum(4), Spectrum(2, True) + 0.5 * Spectrum(5, True), Spectrum(1, True) * Spectrum(3)],
)
@pytest.mark.parametrize("n", [60, 650])
def test_a_fit_on_strings_equals_that_on_their_gram_matrix(kernel, n):
    strings = random_strings(700)
    labels, gram = ["GA" in text for text in strings[:n]], kernel(strings, strings[:n])
    model = SVC(kernel=kernel, C=0.1, tol=1e-6).fit(strings[:n], labels)
    expected = SVC(kernel="precomputed", C=0.1, tol=1e-6).fit(gram[:n], labels)
    for given in strings, np.array(strings), pd.Series(strings), pd.DataFrame(strings):
        assert model.decision_function(given) == pytest.approx(
            expected.decision_function(gram), abs=1e-4
        )


def test_strings_go_through_cross_validation_with_probabilities():
    strings = random_strings(200)
    model, labels = SVC(kernel=Spectrum(2), probability=True), ["GA" in text for text in strings]
    assert cross_val_score(model, strings, labels, scoring="neg_log_loss", cv=2).min() > -0.2


def test_the_linear_object_has_weights():
    iris = load_iris(return_X_y=True)
    expected = SVC(kernel="linear").fit(*iris).coef_
    assert SVC(kernel=Linear()).fit(*iris).coef_ == pytest.approx(expected)


def test_a_row_of_a_sparse_array_is_a_vector():
    assert Linear()(sparse.csr_array(X)[0], X[1]) == pytest.approx(X[0] @ X[1])
