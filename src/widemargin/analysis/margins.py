"""Where each row lies with respect to a classifier's margin."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_consistent_length

from widemargin.analysis.boundaries import REST, Boundaries, boundaries_of, unwrap
from widemargin.arrays import Data, Floats, Indices

POSITIONS = ("outside", "on", "inside", "misclassified")
#: However exact the fit, a row this close to the margin is on it.
ROUNDING = 1e-8


@dataclass(frozen=True, eq=False, repr=False)
class Margins:
    """The margins of some rows, for labels y = ±1 and the decision function f = w·φ(x) + b.

    With more than two classes, a row has its smallest margin against any rival, `norm` is the
    largest of the pairs', and `pairs` has each pair's own record.

    Attributes
    ----------
    rows : array of int
        The rows of X that the other arrays speak of.
    functional : array of float
        y f(x).
    geometric : array of float
        y f(x) / ‖w‖, the signed distance to the boundary in the kernel's feature space.
    norm : float
        ‖w‖. It is NaN if an invalid kernel makes ‖w‖² negative.
    precision : float
        A functional margin within this of 1 is on the margin. It follows the fit's KKT violation.
    pairs : dict
        A record for each `(label, other label)`, in the order of `intercept_`. For a `LinearSVC`
        that sets each class against the rest, the other label is None.
    """

    rows: Indices
    functional: Floats
    geometric: Floats
    norm: float
    precision: float
    pairs: Mapping[tuple[Any, Any], "Margins"] = field(default_factory=dict)

    @property
    def slack(self) -> Floats:
        """ξ = max(0, 1 − y f(x))."""
        return np.maximum(1 - self.functional, 0)

    @property
    def position(self) -> NDArray[np.str_]:
        """For each row "outside", "on" or "inside" the margin, or "misclassified"."""
        limits = 1 + self.precision, 1 - self.precision, 0
        return np.select([self.functional > at for at in limits], POSITIONS[:3], POSITIONS[3])

    @property
    def counts(self) -> dict[str, int]:
        position = self.position
        return {name: int(np.count_nonzero(position == name)) for name in POSITIONS}

    @property
    def margin(self) -> float:
        """The set's margin: its smallest geometric one, so negative if a row is misclassified."""
        return float(self.geometric.min(initial=np.inf))

    @property
    def width(self) -> float:
        """1 / ‖w‖, the distance from the boundary to the margin on either side."""
        return 1 / self.norm if self.norm else np.inf

    def between(self, label: Any, other: Any) -> "Margins":
        """The record of two classes, named in either order."""
        found = self.pairs.get((label, other)) or self.pairs.get((other, label))
        if found is None:
            raise ValueError(f"There is no pair {(label, other)}; there are {list(self.pairs)}.")
        return found

    def __repr__(self) -> str:
        counts = ", ".join(f"{name}={count}" for name, count in self.counts.items())
        return f"Margins(margin={self.margin:.6g}, norm={self.norm:.6g}, {counts})"


def margins(model: Any, X: Data, y: Any) -> Margins:
    """Measure the margins of the rows X, with labels y. They need not be the training rows.

    `model` is a fitted `SVC`, `NuSVC` or `LinearSVC`, or a `Pipeline` or search that ends in one.

    >>> from widemargin import SVC
    >>> X, y = [[0, 0], [-1, 0], [2, 2], [3, 3]], [0, 0, 1, 1]
    >>> found = margins(SVC(kernel="linear").fit(X, y), X, y)
    >>> found
    Margins(margin=1.41421, norm=0.707107, outside=2, on=2, inside=0, misclassified=0)
    >>> found.functional.round(6).tolist(), found.position.tolist()
    ([1.0, 1.5, 1.0, 2.0], ['on', 'outside', 'on', 'outside'])
    """
    check_consistent_length(X, y)
    estimator, X = unwrap(model, X)
    boundaries = boundaries_of(estimator)
    codes = boundaries.encode(y)
    pairs = _measure_pairs(boundaries, X, codes)
    functional, geometric = np.full((2, len(codes)), np.inf)
    for pair in pairs.values():
        functional[pair.rows] = np.minimum(functional[pair.rows], pair.functional)
        geometric[pair.rows] = np.minimum(geometric[pair.rows], pair.geometric)
    norm = float(np.max([pair.norm for pair in pairs.values()]))
    whole = {"rows": np.arange(len(codes)), "functional": functional, "geometric": geometric}
    return replace(next(iter(pairs.values())), **whole, norm=norm, pairs=pairs)


def _measure_pairs(
    boundaries: Boundaries, X: Data, codes: Indices
) -> dict[tuple[Any, Any], Margins]:
    parts: list[list[Floats]] = [[] for _ in boundaries.sides]
    done = 0
    for decisions in boundaries.decisions(X):
        some = codes[done : (done := done + len(decisions))]
        for sides, column, found in zip(boundaries.sides, decisions.T, parts, strict=True):
            signs = sides.signs(some)
            found.append((signs * column)[signs != 0])

    model, labels = boundaries.model, boundaries.classes.tolist()
    violation = model.certificate_.violation if hasattr(model, "certificate_") else np.inf
    precision, pairs = max(min(model.tol, violation), ROUNDING), {}
    for sides, found, norm in zip(boundaries.sides, parts, boundaries.norms(), strict=True):
        functional, rows = np.concatenate(found), np.flatnonzero(sides.signs(codes))
        with np.errstate(divide="ignore", invalid="ignore"):  # A constant decision has w = 0.
            record = Margins(rows, functional, functional / norm, float(norm), precision)
        if sides.negative == REST:
            pairs[labels[sides.positive], None] = record
        else:
            pairs[labels[min(sides)], labels[max(sides)]] = record
    return pairs
