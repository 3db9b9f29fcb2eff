"""Write the rows of data files and of models: some numbers, and then `index:value` pairs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from widemargin.arrays import Floats, split_range

#: Pairs that are turned into text at once.
PAIRS_AT_ONCE = 1 << 16


def format_rows(heads: Floats, X: sparse.csr_array) -> Iterator[bytes]:
    """Yield lines of a row of `heads` and then the stored entries of X, by column number."""
    for rows in split_range(len(heads), 1 + PAIRS_AT_ONCE * len(heads) // (X.nnz + heads.size + 1)):
        yield format_batch(heads[rows], X[rows])


def format_batch(
    heads: Floats, X: sparse.csr_array, head_style: str = "%r", style: str = "%r"
) -> bytes:
    pairs = np.column_stack([_spell(X.indices, "%d:"), _spell(X.data, f"{style} ")])
    starts = _spell(heads.ravel(), f"{head_style} ").reshape(heads.shape)
    starts[1:, 0] = "\n" + starts[1:, 0]
    words = np.insert(pairs, np.repeat(2 * X.indptr[:-1], heads.shape[1]), starts.flat)
    return f"{''.join(words.tolist())}\n".encode()


def _spell(numbers: NDArray[Any], style: str) -> NDArray[np.object_]:
    """Each number as text. Most files repeat a few, and each of those is formatted once."""
    if not np.isfinite(numbers).all():
        raise ValueError("LIBSVM's files hold only finite numbers.")
    if numbers.dtype.kind == "i" and (largest := numbers.max(initial=0)) < len(numbers):
        distinct, places = np.arange(largest + 1), numbers
    else:
        # The bits tell -0 from 0.
        bits, places = np.unique(numbers.view(f"i{numbers.itemsize}"), return_inverse=True)
        distinct = bits.view(numbers.dtype)
    text = f"{style}\n" * len(distinct) % tuple(distinct.tolist())
    return np.array(text.replace(".0 ", " ").split("\n"), object)[places]
