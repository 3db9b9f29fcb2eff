"""An estimator's decision values: a column for each of its problems, in the order it holds them."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from widemargin.arrays import Data
from widemargin.io.onnx.graph import Tensor
from widemargin.io.onnx.kernels import formula
from widemargin.io.onnx.vectors import hold
from widemargin.problem import Expansion

#: Kernel values held at once, so that a large batch needs no more memory than a small one.
VALUES_AT_ONCE = 1 << 20


def decide(model: Any, X: Tensor) -> Tensor:
    if hasattr(model, "coef_"):
        return hold(_as_rows(model.coef_)).products(X) + np.asarray(model.intercept_, float)
    expansion = model._expansion()
    if not len(model.support_):
        return X.repeat_for_rows(expansion.intercepts)
    kernel = formula(model.kernel_, model._vectors)
    most_rows = max(VALUES_AT_ONCE // kernel.width, 1)
    return _by_blocks(lambda rows: _expand(kernel.values(rows), expansion), X, most_rows)


def _as_rows(coef: Data) -> Data:
    return coef if sparse.issparse(coef) else np.atleast_2d(coef)


def _expand(values: Tensor, expansion: Expansion) -> Tensor:
    coefficients, intercepts = expansion.coefficients.T, expansion.intercepts
    if len(intercepts) == 1:
        return values @ coefficients + intercepts
    shares = [
        values.apply("Slice", [start], [stop], [1]) @ coefficients[start:stop]
        if start < stop
        else values.repeat_for_rows(np.zeros(coefficients.shape[1]))
        for start, stop in pairwise(expansion.offsets)
    ]
    # Each pair has a share from either of its classes.
    first, second = np.argsort(expansion.outputs.ravel()).reshape(-1, 2).T
    joined = values.graph.join(shares)
    return joined.take(first) + joined.take(second) + intercepts


def _by_blocks(function: Callable[[Tensor], Tensor], X: Tensor, most_rows: int) -> Tensor:
    """Apply a function of rows to blocks of one size, the last of which is filled up with zeros."""
    graph, n_rows = X.graph, X.count_rows()
    n_blocks = (n_rows.apply("Max", [1]) + (most_rows - 1)) / most_rows
    size = (n_rows.apply("Max", [1]) + n_blocks - 1) / n_blocks
    padded = X.apply("Pad", graph.join([[0, 0], n_blocks * size - n_rows, [0]], axis=0))
    blocks = padded.apply("Reshape", graph.join([n_blocks, size, [-1]], axis=0))
    [results] = graph.scan(lambda block: [function(block)], state=[], items=[blocks])
    return results.apply("Flatten", axis=2).apply("Slice", [0], n_rows, [0])
