"""The compiled loops split and read cells as `csv` and `workflow.numbers` do."""

import csv
import io
import random

import numpy as np
import pandas as pd
import pytest

from widemargin.io import cell_array
from widemargin.io.cell_array import split_cells
from widemargin.io.columns import read_columns
from widemargin.workflow.numbers import readings

pytestmark = pytest.mark.usefixtures("either_way")


def split_with_csv(text, separator):
    """Each row that is not blank, under its first line; or the line of a fault."""
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows, line = {}, 1
    try:
        for row in reader:
            rows[line], line = row, reader.line_num + 1
    except csv.Error:
        return line
    return {line: row for line, row in rows.items() if "".join(row).strip()}


@pytest.mark.parametrize("separator", ",\t ")
def test_any_text_is_split_as_the_csv_module_splits_it(separator, monkeypatch):
    monkeypatch.setattr(cell_array, "BYTES_AT_ONCE", 9)
    pieces = [*'ab1é\xa0 \t,\n\r"', "\r\n", '""', f'{separator}"x,\r\n""y"{separator}', separator]
    choose = random.Random(0).choices
    for _ in range(500):
        text = "".join(choose(pieces, k=14)) + "\n"
        if isinstance(expected := split_with_csv(text, separator), int):
            with pytest.raises(ValueError, match=f"Line {expected} has a quotation mark"):
                split_cells(text.encode(), separator)
            continue
        cells, is_filled, places, lengths = split_cells(text.encode(), separator)
        rows = cells.tolist()
        assert {p: row[:n] for p, row, n in zip(places, rows, lengths, strict=True)} == expected
        assert is_filled.tolist() == [[bool(cell.strip()) for cell in row] for row in rows]


SPELLINGS = [
    *("", "0", "7", "-12", "+3", "1e3", "5 ", "NA", "-", "inf", "1e", "1-2", "x", "１２"),
    *("1.5", ".5", "2.", "0.123", "1.234", "-12.300", "1234.567", "1.234e2", "1.234.567", "."),
    *("1,5", ",5", "0,123", "1,234", "-999,999", "1,234.5", "1.234,5", "1 234", '5"', "1e-400"),
]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("decimal", ".,")
def test_any_two_spellings_read_as_they_do_in_python(decimal, quoting, monkeypatch):
    monkeypatch.setattr(cell_array, "CELLS_AT_ONCE", 1)
    columns = [[first] * 9 + [second] for first in SPELLINGS for second in SPELLINGS]
    csv.writer(text := io.StringIO(), quoting=quoting).writerows(zip(*columns, strict=True))
    cells = split_cells(text.getvalue().encode(), ",")[0]
    table = read_columns(
        cells, list(map(str, range(len(columns)))), pd.RangeIndex(10), (), decimal, ","
    )
    for column, (_, found) in zip(columns, table.items(), strict=True):
        if ways := readings(column):
            expected = ways[decimal] if len(ways) == 2 else next(iter(ways.values()))
            np.testing.assert_array_equal(found, expected, str(column))
        else:
            assert found.fillna("").tolist() == column


def test_a_table_past_the_limit_is_refused_before_it_is_padded():
    with pytest.raises(ValueError, match="more than the limit of 500,000,000 cells"):
        split_cells(b"1," * 25_000 + b"\n" + b"1\n" * 25_000, ",")
