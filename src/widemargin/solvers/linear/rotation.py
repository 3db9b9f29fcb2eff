"""Few rows with many columns span few directions, and w lies among them."""

from typing import NamedTuple

import numpy as np

from widemargin.arrays import Floats, Indices, as_dense
from widemargin.solvers.linear.design import Design

#: A QR factorisation of more than this many multiply-adds would keep Ctrl-C waiting.
MOST_WORK = 3e9
#: Sparse rows are written out in full only if they take no more entries than this.
MOST_ENTRIES = 1 << 21


class Rotation(NamedTuple):
    """The rows in an orthonormal basis of their span, which changes no product and no norm."""

    design: Design
    columns: Indices
    basis: Floats
    width: int

    def forward(self, model: Floats) -> Floats:
        return np.concatenate([self.basis.T @ model[self.columns], model[-1:]])

    def back(self, model: Floats) -> Floats:
        full = np.zeros((self.width + 1, *model.shape[1:]))
        full[self.columns], full[-1] = self.basis @ model[:-1], model[-1]
        return full


def rotate(design: Design) -> Rotation | None:
    """Return None where it would not pay, or would take too much time or memory."""
    X, height = design.X, design.height
    if design.width < 2 * height:
        return None
    columns = np.unique(X.indices) if design.is_sparse else np.arange(design.width)
    entries = height * len(columns)
    if entries * height > MOST_WORK or (design.is_sparse and not 0 < entries <= MOST_ENTRIES):
        return None
    basis, triangle = np.linalg.qr(as_dense(X[:, columns]).T)
    rotated = Design(np.ascontiguousarray(triangle.T), design.scaling, design.workers)
    return Rotation(rotated, columns, basis, design.width)
