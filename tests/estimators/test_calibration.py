import itertools

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, make_classification
from sklearn.metrics import log_loss, recall_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

from widemargin import SVC, NuSVC
from widemargin.estimators.sigmoids import fit_sigmoid, gather_evidence

IRIS = load_iris(return_X_y=True)
CANCER = scale(load_breast_cancer().data), load_breast_cancer().target


@pytest.mark.parametrize("model", [SVC(C=0.02), SVC(C=1e-6), SVC(kernel="poly"), NuSVC(nu=0.3)])
@pytest.mark.parametrize("data", [IRIS, CANCER])
def test_predict_is_the_likeliest_class(model, data):
    X, y = data
    probabilities = model.set_params(probability=True).fit(X, y).predict_proba(X)
    assert np.array_equal(model.predict(X), probabilities.argmax(axis=1))
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert np.exp(model.predict_log_proba(X)) == pytest.approx(probabilities)
    assert model.score(X, y) > 0.85


def test_probabilities_leave_the_decision_function_alone():
    X, y = load_digits(return_X_y=True)
    assert np.array_equal(
        SVC(probability=True).fit(X, y).decision_function(X), SVC().fit(X, y).decision_function(X)
    )


def test_sigmoid_has_libsvms_meaning_for_two_classes():
    model = SVC(probability=True).fit(*CANCER)
    for_first = -model.decision_function(CANCER[0])
    expected = 1 / (1 + np.exp(model.probA_ * for_first + model.probB_))
    assert model.predict_proba(CANCER[0])[:, 0] == pytest.approx(expected, abs=2e-7)


def test_coupling_solves_the_least_squares_problem_of_the_pairs():
    X, y = load_digits(n_class=5, return_X_y=True)
    model = SVC(probability=True, decision_function_shape="ovo").fit(X[:60], y[:60])
    pairwise = 1 / (1 + np.exp(model.probA_ * model.decision_function(X[60:99]) + model.probB_))
    for r, found in zip(pairwise, model.predict_proba(X[60:99]), strict=True):
        residuals = np.zeros((10, 5))
        for pair, (i, j) in enumerate(itertools.combinations(range(5), 2)):
            residuals[pair, [i, j]] = 1 - r[pair], -r[pair]
        best = np.linalg.solve(residuals.T @ residuals, np.ones(5))
        assert found == pytest.approx(best / best.sum(), abs=5e-3)


def unbalanced(n):
    return make_classification(n, 6, weights=[0.93], class_sep=0.7, random_state=0)


@pytest.mark.parametrize(
    ("data", "n_train"),
    [(CANCER, 30), (load_digits(return_X_y=True), 60), (unbalanced(4000), 1500)],
)
def test_log_loss_is_level_with_calibrated_classifier(data, n_train):
    X, new, y, truth = train_test_split(*data, train_size=n_train, stratify=data[1], random_state=0)
    peer = CalibratedClassifierCV(svm.SVC(), ensemble=False).fit(X, y)
    ours = SVC(probability=True).fit(X, y)
    assert log_loss(truth, ours.predict_proba(new)) < 1.03 * log_loss(
        truth, peer.predict_proba(new)
    )


def test_a_sigmoid_recovers_the_curve_that_made_its_targets():
    f = np.linspace(-2, 3, 40)
    for A, B in np.random.default_rng(0).uniform([-9, -2], [-1, 2], (60, 2)):
        evidence = np.column_stack([f, np.ones(40), 1 / (1 + np.exp(A * f + B))])
        assert fit_sigmoid(evidence, 4e7, 1.0) == pytest.approx((A, B), abs=1e-3)


def test_merging_close_decisions_hardly_moves_the_sigmoid():
    rng = np.random.default_rng(0)
    sides = [(rng.normal(mean, 1, (3000, 1)), rng.random(3000), mean / 2 + 0.5) for mean in (-1, 1)]
    merged = np.vstack([gather_evidence(f, 0, weights, target) for f, weights, target in sides])
    whole = np.vstack([np.column_stack([f, w, np.full(3000, target)]) for f, w, target in sides])
    assert len(merged) < 300
    assert fit_sigmoid(merged, 6000, 1) == pytest.approx(fit_sigmoid(whole, 6000, 1), abs=5e-3)


def test_a_model_that_only_memorises_is_unsure_of_new_rows():
    X, y = load_digits(return_X_y=True)
    model = SVC(gamma=1e4, probability=True).fit(X[:500], y[:500])
    assert log_loss(y[500:], model.predict_proba(X[500:])) == pytest.approx(np.log(10), abs=0.05)


def test_sigmoid_does_not_undo_class_weights():
    X, y = unbalanced(1000)
    plain, calibrated = (
        recall_score(y, SVC(class_weight="balanced", probability=p).fit(X, y).predict(X))
        for p in (False, True)
    )
    assert calibrated > plain - 0.05


@pytest.mark.parametrize("y", [[0, 0, 1, 1], [0, 1, 1, 0], [0, 1, 2, 3], [0, 0, 1, 2]])
def test_a_handful_of_rows_is_not_inverted(y):
    X = [[1, 1], [1, -1], [-1, 1], [-1, -1]]
    assert SVC(C=100, probability=True).fit(X, y).predict(X).tolist() == y


def test_a_few_patterns_that_repeat_get_their_frequencies():
    X = np.repeat([[0.0], [0.0], [1.0], [1.0]], counts := [800, 200, 100, 900], axis=0)
    model = SVC(probability=True).fit(X, np.repeat([0, 1, 0, 1], counts))
    assert model.predict_proba([[0], [1]])[:, 1] == pytest.approx([0.2, 0.9], abs=0.01)


def test_a_class_of_no_weight_has_no_probability():
    X, y = IRIS
    model = SVC(gamma=0.5, probability=True)
    probabilities = model.fit(X, y, sample_weight=y != 0).predict_proba(X)
    rest = model.fit(X[50:], y[50:]).predict_proba(X)
    assert probabilities[:, 0].max() < 0.005 / 3  # Where the coupling's sweeps stop.
    assert probabilities[:, 1:] == pytest.approx(rest, abs=5e-3)


def test_row_order_storage_and_the_unit_of_weight_change_nothing():
    X, y = CANCER
    expected = SVC(probability=True).fit(X, y).predict_proba(X)
    other = SVC(C=1000, probability=True).fit(sparse.csr_array(X[::-1]), y[::-1], 1e-3)
    assert other.predict_proba(X) == pytest.approx(expected, abs=1e-6)


def test_a_precomputed_kernel_gives_the_callables_probabilities():
    X, y = IRIS
    given = SVC(kernel="precomputed", probability=True).fit(rbf_kernel(X), y)
    called = SVC(kernel=rbf_kernel, probability=True).fit(X, y)
    assert given.predict_proba(rbf_kernel(X)) == pytest.approx(called.predict_proba(X), abs=1e-6)


def test_scikit_learns_default_means_no_probabilities():
    model = SVC(**svm.SVC().get_params()).fit(*IRIS)
    assert not hasattr(model, "predict_proba")
    assert model.probA_.size == 0


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
def test_estimator_contract_holds_with_probabilities():
    check_estimator(SVC(probability=True), on_skip=None)
