"""A search must give what separate fits give, so `GridSearchCV` is the reference throughout."""

import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_diabetes, load_iris, make_classification, make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit, StratifiedGroupKFold
from sklearn.utils.estimator_checks import parametrize_with_checks

from widemargin import SVC, SVCCV, SVR, SVRCV, kernels

CS, GAMMAS = [10, 0.1, 1], [0.3, 0.03]


def classes(n=120, columns=6, n_classes=3):
    shares = [0.5, 0.3, 0.2][:n_classes]
    return make_classification(
        n, columns, n_informative=4, n_classes=n_classes, weights=shares, random_state=0
    )


def spell(X):
    """A word for each row. Short ones would tie, with decisions that are exactly zero."""
    letters = np.array(list("ACGTUVWX"))[np.digitize(X, np.linspace(-2, 2, 7))]
    return ["".join(row.repeat(2)) for row in letters]


def split_scores(search):
    return np.array([search.cv_results_[f"split{k}_test_score"] for k in range(search.n_splits_)])


def assert_equals_grid(search, model, X, y, atol=1e-12, **fit_parameters):
    search.set_params(Cs=search.Cs or CS, gammas=search.gammas or GAMMAS, cv=search.cv or 3)
    search.set_params(tol=1e-7).fit(X, y, **fit_parameters)
    grid = {"C": search.Cs} | ({} if search.gammas_ is None else {"gamma": search.gammas})
    model.set_params(tol=1e-7)
    reference = GridSearchCV(model, grid, cv=search.cv, scoring=search.scoring, error_score="raise")
    reference.fit(X, y, **fit_parameters)
    assert search.cv_results_["params"] == reference.cv_results_["params"]
    np.testing.assert_allclose(split_scores(search), split_scores(reference), atol=atol)
    assert search.best_score_ == pytest.approx(reference.best_score_, abs=atol)
    return reference


