"""Dask input to a kernel estimator's `fit`: X stays on the workers, and the rest comes here."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from widemargin.arrays import Data, Floats, Indices
from widemargin.engines.remote import RemoteRows, is_dask
from widemargin.estimators.inputs import MATRIX, canonical
from widemargin.estimators.lazy import in_memory
from widemargin.estimators.survey import Survey
from widemargin.kernels import Domain
from widemargin.threads import Workers

if TYPE_CHECKING:
    from widemargin.estimators.kernel_machine import KernelMachine

#: A row's fingerprint is this many 32-bit words. Two of 128 bits never agree by chance.
WORDS = 4


@contextmanager
def on_the_cluster(model: "KernelMachine", X: Any, *columns: Any) -> Iterator[tuple[Any, ...]]:
    """Yield X and the columns beside it, ready to fit. Leaving frees the workers' memory."""
    if not is_dask(X):
        yield in_memory(X, *columns)
        return
    _refuse_local_settings(model, X)
    from widemargin.engines.dask.client import current_client
    from widemargin.engines.dask.loading import loaded
    from widemargin.engines.dask.mapping import example_row

    validate_data(model, example_row(X), **MATRIX)  # Notes the columns, and their names.
    with current_client(model.n_jobs) as client, loaded(client, X, _read, columns) as (rows, rest):
        yield rows, *rest


def _refuse_local_settings(model: "KernelMachine", X: Any) -> None:
    if model.kernel == "precomputed":
        setting = "kernel='precomputed'"
    elif model.device.startswith("cuda"):
        setting = f"device={model.device!r}"
    elif model._domain == Domain.STRINGS:
        setting = "A kernel on strings"
    elif model._domain == Domain.ANYTHING and hasattr(X, "columns"):
        raise ValueError(
            "A callable kernel gets NumPy rows on a cluster, so it cannot take a Dask DataFrame; "
            "pass X.to_dask_array()."
        )
    elif getattr(X, "ndim", 2) != 2:
        raise ValueError(f"X must have rows and columns, but its shape has {X.ndim} dimension(s).")
    else:
        return
    raise ValueError(f"{setting} cannot be fitted on Dask input; pass X.compute().")


def _read(chunk: Any) -> Data:
    """The survey looks for NaN and infinity."""
    loose = {"ensure_all_finite": False, "ensure_min_samples": 0}
    return canonical(check_array(chunk, input_name="X", **loose, **MATRIX))


class RemoteSurvey(Survey):
    """The workers survey their own rows, and equal rows are told by their fingerprints."""

    def __init__(self, X: RemoteRows, workers: Workers) -> None:
        described = X.cluster.map_rows(_describe, X.names)
        self._moments = described[:, WORDS:].T
        self._size = self._moments[0].max()
        self._fingerprints = Survey(described[:, :WORDS], workers)

    def first_equal(self, rows: Indices, targets: Floats) -> Indices:
        return self._fingerprints.first_equal(rows, targets)


def _describe(X: Data) -> Floats:
    moments = Survey(X, Workers(1))._moments
    if sparse.issparse(X):
        entries = np.column_stack([X.indices, X.data])
        X = (entries[begin:end] for begin, end in pairwise(X.indptr))
    digests = b"".join(hashlib.sha256(row).digest()[: 4 * WORDS] for row in X)
    return np.column_stack([np.frombuffer(digests, np.uint32).reshape(-1, WORDS), moments.T])
