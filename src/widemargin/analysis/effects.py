"""How much each feature moves a model's decisions.

Shuffling one of many correlated features changes no prediction, so it ranks them all at zero.
The decision function's gradient shares the credit among them instead. For a linear model it is w.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from widemargin import kernels
from widemargin.arrays import Floats

#: Rows that the gradient is averaged over, which settles a ranking to a few per cent.
SAMPLE_ROWS = 300


class Effects(NamedTuple):
    #: The root mean square change in a decision for one standard deviation of each feature.
    sizes: Floats
    #: From −1, where more of the feature always lowers the decision, to 1, where it raises it.
    #: It says little of a model with several decision functions.
    directions: Floats


def feature_effects(model: Any, X: Floats) -> Effects:
    """Measure a fitted kernel estimator, with a linear, RBF or polynomial kernel, on dense rows."""
    rows = X[np.random.default_rng(0).permutation(len(X))[:SAMPLE_ROWS]]
    moments = [(g.mean(axis=0), (g**2).mean(axis=0)) for g in decision_gradients(model, rows)]
    means, squares = np.mean(moments, axis=0)
    sizes = np.sqrt(squares)
    return Effects(sizes * X.std(axis=0), means / np.where(sizes > 0, sizes, 1))


def decision_gradients(model: Any, X: Floats) -> Iterator[Floats]:
    """Yield each decision function's gradient, with a row for each row of X."""
    kernel, vectors, expansion = model.kernel_, model.support_vectors_, model._expansion()
    if isinstance(kernel, kernels.Linear):
        yield from (np.broadcast_to(w, X.shape) for w in model.coef_)
        return
    is_radial = isinstance(kernel, kernels.RBF)
    if is_radial:
        slopes = 2 * kernel.gamma * kernel(X, vectors)
    elif isinstance(kernel, kernels.Polynomial):
        lower = kernels.Polynomial(kernel.degree - 1, kernel.gamma, kernel.coef0)
        slopes = kernel.degree * kernel.gamma * lower(X, vectors)
    else:
        raise TypeError(f"The gradient of the kernel {kernel!r} is not known.")
    outputs = expansion.outputs.repeat(model.n_support_, axis=0).T
    for output in range(len(expansion.intercepts)):
        rivals, members = np.nonzero(outputs == output)
        weights = slopes[:, members] * expansion.coefficients[rivals, members]
        pull = weights @ vectors[members]
        yield pull - weights.sum(axis=1, keepdims=True) * X if is_radial else pull
