"""The cells of a delimited text: where each starts, which are alike, and which are numbers.

Cells are split as `csv.reader` splits them with `skipinitialspace`. That makes a Python string
of each, and pandas' reader loses the rows' lines and lengths, and how numbers were spelled.
"""

import math

from widemargin.io.scanning.characters import (
    COMMA,
    LINE_FEED,
    NINE,
    POINT,
    QUOTE,
    RETURN,
    SPACE,
    ZERO,
    Buffer,
    ends_line,
    is_break,
)
from widemargin.io.scanning.decimals import EXACT_BELOW, read_decimal
from widemargin.io.scanning.running import step

#: Whether a cell has more than spaces. Python knows the spaces outside ASCII.
EMPTY, FILLED, PERHAPS_FILLED = 0, 1, 2
#: How a cell reads as a number, a bit each. A plain one is empty or has no mark. An unsure mark
#: may group thousands, as in 1.234. Odd cells are words, codes such as 007 and rarer spellings.
PLAIN, WITH_POINT, UNSURE_POINT, WITH_COMMA, UNSURE_COMMA, ODD = 0, 1, 2, 4, 8, 16


def split_rows(
    text: Buffer,
    at: int,
    stop: int,
    separator: int,
    starts: Buffer,
    fills: Buffer,
    lines: Buffer,
    lengths: Buffer,
) -> tuple[int, int, int, int]:
    """Note each row that is not empty, and its cells, up to `stop` or a misplaced quotation mark.

    Return how far it came, and the numbers of lines, rows and cells up to there.
    """
    n_lines = n_rows = n_cells = 0
    while at < stop:
        end, count, inner_lines, any_fill = at - 1, n_cells, 0, EMPTY
        while count == n_cells or text[end] == separator:
            start = end + 1
            while text[start] == SPACE:
                start += 1
            end, breaks = _find_end(text, start, stop, separator)
            if end == stop:
                return at, n_lines, n_rows, n_cells
            quotes = int(text[start] == QUOTE)
            fill = FILLED if SPACE < text[start + quotes] < 128 else PERHAPS_FILLED
            fill = EMPTY if end - start == 2 * quotes else fill
            starts[count], fills[count] = start, fill
            count, inner_lines, any_fill = count + 1, inner_lines + breaks, any_fill | fill
        if any_fill:
            lines[n_rows], lengths[n_rows] = n_lines, count - n_cells
            n_rows, n_cells = n_rows + 1, count
        at, n_lines = end + 1, n_lines + inner_lines + ends_line(text, end)
    return at, n_lines, n_rows, n_cells


@step
def _find_end(text: Buffer, at: int, stop: int, separator: int) -> tuple[int, int]:
    """Where a cell ends, or `stop` if its quotes are wrong, and the line ends inside it."""
    at, breaks = max(at, 0), 0
    if text[at] != QUOTE:
        while text[at] != separator and text[at] > RETURN:  # Two tests a byte are quicker.
            at += 1
        while not _ends_cell(text[at], separator):
            at += 1
        return at, breaks
    while text[at] == QUOTE:  # A doubled one closes the quotation and opens it again.
        at += 1
        while text[at] != QUOTE:
            breaks += ends_line(text, at)
            at += 1
            if at == stop:
                return stop, breaks
        at += 1
    return at if _ends_cell(text[at], separator) else stop, breaks


@step
def _ends_cell(byte: int, separator: int) -> bool:
    return byte == separator or is_break(byte)


def number_spellings(
    text: Buffer, separator: int, starts: Buffer, slots: Buffer, codes: Buffer, spans: Buffer
) -> int:
    """Give equal cells one code, note a span for each code, and return the number of codes.

    `slots` is an empty hash table, whose length is a power of two.
    """
    count = 0
    for k in range(len(starts)):
        start = int(starts[k])
        end, key = _find_end(text, start, len(text), separator)[0], 0
        for at in range(start, end):
            key = (key * 1_000_003 + text[at]) & (2**40 - 1)
        slot = (key * 1_000_003 >> 10) & (len(slots) - 1)
        while slots[slot] and not _is_same(text, start, end, spans, slots[slot] - 1):
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            spans[count, 0], spans[count, 1] = start, end
            slots[slot] = count = count + 1
        codes[k] = slots[slot] - 1
    return count


@step
def _is_same(text: Buffer, start: int, end: int, spans: Buffer, code: int) -> bool:
    other = spans[code, 0]
    if spans[code, 1] - other != end - start:
        return False
    difference = 0
    for k in range(end - start):
        difference |= text[start + k] ^ text[other + k]
    return not difference


def copy_texts(text: Buffer, spans: Buffer, out: Buffer) -> int:
    """Write cells without their quotes, and return the bytes written.

    A return follows each, since the line ends inside them become line feeds.
    """
    size = 0
    for k in range(spans.shape[0]):
        quotes = int(text[spans[k, 0]] == QUOTE)
        at = spans[k, 0] + quotes
        while at < spans[k, 1] - quotes:
            out[size] = LINE_FEED if text[at] == RETURN else text[at]
            size += text[at] != RETURN or ends_line(text, at)
            at += 1 + quotes * (text[at] == QUOTE)
        out[size] = RETURN
        size += 1
    return size


def read_numbers(
    text: Buffer,
    separator: int,
    starts: Buffer,
    top: int,
    bottom: int,
    values: Buffer,
    kinds: Buffer,
) -> None:
    """Note the kind of each cell in these rows, and its value if its mark is the decimal one.

    The results have a row for each column.
    """
    for row in range(max(top, 0), bottom):
        for column in range(starts.shape[1]):
            at = int(starts[row, column])
            if text[min(at + 1, len(text) - 1)] == separator and ZERO <= text[at] <= NINE:
                value, kind = float(text[at] - ZERO), PLAIN  # Many tables are mostly 0 and 1.
            else:
                value, kind = _read_cell(text, at, separator)
            values[column, row], kinds[column, row] = value, kind


@step
def _read_cell(text: Buffer, at: int, separator: int) -> tuple[float, int]:
    if text[at] == QUOTE:
        at, separator = at + 1, QUOTE
    value, whole_end, digits_end, end = read_decimal(
        text, at, POINT if separator == COMMA else COMMA
    )
    is_empty, has_exponent, first = end == at, end > digits_end, at + (text[at] < ZERO)
    while text[end] == SPACE and separator != SPACE:
        end += 1
    if separator == QUOTE:
        is_whole_cell = text[end] == QUOTE and text[end + 1] != QUOTE
    else:
        is_whole_cell = _ends_cell(text[end], separator)
    if not is_whole_cell or (math.isnan(value) and not is_empty):
        return value, ODD
    if digits_end == whole_end:
        is_code = value >= EXACT_BELOW or (text[at] == ZERO and whole_end > at + 1)
        return value, ODD if is_code else PLAIN
    is_unsure = (
        digits_end - whole_end == 4
        and 0 < whole_end - first <= 3
        and text[first] != ZERO
        and not has_exponent
    )
    if text[whole_end] == POINT:
        return value, UNSURE_POINT if is_unsure else WITH_POINT
    return value, UNSURE_COMMA if is_unsure else WITH_COMMA
