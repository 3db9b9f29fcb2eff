"""A table's cells as places in its text, so that only those that are asked for become strings."""

import csv
import io
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Floats, Indices, Mask, split_range
from widemargin.io.scanning import cells as loops
from widemargin.io.scanning.running import runnable
from widemargin.threads import Workers

#: A thread's task is this many bytes to split, or cells to read, which stay in its cache.
BYTES_AT_ONCE, CELLS_AT_ONCE = 1 << 19, 1 << 16
#: Cells that a table may have, empty ones included. They take about 25 bytes each to read.
MOST_CELLS = 500_000_000


@dataclass(frozen=True, eq=False)
class CellArray:
    """It is indexed like `starts`, which holds where each cell begins in `text`."""

    text: bytes
    separator: str
    starts: NDArray[Any]

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: Any) -> "CellArray":
        return CellArray(self.text, self.separator, self.starts[index])

    def transpose(self) -> "CellArray":
        return CellArray(self.text, self.separator, self.starts.T)

    def tolist(self) -> Any:
        codes, texts = self.factorize()
        return np.array(texts, object)[codes.ravel()].reshape(codes.shape).tolist()

    def factorize(self) -> tuple[Indices, list[str]]:
        """Each cell's position in a list of texts, which has each spelling once."""
        n = self.starts.size
        slots = np.zeros(2 << n.bit_length(), np.int32)
        codes, spans = np.empty(n, np.int64), np.empty((n, 2), np.int64)
        arrays = self.starts.astype(np.int64).ravel(), slots, codes, spans
        text, separator = self._source()
        spans = spans[: runnable(loops.number_spellings)(text, separator, *arrays)]
        out = np.empty((spans[:, 1] - spans[:, 0]).sum() + len(spans), np.uint8)
        size = runnable(loops.copy_texts)(text, spans, out)
        texts = str(out.data[:size], "utf-8").split("\r")[:-1]
        return codes.reshape(self.starts.shape), texts

    def read_numbers(self) -> tuple[Floats, NDArray[np.uint8]]:
        """The values and the kinds that `scanning.cells` gives, with a row for each column."""
        shape, read = self.starts.shape, runnable(loops.read_numbers)
        starts = np.ascontiguousarray(self.starts)
        values, kinds = np.empty(shape[::-1]), np.empty(shape[::-1], np.uint8)

        def read_rows(rows: slice) -> None:
            read(*self._source(), starts, rows.start, rows.stop, values, kinds)

        Workers(None).share(read_rows, split_range(shape[0], 8 + CELLS_AT_ONCE // shape[1]))
        return values, kinds

    def _source(self) -> tuple[NDArray[np.uint8], int]:
        return np.frombuffer(self.text, np.uint8), ord(self.separator)


class _Part(NamedTuple):
    """The rows of a stretch of the text, with their cells end to end."""

    starts: NDArray[Any]
    fills: NDArray[Any]
    lines: NDArray[Any]
    lengths: NDArray[Any]
    n_lines: int
    #: Where the row starts that has a quotation mark out of place.
    fault: int | None


def split_cells(text: bytes, separator: str) -> tuple[CellArray, Mask, Indices, Indices]:
    """The rows that are not empty, as `Grid` holds them: cells, is_filled, places and lengths."""
    parts = _split_parts(text, separator)
    firsts = np.cumsum([1] + [part.n_lines for part in parts])
    places = np.concatenate([part.lines + firsts[k] for k, part in enumerate(parts)])
    lengths = np.concatenate([part.lengths for part in parts], dtype=np.int64)
    shape = len(lengths), int(lengths.max(initial=0))
    check_size(shape[0] * shape[1])
    starts = _stack([part.starts for part in parts], parts, shape, len(text) - 1)
    fills = _stack([part.fills for part in parts], parts, shape, loops.EMPTY)
    cells = CellArray(text, separator, starts)
    if fills.max(initial=0) == loops.PERHAPS_FILLED:
        codes, texts = cells[(unsure := fills == loops.PERHAPS_FILLED)].factorize()
        fills[unsure] = np.array([not text.isspace() for text in texts])[codes]
        if not (kept := fills.any(axis=1)).all():
            cells, fills, places, lengths = cells[kept], fills[kept], places[kept], lengths[kept]
    return cells, fills.view(bool), places, lengths


def check_size(n_cells: int) -> None:
    if n_cells > MOST_CELLS:
        raise ValueError(f"The table has more than the limit of {MOST_CELLS:,} cells.")


def _split_parts(text: bytes, separator: str) -> list[_Part]:
    split = runnable(loops.split_rows, len(text))
    place = np.uint32 if len(text) < 2**32 else np.int64

    def split_part(span: tuple[int, int]) -> _Part:
        size = span[1] - span[0]
        arrays = [np.empty(size, dtype) for dtype in (place, np.uint8, place, place)]
        source = np.frombuffer(text, np.uint8)
        at, n_lines, n_rows, n_cells = split(source, *span, ord(separator), *arrays)
        counts = n_cells, n_cells, n_rows, n_rows
        starts, fills, lines, lengths = (a[:n].copy() for a, n in zip(arrays, counts, strict=True))
        return _Part(starts, fills, lines, lengths, n_lines, at if at < span[1] else None)

    cuts = [0]
    while cuts[-1] < len(text):
        cuts.append(text.find(b"\n", cuts[-1] + BYTES_AT_ONCE) + 1 or len(text))
    parts = Workers(None).share(split_part, list(pairwise(cuts)))
    if all(part.fault is None for part in parts):
        return parts
    whole = split_part((0, len(text)))  # A cut may have fallen between a cell's quotes.
    if whole.fault is not None:
        cause = _describe_fault(text[whole.fault :], separator)
        raise ValueError(f"Line {whole.n_lines + 1} has a quotation mark out of place ({cause}).")
    return [whole]


def lines_of(text: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(text), "utf-8")


def _describe_fault(text: bytes, separator: str) -> csv.Error | None:
    try:
        next(csv.reader(lines_of(text), delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        return error
    return None


def _stack(
    flats: list[NDArray[Any]], parts: list[_Part], shape: tuple[int, int], filler: int
) -> NDArray[Any]:
    """The parts' rows as one rectangle, where short ones end in `filler`."""
    whole, top = np.empty(shape, flats[0].dtype), 0
    for flat, part in zip(flats, parts, strict=True):
        rows, top = whole[top : top + len(part.lengths)], top + len(part.lengths)
        if len(flat) == rows.size:
            rows[:] = flat.reshape(rows.shape)
        else:
            rows[:] = filler
            rows[np.arange(shape[1]) < part.lengths[:, None]] = flat
    return whole
