"""Scaling each feature to an interval, and the range file that records it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from widemargin.arrays import Floats, Indices, split_range
from widemargin.io.atomic import StrPath, replacing
from widemargin.io.faults import blaming
from widemargin.io.libsvm.data import pick_columns, to_indices
from widemargin.io.libsvm.lines import (
    Line,
    format_numbers,
    numbered,
    read_integer,
    read_lines,
    read_number,
)
from widemargin.io.libsvm.writing import PAIRS_AT_ONCE


class Scaling(NamedTuple):
    """Maps `least` to `lower` and `most` to `upper`, for each of some columns."""

    lower: float
    upper: float
    least: Floats
    most: Floats

    def __call__(self, values: Floats, columns: Indices) -> Floats:
        least, most = self.least[columns], self.most[columns]
        with np.errstate(all="ignore"):
            inside = self.lower + (self.upper - self.lower) * (values - least) / (most - least)
        scaled = np.where(values == least, self.lower, np.where(values == most, self.upper, inside))
        if not np.isfinite(scaled).all():
            raise ValueError("a value is so far outside its range that it cannot be scaled.")
        return scaled


@dataclass(frozen=True)
class Ranges:
    #: The features that vary, in ascending order. Scaling drops all others.
    indices: Indices
    features: Scaling
    target: Scaling | None = None

    @classmethod
    def of(cls, X: sparse.csr_array, lower: float, upper: float) -> "Ranges":
        used = np.unique(X.indices)
        if not len(used):
            return cls(used, Scaling(lower, upper, np.zeros(0), np.zeros(0)))
        X = pick_columns(X, used)
        least, most = X.min(axis=0).toarray().ravel(), X.max(axis=0).toarray().ravel()
        varies = least < most
        return cls(used[varies], Scaling(lower, upper, least[varies], most[varies]))

    @classmethod
    def read(cls, path: StrPath) -> "Ranges":
        lines, target = list(numbered(read_lines(path))), None
        if len(lines) > 2 and lines[0].text == b"y":
            limits, extremes = (_read_interval(path, line) for line in lines[1:3])
            target, lines = Scaling(*limits, *np.array(extremes)[:, None]), lines[3:]
        if len(lines) < 2 or lines[0].text != b"x":
            raise ValueError(f"{path} is not a range file: it lacks the line 'x' and its limits.")
        rows = [(-1, 0.0, 0.0)]
        for line in lines[2:]:
            index, *extremes_text = line.text.split(None, 1)
            with blaming(path, line.number):
                number = read_integer(index, "an index")
                if number <= rows[-1][0]:
                    raise ValueError(f"index {number} is out of order.")
            rows.append((number, *_read_interval(path, Line(line.number, b"".join(extremes_text)))))
        indices, least, most = np.array([row for row in rows if row[1] < row[2]]).reshape(-1, 3).T
        features = Scaling(*_read_interval(path, lines[1]), least, most)
        return cls(indices.astype(np.int64), features, target)

    def write(self, path: StrPath) -> None:
        with replacing(path) as file:
            file.write(self.encode())

    def encode(self) -> bytes:
        sections: list[Any] = [] if self.target is None else [("y", self.target, [])]
        lines = []
        for name, scaling, indices in [*sections, ("x", self.features, [self.indices])]:
            table = np.column_stack([*indices, scaling.least, scaling.most])
            lines += [name, *map(format_numbers, [np.array(scaling[:2]), *table])]
        return "".join(f"{line.strip()}\n" for line in lines).encode()

    def batches(self, X: sparse.csr_array) -> list[slice]:
        """Rows to scale at once, since scaling can fill in every zero."""
        pairs_a_row = len(self._filled()) + X.nnz // X.shape[0] + 1
        return split_range(X.shape[0], 1 + PAIRS_AT_ONCE // pairs_a_row)

    def scale(self, X: sparse.csr_array) -> sparse.csr_array:
        X, filled = pick_columns(X, self.indices), self._filled()
        dense = to_indices(
            self.features(pick_columns(X, filled).toarray(), filled), zero_based=True
        )
        X.data = np.where(np.isin(X.indices, filled), 0, self.features(X.data, X.indices))
        shape = X.shape[0], self.indices.max(initial=0) + 1
        return sparse.csr_array((X.data, self.indices[X.indices], X.indptr), shape) + (
            sparse.csr_array((dense.data, self.indices[filled][dense.indices], dense.indptr), shape)
        )

    def _filled(self) -> Indices:
        """The features whose zeros become something else."""
        columns = np.arange(len(self.indices))
        return np.flatnonzero(self.features(np.zeros(len(columns)), columns))


def _read_interval(path: StrPath, line: Line) -> tuple[float, float]:
    with blaming(path, line.number):
        ends = [read_number(word, "a limit") for word in line.text.split()]
        if len(ends) != 2 or ends[0] > ends[1]:
            raise ValueError("it needs a lower limit and then an upper one.")
    return ends[0], ends[1]
