"""Put the data on the card, and send all of a fit's problems through each launch together."""

import itertools
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch

from widemargin.arrays import Data, Floats, split_range
from widemargin.engines.cuda.card import Card
from widemargin.engines.cuda.formulas import ProductFormula, StoredFormula, formula_of
from widemargin.engines.cuda.rows import DenseRows, load_rows
from widemargin.engines.cuda.state import CudaState, block_size
from widemargin.engines.cuda.tiles import ExactTiles, FusedTiles, Tiles
from widemargin.engines.embedding import check_range, suits_float32
from widemargin.engines.interface import Accuracy, Outcome, State
from widemargin.kernels import Kernel, Precomputed
from widemargin.problem import SMALL, Batch, DualProblem, Expansion

#: A batch's state may take this share of the free memory, at about this many bytes a variable.
STATE_SHARE, VARIABLE_BYTES = 0.5, 160
#: CUDA's limit on a grid's second dimension.
MOST_PROBLEMS = 65535


class CudaEngine:
    def __init__(self, kernel: Kernel, X: Data, device: str) -> None:
        self._kernel, self._X, self._card = kernel, X, Card(device)

    def run(
        self, problems: Sequence[DualProblem], solve: Callable[[Batch, State], list[Outcome]]
    ) -> list[Outcome]:
        with self._card.in_use():
            check_range(self._exact.formula.magnitudes)
            fast, length = self._fast(), max(len(problem.rows) for problem in problems)
            each = VARIABLE_BYTES * length + 12 * block_size(length) ** 2
            self._card.require(each)
            together = min(1 + int(STATE_SHARE * self._card.free_bytes() / each), MOST_PROBLEMS)
            outcomes = []
            for some in split_range(len(problems), together):
                batch = Batch.of(problems[some])
                outcomes += solve(batch, CudaState(batch, fast, self._exact, self._card))
            return outcomes

    def decide(self, X: Data, expansion: Expansion, accuracy: Accuracy) -> Floats:
        """Always in float64, which meets any accuracy."""
        card = self._card
        with card.in_use():
            exact, queries = self._exact, load_rows(X, card)
            rows = torch.arange(queries.count, device=card.device)[None]
            coefficients, outputs = card.put(expansion.coefficients), card.put(expansion.outputs)
            sums = card.put(expansion.intercepts).repeat(queries.count, 1)
            for run, (begin, end) in enumerate(itertools.pairwise(expansion.offsets.tolist())):
                vectors = torch.arange(begin, end, device=card.device)[None]
                weights = coefficients[:, begin:end].T[None]
                sums[:, outputs[run]] += exact.products(queries, rows, vectors, weights)[0]
            return sums.cpu().numpy()

    @cached_property
    def _exact(self) -> ExactTiles:
        if isinstance(self._kernel, Precomputed):
            numbers = DenseRows(np.arange(len(self._X))[:, None], self._card)
            return ExactTiles(StoredFormula(self._X, self._card), numbers, self._card)
        rows = load_rows(self._X, self._card)
        return ExactTiles(formula_of(self._kernel, self._X, rows, self._card), rows, self._card)

    def _fast(self) -> Tiles:
        formula, rows = self._exact.formula, self._exact.rows
        if (
            isinstance(formula, ProductFormula)
            and not formula.is_far
            and isinstance(rows, DenseRows)
            and rows.count > SMALL
            and suits_float32(formula.magnitudes)
        ):
            return FusedTiles(formula, rows, self._card)
        return self._exact
