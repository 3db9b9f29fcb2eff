"""Each kernel's values between a graph's rows and the support vectors."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from widemargin import kernels
from widemargin.arrays import Data
from widemargin.engines.embedding import Embedding
from widemargin.io.onnx.graph import Tensor
from widemargin.io.onnx.vectors import DenseVectors, hold


class Formula(NamedTuple):
    #: From rows to a matrix with a column for each vector.
    values: Callable[[Tensor], Tensor]
    #: The numbers that it holds at once for each row.
    width: int


def check_kernel(kernel: kernels.Kernel) -> None:
    """Refuse, by name, a kernel that has no formula here. A subclass may compute anything."""
    if isinstance(kernel, kernels.Function):
        if isinstance(kernel.function, kernels.Kernel):
            check_kernel(kernel.function)
        name = getattr(kernel.function, "__name__", type(kernel.function).__name__)
        raise ValueError(f"ONNX cannot hold the callable kernel {name!r}, which is Python code.")
    if type(kernel) not in _FORMULAS:
        raise ValueError(
            f"ONNX cannot hold the kernel {type(kernel).__name__}. It holds Linear, Polynomial, "
            "RBF, Laplacian and Sigmoid, with their sums, products and multiples."
        )
    for part in getattr(kernel, "parts", ()):
        check_kernel(part)


def formula(kernel: kernels.Kernel, vectors: Data) -> Formula:
    return _FORMULAS[type(kernel)](kernel, vectors)


def _linear(kernel: kernels.Linear, vectors: Data) -> Formula:
    held = hold(vectors)
    return Formula(held.products, held.width)


def _polynomial(kernel: kernels.Polynomial, vectors: Data) -> Formula:
    held, constant, degree = hold(vectors), float(kernel.coef0), float(kernel.degree)
    return Formula(lambda X: (held.products(X, kernel.gamma) + constant) ** degree, held.width)


def _sigmoid(kernel: kernels.Sigmoid, vectors: Data) -> Formula:
    held, constant = hold(vectors), float(kernel.coef0)
    return Formula(lambda X: (held.products(X, kernel.gamma) + constant).apply("Tanh"), held.width)


def _laplacian(kernel: kernels.Laplacian, vectors: Data) -> Formula:
    held, gamma = hold(vectors), float(kernel.gamma)
    return Formula(lambda X: (held.distances(X) * -gamma).apply("Exp"), held.entries)


def _rbf(kernel: kernels.RBF, vectors: Data) -> Formula:
    """‖x − z‖² through a product of centred rows, unless no centre is near enough to them all."""
    embedding, gamma = Embedding.of(kernel.product_form(), vectors), float(kernel.gamma)
    centred = hold(vectors).minus(embedding.centre)
    squares = (centred.matrix**2).sum(axis=1)
    if embedding.form.loses_distances(embedding.form.scale * squares):
        held = DenseVectors(vectors)
        return Formula(lambda X: (held.squared_distances(X) * -gamma).apply("Exp"), held.entries)

    def values(X: Tensor) -> Tensor:
        X = X - embedding.centre
        own = X.apply("ReduceSumSquare", [1]) * gamma
        return (centred.products(X, 2 * gamma) - gamma * squares - own).apply("Exp")

    return Formula(values, centred.width)


def _composite(kernel: kernels.Composite, vectors: Data) -> Formula:
    parts = [formula(part, vectors) for part in kernel.parts]
    width = max(part.width for part in parts)
    return Formula(lambda X: kernel.combine(*(part.values(X) for part in parts)), width)


def _precomputed(kernel: kernels.Precomputed, support: Data) -> Formula:
    return Formula(lambda X: X.take(np.asarray(support)), len(support))


_FORMULAS: dict[type, Callable[[Any, Data], Formula]] = {
    kernels.Linear: _linear,
    kernels.Polynomial: _polynomial,
    kernels.Sigmoid: _sigmoid,
    kernels.Laplacian: _laplacian,
    kernels.RBF: _rbf,
    kernels.Sum: _composite,
    kernels.Product: _composite,
    kernels.Scaled: _composite,
    kernels.Precomputed: _precomputed,
}
