"""LIBSVM's rows: some numbers, and then `index:value` pairs."""

import math

from widemargin.io.scanning.characters import (
    COLON,
    HASH,
    LINE_FEED,
    MINUS,
    NINE,
    POINT,
    SPACE,
    TAB,
    ZERO,
    Buffer,
    ends_line,
    is_break,
)
from widemargin.io.scanning.decimals import (
    count_digits,
    read_decimal,
    write_decimal,
    write_digits,
)
from widemargin.io.scanning.running import step

#: A fit holds a few numbers for every column, used or not.
LARGEST_INDEX = 100_000_000
#: More than the bytes of any index with its value, as in "100000000:-1.2345678901234567e-100 ".
LONGEST_PAIR = 48
_QUERY = tuple(b"qid:")


def read_rows(
    text: Buffer,
    at: int,
    line: int,
    row: int,
    lines: Buffer,
    heads: Buffer,
    values: Buffer,
    indices: Buffer,
    offsets: Buffer,
) -> tuple[int, int, int]:
    """Fill in rows up to the end or an unusual line, and return the new `at`, `line` and `row`."""
    while at < len(text):
        stop = _skip_spaces(text, at)
        if not _ends_row(text[stop]):
            stop = _read_heads(text, stop, heads, row)
            stop = stop and _read_pairs(
                text, _skip_query(text, stop), values, indices, offsets, row
            )
            if not stop:
                break
            lines[row] = line
            row += 1
        while not is_break(text[stop]):
            stop += 1
        at, line = stop + 1, line + ends_line(text, stop)
    return at, line, row


@step
def _read_heads(text: Buffer, at: int, heads: Buffer, row: int) -> int:
    """Return where the next word starts, or 0 for an unusual one."""
    for column in range(heads.shape[1]):
        value, _, _, stop = read_decimal(text, at, POINT)
        at = _skip_spaces(text, stop)
        if math.isnan(value) or (at == stop and not _ends_row(text[at])):
            return 0
        heads[row, column] = value
    return at


@step
def _read_pairs(
    text: Buffer, at: int, values: Buffer, indices: Buffer, offsets: Buffer, row: int
) -> int:
    """Return where the row ends, or 0 for an unusual one."""
    count, last = offsets[row], -1
    while not _ends_row(text[at]):
        first, index = at, 0
        while ZERO <= text[at] <= NINE and index <= LARGEST_INDEX:
            at, index = at + 1, 10 * index + (text[at] - ZERO)
        if at == first or text[at] != COLON or not last < index <= LARGEST_INDEX:
            return 0
        value, _, _, at = read_decimal(text, at + 1, POINT)
        if math.isnan(value):
            return 0
        indices[count], values[count] = index, value
        at, count, last = _skip_spaces(text, at), count + 1, index
    offsets[row + 1] = count
    return at


@step
def _skip_query(text: Buffer, at: int) -> int:
    for k in range(len(_QUERY)):
        if text[at + k] != _QUERY[k]:
            return at
    while text[at] > SPACE and text[at] != HASH:
        at += 1
    return _skip_spaces(text, at)


@step
def _skip_spaces(text: Buffer, at: int) -> int:
    while text[at] == SPACE or text[at] == TAB:
        at += 1
    return at


@step
def _ends_row(byte: int) -> bool:
    return byte == HASH or is_break(byte)


def write_rows(
    heads: tuple[Buffer, Buffer, Buffer, int],
    values: tuple[Buffer, Buffer, Buffer, int],
    n_heads: int,
    indices: Buffer,
    offsets: Buffer,
    out: Buffer,
) -> int:
    """Return the bytes written. Numbers come as signs, digits, exponents and their precision."""
    at = 0
    for row in range(len(offsets) - 1):
        for k in range(row * n_heads, (row + 1) * n_heads):
            at = _write_number(out, at, heads, k)
        for k in range(offsets[row], offsets[row + 1]):
            colon = at + count_digits(indices[k])
            write_digits(out, at, colon, indices[k])
            out[colon] = COLON
            at = _write_number(out, colon + 1, values, k)
        out[at] = LINE_FEED
        at += 1
    return at


@step
def _write_number(out: Buffer, at: int, numbers: tuple[Buffer, Buffer, Buffer, int], k: int) -> int:
    is_negative, digits, exponents, precision = numbers
    out[at] = MINUS
    at = write_decimal(out, at + is_negative[k], digits[k], exponents[k], precision)
    out[at] = SPACE
    return at + 1
