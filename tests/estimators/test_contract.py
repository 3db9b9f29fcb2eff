"""The scikit-learn contract, and agreement with scikit-learn's own estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.oracle import dense
from tests.samples import NAMES, build, outputs, sample
from widemargin import SVC, SVR, NuSVC

INFEASIBLE = dict.fromkeys(
    [
        "check_class_weight_classifiers",
        "check_sample_weight_equivalence_on_dense_data",
        "check_sample_weight_equivalence_on_sparse_data",
    ],
    "the check's weights make nu=0.5 infeasible",
)


# One check subtracts a constant from a Gram matrix, which then rightly fails Mercer's test.
@pytest.mark.filterwarnings("ignore:.*fails Mercer's test")
@parametrize_with_checks(
    [*map(build, NAMES), SVC(kernel="precomputed"), SVR(kernel="precomputed")],
    expected_failed_checks=lambda model: INFEASIBLE if isinstance(model, NuSVC) else {},
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", NAMES)
def test_takes_every_parameter_with_its_default(name):
    ours, theirs = build(name).get_params(), getattr(sklearn.svm, name)().get_params()
    theirs.pop("probability", None)
    assert {key: ours[key] for key in theirs} == theirs | {"cache_size": 1024}


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
@pytest.mark.parametrize(
    ("name", "n_classes"), [*((n, 2) for n in NAMES), ("SVC", 4), ("NuSVC", 4)]
)
def test_attributes_match_scikit_learns(name, n_classes, kernel, form):
    X, y = sample(name, 80, n_columns=90, n_classes=n_classes)
    X = form(X + 0.2)
    parameters = {"kernel": kernel, "gamma": 0.003, "coef0": 0.2, "tol": 1e-9}
    ours = build(name, **parameters).fit(X, y)
    theirs = getattr(sklearn.svm, name)(**parameters).fit(X, y)
    fitted = "support_ n_support_ support_vectors_ dual_coef_ intercept_ coef_ offset_ classes_"
    for attribute in [*fitted.split(), "class_weight_", "shape_fit_", "fit_status_"]:
        assert hasattr(ours, attribute) == hasattr(theirs, attribute)
        if hasattr(theirs, attribute):
            mine, expected = getattr(ours, attribute), getattr(theirs, attribute)
            if attribute == "n_support_" and len(expected) == 1:
                expected = [len(theirs.support_)]  # Its own count is wrong for sparse input.
            assert sparse.issparse(mine) == sparse.issparse(expected)
            # LIBSVM keeps its kernel values in float32.
            assert_allclose(dense(mine), dense(expected), rtol=1e-3, atol=1e-3, strict=True)
    assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)
    new = form(sample(name, 30, n_columns=90, seed=1)[0])
    assert_allclose(outputs(ours, new), outputs(theirs, new), atol=1e-4)


@pytest.mark.parametrize(
    "parameters", [{"decision_function_shape": "ovo"}, {"break_ties": True}, {}]
)
def test_votes_and_ties_match_scikit_learns(parameters):
    rng = np.random.default_rng(0)
    X, y, new = rng.normal(size=(150, 3)), rng.choice(list("edcba"), 150), rng.normal(size=(300, 3))
    ours, theirs = (kind(tol=1e-9, **parameters).fit(X, y) for kind in (SVC, sklearn.svm.SVC))
    assert_array_equal(ours.predict(new), theirs.predict(new))
    assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=1e-5)


@pytest.mark.parametrize("n_rows", [90, 900])
@pytest.mark.parametrize("name", NAMES)
def test_precomputed_and_callable_kernels_give_the_built_in_model(name, n_rows):
    X, y = sample(name, n_rows, n_classes=3)
    new = sample(name, 40, seed=1)[0]
    expected = outputs(build(name, gamma="auto", tol=1e-9).fit(X, y), new)
    called = build(name, kernel=rbf_kernel, tol=1e-9).fit(X, y)
    stored = build(name, kernel="precomputed", tol=1e-9).fit(rbf_kernel(X), y)
    assert_allclose(outputs(called, new), expected, atol=1e-5)
    assert_allclose(outputs(stored, rbf_kernel(new, X)), expected, atol=1e-5)


def test_a_callable_kernel_takes_any_objects():
    def shared_letters(first, second):
        return np.array([[len(set(a) & set(b)) for b in second] for a in first])

    model = SVC(kernel=shared_letters).fit(["ab", "abc", "xy", "xyz"], [0, 0, 1, 1])
    assert model.predict(["zy", "ca"]).tolist() == [1, 0]


def test_works_in_a_searched_pipeline_on_a_data_frame_and_survives_pickle():
    X, y = sample("SVC", 200)
    X, y = pd.DataFrame(X * 100, columns=list("abcdef")), pd.Series(y).map({0: "no", 1: "yes"})
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), kind(tol=1e-8)), {"svc__C": [0.1, 10]}).fit(
            X, y
        )
        for kind in (SVC, sklearn.svm.SVC)
    )
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert_array_equal(pickle.loads(pickle.dumps(ours)).predict(X), theirs.predict(X))
