"""Read the rows of data files and of models: some numbers, and then `index:value` pairs."""

import io
import re
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from widemargin.arrays import Floats, Indices, split_range
from widemargin.io.atomic import StrPath
from widemargin.io.faults import blaming
from widemargin.io.libsvm.lines import LARGEST_INDEX, read_integer, read_number, show

#: Text that is read at once: enough for SciPy to share among threads.
BYTES_AT_ONCE = 1 << 23
_WORD = re.compile(rb"(\+?\d+:)?[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_QUERY = re.compile(rb"^(\S+)[ \t]+qid:\S*", re.MULTILINE)
_TO_SHAPES = bytes.maketrans(b"123456789", b"0" * 9)
_TO_LINES = bytes.maketrans(b": \t\v\f", b"\n" * 5)


class Rows(NamedTuple):
    #: The numbers that start each row: a label, or a support vector's coefficients.
    heads: Floats
    #: Index i is column i.
    X: sparse.csr_array
    line_numbers: Indices


def parse_rows(
    path: StrPath, lines: list[bytes], n_coefficients: int | None = None, skip: int = 0
) -> Rows:
    """Read what `split_lines` gives, past `skip` lines. With no coefficients, rows have a label."""
    sizes = np.fromiter(map(len, lines[skip:]), np.int64)
    numbers, texts = skip + 1 + np.flatnonzero(sizes), list(filter(None, lines[skip:]))
    n_heads, parts = 1 if n_coefficients is None else n_coefficients, []
    rows_at_once = 1 + BYTES_AT_ONCE * len(texts) // (int(sizes.sum()) + 1)
    for rows in split_range(len(texts), rows_at_once) or [slice(0)]:
        try:
            parts.append(_read_batch(texts[rows], n_heads))
        except ValueError:
            for number, text in zip(numbers[rows], texts[rows], strict=True):
                with blaming(path, number):
                    _check_row(text.split(), n_coefficients)
            raise ValueError(f"{path} is not in LIBSVM's format.") from None
    heads, values, indices, counts = map(np.concatenate, zip(*parts, strict=True))
    offsets = np.append(0, counts.cumsum()).astype(sparse.get_index_dtype(maxval=len(values)))
    shape = len(texts), int(indices.max(initial=0)) + 1
    return Rows(heads, sparse.csr_array((values, indices, offsets), shape), numbers)


def _read_batch(texts: list[bytes], n_heads: int) -> tuple[Floats, Floats, Indices, Indices]:
    """The heads, the values, their indices and each row's count of them."""
    text = b"\n".join([b"", *texts, b""])
    numbers, followers = _read_numbers(_QUERY.sub(rb"\1", text) if b"q" in text else text)
    bounds = np.append(0, 1 + np.flatnonzero(followers == ord("\n")))
    is_index = followers == ord(":")
    at_heads = np.flatnonzero(~(is_index | np.roll(is_index, 1))).reshape(len(texts), n_heads)
    if (at_heads != bounds[:-1, None] + np.arange(n_heads)).any():
        raise ValueError("a number is out of place.")
    at_indices, counts = np.flatnonzero(is_index), (np.diff(bounds) - n_heads) // 2
    indices = numbers[at_indices]
    is_disordered = (indices[1:] <= indices[:-1]) & (followers[at_indices[:-1] + 1] != ord("\n"))
    if is_disordered.any() or indices.max(initial=0) > LARGEST_INDEX:
        raise ValueError("an index is out of place.")
    return numbers[at_heads], numbers[at_indices + 1], indices.astype(np.int32), counts


def _read_numbers(text: bytes) -> tuple[Floats, NDArray[np.uint8]]:
    """Every number, and the byte that follows it. The text starts and ends with a line break.

    SciPy's Matrix Market reader rounds as `float` does, in a third of the time, but it ignores
    whatever follows a number. So the words are checked first: with every digit as 0, few differ.
    """
    from scipy.io import mmread  # A command that reads in a forked copy never loads it itself.

    shapes = set(text.translate(_TO_SHAPES).split(b"\n"))
    if not all(map(_WORD.fullmatch, set(chain.from_iterable(map(bytes.split, shapes))))):
        raise ValueError("a word is malformed.")
    codes = np.frombuffer(text, np.uint8)
    edges = np.flatnonzero(np.diff((codes <= ord(" ")) | (codes == ord(":"))))
    firsts, followers = codes[1:][edges].reshape(-1, 2).T
    if not len(edges):
        return np.zeros(0), followers
    header = b"%%%%MatrixMarket matrix array real general\n%d 1" % len(firsts)
    numbers = mmread(io.BytesIO(header + text.translate(_TO_LINES, b"+")), spmatrix=False).ravel()
    if not np.isfinite(numbers).all():
        raise ValueError("a number is too large.")
    numbers[(numbers == 0) & (firsts == ord("-"))] = -0.0  # It drops that sign.
    return numbers, followers


def _check_row(words: list[bytes], n_coefficients: int | None) -> None:
    """Raise with the cause, if this is the row for which its batch was refused."""
    if n_coefficients is None:
        if b":" in words[0]:
            raise ValueError(f"the label is missing: the line starts with {show(words[0])}.")
        read_number(words[0], "the label")
        return _check_pairs(words[1:])
    found = [read_number(word, "a coefficient") for word in words[:n_coefficients]]
    if len(found) < n_coefficients:
        raise ValueError(f"it has {len(found)} coefficients, and nr_class needs {n_coefficients}.")
    return _check_pairs(words[n_coefficients:])


def _check_pairs(words: list[bytes]) -> None:
    last = -1
    for pair in words[bool(words) and words[0].startswith(b"qid:") :]:
        word, colon, value = pair.partition(b":")
        if not colon:
            raise ValueError(f"{show(pair)} is not of the form index:value.")
        index = read_integer(word, "an index")
        if index <= last:
            fault = "is repeated" if index == last else f"comes after {last}"
            raise ValueError(f"index {index} {fault}; indices must be in ascending order.")
        read_number(value, f"the value of index {index}")
        last = index
