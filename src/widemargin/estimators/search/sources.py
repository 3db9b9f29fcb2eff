"""Where the fits of a search get their kernel values, and how they decide held-out rows."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from widemargin.arrays import Data, Floats, Indices, as_dense, split_range, take_rows
from widemargin.engines.embedding import FARTHEST, Embedding
from widemargin.engines.interface import Accuracy, Engine
from widemargin.estimators.pairs import pairs_by_class
from widemargin.estimators.search.folds import Dataset, Fold
from widemargin.kernels import Kernel, Linear, Link, Precomputed, ProductForm
from widemargin.problem import SMALL, Expansion
from widemargin.solvers.path import Path
from widemargin.threads import Workers, single_threaded_blas

#: With more non-zeros a row than this, reading a kernel value is faster than making it.
WIDE = 64
#: The share of `cache_size` that the shared matrices may take. The engine has the rest.
CACHE_SHARE = 0.75
#: Two engines can split a cache of this many bytes for each kernel value, and keep their rows.
OVERLAP_BYTES = 20
#: Rows of a shared matrix that one task makes.
BAND = 128
#: Rows are centred if their squared length is this many times their squared distance.
FAR_FROM_ORIGIN = 100
#: Kernel values stay above 2 to this power, because subnormal numbers are slow.
LOWEST_EXPONENT = -500


class Source(Protocol):
    """An engine for `count` kernels. For the k-th, row i of the data is its row i + k × n."""

    count: int
    engine: Engine
    #: Whether it leaves enough of the cache for the next source to be solved at the same time.
    overlaps: bool

    def decide(self, fold: Fold, paths: Sequence[Path], accuracy: Accuracy) -> Floats:
        """Decisions by C, kernel, held-out row and output. The paths go kernel by kernel."""


def kernel_sources(model: Any, dataset: Dataset, kernels: Sequence[Kernel]) -> Iterator[Source]:
    """Yield a source for each few kernels in turn. One may take over the last one's memory."""
    forms = [form for kernel in kernels if (form := kernel.product_form())]
    n, workers = len(dataset.targets), Workers(model.n_jobs)
    at_once = min(max(SMALL // n, 1), len(kernels))
    megabytes = 8 * n**2 * (1 + at_once**2) / 2**20
    products = None
    if forms and megabytes <= CACHE_SHARE * model.cache_size:
        products = _shared_products(dataset.data, forms, isinstance(kernels[0], Linear), workers)
    if products is None:
        overlaps = len(kernels) > 1 and OVERLAP_BYTES * n**2 < model.cache_size * 2**20
        yield from (MadeValues(_with_kernel(model, one), dataset, overlaps) for one in kernels)
        return
    stored = _with_kernel(model, Precomputed())
    stored.cache_size -= megabytes
    gram = np.zeros((at_once * n, at_once * n))
    for some in split_range(len(forms), at_once):
        for k, form in enumerate(forms[some]):
            block = slice(k * n, (k + 1) * n)
            _link(form, products, gram[block, block], workers)
        yield StoredValues(stored._engine(gram), gram, len(forms[some]), dataset)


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
        self.engine = model._engine(dataset.data)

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

    def __init__(self, engine: Engine, gram: Floats, count: int, dataset: Dataset) -> None:
        self.engine, self.count, self._gram, self._dataset = engine, count, gram, dataset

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
        blocks = [self._gram[k * n : (k + 1) * n, k * n : (k + 1) * n] for k in range(self.count)]
        sums = np.empty((intercepts.size, len(held)))
        for some in split_range(len(held), BAND):
            sums[:, some] = weights @ np.concatenate([block[held[some]].T for block in blocks])
        return (sums.reshape(*intercepts.shape, -1) + intercepts[..., None]).swapaxes(2, 3)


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


def _shared_products(
    X: Data, forms: Sequence[ProductForm], is_linear: bool, workers: Workers
) -> Floats | None:
    """x·z for all rows, or −‖x − z‖²/2 for a radial kernel; None where that would not pay."""
    n, is_radial = X.shape[0], forms[0].link == Link.EXP2
    if n > SMALL and Embedding.of(forms[0], X).nonzeros <= WIDE:
        return None
    # An offset costs digits, and changes neither distances nor a linear model's decisions.
    if (is_radial or is_linear) and not sparse.issparse(X) and _is_offset(X):
        X = X - X.mean(axis=0)
    products, columns = np.empty((n, n)), X.T.tocsr() if sparse.issparse(X) else X.T

    def multiply(band: slice) -> None:
        products[band] = as_dense(X[band] @ columns)

    with single_threaded_blas:
        workers.share(multiply, split_range(n, BAND))
    if is_radial:
        halves = products.diagonal() / 2
        if 2 * halves.max() * max(form.scale for form in forms) > FARTHEST:
            return None
        products -= halves
        products -= halves[:, None]
    return products


def _is_offset(X: Floats) -> bool:
    between = X[0] - X[[len(X) // 2, -1]]
    return bool(X[0] @ X[0] > FAR_FROM_ORIGIN * (between**2).sum(axis=1).min())


def _link(form: ProductForm, products: Floats, out: Floats, workers: Workers) -> None:
    def fill(band: slice) -> None:
        with np.errstate(over="ignore", under="ignore"):  # The engine checks the range.
            t = form.scale * products[band] + form.constant
            if form.link == Link.EXP2:
                np.exp2(np.maximum(t, LOWEST_EXPONENT), out=out[band])
            else:
                out[band] = t**form.degree if form.link == Link.POWER else np.tanh(t)

    workers.share(fill, split_range(len(out), BAND))
