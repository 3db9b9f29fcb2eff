"""Choose the kernel, C and gamma by cross-validation on the rows that a model will learn from."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.estimators.classifiers import SVC
from widemargin.estimators.parameters import NONE, POSITIVE, RULES, number, one_of
from widemargin.estimators.regressors import SVR
from widemargin.estimators.search import SVCCV, SVRCV
from widemargin.workflow.folds import Split, can_fit, make_folds, sample_rows
from widemargin.workflow.selection import select_features
from widemargin.workflow.targets import Target

#: The best setting moves little beyond this many rows, and the search's cost grows fourfold as
#: they double.
TUNING_ROWS = 4000
#: A regression's errors cost nothing below this share of the target's standard deviation.
TUBE = 0.1

_RULES = {
    "kernel": one_of("linear", "rbf", "poly") | NONE,
    "C": POSITIVE | NONE,
    "gamma": POSITIVE | NONE,
    "device": RULES["device"],
    "n_jobs": RULES["n_jobs"],
    "select": number(lambda n: n > 0, "a whole number above 0", Integral) | NONE,
    "seed": number(lambda n: 0 <= n < 2**32, "a whole number from 0 to 4294967295", Integral),
}


class Choices(NamedTuple):
    """What the user has fixed. None leaves it to the search."""

    kernel: str | None
    C: float | None
    gamma: float | None
    select: int | None
    seed: int
    device: str
    n_jobs: int | None

    def check(self) -> None:
        for name, rule in _RULES.items():
            if not rule.allows(value := getattr(self, name)):
                wording = rule.wording.removesuffix(" or None")
                raise ValueError(f"{name} must be {wording}; got {value!r}.")
        if self.kernel == "linear" and self.gamma is not None:
            raise ValueError("The linear kernel has no gamma; leave one of the two out.")

    @property
    def kernels(self) -> list[str]:
        """Simplest first, since the first wins a tie."""
        if self.kernel is not None:
            return [self.kernel]
        return ["linear", "rbf"] if self.gamma is None else ["rbf"]

    @property
    def leaves_nothing(self) -> bool:
        return self.C is not None and (self.kernel == "linear" or self.gamma is not None)


@dataclass(frozen=True)
class Tuning:
    #: An SVC or SVR with the chosen setting.
    estimator: Any
    #: The scored search of each kernel that was tried, and the rows that they used.
    searches: dict[str, Any]
    n_rows: int


def tune(X: Floats, target: Target, groups: Indices | None, choices: Choices) -> Tuning:
    shared = _shared_parameters(target, choices)
    if choices.leaves_nothing:
        setting = {"kernel": choices.kernels[0], "C": choices.C, "gamma": choices.gamma or "scale"}
        return Tuning(_estimator(target, choices.seed, shared | setting), {}, 0)
    rows = sample_rows(target, TUNING_ROWS, choices.seed)
    sample = target.take(rows)
    folds = _inner_folds(sample, None if groups is None else groups[rows], choices.seed)
    X, y = X[rows], sample.numbers
    if choices.select is not None and choices.select < X.shape[1]:
        X, y, folds = _select_in_each(X, sample, folds, choices.select)
    search = SVRCV if target.classes is None else SVCCV
    searches = {
        kernel: search(
            kernel=kernel,
            Cs=None if choices.C is None else [choices.C],
            gammas=None if choices.gamma is None else [choices.gamma],
            cv=folds,
            # A fold's R² is at the mercy of its own variance, and one row has none.
            scoring="neg_mean_squared_error" if target.classes is None else target.metric,
            **shared,
        )
        for kernel in choices.kernels
    }
    for one in searches.values():
        one._search(X, y, None, None)  # `fit` would go on to fit each kernel's best setting.
    kernel = max(searches, key=lambda name: searches[name].best_score_)
    setting = {"kernel": kernel, **searches[kernel].best_params_}
    return Tuning(_estimator(target, choices.seed, shared | setting), searches, len(rows))


def _shared_parameters(target: Target, choices: Choices) -> dict[str, Any]:
    shared: dict[str, Any] = {"device": choices.device, "n_jobs": choices.n_jobs}
    if choices.kernel == "poly":
        shared["coef0"] = 1.0  # Without a constant, it has no terms of lower degree.
    if target.classes is None:
        return shared | {"epsilon": TUBE * float(target.numbers.std())}
    return shared | {"class_weight": "balanced" if target.metric == "balanced_accuracy" else None}


def _estimator(target: Target, seed: int, parameters: dict[str, Any]) -> Any:
    if target.classes is None:
        return SVR(**parameters)
    return SVC(probability=True, random_state=seed, **parameters)


def _inner_folds(target: Target, groups: Indices | None, seed: int) -> list[Split]:
    folds = [fold for fold in make_folds(target, groups, seed) if can_fit(target, fold.train)]
    if not folds:
        raise ValueError(
            f"There are too few {'rows' if groups is None else 'groups'} to tune a model. "
            "Fix --kernel, --C and --gamma, or find more."
        )
    return folds


def _select_in_each(
    X: Floats, target: Target, folds: list[Split], count: int
) -> tuple[Floats, np.ndarray, list[Split]]:
    """Give each fold its own copy of the rows, with features chosen without its held-out part."""
    copies = [X[:, select_features(X[train], target.take(train), count)] for train, _ in folds]
    moved = [Split(train + k * len(X), test + k * len(X)) for k, (train, test) in enumerate(folds)]
    return np.vstack(copies), np.tile(target.numbers, len(folds)), moved
