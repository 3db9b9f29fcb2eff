"""What a study's held-out predictions and its model say, beyond the score."""

from typing import Any, NamedTuple

import numpy as np

from widemargin.analysis.effects import SAMPLE_ROWS, feature_effects
from widemargin.arrays import Floats, Indices
from widemargin.workflow.study import Study

#: A feature has one direction if its mean gradient is at least this share of its typical one.
ONE_DIRECTION = 0.5


class Tested(NamedTuple):
    """Each tested row's target, and its held-out result as a mean over the rounds."""

    rows: Indices
    truth: np.ndarray
    #: A probability for each class, or a predicted quantity.
    estimates: Floats


class Suspect(NamedTuple):
    row: int
    given: object
    predicted: object
    #: The probability of the predicted class, or the size of the error.
    strength: float


class Feature(NamedTuple):
    name: str
    #: As a share of the largest.
    size: float
    #: The class that more of it points to, or "higher" or "lower"; None if that depends.
    towards: object


class Scores(NamedTuple):
    """One kernel's search."""

    Cs: Floats
    #: Empty for the linear kernel.
    gammas: Floats
    #: A row for each C and a column for each gamma, in the study's own measure.
    means: Floats
    #: From 0 for the worst quarter of the settings to 1 for the best.
    merits: Floats
    best: tuple[int, int]


def search_scores(study: Study, search: Any) -> Scores:
    means = search.cv_results_["mean_test_score"].reshape(len(search.Cs_), -1)
    if (target := study.data.target).classes is None:  # Squared errors are hard to read.
        means = 1 + means / target.numbers.var()
    low = np.quantile(means, 0.25)
    merits = np.clip((means - low) / (means.max() - low or 1), 0, 1)
    gammas = np.zeros(0) if search.gammas_ is None else search.gammas_
    return Scores(search.Cs_, gammas, means, merits, divmod(search.best_index_, means.shape[1]))


def tested_rows(study: Study) -> Tested:
    rows = study.rounds[0].rows
    rounds = [r.predictions if r.probabilities is None else r.probabilities for r in study.rounds]
    return Tested(rows, study.data.target.numbers[rows], np.mean(rounds, axis=0))


def confusion(study: Study) -> Floats:
    """Rows by true class and predicted class, as a mean over the rounds."""
    target = study.data.target
    counts = np.zeros((len(target.counts),) * 2)
    for one in study.rounds:
        np.add.at(counts, (target.numbers[one.rows], one.predictions), 1)
    return counts / len(study.rounds)


def suspects(study: Study, most: int) -> list[Suspect]:
    """The rows whose targets are most at odds with the models that never saw them."""
    (rows, truth, estimates), classes = tested_rows(study), study.data.target.classes
    if classes is None:
        errors = np.abs(estimates - truth)
        worst = np.argsort(-errors, kind="stable")[:most]
        return [Suspect(rows[k], truth[k], estimates[k], errors[k]) for k in worst]
    predicted, belief = estimates.argmax(axis=1), estimates[np.arange(len(rows)), truth]
    wrong = np.flatnonzero(predicted != truth)
    return [
        Suspect(rows[k], classes[truth[k]], classes[predicted[k]], estimates[k].max())
        for k in wrong[np.argsort(belief[wrong], kind="stable")[:most]]
    ]


def leading_features(study: Study, X: Floats, most: int) -> list[Feature]:
    """X holds the model's features for the study's rows."""
    target, names = study.data.target, study.model.preprocessing_.feature_names
    sizes, directions = feature_effects(study.model.estimator_, X)
    features = []
    for k in np.argsort(-sizes, kind="stable")[: min(most, np.count_nonzero(sizes))]:
        if target.classes is not None and len(target.classes) > 2:
            towards = target.classes[
                (np.bincount(target.numbers, X[:, k]) / target.counts).argmax()
            ]
        else:
            ends = ("lower", "higher") if target.classes is None else target.classes
            is_number = k < len(study.model.preprocessing_.number_columns)
            direction = directions[k] if is_number else _direction_of_category(study, X, k)
            towards = ends[int(direction > 0)] if abs(direction) >= ONE_DIRECTION else None
        features.append(Feature(names[k], sizes[k] / sizes.max(), towards))
    return features


def _direction_of_category(study: Study, X: Floats, feature: int) -> float:
    """From −1 to 1, as rows move into it. A gradient would leave them in their own category too."""
    columns = [column for column, _ in study.model.preprocessing_.features]
    others = np.flatnonzero(X[:, feature] == 0)
    rows = X[others[:: 1 + len(others) // SAMPLE_ROWS]]
    moved = np.where([column == columns[feature] for column in columns], 0, rows)
    moved[:, feature] = 1
    estimator = study.model.estimator_
    decide = getattr(estimator, "decision_function", estimator.predict)
    changes = decide(moved) - decide(rows)
    return changes.mean() / (np.sqrt((changes**2).mean()) or 1)
