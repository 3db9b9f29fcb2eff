"""The values of C and gamma: from the data's distances, and more if the best is at an end."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier

from widemargin.arrays import Floats, Indices, as_dense, take_rows
from widemargin.estimators.inputs import locate_targets
from widemargin.estimators.kernel_machine import Sample
from widemargin.estimators.search.folds import Dataset
from widemargin.kernels import Kernel, Linear

#: Neighbours on a default axis differ by this factor, and an axis starts with these powers of it.
STEP = 4.0
C_POWERS, GAMMA_POWERS = np.arange(-1, 4), np.arange(-2, 2)
#: The most values that either end of an axis gains. Without noise, a larger C is better for ever.
MOST_GROWTH = 4
#: Unscaled columns stretch a linear kernel's Cs by up to this factor, over up to this many values.
MOST_REACH, MOST_CS = 1e10, 12
#: A column's scale is judged only if this many pairs of rows differ in it.
FEWEST_STEPS = 4
#: Rows whose distances are measured.
SAMPLE_ROWS = 256
#: Mean scores closer than this share of their size differ by rounding alone.
TIE = 1e-12


@dataclass
class Axis:
    values: Floats
    #: How many values it may still gain at each end, by that end's index; empty if it was given.
    room: dict[int, int]

    @classmethod
    def given(cls, values: Any) -> "Axis":
        return cls(np.array(values, dtype=np.float64), {})

    @classmethod
    def around(cls, unit: float, powers: np.ndarray) -> "Axis":
        return cls(unit * STEP**powers, {0: MOST_GROWTH, -1: MOST_GROWTH})

    def open_ends(self) -> Indices:
        """1 at each end that the user did not choose, and 0 elsewhere."""
        ends = np.zeros(len(self.values), np.int64)
        ends[list(self.room)] = 1
        return ends

    def grow_past(self, position: int) -> int | None:
        """If this is an end with room, add a value beyond it and return that value's position."""
        end = {0: 0, len(self.values) - 1: -1}.get(position)
        if end is None or not self.room.get(end):
            return None
        self.room[end] -= 1
        at, factor = (len(self.values), STEP) if end else (0, 1 / STEP)
        self.values = np.insert(self.values, at, self.values[end] * factor)
        return at


def explore(
    Cs: Axis, gammas: Axis, evaluate: Callable[[Floats, Floats], Floats]
) -> tuple[Floats, int]:
    """Return the scores by C, gamma and fold, and the best setting's place in their flat order."""
    scores = evaluate(Cs.values, gammas.values)
    while True:
        best = _best(scores.mean(axis=2), Cs, gammas)
        row, column = divmod(best, len(gammas.values))
        if (at := Cs.grow_past(row)) is not None:
            scores = np.insert(scores, [at], evaluate(Cs.values[[at]], gammas.values), axis=0)
        elif (at := gammas.grow_past(column)) is not None:
            scores = np.insert(scores, [at], evaluate(Cs.values, gammas.values[[at]]), axis=1)
        else:
            return scores, best


def _best(means: Floats, Cs: Axis, gammas: Axis) -> int:
    """Of the settings that tie, the first that is on the fewest open ends."""
    if np.isnan(means).all():
        raise ValueError(
            "The score is NaN for every setting, so none can be chosen. Some fold probably holds "
            "out too few rows or classes for this scoring: use fewer folds, or another scoring."
        )
    is_top = np.isclose(means, np.nanmax(means), rtol=TIE, atol=0)
    return int(np.where(is_top, Cs.open_ends()[:, None] + gammas.open_ends(), np.inf).argmin())


def default_gammas(model: Any, dataset: Dataset) -> Axis:
    """Around the gamma that makes the kernel's argument 1 for a typical pair of rows."""
    some = _some_rows(dataset)
    products = _products(dataset, some, centred=model.kernel == "rbf")
    if model.kernel == "rbf":
        return Axis.around(1 / _typical_distance(products, some.weights), GAMMA_POWERS)
    return Axis.around(1 / _positive_median(products.diagonal(), some.weights), GAMMA_POWERS)


def default_Cs(model: Any, dataset: Dataset, kernel: Kernel | None) -> Axis:
    """Around the C at which one row can move a decision by its whole range.

    `kernel` is None where gamma sets the scale of the kernel's values.
    """
    some, unit = _some_rows(dataset), 1.0
    if kernel is not None:
        if isinstance(kernel, Linear):
            gram = _products(dataset, some, centred=True)
        else:
            rows = take_rows(dataset.data, some.rows)
            gram = kernel(rows, model._vectors_at(dataset.data, some.rows))
        unit = 1 / _typical_distance(gram, some.weights)
    # A linear kernel sees a small column only at a larger C, and scores are flat on the way.
    reach = 1 / unit / _finest_distance(dataset, some) if isinstance(kernel, Linear) else 1.0
    extra = int(np.log(np.clip(reach, 1, MOST_REACH)) / np.log(STEP))
    powers = np.linspace(C_POWERS[0], C_POWERS[-1] + extra, min(len(C_POWERS) + extra, MOST_CS))
    if not is_classifier(model):
        unit *= locate_targets(*dataset.sample(slice(None))[1:])[1]
    return Axis.around(unit, powers)


def _finest_distance(dataset: Dataset, some: Sample) -> float:
    """The squared distance between two rows, if every column were on the scale of the smallest."""
    rows = dataset.data[some.rows]
    steps = rows[1:] - rows[:-1]
    counts, squares = (
        (steps != 0).sum(axis=0),
        (steps.power(2) if sparse.issparse(steps) else steps**2).sum(axis=0),
    )
    counts, squares = np.ravel(counts), np.ravel(squares)
    if not (used := (counts >= FEWEST_STEPS) & (squares > 0)).any():
        return np.inf
    return float((squares[used] / counts[used]).min() * counts.sum() / steps.shape[0])


def _some_rows(dataset: Dataset) -> Sample:
    whole = dataset.sample(slice(None))
    kept = np.sort(np.random.default_rng(0).permutation(len(whole.rows))[:SAMPLE_ROWS])
    return Sample(whole.rows[kept], whole.targets[kept], whole.weights[kept])


def _products(dataset: Dataset, some: Sample, centred: bool) -> Floats:
    assert dataset.survey
    dataset.survey.refuse_tiny_values()
    rows = dataset.data[some.rows]
    if centred and sparse.issparse(rows):
        rows = rows - rows[np.zeros(len(some.rows), np.int64)]
    elif centred:
        rows = rows - rows[0]
    return as_dense(rows @ rows.T)


def _typical_distance(gram: Floats, weights: Floats) -> float:
    """The median squared distance between two different points of the kernel's feature space."""
    i, j = np.triu_indices(len(gram), 1)
    sizes = gram[i, i] + gram[j, j]
    squares = sizes - 2 * gram[i, j]
    return _positive_median(squares * (squares > TIE * sizes), weights[i] * weights[j])


def _positive_median(values: Floats, weights: Floats) -> float:
    """The weighted median of the positive values, or 1 if there are none."""
    if not (kept := values > 0).any():
        return 1.0
    return float(np.quantile(values[kept], 0.5, weights=weights[kept], method="inverted_cdf"))
