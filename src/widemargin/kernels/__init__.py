"""What K(x, z) is: kernels as objects, which `+`, `*` and positive factors combine."""

from widemargin.kernels.base import (
    Composite,
    Domain,
    Function,
    Kernel,
    Precomputed,
    Product,
    Scaled,
    Sum,
    Vectoriser,
)
from widemargin.kernels.forms import Link, ProductForm
from widemargin.kernels.mercer import MercerTest, check_mercer
from widemargin.kernels.numeric import RBF, Laplacian, Linear, Polynomial, Sigmoid
from widemargin.kernels.strings import Spectrum

__all__ = [
    "RBF",
    "Composite",
    "Domain",
    "Function",
    "Kernel",
    "Laplacian",
    "Linear",
    "Link",
    "MercerTest",
    "Polynomial",
    "Precomputed",
    "Product",
    "ProductForm",
    "Scaled",
    "Sigmoid",
    "Spectrum",
    "Sum",
    "Vectoriser",
    "check_mercer",
]
