"""A score from held-out predictions, with its interval and the score of always guessing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Floats, Indices
from widemargin.workflow.targets import Target

#: The normal quantile of a 95% interval.
Z = 1.959964
#: Enough resamples to place the ends of a 95% interval to about a twentieth of its width.
RESAMPLES = 1000


class HeldOut(NamedTuple):
    """What the models that never saw these rows made of them, in one round of folds."""

    rows: Indices
    #: Positions in the classes, or quantities.
    predictions: np.ndarray
    #: None for regression.
    probabilities: Floats | None


@dataclass(frozen=True)
class Score:
    #: "accuracy", "balanced_accuracy" or "r2".
    metric: str
    value: float
    #: The ends of a 95% interval.
    low: float
    high: float
    #: The score of always guessing the commonest class, or the mean.
    baseline: float
    #: Other measures of the same predictions, by name.
    others: dict[str, float]


def score_rounds(
    rounds: Sequence[HeldOut], target: Target, groups: Indices | None, seed: int
) -> Score:
    """Every round tests the same rows, so more rounds steady the score but never narrow it."""
    rows = rounds[0].rows
    truth, predictions = target.numbers[rows], np.array([one.predictions for one in rounds])
    units = np.arange(len(rows)) if groups is None else groups[rows]
    if target.classes is None:
        return _score_quantities(truth, predictions, units, seed)
    return _score_classes(truth, (predictions == truth).mean(axis=0), units, target.metric)


def _score_classes(truth: Indices, hits: Floats, units: Indices, metric: str) -> Score:
    members = [truth == code for code in np.unique(truth)]
    recalls = np.array([_share_with_interval(hits[rows], units[rows]) for rows in members])
    balanced = float(recalls[:, 0].mean())
    value, low, high = _share_with_interval(hits, units)
    if metric == "accuracy":
        baseline = float(np.mean(members, axis=1).max())
        return Score(metric, value, low, high, baseline, {"balanced_accuracy": balanced})
    # Newcombe's rule: the distances to the ends of the classes' intervals add in quadrature.
    below, above = np.linalg.norm(recalls[:, 1:] - recalls[:, :1], axis=0) / len(members)
    ends = float(balanced - below), float(balanced + above)
    return Score(metric, balanced, *ends, 1 / len(members), {"accuracy": value})


def _share_with_interval(hits: Floats, units: Indices) -> tuple[float, float, float]:
    """Wilson's interval keeps its width at 100%, where small tables often are."""
    # Kish's effective number of trials, when the rows of a group stand or fall together.
    trials = len(hits) ** 2 / (np.bincount(units) ** 2).sum()
    share, extra = float(hits.mean()), Z**2 / trials
    half = np.sqrt(extra * share * (1 - share) + extra**2 / 4)
    low, high = ((share + extra / 2 + side * half) / (1 + extra) for side in (-1, 1))
    return share, float(np.clip(low, 0, share)), float(np.clip(high, share, 1))


def _score_quantities(truth: Floats, predictions: Floats, units: Indices, seed: int) -> Score:
    if not np.ptp(truth):
        raise ValueError("The held-out rows all have the same target, so they cannot be scored.")
    errors, deviations = predictions - truth, truth - truth.mean()
    squares = (errors**2).mean(axis=0)
    units = np.unique(units, return_inverse=True)[1]
    parts = np.ones(len(truth)), deviations, deviations**2, squares
    totals = np.array([np.bincount(units, part) for part in parts])
    generator, n = np.random.default_rng(seed), totals.shape[1]
    draws = (np.bincount(generator.integers(n, size=n), minlength=n) for _ in range(RESAMPLES))
    count, total, total_square, error = np.array([totals @ draw for draw in draws]).T
    spread = total_square - total**2 / count
    varies = spread > 1e-9 * total_square
    low, high = np.quantile(1 - error[varies] / spread[varies], [0.025, 0.975])
    value = float(1 - squares.sum() / (deviations @ deviations))
    others = {"rmse": float(np.sqrt(squares.mean())), "mae": float(np.abs(errors).mean())}
    return Score("r2", value, min(float(low), value), max(float(high), value), 0.0, others)
