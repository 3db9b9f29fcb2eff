"""Each kernel as a function of float64 tensors."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from widemargin.arrays import Data, Floats, split_range
from widemargin.engines.cuda.card import Card
from widemargin.engines.cuda.rows import Rows
from widemargin.engines.embedding import Embedding
from widemargin.kernels import Composite, Kernel, Laplacian, Link, ProductForm


class Formula(ABC):
    #: For each of the data's rows, aᵢ such that rounding changes Kᵢⱼ by about roundoff × aᵢ × aⱼ.
    magnitudes: Tensor

    @abstractmethod
    def __call__(self, A: Tensor, B: Tensor) -> Tensor:
        """K between the rows of A and of B, for each index of any leading dimensions."""


class ProductFormula(Formula):
    def __init__(self, form: ProductForm, X: Data, rows: Rows, card: Card) -> None:
        self.form, self._centre = form, card.put(Embedding.of(form, X).centre)
        every = torch.arange(rows.count, device=card.device)
        self.chunks = [
            every[part] for part in split_range(rows.count, 1 + card.tile_entries() // rows.width)
        ]
        self.squares = torch.cat([self.embed(rows.take(c)).square().sum(-1) for c in self.chunks])
        self.is_far = self.form.loses_distances(self.squares)
        # Distances taken from differences are as good far from the centre as near it.
        self.magnitudes = self.form.magnitudes(self.squares * (not self.is_far))

    def embed(self, A: Tensor) -> Tensor:
        return (A - self._centre).mul_(self.form.factor)

    def __call__(self, A: Tensor, B: Tensor) -> Tensor:
        if self.is_far:
            distances = torch.cdist(A, B, compute_mode="donot_use_mm_for_euclid_dist")
            return distances.square_().mul_(-self.form.scale / 2).exp2_()
        # With the shifts as two more columns, the product needs no further pass.
        A, B = self.embed(A), self.embed(B)
        a, b = (self.form.shifts(rows.square().sum(-1, keepdim=True)) for rows in (A, B))
        A, B = torch.cat([A, a, torch.ones_like(a)], -1), torch.cat([B, torch.ones_like(b), b], -1)
        products, form = A @ B.mT, self.form
        if form.link == Link.EXP2:  # NaN comes only from a row too far away to count.
            return products.exp2_().nan_to_num_(0.0, 0.0)
        return products.pow_(form.degree) if form.link == Link.POWER else products.tanh_()


class LaplacianFormula(Formula):
    def __init__(self, kernel: Laplacian, rows: Rows, card: Card) -> None:
        self._gamma = float(kernel.gamma)
        self.magnitudes = torch.ones(rows.count, dtype=torch.float64, device=card.device)

    def __call__(self, A: Tensor, B: Tensor) -> Tensor:
        return torch.cdist(A, B, p=1).mul_(-self._gamma).exp_()


class CompositeFormula(Formula):
    def __init__(self, kernel: Composite, parts: list[Formula]) -> None:
        self._combine, self._parts = kernel.combine, parts
        self.magnitudes = kernel.combine(*(part.magnitudes**2 for part in parts)).sqrt()

    def __call__(self, A: Tensor, B: Tensor) -> Tensor:
        return self._combine(*(part(A, B) for part in self._parts))


class StoredFormula(Formula):
    """A Gram matrix, whose rows hold nothing but their own number."""

    def __init__(self, gram: Floats, card: Card) -> None:
        card.require(gram.nbytes)
        self._gram = card.put(gram)
        self.magnitudes = self._gram.diagonal().abs().sqrt()

    def __call__(self, A: Tensor, B: Tensor) -> Tensor:
        return self._gram[A, B.mT]


def formula_of(kernel: Kernel, X: Data, rows: Rows, card: Card) -> Formula:
    if form := kernel.product_form():
        return ProductFormula(form, X, rows, card)
    if isinstance(kernel, Laplacian):
        return LaplacianFormula(kernel, rows, card)
    if isinstance(kernel, Composite):
        return CompositeFormula(kernel, [formula_of(part, X, rows, card) for part in kernel.parts])
    raise ValueError(f"The GPU engine has no formula for {kernel}; set device='cpu'.")
