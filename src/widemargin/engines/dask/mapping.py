"""A function of rows, applied lazily to each chunk of a Dask array or DataFrame."""

from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
from dask import delayed
from numpy.typing import NDArray

from widemargin.arrays import count_rows
from widemargin.engines.dask.chunks import check_collection, split_into_chunks, with_whole_rows


def example_row(X: Any) -> Any:
    """A row with the columns of X, made without computing any of it."""
    check_collection(X)
    if X.ndim == 1:  # Only a kernel on strings takes these.
        return np.array(["1"])
    ones = np.ones((1, X.shape[1]))
    return ones if isinstance(X, da.Array) else pd.DataFrame(ones, columns=X.columns)


def map_rows(function: Callable[[Any, Any], NDArray[Any]], model: Any, X: Any) -> da.Array:
    """function(model, X), with a chunk for each of X's.

    A trial on one row gives the output's type and columns, and raises now what is wrong already.
    """
    empty = function(model, example_row(X))[:0]
    shared = delayed(model, traverse=False)  # One copy for each worker, and not for each chunk.
    if not isinstance(X, da.Array):
        outputs = [delayed(_apply)(one, function, shared, empty) for one in split_into_chunks(X)]
        shape = np.nan, *empty.shape[1:]
        return da.concatenate([da.from_delayed(one, shape, meta=empty) for one in outputs])
    rows, columns = "ij"[: X.ndim], "ik"[: empty.ndim]
    return da.blockwise(
        *(_apply, columns, with_whole_rows(X), rows, function, None, shared, None, empty, None),
        new_axes=dict(zip(columns[1:], empty.shape[1:], strict=True)),
        concatenate=True,
        meta=empty,
    )


def _apply(chunk: Any, function: Callable[[Any, Any], Any], model: Any, empty: Any) -> NDArray[Any]:
    return function(model, chunk) if count_rows(chunk) else empty
