"""The lines that all of LIBSVM's files are made of: numbers, then `index:value` pairs."""

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import webencodings
from numpy.typing import NDArray
from scipy import sparse

from widemargin.arrays import Floats, split_range
from widemargin.io.atomic import StrPath

#: A fit holds a few numbers for every column, used or not.
LARGEST_INDEX = 100_000_000
#: Characters of a faulty word that a message shows.
SHOWN = 40
#: Pairs that are turned into text at once.
PAIRS_AT_ONCE = 1 << 18


class Line(NamedTuple):
    number: int
    text: bytes


def read_lines(path: StrPath) -> list[Line]:
    return split_lines(Path(path).read_bytes())


def split_lines(content: bytes) -> list[Line]:
    """The lines that hold anything, without their comments."""
    lines = webencodings.decode(content, "utf-8")[0].encode().splitlines()
    texts = (line.partition(b"#")[0].strip() for line in lines)
    return [Line(number, text) for number, text in enumerate(texts, 1) if text]


@contextmanager
def blaming(path: StrPath, line: int | None = None) -> Iterator[None]:
    """Put the file and the line before the message of a ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}{f', line {line}' if line else ''}: {error}") from None


def show(word: bytes) -> str:
    return repr(word[:SHOWN].decode(errors="replace") + "..." * (len(word) > SHOWN))


def read_number(word: bytes, role: str) -> float:
    try:
        number = float(word)
    except ValueError:
        hint = " Numbers take a decimal point, and spaces go between them." * (b"," in word)
        raise ValueError(f"{role} is {show(word)}, which is not a number.{hint}") from None
    if not math.isfinite(number):
        raise ValueError(f"{role} is {show(word)}, which is not a finite number.")
    return number


def read_integer(word: bytes, role: str, least: int = 0, most: int = LARGEST_INDEX) -> int:
    digits = word[1:] if word[:1] in b"+-" else word
    if not digits.isdigit():
        raise ValueError(f"{role} is {show(word)}, which is not a whole number.")
    if len(digits) > SHOWN or not least <= int(word) <= most:
        raise ValueError(f"{role} is {show(word)}, outside the limits of {least:,} to {most:,}.")
    return int(word)


def try_rows(content: bytes) -> tuple[sparse.csr_array, Floats] | None:
    """The pairs, with index i in column i, and the number that starts each line, if all is well."""
    from sklearn.datasets import load_svmlight_file  # It is slow to load.

    try:
        X, y = load_svmlight_file(io.BytesIO(content), zero_based=True)
    except (ValueError, OverflowError):
        return None
    is_sound = X.shape[1] <= LARGEST_INDEX + 1 and np.isfinite(X.data).all()
    return (sparse.csr_array(X), y) if is_sound and np.isfinite(y).all() else None


def parse_rows(path: StrPath, lines: Sequence[Line]) -> tuple[sparse.csr_array, Floats]:
    """Like `try_rows`, but a fault is named."""
    if rows := try_rows(b"\n".join([line.text for line in lines])):
        return rows
    # scikit-learn's reader does not say where it failed.
    for line in lines:
        with blaming(path, line.number):
            _check_row(*line.text.split())
    raise ValueError(f"{path} is not in LIBSVM's format.")


def _check_row(label: bytes, *pairs: bytes) -> None:
    if b":" in label:
        raise ValueError(f"the label is missing: the line starts with {show(label)}.")
    read_number(label, "the label")
    last = -1
    for pair in pairs[bool(pairs) and pairs[0].startswith(b"qid:") :]:
        word, colon, value = pair.partition(b":")
        if not colon:
            raise ValueError(f"{show(pair)} is not of the form index:value.")
        index = read_integer(word, "an index")
        if index <= last:
            fault = "is repeated" if index == last else f"comes after {last}"
            raise ValueError(f"index {index} {fault}; indices must be in ascending order.")
        read_number(value, f"the value of index {index}")
        last = index


def format_numbers(numbers: Floats) -> str:
    """The shortest text that reads back exactly, with a space after each number."""
    return ("%r " * len(numbers) % tuple(numbers.tolist())).replace(".0 ", " ")


def format_rows(
    heads: Floats, X: sparse.csr_array, head_style: str = "%r", style: str = "%r"
) -> Iterator[bytes]:
    """Yield lines of a row of `heads` and then the stored entries of X, by column number."""
    for rows in split_range(len(heads), 1 + PAIRS_AT_ONCE * len(heads) // (X.nnz + heads.size + 1)):
        part = X[rows]
        pairs = np.column_stack([_spell(part.indices, "%d:"), _spell(part.data, f"{style} ")])
        starts = _spell(heads[rows].ravel(), f"{head_style} ").reshape(-1, heads.shape[1])
        starts[1:, 0] = "\n" + starts[1:, 0]
        words = np.insert(pairs, np.repeat(2 * part.indptr[:-1], heads.shape[1]), starts.flat)
        yield f"{''.join(words.tolist())}\n".encode()


def _spell(numbers: NDArray[Any], style: str) -> NDArray[np.object_]:
    """Each number as text. Most files repeat a few, and each of those is formatted once."""
    bits = numbers.view(f"i{numbers.itemsize}")  # They tell -0 from 0.
    distinct = np.unique(bits, return_counts=True)[0]  # With counts it sorts, which is faster.
    text = f"{style}\n" * len(distinct) % tuple(distinct.view(numbers.dtype).tolist())
    return np.array(text.replace(".0 ", " ").split("\n"), object)[np.searchsorted(distinct, bits)]
