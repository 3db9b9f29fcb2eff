"""Kernels that are a function of one inner product, which the engines compute fastest.

With x' = √scale × (x − centre) and one number shift(x) a row,

    K(x, z) = link(x'·z' + shift(x) + shift(z)).

Only a radial kernel allows a centre other than zero.
"""

from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from widemargin.arrays import Floats

#: A NumPy array, or a tensor on a card.
Values: TypeAlias = Any

#: Past this ‖x'‖², even float64 loses the distance between two rows in their inner product.
FARTHEST = 1e7


class Link(IntEnum):
    EXP2 = 0
    POWER = 1
    TANH = 2


class ProductForm(NamedTuple):
    """K(x, z) = link(scale × x·z + constant): a matrix product, then a function of each entry.

    With `Link.EXP2` the kernel is radial: −‖x − z‖²/2 stands in place of x·z.
    """

    link: Link
    scale: float
    constant: float = 0.0
    degree: int = 1

    @property
    def is_radial(self) -> bool:
        return self.link == Link.EXP2

    @property
    def factor(self) -> float:
        return self.scale**0.5

    def shifts(self, squares: Values) -> Values:
        """shift(x) from ‖x'‖²."""
        return squares * -0.5 if self.is_radial else squares * 0 + self.constant / 2

    def apply_link(self, arguments: Floats) -> Floats:
        if self.link == Link.POWER:
            return arguments**self.degree
        return np.exp2(np.minimum(arguments, 0)) if self.is_radial else np.tanh(arguments)

    def values(self, products: Floats, own: Floats, theirs: Floats) -> Floats:
        """K from x'·z', and from the ‖x'‖² of its rows and of its columns."""
        return self.apply_link(products + self.shifts(own)[:, None] + self.shifts(theirs))

    def magnitudes(self, squares: Values) -> Values:
        """aᵢ such that rounding changes Kᵢⱼ by about roundoff × aᵢ × aⱼ, from ‖x'‖²."""
        if self.link != Link.POWER:
            return (1 + abs(self.constant) + squares) ** 0.5
        with np.errstate(over="ignore"):
            return max(self.degree, 1) ** 0.5 * (abs(self.constant) + squares) ** (self.degree / 2)

    def loses_distances(self, squares: Values) -> bool:
        return self.is_radial and not squares.max() < FARTHEST
