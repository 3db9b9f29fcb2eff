"""Fitted preprocessing: one plain record that prediction, the model file and exports all read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from widemargin.arrays import Floats, Indices, Mask
from widemargin.workflow.cells import BLANK, Cells, Values, read_numbers
from widemargin.workflow.names import find_columns, with_text_names
from widemargin.workflow.text import locate, read_categories

#: Only a column's commonest categories get a feature, which bounds the width of the matrix.
MOST_CATEGORIES = 100


@dataclass(frozen=True)
class Encoding:
    """A column of categories, as a feature of 0 or 1 for each of `categories`."""

    column: str
    categories: tuple[str, ...]
    #: Categories that the fit saw but gave no feature. Like unseen ones, they are all zeros.
    others: tuple[str, ...]
    #: What an empty cell counts as.
    fill: str

    @classmethod
    def fit(cls, column: str, values: pd.Categorical) -> "Encoding":
        counts = np.bincount(values.codes[values.codes >= 0])
        commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        names = values.categories[commonest].tolist()
        kept, others = sorted(names[:MOST_CATEGORIES]), sorted(names[MOST_CATEGORIES:])
        return cls(column, tuple(kept), tuple(others), BLANK if BLANK in names else names[0])

    def positions(self, values: pd.Categorical) -> Indices:
        """Each cell's place among `categories` and then `others`, or -1 if it is unseen."""
        lookup = locate([*values.categories, self.fill], self.categories + self.others)
        return np.array(lookup)[values.codes]

    def apply(self, values: pd.Categorical) -> Mask:
        return self.positions(values)[:, None] == np.arange(len(self.categories))

    def keep(self, wanted: Mask) -> "Encoding":
        kept, dropped = (tuple(compress(self.categories, mask)) for mask in (wanted, ~wanted))
        return replace(self, categories=kept, others=self.others + dropped)


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """Turns a table into features: (number or fill − centre) / scale, and then each encoding's."""

    number_columns: tuple[str, ...]
    fills: Floats
    centres: Floats
    scales: Floats
    encodings: tuple[Encoding, ...]

    @classmethod
    def fit(cls, cells: Cells) -> "Preprocessing":
        """Fill with medians and commonest categories, and scale to unit variance."""
        numbers, empty = cells.numbers, np.isnan(cells.numbers)
        fills = np.median(numbers, axis=0)
        for column in np.flatnonzero(empty.any(axis=0)):
            known = numbers[~empty[:, column], column]
            fills[column] = np.median(known) if len(known) else 0.0
        # Measured from the median, a constant column has a spread of exactly 0.
        offsets = np.where(empty, 0.0, numbers - fills)
        sizes = np.abs(offsets).max(axis=0)  # The squares of tiny numbers would underflow.
        spreads = sizes * (offsets / np.where(sizes > 0, sizes, 1.0)).std(axis=0)
        encodings = tuple(
            Encoding.fit(name, values)
            for name, values in cells.categories.items()
            if values.notna().any()
        )
        centres, scales = fills + offsets.mean(axis=0), np.where(spreads > 0, spreads, 1.0)
        return cls(cells.number_columns, fills, centres, scales, encodings)

    @property
    def columns(self) -> list[str]:
        """The columns that a table must have."""
        return [*self.number_columns, *(encoding.column for encoding in self.encodings)]

    @property
    def features(self) -> list[tuple[str, str | None]]:
        """Each feature's column and, unless it is a number, its category."""
        indicators = [(e.column, category) for e in self.encodings for category in e.categories]
        return [*((name, None) for name in self.number_columns), *indicators]

    @property
    def feature_names(self) -> list[str]:
        return [name if value is None else f"{name} = {value}" for name, value in self.features]

    def keep(self, wanted: Mask) -> "Preprocessing":
        """The record that makes only these features, and needs only their columns."""
        sizes = [len(self.number_columns), *(len(e.categories) for e in self.encodings)]
        numbers, *masks = np.split(wanted, np.cumsum(sizes)[:-1])
        return Preprocessing(
            tuple(compress(self.number_columns, numbers)),
            self.fills[numbers],
            self.centres[numbers],
            self.scales[numbers],
            tuple(e.keep(m) for e, m in zip(self.encodings, masks, strict=True) if m.any()),
        )

    def read(self, table: pd.DataFrame, unused: Sequence[str] = ()) -> Cells:
        """Take the columns by name. Those named in `unused` are never taken for one of them."""
        table = with_text_names(table)
        found = dict(zip(self.columns, find_columns(table, self.columns, unused), strict=True))
        columns: dict[str, Values] = {n: read_numbers(table[found[n]]) for n in self.number_columns}
        columns |= {e.column: read_categories(table[found[e.column]])[0] for e in self.encodings}
        return Cells.of(columns, len(table))

    def apply(self, cells: Cells) -> Floats:
        numbers = cells.numbers
        if cells.number_columns != self.number_columns:
            numbers = numbers[:, pd.Index(cells.number_columns).get_indexer(self.number_columns)]
        scaled = (np.where(np.isnan(numbers), self.fills, numbers) - self.centres) / self.scales
        return np.hstack([scaled, *(e.apply(cells.categories[e.column]) for e in self.encodings)])

    def count_unseen(self, cells: Cells) -> dict[str, dict[str, int]]:
        """For each column that has categories which the fit never saw, the rows of each."""
        unseen = {}
        for encoding in self.encodings:
            values = cells.categories[encoding.column]
            if len(new := values[encoding.positions(values) < 0].remove_unused_categories()):
                unseen[encoding.column] = {k: int(n) for k, n in new.value_counts().items()}
        return unseen