@parametrize_with_checks([SVCCV(Cs=[1, 10], cv=2), SVRCV(gammas=[0.05], cv=2)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("shape", [(120, 6), (700, 6), (650, 90)], ids=["small", "tall", "wide"])
def test_scores_are_scikit_learns(kernel, shape):
    X, y = classes(*shape)
    search = SVCCV(kernel=kernel, Cs=[0.3, 0.03], gammas=[0.1, 0.01], coef0=1)
    reference = assert_equals_grid(search, svm.SVC(kernel=kernel, coef0=1), X, y)
    assert search.best_params_ == reference.best_params_
    assert np.array_equal(*(one.cv_results_["rank_test_score"] for one in (search, reference)))
    assert np.array_equal(search.predict(X), reference.predict(X))


def test_the_default_linear_grid_reaches_a_small_column():
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    X = np.column_stack([1e3 * rng.normal(size=120), y + 0.1 * rng.normal(size=120)])
    assert SVCCV(kernel="linear").fit(X, y).best_score_ == 1


@pytest.mark.parametrize("scoring", [None, "neg_root_mean_squared_error", "neg_max_error"])
@pytest.mark.parametrize("n", [100, 700])
def test_regression_scores_are_scikit_learns(n, scoring):
    X, y = make_friedman1(n, 5, noise=1, random_state=0)
    assert_equals_grid(SVRCV(scoring=scoring, epsilon=0.5), svm.SVR(epsilon=0.5), X, y, atol=1e-3)


@pytest.mark.parametrize(
    "scoring", ["balanced_accuracy", "f1_macro", "f1_weighted", "matthews_corrcoef", "roc_auc"]
)
def test_weights_reach_every_fit_and_every_score(scoring):
    X, y = classes(n_classes=2 if scoring == "roc_auc" else 3)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    search, model = SVCCV(scoring=scoring, class_weight="balanced"), SVC(class_weight="balanced")
    reference = assert_equals_grid(
        search, model, X, np.array(list("cab"))[y], sample_weight=weights
    )
    labels = np.array(list("cab"))[y]
    assert search.score(X, labels) == reference.score(X, labels)


@pytest.mark.parametrize("cache_size", [1024, 0.2], ids=["shared", "not shared"])
def test_repeated_rows_overlapping_folds_and_a_class_that_a_fold_never_sees(cache_size):
    X, y = classes()
    order = np.repeat(np.argsort(y, kind="stable"), 2)
    for cv in KFold(4), ShuffleSplit(3, train_size=0.4, random_state=0):
        assert_equals_grid(SVCCV(cv=cv, cache_size=cache_size), SVC(), X[order], y[order])


@pytest.mark.parametrize(
    ("kernel", "convert"),
    [
        ("rbf", sparse.csr_array),
        ("rbf", lambda X: X + 1e9),
        ("rbf", lambda X: sparse.csr_array(X + 1e7)),
        ("precomputed", laplacian_kernel),
        (laplacian_kernel, np.asarray),
        (kernels.RBF(0.1) + kernels.Linear(), np.asarray),
        (kernels.Spectrum(2), spell),
    ],
)
def test_every_kind_of_input_and_kernel(kernel, convert):
    X, y = classes()
    search = SVCCV(kernel=kernel, scoring="f1_micro")
    assert_equals_grid(search, SVC(kernel=kernel), convert(X), y)


def test_a_scorer_may_ask_the_folds_model_anything():
    def scorer(model, X, y):
        return model.score(X, y) + (model.predict(X[:5]) == y[:5]).sum() - len(model.support_)

    assert_equals_grid(SVCCV(scoring=scorer), SVC(), *classes())
    search = SVCCV(scoring="neg_log_loss", probability=True, Cs=[1])
    assert_equals_grid(search, SVC(probability=True), *classes())
    assert search.predict_proba(classes()[0]).shape == (120, 3)


@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc_ovr"])
def test_a_score_of_probabilities_names_the_parameter_that_gives_them(scoring):
    with pytest.raises(ValueError, match=f"{scoring}' needs probabilities: set probability=True"):
        SVCCV(scoring=scoring).fit(*classes())
    with pytest.raises(ValueError, match="needs probabilities"):
        SVCCV(scoring=scoring, probability="deprecated").fit(*classes())
    with pytest.raises(ValueError, match="is for classifiers"):
        SVRCV(scoring=scoring).fit(*classes())


@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid", "linear", kernels.Linear()])
@pytest.mark.parametrize("search", [SVCCV, SVRCV])
def test_values_whose_distances_underflow_give_no_default_grid(search, kernel):
    X, y = classes()
    with pytest.raises(ValueError, match="starts at 1e-140"):
        search(kernel=kernel).fit(X * 1e-170, y)


def test_a_fold_may_be_tuples_of_rows():
    fold = range(80), range(80, 120)
    found = (SVCCV(cv=[tuple(map(kind, fold))]).fit(*classes()) for kind in (tuple, np.array))
    assert np.array_equal(*map(split_scores, found))


def test_groups_are_passed_on_and_kept_whole_by_a_number_of_folds():
    (X, y), groups = classes(), np.arange(120) % 11
    explicit = SVCCV(cv=StratifiedGroupKFold(3))
    assert_equals_grid(explicit, SVC(), X, y, groups=groups)
    counted = SVCCV(Cs=CS, gammas=GAMMAS, cv=3, tol=1e-7).fit(X, y, groups=groups)
    assert np.array_equal(split_scores(counted), split_scores(explicit))


def test_the_thread_count_changes_nothing():
    X, y = make_friedman1(1500, 5, noise=1, random_state=0)
    one, two = (SVRCV(Cs=[1, 100], gammas=[1, 2], n_jobs=n).fit(X, y) for n in (1, 2))
    assert np.array_equal(split_scores(one), split_scores(two))


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_default_grid_follows_the_units_of_the_data(kernel):
    X, y = load_diabetes(return_X_y=True)
    plain = SVRCV(kernel=kernel, epsilon=1).fit(X[:200], y[:200])
    scaled = SVRCV(kernel=kernel, epsilon=1e-4).fit(X[:200] * 1e5 + 1e6, y[:200] * 1e-4)
    np.testing.assert_allclose(split_scores(scaled), split_scores(plain), atol=2e-3)


def test_a_default_grid_grows_until_the_best_is_inside_and_a_given_one_does_not():
    X = np.random.default_rng(0).uniform(0, 1, (300, 2))
    y = (4 * X).astype(int).sum(axis=1) % 2  # A chessboard needs a narrow kernel.
    search = SVCCV().fit(X, y)
    assert len(search.gammas_) > 4
    assert search.gammas_[0] < search.best_params_["gamma"] < search.gammas_[-1]
    assert search.Cs_[0] < search.best_params_["C"] < search.Cs_[-1]
    given = SVCCV(Cs=search.Cs_, gammas=search.gammas_[:2]).fit(X, y)
    assert given.gammas_.tolist() == search.gammas_[:2].tolist()
    grown = search.cv_results_["mean_test_score"].reshape(len(search.Cs_), -1)
    np.testing.assert_allclose(
        given.cv_results_["mean_test_score"], grown[:, :2].ravel(), atol=0.01
    )


def test_the_best_setting_is_refitted_on_all_rows_with_their_names():
    X, y = load_iris(return_X_y=True, as_frame=True)
    search = SVRCV(cv=KFold(3, shuffle=True, random_state=0)).fit(
        X, pd.Series(y.values, y.index + 9)
    )
    assert np.array_equal(search.predict(X), SVR(**search.best_params_).fit(X, y).predict(X))
    assert search.feature_names_in_.tolist() == list(X)
    assert search.certificate_.converged


@pytest.mark.parametrize("cache_size", [8, 64])
def test_memory_stays_within_the_cache(cache_size):
    X, y = classes(1500, 80, 2)
    search = SVCCV(Cs=[0.1, 1], gammas=[0.003, 0.01], cv=3, cache_size=cache_size).fit(X, y)
    tracemalloc.start()
    search.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < cache_size * 2**20 + 3 * X.nbytes + 3 * 400 * len(X)


def test_fold_fits_that_fall_short_are_reported_once():
    with pytest.warns(ConvergenceWarning) as caught:
        SVCCV(Cs=[1, 2], gammas=[1], cv=2, max_iter=1).fit(*classes(n_classes=2))
    assert sum("4 of the 4 problems" in str(warning.message) for warning in caught) == 1


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"Cs": 10}, "'Cs' parameter of SVCCV must be a list"),
        ({"Cs": [1, -1]}, "above 0"),
        ({"gammas": []}, "'gammas'"),
        ({"gammas": ["scale"]}, "'gammas'"),
        ({"scoring": ["accuracy", "f1"]}, "one score"),
        ({"scoring": "acuracy"}, "not a valid scoring"),
        ({"scoring": accuracy_score}, "metric function rather than a scorer"),
        ({"scoring": lambda *_: np.nan}, "NaN for every setting"),
        ({"cv": [(np.arange(50), np.arange(50, 150))]}, "Fold 0 of cv trains on 1 class"),
        ({"cv": []}, "no folds"),
    ],
)
def test_bad_parameters_name_the_cause_and_leave_the_last_fit(parameters, cause):
    X, y = load_iris(return_X_y=True)
    search = SVCCV(Cs=[1], gammas=[0.1]).fit(X, y)
    fitted = search.best_estimator_
    with pytest.raises(ValueError, match=cause):
        search.set_params(**parameters).fit(X, y)
    assert search.best_estimator_ is fitted


def test_an_error_while_scoring_stops_the_fits_that_are_under_way():
    def scorer(model, X, y):
        raise KeyboardInterrupt

    threads = {thread for thread in threading.enumerate() if "widemargin" not in thread.name}
    with pytest.raises(KeyboardInterrupt):
        SVCCV(Cs=[1, 100], gammas=[0.1, 1, 10], scoring=scorer, n_jobs=2).fit(*classes(900))
    assert {
        thread for thread in threading.enumerate() if "widemargin" not in thread.name
    } <= threads
