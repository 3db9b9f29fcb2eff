"""Where the fits of a search get their kernel values, and how they decide held-out rows."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from widemargin.arrays import Floats, Indices, as_dense, split_range, take_rows
from widemargin.engines.cpu.engine import FEW_NONZEROS
from widemargin.engines.embedding import Embedding
from widemargin.engines.gram import (
    BAND,
    StoredGram,
    gram_of,
    inner_products,
    link,
    stored,
)
from widemargin.engines.interface import Accuracy
from widemargin.estimators.hyperplanes import stack_weights
from widemargin.estimators.pairs import pairs_by_class
from widemargin.estimators.search.folds import Dataset, Fold
from widemargin.kernels import Kernel, Linear, Precomputed, ProductForm
from widemargin.problem import SMALL, DualProblem, Expansion, Solution
from widemargin.solvers.limits import Limits
from widemargin.solvers.path import Path, solve_paths, solve_small_paths
from widemargin.solvers.routing import complete, make_router
from widemargin.solvers.small import SmallSolver
from widemargin.threads import Workers

#: The share of `cache_size` that the shared matrices may take. The engine has the rest.
CACHE_SHARE = 0.75
#: Two engines can split a cache of this many bytes for each kernel value, and keep their rows.
OVERLAP_BYTES = 20


class Source(Protocol):
    """Fits for `count` kernels. For the k-th, row i of the data is its row i + k × n."""

    count: int
    #: Whether it leaves enough of the cache for the next source to be solved at the same time.
    overlaps: bool

    def solve(self, problems: list[DualProblem], Cs: Floats, limits: Limits) -> list[Any]:
        """Return a path for each problem: what `decide` needs, and its `shortfalls`."""

    def decide(self, fold: Fold, paths: Sequence[Any], accuracy: Accuracy) -> Floats:
        """Decisions by C, kernel, held-out row and output. The paths go kernel by kernel."""


def kernel_sources(model: Any, dataset: Dataset, kernels: Sequence[Kernel]) -> Iterator[Source]:
    """Yield a source for each few kernels in turn. One may take over the last one's memory."""
    n, workers = len(dataset.targets), Workers(model.n_jobs)
    if isinstance(kernels[0], Linear):
        yield Hyperplanes(model, dataset)
        return
    if n <= SMALL and not kernels[0].product_form():
        yield StoredValues(model, gram_of(kernels[0], dataset.data, workers), 1, dataset)
        return
    forms = [form for kernel in kernels if (form := kernel.product_form())]
    at_once = min(max(SMALL // n, 1), len(kernels))
    megabytes = 8 * n**2 * (1 + at_once**2) / 2**20
    products = None
    if forms and megabytes <= CACHE_SHARE * model.cache_size:
        products = _shared_products(dataset, forms, workers)
    if products is None:
        overlaps = len(kernels) > 1 and OVERLAP_BYTES * n**2 < model.cache_size * 2**20
        yield from (MadeValues(_with_kernel(model, one), dataset, overlaps) for one in kernels)
        return
    model = copy.copy(model)
    model.cache_size -= megabytes
    gram, magnitudes = np.zeros((at_once * n, at_once * n)), np.zeros(at_once * n)
    for some in split_range(len(forms), at_once):
        for form, block in zip(forms[some], split_range(len(gram), n), strict=False):
            magnitudes[block] = link(form, products, gram[block, block], workers)
        yield StoredValues(model, stored(gram, magnitudes), len(forms[some]), dataset)


def _shared_products(
    dataset: Dataset, forms: Sequence[ProductForm], workers: Workers
) -> Floats | None:
    """x·z for all rows, or None where an engine would be faster or more exact."""
    X, steepest = dataset.data, max(forms, key=lambda form: form.scale)
    if X.shape[0] > SMALL and Embedding.of(steepest, X).nonzeros <= FEW_NONZEROS:
        return None
    products = inner_products(X, steepest.is_radial, workers)
    return None if steepest.loses_distances(steepest.scale * products.diagonal()) else products


def _with_kernel(model: Any, kernel: Kernel) -> Any:
    model = copy.copy(model)
    model.kernel_ = kernel
    return model


class MadeValues:
    """One kernel, whose values the engine makes as it needs them."""

    count = 1

    def __init__(self, model: Any, dataset: Dataset, overlaps: bool) -> None:
        self._model, self._dataset, self.overlaps = model, dataset, overlaps
        model.cache_size /= 1 + overlaps
        self._engine = model._engine(dataset.data)

    def solve(self, problems: list[DualProblem], Cs: Floats, limits: Limits) -> list[Path]:
        return solve_paths(problems, Cs, self._engine, limits)

    def decide(self, fold: Fold, paths: Sequence[Path], accuracy: Accuracy) -> Floats:
        model, data = self._model, self._dataset.data
        support, expansion = self._expansion(fold, paths)
        queries = take_rows(data, self._dataset.places[fold.test])
        parts = model._expand(model._vectors_at(data, support), expansion, queries, accuracy)
        decisions = np.concatenate(list(parts)).reshape(len(fold.test), 1, -1, len(fold.constants))
        return decisions.transpose(2, 1, 0, 3)

    def _expansion(self, fold: Fold, paths: Sequence[Path]) -> tuple[Indices, Expansion]:
        """The decision functions of every C over one set of support rows, which go by class."""
        runs, n_runs = self._model._runs(self._dataset.targets)
        pairs = pairs_by_class(max(n_runs, 2))[:n_runs]
        rows, problem, values = _end_to_end(fold, paths)
        used = values.any(axis=0)
        rows, outputs = rows[used], fold.outputs[problem[used]]
        keys, columns = np.unique(runs[rows] * len(runs) + rows, return_inverse=True)
        rival_of = np.zeros((n_runs, len(fold.constants)), np.int64)
        np.put_along_axis(rival_of, pairs, np.arange(pairs.shape[1]), axis=1)
        coefficients = np.zeros((len(values), pairs.shape[1], len(keys)))
        coefficients[:, rival_of[runs[rows], outputs], columns] = values[:, used]

        intercepts = _intercepts(fold, paths)
        firsts = np.arange(0, intercepts.size, len(fold.constants))
        return keys % len(runs), Expansion(
            np.concatenate(coefficients),
            np.searchsorted(keys // len(runs), np.arange(n_runs + 1)),
            (firsts[:, None] + pairs[:, None]).reshape(n_runs, -1),
            intercepts.ravel(),
        )


class StoredValues:
    """Gram matrices along the diagonal of one, so that small problems all go in a single batch."""

    overlaps = False

    def __init__(self, model: Any, gram: StoredGram, count: int, dataset: Dataset) -> None:
        self._model, self._stored, self.count, self._dataset = model, gram, count, dataset

    def solve(self, problems: list[DualProblem], Cs: Floats, limits: Limits) -> list[Path]:
        model, solved = _with_kernel(self._model, Precomputed()), {}
        size = max(len(one.rows) for one in problems) // (1 + problems[0].form.has_twins)
        if size <= SMALL and not model.device.startswith("cuda"):
            solver = SmallSolver(self._stored, limits, Workers(model.n_jobs), proves_gap=False)
            solved = solve_small_paths(problems, Cs, solver, limits.tol)
            if limits.advance:
                limits.advance(len(solved) * len(Cs))
        gram = self._stored.matrix
        return complete(
            solved, problems, lambda left: solve_paths(left, Cs, model._engine(gram), limits)
        )

    def decide(self, fold: Fold, paths: Sequence[Path], accuracy: Accuracy) -> Floats:
        n, held = len(self._dataset.targets), self._dataset.places[fold.test]
        rows, problem, values = _end_to_end(fold, paths)
        kernel, problem = np.divmod(problem, len(fold.problems))
        intercepts = _intercepts(fold, paths)
        outputs = kernel * len(fold.constants) + fold.outputs[problem]
        outputs = outputs + np.arange(0, intercepts.size, intercepts[0].size)[:, None]
        starts = np.searchsorted(outputs.ravel(), np.arange(intercepts.size + 1))
        columns = np.tile(rows + kernel * n, len(values))
        weights = sparse.csr_array(
            (values.ravel(), columns, starts), (intercepts.size, self.count * n)
        )
        blocks = [
            self._stored.matrix[k * n : (k + 1) * n, k * n : (k + 1) * n] for k in range(self.count)
        ]
        sums = np.empty((intercepts.size, len(held)))
        for some in split_range(len(held), BAND):
            sums[:, some] = weights @ np.concatenate([block[held[some]].T for block in blocks])
        return (sums.reshape(*intercepts.shape, -1) + intercepts[..., None]).swapaxes(2, 3)


class Planes(NamedTuple):
    #: One for each C.
    solutions: tuple[Solution, ...]

    @property
    def shortfalls(self) -> list[str]:
        return [one.certificate.reason for one in self.solutions if not one.certificate.converged]


class Hyperplanes:
    """The linear kernel, by the methods of an ordinary fit: SMO would crawl at the larger Cs."""

    count, overlaps = 1, False

    def __init__(self, model: Any, dataset: Dataset) -> None:
        self._router, self._dataset = make_router(Linear(), dataset.data, model._resources), dataset

    def solve(self, problems: list[DualProblem], Cs: Floats, limits: Limits) -> list[Planes]:
        scaled = [
            replace(one, lower=C * one.lower, upper=C * one.upper) for one in problems for C in Cs
        ]
        solutions = self._router.solve(scaled, limits, exactly=False)
        return [Planes(tuple(solutions[some])) for some in split_range(len(scaled), len(Cs))]

    def decide(self, fold: Fold, paths: Sequence[Planes], accuracy: Accuracy) -> Floats:
        held = self._dataset.data[self._dataset.places[fold.test]]
        decisions = np.tile(fold.constants, (len(paths[0].solutions), 1, len(fold.test), 1))
        for k, solutions in enumerate(zip(*(path.solutions for path in paths), strict=True)):
            products = as_dense(held @ stack_weights(solutions, held).T)
            decisions[k, 0][:, fold.outputs] += products + [one.intercept for one in solutions]
        return decisions


def _end_to_end(fold: Fold, paths: Sequence[Path]) -> tuple[Indices, Indices, Floats]:
    """The row, the path's number and the value for each C, of every coefficient."""
    rows = [problem.rows[:: 1 + problem.form.has_twins] for problem in fold.problems]
    rows *= len(paths) // len(rows)
    numbers = np.repeat(np.arange(len(rows)), [len(some) for some in rows])
    return np.concatenate(rows), numbers, np.hstack([path.coefficients for path in paths])


def _intercepts(fold: Fold, paths: Sequence[Path]) -> Floats:
    """By C, kernel and output."""
    found = np.array([path.intercepts for path in paths]).T
    found = found.reshape(len(found), -1, len(fold.problems))
    intercepts = np.zeros((*found.shape[:2], len(fold.constants)))
    intercepts[..., fold.outputs] = found
    return intercepts + fold.constants
