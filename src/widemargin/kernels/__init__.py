"""What K(x, z) is."""

from widemargin.kernels.base import Function, Kernel, Link, Precomputed, ProductForm
from widemargin.kernels.numeric import RBF, Linear, Polynomial, Sigmoid

__all__ = [
    "RBF",
    "Function",
    "Kernel",
    "Linear",
    "Link",
    "Polynomial",
    "Precomputed",
    "ProductForm",
    "Sigmoid",
]
