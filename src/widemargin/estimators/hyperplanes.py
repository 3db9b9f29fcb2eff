"""The weight vectors w of a linear kernel's model: a row for each, sparse if the data is."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from widemargin.arrays import Data
from widemargin.problem import Expansion, Solution


def stack_weights(solutions: Sequence[Solution], X: Data) -> Data:
    """Return None if the solver gave none. A constant decision function has zeros."""
    if all(one.weights is None for one in solutions):
        return None
    shape, is_sparse = (1, X.shape[1]), sparse.issparse(X)
    zeros = sparse.csr_array(shape) if is_sparse else np.zeros(shape)
    rows = [zeros if one.weights is None else one.weights / one.margin for one in solutions]
    return sparse.vstack(rows, format="csr") if is_sparse else np.concatenate(rows)


def add_up_weights(expansion: Expansion, vectors: Data) -> Data:
    """Σ coefficient × support vector."""
    coefficients, count = expansion.coefficients, vectors.shape[0]
    outputs = expansion.outputs.repeat(np.diff(expansion.offsets), axis=0).T
    places = outputs.ravel(), np.tile(np.arange(count), len(coefficients))
    shape = len(expansion.intercepts), count
    weights = sparse.csr_array((coefficients.ravel(), places), shape) @ vectors
    return weights.sorted_indices() if sparse.issparse(weights) else weights
