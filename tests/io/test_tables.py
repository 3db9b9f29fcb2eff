import csv
import io
import math
from decimal import Decimal, localcontext

import numpy as np
import openpyxl
import pandas as pd
import pytest

from widemargin import read_table
from widemargin.io.tables import grids, parsing
from widemargin.workflow.numbers import read_number

ROWS = [
    ["id", "kind", "dose", "count"],
    ["a1", "héron", 1.5, 1200],
    ["a2", "gull, common", -0.25, 15],
    ["a3", "héron", "", 1234567],
    ["a4", "tern", 2500.75, 0],
]
CLEAN = pd.DataFrame(ROWS[1:], columns=ROWS[0]).assign(dose=[1.5, -0.25, np.nan, 2500.75])


def write(rows=ROWS, number=str, **dialect):
    text = io.StringIO()
    cells = [[cell if isinstance(cell, str) else number(cell) for cell in row] for row in rows]
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(cells)
    return text.getvalue()


def grouped(thousands, mark):
    return lambda value: f"{value:,}".translate(str.maketrans(",.", thousands + mark))


@pytest.fixture
def read(tmp_path):
    def run(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return run


def assert_clean(table, expected=CLEAN):
    pd.testing.assert_frame_equal(table.reset_index(drop=True), expected, check_exact=True)


FORMS = {
    "plain": write(),
    "tabs": write(delimiter="\t"),
    "bars": write(delimiter="|"),
    "spaces": write(delimiter=" ", quoting=csv.QUOTE_ALL),
    "semicolons": write(delimiter=";"),
    "decimal commas": write(delimiter=";", number=lambda x: str(x).replace(".", ",")),
    "quoted decimal commas": write(number=lambda x: str(x).replace(".", ",")),
    "thousands commas": write(number=grouped(",", ".")),
    "thousands points": write(delimiter=";", number=grouped(".", ",")),
    "thousands spaces": write(delimiter=";", number=grouped("\u202f", ",")),
    "minus signs": write().replace("-", "−"),
    "byte-order mark": write().encode("utf-8-sig"),
    "Excel's Unicode text": write(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "Windows line ends": write(lineterminator="\r\n"),
    "Mac line ends": write(lineterminator="\r"),
    "no last line end": write().rstrip(),
    "empty rows": write().replace("\na3", "\n\n  \n,,,\na3") + ",,,\n\n",
    "empty columns": write([["", *row, ""] for row in ROWS]),
    "spaces after commas": write().replace(",", ", ").replace(",  ", ", "),
    "a title": "Birds, 2024\n\n" + write(),
    "a padded title": "Birds,,,\nby,Ann,,\n,,,\n" + write(),
    "a separator line": "sep=;\n" + write(delimiter=";"),
    "group names above": ",,measured,\n" + write(),
    "units below": write([ROWS[0], ["", "", "mg", "(n)"], *ROWS[1:]]),
    "a total": write([*ROWS, ["Total", "", 2502, 1235782]]),
    "a footnote": write() + "\nCounted at dawn\n",
    "words for nothing": write().replace(",,", ",#DIV/0!,"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_gives_the_clean_table(read, form):
    assert_clean(read(FORMS[form]))


def test_rows_keep_their_place_in_the_file_and_skips_are_noted(read):
    table = read("Birds\n\n" + write([*ROWS, ["Total", "", 1, 1]]).replace("tern", '"te\nrn"'))
    assert (table.index.name, table.index.tolist()) == ("line", [4, 5, 6, 7])
    assert table.attrs["notes"] == [
        "Skipped 1 line above the table.",
        "Skipped line 9, which starts with 'Total'.",
    ]


def test_an_expected_name_tells_the_header_from_a_full_row_above_it(read):
    assert_clean(read("bird,bird,measured,measured\n" + write(), expected=["Kind"]))


def test_a_legacy_encoding_is_named_and_never_guessed(read):
    content = write().encode("cp1252")
    with pytest.raises(ValueError, match=r"table\.csv: Line 2 is not utf-8 .*--encoding"):
        read(content)
    assert_clean(read(content, encoding="windows-1252"))


def test_a_number_that_reads_both_ways_follows_the_file_or_is_asked_about(read):
    assert read("a;b\n1,234;0,5\n2;3\n")["a"].tolist() == [1.234, 2]
    assert read('a,b\n"1,234",0.5\n2,3\n')["a"].tolist() == [1234, 2]
    assert read("a,b\n1.234,5\n2,3\n")["a"].tolist() == [1.234, 2]
    with pytest.raises(ValueError, match=r"Line 3, in 'a': '1,234' could be 1234 or 1\.234"):
        read("a;b\n2;3\n1,234;5\n")
    assert read("a;b\n1.234;5\n2;3\n", decimal=",")["a"].tolist() == [1234, 2]


def test_ids_lose_nothing(read):
    table = read("a,b,c,d\n007,12345678901234567891,1_2,1.10\n8,1,3_4,1.1\n", as_text=["D"])
    assert table.iloc[0].tolist() == ["007", "12345678901234567891", "1_2", "1.10"]


def test_ids_that_are_padded_with_spaces_lose_nothing(read):
    table = read("id  ,code\n007 ,12345678901234567891 \n07  ,12345678901234567892 \n")
    assert table["id"].str.strip().tolist() == ["007", "07"]
    assert table["code"].nunique() == 2


@pytest.mark.filterwarnings("error")
def test_a_table_can_be_edited(read):
    table = read(write([range(200), [1, 1.5] * 100, [2, ""] * 100]))
    table.loc[2, "0"], table["new"] = 5, 6
    table.fillna({"1": 0}, inplace=True)
    assert table[["0", "1", "new"]].to_numpy().tolist() == [[5, 1.5, 6], [2, 0, 6]]


def test_samples_in_columns(read):
    table = read("Title\n" + write(list(zip(*ROWS, strict=True))), transpose=True)
    assert_clean(table)
    assert (table.index.name, table.index[0]) == ("column", 2)


def test_columns_without_names_or_with_the_same_name(read):
    assert read(write(ROWS[1:]), header=False).shape == (4, 4)
    assert read("a,,a\n1,2,3\n").columns.tolist() == ["a", "column 2", "a (2)"]
    assert read("a\tb\nr1\t1\t2\nr2\t3\t4\n")["b"].tolist() == [2, 4]
    assert read("body mass\n1\n2\n3\n")["body mass"].tolist() == [1, 2, 3]


def test_a_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "birds.XLSX"
    for row in [["Birds of the bay"], [], *ROWS]:
        book.active.append([None, *row])
    book.create_sheet("other").append(["x"])
    book["other"].append([1.234])
    book.save(path)
    assert_clean(read_table(path))
    assert read_table(path, sheet="other")["x"].tolist() == [1.234]
    assert list(read_table(path, expected=["X"])) == ["x"]
    with pytest.raises(ValueError, match="no sheet 'third', only 'Sheet', 'other'"):
        read_table(path, sheet="third")
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(ValueError, match=r"birds\.XLSX: .*damaged"):
        read_table(path)


@pytest.mark.parametrize(("cell", "value"), [("3.750", 3750), (3.751, 3.751)])
@pytest.mark.parametrize("decimal", [None, ","])
def test_a_sheets_point_groups_thousands_only_in_text(tmp_path, cell, value, decimal):
    book, path = openpyxl.Workbook(), tmp_path / "birds.xlsx"
    for row in ["bill", "mass"], ["39,1", cell]:
        book.active.append(row)
    book.save(path)
    assert read_table(path, decimal=decimal).iloc[0].tolist() == [39.1, value]


def test_a_chart_is_no_sheet(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "chart.xlsx"
    book.create_chartsheet("chart").add_chart(openpyxl.chart.BarChart())
    book.save(path)
    with pytest.raises(ValueError, match="no sheet 'chart', only 'Sheet'"):
        read_table(path, sheet="chart")
    del book["Sheet"]
    book.save(path)
    with pytest.raises(ValueError, match="no sheet of cells"):
        read_table(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "The file is empty"),
        ("a,b\n", "no rows of data"),
        ("a,b,c\n1,2,3\n4,5,5,6\n7,8,9\n", "Line 3 has 4 cells, but line 1 has 3"),
        ("a,b,c\n1,2,3\n7,8,9\n4,5", "Line 4 has 2 cells.*cut short"),
        ('a,b\n1,x\n2,"y\n3,z\n', "Line 3 has a quotation mark"),
        pytest.param(f"a,b\n1,{'x' * 200_000}\n", "A cell is too long", id="long cell"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "old or password-protected Excel"),
    ],
)
def test_a_broken_file_gets_its_place_and_cause(read, content, cause):
    with pytest.raises(ValueError, match=rf"table\.csv: .*{cause}"):
        read(content)


SPELLINGS = [
    *("", "0", "7", "-12", "+3", "1e3", "5 ", "NA", "-", "inf", "1e", "1-2", "1_2", "x", "１２"),
    *("1.5", ".5", "2.", "0.123", "1.234", "-12.300", "1234.567", "1.234e2", "1.234.567", "."),
    *("1,5", ",5", "0,123", "1,234", "-999,999", "1,234.5", "1.234,5", "1 234", '5"', "1e-400"),
]


@pytest.fixture(params=["whole", "in batches"])
def batches(request, monkeypatch):
    if request.param == "in batches":
        monkeypatch.setattr(parsing, "BYTES_AT_ONCE", 1)
        monkeypatch.setattr(parsing, "FEWEST_ROWS", 2)


@pytest.mark.parametrize("marks", [".,", ",."])
def test_a_column_of_any_two_spellings_is_read_as_its_cells_are(read, marks, batches):
    typed = [[first] * 4 + [second] for first in SPELLINGS for second in SPELLINGS]
    table = read(write(zip(*typed, strict=True), delimiter=";"), header=False, decimal=marks[0])
    typed = list(filter(any, typed))
    for column, (_, found) in zip(typed, table.items(), strict=True):
        ways = ([read_number(cell, mark) for cell in column] for mark in marks)
        if expected := next((way for way in ways if None not in way), None):
            np.testing.assert_array_equal(found, expected, str(column))
        else:
            assert found.fillna("").tolist() == column


@pytest.mark.parametrize(
    ("late", "expected"),
    [
        ("007", ["1"] * 30 + ["007"]),
        ("9007199254740993", ["1"] * 30 + ["9007199254740993"]),
        ("True", ["1"] * 30 + ["True"]),
        ("2,5", [1] * 30 + [2.5]),
        ("1.234,5", [1] * 30 + [1234.5]),
        ("1\x002", [1] * 30 + [12]),
    ],
)
def test_a_cell_far_below_the_first_rows_counts_for_its_whole_column(read, batches, late, expected):
    assert read("a;b\n" + "1;x\n" * 30 + f"{late};x\n")["a"].tolist() == expected


def test_a_late_decimal_comma_settles_what_early_points_mean(read, batches):
    assert set(read("a;b\n" + "1.250;1\n" * 30 + "1.250;0,5\n")["a"]) == {1250}
    assert set(read("a;b\n" + "1.250;1\n" * 30 + "1.250;0.5\n")["a"]) == {1.25}


def test_text_keeps_its_spelling_of_nothing(read, batches):
    table = read("a,b\nNA,18446744073709551615\n?,\nx,1\n")
    assert table["a"].tolist() == ["NA", "?", "x"]
    assert table["b"].isna().tolist() == [False, True, False]


@pytest.mark.parametrize(("separator", "empty"), [(",", ","), (" ", ' ""')])
def test_rows_may_end_in_any_number_of_empty_cells(read, batches, separator, empty):
    ends = [""] * 200 + [empty * (k % 7 * 40) + " " * (k % 2) for k in range(100)]
    rows = "".join(f"{k}{separator}{-k}{end}\n" for k, end in enumerate(ends))
    table = read(f"a{separator}b\n{rows}", expected=["a"])
    assert table.to_numpy().tolist() == [[k, -k] for k in range(300)]


@pytest.mark.parametrize("mark", ".,")
def test_numbers_are_rounded_as_python_rounds_them(read, mark):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=2000) * 10.0 ** rng.integers(-300, 300, 2000)).tolist()
    with localcontext(prec=1000):  # Halfway between two floats, the last digit decides.
        halves = [str((Decimal(x) + Decimal(math.nextafter(x, 0))) / 2) for x in values[:200]]
    texts = [*map(repr, values), *halves, *(text.replace("E", "1E") for text in halves), "5e-324"]
    table = read("a;b\n" + "".join(f"{text.replace('.', mark)};1\n" for text in texts))
    assert table["a"].tolist() == list(map(float, texts))


def test_a_table_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(grids, "MOST_CELLS", 1000)
    (file := tmp_path / "table.csv").write_text("1," * 50 + "\n" + "1\n" * 50)
    with pytest.raises(ValueError, match="more than the limit of 1,000 cells"):
        read_table(file)
