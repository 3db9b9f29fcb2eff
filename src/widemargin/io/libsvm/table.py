"""A LIBSVM data file as a table, with a column for the label and one for each index."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from widemargin.io.atomic import StrPath
from widemargin.io.libsvm.data import DataFile, pick_columns
from widemargin.io.libsvm.lines import LARGEST_INDEX, split_lines
from widemargin.workflow.numbers import EXACT_BELOW

LABEL = "label"
#: A table holds every zero, and its workflow makes several copies.
MOST_CELLS = 100_000_000
#: Bytes that are read to recognise the format.
HEAD = 1 << 16
_ROW = re.compile(rb"[-+.\deE]+(\s+qid:\S+)?\s+\d+:[-+.\deE]+(\s|$)")


def is_libsvm(content: bytes) -> bool:
    """Whether the first line that has more than a number starts with a label and a pair."""
    texts = split_lines(content[:HEAD])
    return bool(_ROW.match(next((text for text in texts if text.strip(b"-+.0123456789eE")), b"")))


def to_table(path: StrPath, content: bytes, expected: Collection[str]) -> pd.DataFrame:
    """An `expected` index that the file never uses is a column of zeros."""
    data = DataFile.parse(path, split_lines(content))
    named = [int(name) for name in expected if name.isdecimal() and int(name) <= LARGEST_INDEX]
    indices = np.union1d(data.X.indices, np.array(named, np.int64))
    if len(data.y) * len(indices) > MOST_CELLS:
        raise ValueError(
            f"{path} has {len(data.y):,} rows of {len(indices):,} features, past the limit of "
            f"{MOST_CELLS:,} cells for a table. widemargin svm-train keeps the rows sparse."
        )
    places = pd.Index(data.line_numbers, name="line")
    table = pd.DataFrame(pick_columns(data.X, indices).toarray(), places, list(map(str, indices)))
    is_whole = (data.y % 1 == 0).all() and np.abs(data.y).max() < EXACT_BELOW
    table.insert(0, LABEL, data.y.astype(np.int64) if is_whole else data.y)
    table.attrs |= {"notes": [], "target": LABEL}
    return table
