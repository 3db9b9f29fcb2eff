"""Few rows with many columns span few directions, and w lies among them."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from widemargin.arrays import Floats, Indices, as_dense
from widemargin.engines.gram import inner_products
from widemargin.solvers.linear.design import Design
from widemargin.threads import Workers

#: A QR factorisation of more than this many multiply-adds would keep Ctrl-C waiting.
MOST_WORK = 3e9
#: The quick way is this many times as fast.
QUICK_SPEED = 10
#: Sparse rows are written out in full only if they take no more entries than this.
MOST_ENTRIES = 1 << 21
#: Products of rows have too few digits for a direction whose square is below this share of theirs.
LEAST_PIVOT = 1e-3
#: A row lies in the span of others if they give each column to within this share of its size.
DEPENDENT = 1e-10


class Rotation(NamedTuple):
    """The rows in an orthonormal basis of their span, which changes no product and no norm."""

    design: Design
    columns: Indices | slice
    #: The basis is the rows of `mix @ vectors`, which is dearer to form than to apply.
    mix: Floats
    vectors: Floats
    width: int

    def forward(self, model: Floats) -> Floats:
        return np.concatenate([self.mix @ (self.vectors @ model[:-1][self.columns]), model[-1:]])

    def back(self, model: Floats) -> Floats:
        full = np.zeros((self.width + 1, *model.shape[1:]))
        full[:-1][self.columns], full[-1] = (model[:-1].T @ self.mix @ self.vectors).T, model[-1]
        return full


def rotate(design: Design, quickly: bool) -> Rotation | None:
    """Return None where it would not pay, or would take too much time or memory.

    The quick way also returns None where it would lose a direction.
    """
    X, height = design.X, design.height
    if design.width < 2 * height:
        return None
    columns = np.unique(X.indices) if design.is_sparse else slice(None)
    entries = height * (design.width if isinstance(columns, slice) else len(columns))
    work = entries * height / (QUICK_SPEED if quickly else 1)
    if work > MOST_WORK or (design.is_sparse and not 0 < entries <= MOST_ENTRIES):
        return None
    X = as_dense(X[:, columns])
    if not (found := _by_products(X, design.workers) if quickly else _by_reflections(X)):
        return None
    rows, mix, vectors = found
    rotated = Design(np.ascontiguousarray(rows), design.scaling, design.workers)
    return Rotation(rotated, columns, mix, vectors, design.width)


def _by_products(X: Floats, workers: Workers) -> tuple[Floats, Floats, Floats] | None:
    """Cholesky's factor of X Xᵀ, unless it misses a faint direction."""
    gram = inner_products(X, False, workers)
    lengths = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    cosines = gram / lengths / lengths[:, None]
    factor, order, rank, _ = lapack.dpstrf(cosines, LEAST_PIVOT, lower=True)
    if not rank:
        return None
    factor, order = np.tril(factor[:, :rank]) * lengths[order - 1, None], order - 1
    rows, mix = np.empty((len(X), rank)), np.zeros((rank, len(X)))
    rows[order], mix[:, order[:rank]] = factor, lapack.dtrtri(factor[:rank], lower=True)[0]
    if rank < len(X):  # A random sum of the rows that were left out stands for them all.
        probe = np.zeros(len(X))
        probe[order[rank:]] = np.random.default_rng(0).normal(size=len(X) - rank)
        missed = (probe - probe @ rows @ mix) @ X
        if (np.abs(missed) > DEPENDENT * np.sqrt(np.einsum("ij,ij->j", X, X))).any():
            return None
    return rows, mix, X


def _by_reflections(X: Floats) -> tuple[Floats, Floats, Floats]:
    basis, triangle = np.linalg.qr(X.T)
    return triangle.T, np.eye(len(triangle)), basis.T
