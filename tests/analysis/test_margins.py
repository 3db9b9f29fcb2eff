import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from tests.oracle import pair_coefficients
from widemargin import SVC, SVR, LinearSVC, NuSVC, TableModel, margins

X, CODES = load_iris(return_X_y=True)
Y = np.array(["setosa", "versicolor", "virginica"])[CODES]


@pytest.mark.parametrize("model", [SVC(C=3, gamma=0.3), NuSVC(nu=0.2, gamma=0.3)])
@pytest.mark.parametrize("rows", [slice(None), slice(50, None)])
def test_each_pair_has_the_margins_of_its_own_dual_solution(model, rows):
    x, y = X[rows], Y[rows]
    found, gram = margins(model.fit(x, y), x, y), rbf_kernel(x, gamma=0.3)
    assert list(found.pairs) == list(itertools.combinations(np.unique(y), 2))
    for (positive, negative, beta), b in zip(
        pair_coefficients(model, len(x)), model.intercept_, strict=True
    ):
        pair, signs = found.between(positive, negative), 1.0 * (y == positive) - (y == negative)
        functional, norm = (signs * (gram @ beta + b))[signs != 0], np.sqrt(beta @ gram @ beta)
        assert np.array_equal(pair.rows, np.flatnonzero(signs))
        assert pair.norm == pytest.approx(norm)
        assert pair.geometric == pytest.approx(functional / norm)
        assert pair.slack == pytest.approx(np.maximum(1 - functional, 0), abs=1e-9)
        assert pair.margin == pytest.approx(functional.min() / norm)


def test_a_row_counts_against_its_nearest_rival():
    found = margins(SVC().fit(X, Y), X, Y)
    of_row_70 = [p.functional[p.rows == 70] for p in found.pairs.values()]
    assert found.functional[70] == np.concatenate(of_row_70).min()
    assert found.margin == min(pair.margin for pair in found.pairs.values())


@pytest.mark.parametrize("n", [200, 2000])
def test_positions_follow_the_kkt_conditions(n):
    random = np.random.default_rng(0)
    x = random.normal(size=(n, 3))
    y = x[:, 0] + random.normal(size=n) / 2 > 0
    model = SVC(C=2).fit(x, y)
    position, alpha = margins(model, x, y).position, np.zeros(n)
    alpha[model.support_] = np.abs(model.dual_coef_[0])
    assert set(position[(alpha > 0) & (alpha < 2)]) == {"on"}
    assert set(position[alpha == 0]) <= {"outside", "on"}
    assert "outside" not in position[alpha == 2]
    assert np.array_equal(position == "misclassified", model.predict(x) != y)


@pytest.mark.parametrize("make", [SVC, NuSVC])
def test_every_way_of_giving_one_kernel_has_the_same_margins(make):
    expected = margins(make(gamma=0.25).fit(X[::2], Y[::2]), X, Y).geometric
    gram, compressed = rbf_kernel(X, X[::2]), sparse.csr_array(X)
    for model, train, test in [
        (make(kernel="precomputed"), gram[::2], gram),
        (make(kernel=rbf_kernel), X[::2], X),
        (make(gamma=0.25), compressed[::2], compressed),
    ]:
        assert margins(model.fit(train, Y[::2]), test, Y).geometric == pytest.approx(expected)


def test_pipelines_and_searches_are_seen_through():
    expected = margins(SVC(C=2).fit(scale(X), Y), scale(X), Y).geometric
    pipeline = make_pipeline(StandardScaler(), make_pipeline(SVC()))
    search = GridSearchCV(pipeline, {"pipeline__svc__C": [2]}, cv=2).fit(X, Y)
    assert margins(search, X, Y).geometric == pytest.approx(expected)


def test_what_has_no_margins_is_refused_by_name():
    with pytest.raises(NotFittedError):
        margins(SVC(), X, Y)
    for model in SVR(), svm.SVC(), svm.LinearSVC(), TableModel():
        with pytest.raises(TypeError, match="widemargin's classifiers"):
            margins(model.fit(pd.DataFrame(X), CODES), X, CODES)
    with pytest.raises(ValueError, match="the label 0, but the model's classes are"):
        margins(SVC().fit(X, Y), X, CODES)
    with pytest.raises(ValueError, match="inconsistent numbers"):
        margins(SVC().fit(X, Y), X, Y[1:])


def test_a_linear_model_sets_each_class_against_the_rest():
    model = LinearSVC().fit(X, Y)
    found = margins(model, X, Y).between("versicolor", None)
    distances = model.decision_function(X)[:, 1] / np.linalg.norm(model.coef_[1])
    assert found.geometric == pytest.approx(np.where(CODES == 1, distances, -distances))


def test_a_joint_linear_model_has_the_slack_of_its_own_objective():
    model = LinearSVC(multi_class="crammer_singer", fit_intercept=False).fit(X, Y)
    objective = (model.coef_**2).sum() / 2 + margins(model, X, Y).slack.sum()
    assert objective == pytest.approx(model.certificate_.primal, rel=1e-3)
