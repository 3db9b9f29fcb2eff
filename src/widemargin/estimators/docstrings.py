"""The parts of the estimators' docstrings that they have in common."""

import inspect
from typing import TypeVar

Class = TypeVar("Class", bound=type)

CLASSIFIER = """\
probability : bool, default=False
    Whether to fit `predict_proba`, on 3 to 10 folds. `predict` then returns the likeliest class.
class_weight : dict, "balanced" or None, default=None
    Multiplies the weight of each class's rows. "balanced" gives every class the same total.
decision_function_shape : {"ovr", "ovo"}, default="ovr"
    Whether `decision_function` has a column for each class, or for each pair of classes.
break_ties : bool, default=False
    Whether `predict` settles a tied vote by the decision values.
random_state : int, RandomState or None, default=None
    Chooses the folds for `probability=True`. None acts as 0, so every fit is deterministic."""

SHARED = """\
kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"}, Kernel or callable, default="rbf"
    One of `widemargin.kernels` has its own parameters, and ignores the next three. A callable
    takes two sets of rows and returns their kernel matrix.
degree : int, default=3
    The polynomial kernel's degree.
gamma : "scale", "auto" or float, default="scale"
    "scale" is 1 / (n_features × the weighted variance of X), and "auto" is 1 / n_features.
coef0 : float, default=0.0
    The constant of the polynomial and sigmoid kernels.
shrinking : bool, default=True
    Whether a slow fit may set aside the rows that look settled. The certificate covers all rows.
tol : float, default=1e-3
    The largest relative duality gap and KKT violation that count as converged.
cache_size : float, default=1024
    A ceiling, in megabytes, on the kernel values held at any time.
verbose : bool, default=False
    Whether to show a progress bar.
max_iter : int, default=-1
    The most SMO steps for each problem (a pair of classes is one), or -1 for no limit.
max_time : float or None, default=None
    Seconds after which the fit stops improving, and certifies the model that it has.
n_jobs : int or None, default=None
    Threads for `fit` and `predict`; it changes no result. None and -1 are every core that the
    process may use, or its share inside a joblib worker.
device : str, default="cpu"
    "cuda" or "cuda:1" fits and predicts on a GPU. "auto" does where there is one and it pays.
warm_start : bool, default=False
    Whether `fit` starts from the last fit's multipliers, row by row. The optimum is the same.

Attributes
----------
certificate_ : Certificate
    The duality gap and KKT violation of the fitted model, and whether they are within `tol`.
kernel_ : Kernel
    The kernel that was used, with `gamma` worked out.
rounds_ : Rounds
    The violation after each round of the solver, which `plot.plot_gap` draws.
support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, n_iter_
    As in scikit-learn, like the other attributes of its estimator of this name."""

LINEAR = """\
C : float, default=1.0
    The cost of each unit of loss. A larger C fits the training rows more closely.
tol : float, default=1e-4
    The largest relative duality gap and KKT violation that count as converged.
fit_intercept : bool, default=True
intercept_scaling : float or None, default=None
    None leaves the intercept b free. A number s penalises b / s like a weight, as LIBLINEAR does.
solver : {"auto", "gd", "sgd", "adam", "newton", "lbfgs"}, default="auto"
    "auto" chooses by the shape of the data, and is by far the fastest. The others minimise the
    primal with `widemargin.optimize` and keep `history_`; the last two need a squared loss.
dual : "auto" or bool, default="auto"
    Has no effect, except that the combinations that scikit-learn refuses are refused.
max_iter : int, default=1000
    The most Newton steps plus passes over the rows for each problem, or -1 for no limit.
max_time : float or None, default=None
    Seconds after which the fit stops improving, and certifies the model that it has.
n_jobs : int or None, default=None
    Threads for `fit`; it changes no result. None and -1 are every core that the process may use,
    or its share inside a joblib worker.
verbose : bool, default=False
    Whether to show a progress bar.
random_state : int, RandomState or None, default=None
    Shuffles the minibatches of "sgd" and "adam". Every other solver is deterministic.

Attributes
----------
certificate_ : Certificate
    The duality gap and KKT violation of the fitted model, and whether they are within `tol`.
history_ : History, list of History or None
    The objective at each iteration of a solver other than "auto"; a list for several problems.
coef_, intercept_, n_iter_
    As in scikit-learn, like the other attributes of its estimator of this name."""

SEARCH = """\
Cs, gammas : list of float or None, default=None
    The values to try. None takes them from the data, and adds more while the best is at an end.
    A kernel that has no gamma ignores `gammas`.
cv : int, splitter, iterable of (train, test) or None, default=None
    As for `GridSearchCV`; None is five folds.
scoring : str, callable or None, default=None
    One of scikit-learn's scores, or a scorer. None is accuracy, or R².
max_time : float or None, default=None
    Seconds after which the folds' fits stop improving. The final fit has as long again.
kernel, degree, coef0, tol, cache_size, verbose, max_iter, n_jobs, device
    As for the estimator that is searched.

Attributes
----------
best_estimator_ : estimator
    The best setting, fitted on all rows. Predictions and `certificate_` are its own.
best_params_, best_score_, best_index_, cv_results_, n_splits_
    As for `GridSearchCV`, less the times: the fits share their work, so none has its own.
Cs_, gammas_ : array
    The values that were tried. `gammas_` is None for a kernel that has no gamma."""

PARTS = {"classifier": CLASSIFIER, "shared": SHARED, "linear": LINEAR, "search": SEARCH}


def with_shared_docs(estimator: Class) -> Class:
    text = inspect.cleandoc(estimator.__doc__ or "")
    for name, part in PARTS.items():
        text = text.replace(f"{{{name}}}", part)
    estimator.__doc__ = text
    return estimator
