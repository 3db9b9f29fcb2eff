"""The rows of data files and of models: some numbers, and then `index:value` pairs."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from widemargin.arrays import Floats, Indices, split_range
from widemargin.io.atomic import StrPath
from widemargin.io.faults import blaming
from widemargin.io.libsvm.lines import iter_lines, read_integer, read_number, show
from widemargin.io.scanning import pairs as loops
from widemargin.io.scanning.characters import COLON, RETURN
from widemargin.io.scanning.decimals import SHORTEST, UNKNOWN, find_digits
from widemargin.io.scanning.running import runnable

Result = TypeVar("Result")

#: Pairs that are turned into text at once, and such batches that a thread makes between writes.
PAIRS_AT_ONCE, BATCHES_A_THREAD = 1 << 16, 8


class Rows(NamedTuple):
    #: The numbers that start each row: a label, or a support vector's coefficients.
    heads: Floats
    #: Index i is column i.
    X: sparse.csr_array
    line_numbers: Indices


def parse_rows(
    path: StrPath, text: bytes, n_coefficients: int | None = None, at: int = 0, line: int = 1
) -> Rows:
    """Read from byte `at`, which starts this line. With no coefficients, rows have a label."""
    source, n_heads = np.frombuffer(text, np.uint8), 1 if n_coefficients is None else n_coefficients
    read, row = runnable(loops.read_rows, len(text)), 0
    most_rows = 1 + min(int(np.count_nonzero(source <= RETURN)), len(text) // max(2 * n_heads, 1))
    most_pairs = np.count_nonzero(source == COLON)
    lines, offsets = np.zeros(most_rows, np.int64), np.zeros(most_rows + 1, np.int64)
    heads = np.empty((most_rows, n_heads))
    values, indices = np.empty(most_pairs), np.empty(most_pairs, np.int32)
    while True:
        at, line, row = read(source, at, line, row, lines, heads, values, indices, offsets)
        if not (unusual := next(iter_lines(text, at, line), None)):
            break
        with blaming(path, unusual.number):
            words = unusual.text.split()
            heads[row], pairs = _read_heads(words, n_coefficients), _read_pairs(words[n_heads:])
        span = slice(offsets[row], offsets[row] + len(pairs))
        indices[span], values[span] = list(pairs), list(pairs.values())
        lines[row], offsets[row + 1] = unusual.number, span.stop
        at, line, row = unusual.end, unusual.number + 1, row + 1
    count = offsets[row]
    offsets = offsets[: row + 1].astype(np.int32 if count < 2**31 else np.int64)
    shape = row, int(indices[:count].max(initial=0)) + 1
    X = sparse.csr_array((values[:count], indices[:count], offsets), shape)
    return Rows(heads[:row], X, lines[:row])


def _read_heads(words: list[bytes], n_coefficients: int | None) -> list[float]:
    if n_coefficients is None:
        if b":" in words[0]:
            raise ValueError(f"the label is missing: the line starts with {show(words[0])}.")
        return [read_number(words[0], "the label")]
    found = [read_number(word, "a coefficient") for word in words[:n_coefficients]]
    if len(found) < n_coefficients:
        raise ValueError(f"it has {len(found)} coefficients, and nr_class needs {n_coefficients}.")
    return found


def _read_pairs(words: list[bytes]) -> dict[int, float]:
    pairs, last = {}, -1
    for pair in words[bool(words) and words[0].startswith(b"qid:") :]:
        word, colon, value = pair.partition(b":")
        if not colon:
            raise ValueError(f"{show(pair)} is not of the form index:value.")
        index = read_integer(word, "an index")
        if index <= last:
            fault = "is repeated" if index == last else f"comes after {last}"
            raise ValueError(f"index {index} {fault}; indices must be in ascending order.")
        pairs[index], last = read_number(value, f"the value of index {index}"), index
    return pairs


def format_rows(heads: Floats, X: sparse.csr_array) -> Iterator[bytes]:
    """Yield lines of a row of `heads` and then the stored entries of X, by column number."""
    batches = split_range(len(heads), 1 + PAIRS_AT_ONCE * len(heads) // (X.nnz + heads.size + 1))
    return map_batches(lambda rows: format_batch(heads[rows], X[rows]), batches)


def map_batches(task: Callable[[slice], Result], batches: list[slice]) -> Iterator[Result]:
    """`map`, on every core, with only a few results in memory."""
    if len(batches) < 2:
        yield from map(task, batches)
        return
    from widemargin.threads import Workers  # A small file does not wait for it to load.

    workers = Workers(None)
    for some in split_range(len(batches), BATCHES_A_THREAD * workers.count):
        yield from workers.share(task, batches[some])


def format_batch(
    heads: Floats, X: sparse.csr_array, head_precision: int = SHORTEST, precision: int = SHORTEST
) -> bytes:
    out = np.empty(loops.LONGEST_PAIR * (heads.size + X.nnz) + len(heads), np.uint8)
    write = runnable(loops.write_rows, len(out) // 2)
    numbers = _to_digits(heads, head_precision), _to_digits(X.data, precision)
    places = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return out[: write(*numbers, heads.shape[1], *places, out)].tobytes()


def _to_digits(values: Floats, precision: int) -> tuple[Any, ...]:
    """Numbers as `write_rows` takes them."""
    if not np.isfinite(values := values.astype(np.float64).ravel()).all():
        raise ValueError("LIBSVM's files hold only finite numbers.")
    digits, exponents = np.empty((2, len(values)), np.int64)
    runnable(find_digits)(values, precision, digits, exponents)
    for k in np.flatnonzero(digits == UNKNOWN):
        size = abs(float(values[k]))
        number = Decimal(repr(size) if precision == SHORTEST else f"{size:.{precision}g}")
        _, figures, exponents[k] = number.as_tuple()
        digits[k] = int("".join(map(str, figures)))
    return np.signbit(values), digits, exponents, precision
