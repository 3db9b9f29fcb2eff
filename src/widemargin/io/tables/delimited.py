"""A delimited text file as rows: its encoding, its separator, and where each row ends."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import compress, islice, pairwise, repeat

import numpy as np
import webencodings

from widemargin.arrays import Indices
from widemargin.io.tables.grids import HEAD_ROWS, Grid, check_size, is_filled, reader_of
from widemargin.workflow.text import quote

#: In order of preference: commas also turn up inside numbers, and spaces inside anything.
SEPARATORS = "\t;|, "


def read_delimited(content: bytes, encoding: str) -> Grid:
    text = _decode(content, encoding)
    lines = text.split("\n")
    separator = _find_separator(list(islice(filter(str.strip, lines), HEAD_ROWS)))
    measure = _measure_quoted if '"' in text or separator == " " else _measure_plain
    rows, places, lengths = measure(lines, separator)
    kept, width = lengths > 0, int(lengths.max())
    rows = list(compress(rows, kept.tolist()))
    check_size(len(rows), width)
    return Grid(rows, places[kept], lengths[kept], width, separator, "line")


def _decode(content: bytes, encoding: str) -> str:
    """The text, with every line end as a line feed."""
    try:
        text = webencodings.decode(content, encoding, errors="strict")[0]
    except LookupError:
        raise ValueError(f"There is no encoding named {quote(encoding)}.") from None
    except UnicodeDecodeError as error:
        line = len((error.object[: error.start] + b".").splitlines())
        raise ValueError(
            f"Line {line} is not {error.encoding} text. Save the file as CSV UTF-8, or name its "
            "encoding, as in --encoding windows-1252."
        ) from None
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)


def _find_separator(head: list[str]) -> str:
    """The separator that splits the most rows into the same number of cells."""
    present = [one for one in SEPARATORS if any(one in line for line in head)]
    if present == [","]:
        return ","

    def agreement(separator: str) -> float:
        if separator not in present:
            return 0
        lengths: Counter[int] = Counter()
        with suppress(csv.Error):
            for row in csv.reader(head, delimiter=separator, skipinitialspace=True):
                lengths[len(row)] += 1
        return max((count for length, count in lengths.items() if length > 1), default=0)

    best = max(SEPARATORS[:-1], key=agreement)
    is_spaced = agreement(" ") >= len(head) - 1 > 1 and agreement(best) <= len(head) / 2
    return " " if is_spaced else best


def _measure_plain(lines: list[str], separator: str) -> tuple[list[str], Indices, Indices]:
    """Each row, the line on which it starts, and its count of cells, or 0 if all are empty."""
    lengths = 1 + np.fromiter(map(str.count, lines, repeat(separator)), int, len(lines))
    has_value = np.fromiter(map(re.compile(rf"[^\s{separator}]").search, lines), bool, len(lines))
    return lines, 1 + np.arange(len(lines)), lengths * has_value


def _measure_quoted(lines: list[str], separator: str) -> tuple[list[str], Indices, Indices]:
    """The same, where a separator or a line end may stand inside a cell."""
    reader, bounds, lengths = reader_of(lines, separator), [0], []
    try:
        for cells in reader:
            bounds.append(reader.line_num)
            lengths.append(len(cells) if is_filled(cells) else 0)
    except csv.Error as error:
        line = bounds[-1] + 1
        raise ValueError(f"Line {line} has a quotation mark out of place ({error}).") from None
    if len(lengths) < len(lines):
        lines = ["\n".join(lines[start:stop]) for start, stop in pairwise(bounds)]
    return lines, 1 + np.array(bounds[:-1]), np.array(lengths)
