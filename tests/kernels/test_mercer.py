import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel

from widemargin import SVC, SVR, NuSVC, OneClassSVM
from widemargin.kernels import RBF, Laplacian, Linear, Polynomial, Sigmoid, Spectrum, check_mercer

X, y = make_classification(800, 4, random_state=0)


@pytest.mark.parametrize(
    ("kernel", "rows"),
    [
        (RBF(1e-4), X[:200]),
        (Linear(), 1e6 * X[:200]),
        (Polynomial(5, 1, 1) * Laplacian() + 2 * Linear(), X[:50]),
        (Spectrum(2), ["GATTACA", "TAG", "", "CAT"]),
        (rbf_kernel, X[:50].astype(np.float32)),
        (lambda x, z: (x @ z) ** 2, X[:4]),
        (lambda x, z: np.exp(-np.linalg.norm(x - z)), X[:9].tolist()),
        (lambda s, t: len(s & t), [{1, 2}, {2}, {3}]),
        (RBF(), sparse.coo_matrix(X[:9])),
        (np.zeros((3, 3)), None),
    ],
)
def test_true_kernels_pass_in_spite_of_rounding(kernel, rows):
    test = check_mercer(kernel, rows)
    assert test.valid
    assert test.witness is None


@pytest.mark.parametrize("kernel", [Sigmoid(), Polynomial(2, 1, -1), cdist, lambda A, B: -A @ B.T])
def test_the_witness_has_a_negative_quadratic_form(kernel):
    test, gram = check_mercer(kernel, X[:40]), kernel(X[:40], X[:40])
    assert not test.valid
    assert test.witness @ gram @ test.witness == pytest.approx(test.lowest_eigenvalue)
    assert test.lowest_eigenvalue == pytest.approx(np.linalg.eigvalsh(gram)[0])


def test_small_matrices_by_derivation():
    assert check_mercer([[1, 2], [2, 1]]).lowest_eigenvalue == pytest.approx(-1)
    assert not check_mercer(1e-30 * np.array([[1, 1 + 1e-8], [1 + 1e-8, 1]]))
    lopsided = check_mercer([[2, 1], [0, 2]])
    assert (lopsided.valid, lopsided.asymmetry, lopsided.witness) == (False, 1, (0, 1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([np.ones((2, 3))], "must be square"),
        ([[[np.nan]]], "contains NaN"),
        ([RBF(), np.zeros((10**6, 1))], "pass a sample"),
        ([RBF()], "a callable kernel and rows X"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        check_mercer(*arguments)


def one_lopsided_entry(rows):
    gram = rbf_kernel(rows)
    gram[3, 5] += 0.1
    return gram


@pytest.mark.parametrize("make", [SVC, SVR, OneClassSVM])
@pytest.mark.parametrize("n", [60, 800])
@pytest.mark.parametrize(
    ("kernel", "prepare"),
    [
        ("precomputed", lambda rows: cdist(rows, rows)),
        ("precomputed", one_lopsided_entry),
        ("precomputed", lambda rows: np.random.default_rng(0).normal(size=(len(rows),) * 2)),
        (lambda A, B: -rbf_kernel(A, B), np.asarray),
        (lambda A, B: rbf_kernel(A + 0.5, B), np.asarray),
        (Sigmoid() + RBF(), np.asarray),
    ],
)
def test_a_fit_on_an_invalid_kernel_ends_and_claims_nothing(make, n, kernel, prepare):
    with pytest.warns(ConvergenceWarning, match="fails Mercer's test"):
        model = make(kernel=kernel).fit(data := prepare(X[:n]), y[:n])
    assert not any(one.converged for one in [model.certificate_, *model.certificate_.problems])
    assert np.isfinite(model.predict(data)).all()


@pytest.mark.parametrize("make", [SVC, NuSVC])
def test_the_sigmoid_fits_quietly_but_claims_no_global_optimum(make):
    certificate = make(kernel="sigmoid", gamma=0.05).fit(X, y).certificate_
    assert not certificate.converged
    assert certificate.violation < 1e-3
    assert "stationary point" in certificate.reason


@pytest.mark.parametrize(("n", "is_sampled"), [(100, False), (800, True)])
def test_a_valid_matrix_keeps_its_certificate_even_from_float32(n, is_sampled):
    gram = rbf_kernel(X[:n].astype(np.float32), gamma=0.01)
    certificate = SVC(kernel="precomputed").fit(gram, y[:n]).certificate_
    assert certificate.converged
    assert ("sample" in certificate.reason) == is_sampled


def test_rounding_in_a_few_small_rows_is_judged_against_the_whole_matrix():
    rows = np.random.default_rng(0).normal(size=(500, 5))
    rows[:32] *= 0.03
    gram = np.round(rows @ rows.T, 5)
    assert SVC(kernel="precomputed").fit(gram, rows[:, 0] > 0).certificate_.converged


def test_a_negative_tolerance_is_refused_and_refutes_nothing():
    with pytest.raises(ValueError, match="tol must be"):
        check_mercer(np.eye(2), tol=-1)
