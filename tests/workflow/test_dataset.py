import numpy as np
import pandas as pd
import pytest

from widemargin.workflow.dataset import prepare

N = 60
RANDOM = np.random.default_rng(0)
LABELS = np.repeat(["ALL", "AML"], N // 2)
TABLE = pd.DataFrame({"a": RANDOM.normal(size=N), "b": RANDOM.normal(size=N), "y": LABELS})


def with_cell(column, row, value):
    cells = pd.Series(column, dtype=object).copy()
    cells[row] = value
    return cells


@pytest.mark.parametrize("spelling", ["ALL ", " all", "All.", "ＡＬＬ"])
def test_a_label_in_another_spelling_is_no_third_class(spelling):
    data = prepare(TABLE.assign(y=with_cell(LABELS, 3, spelling)), "y")
    assert data.target.values.tolist() == LABELS.tolist()
    assert data.notes == [f"In 'y', read {spelling!r} as 'ALL'."]


@pytest.mark.parametrize(
    "labels",
    [["AA", "Aa", "aa"], ["+", "-"], ["None", "some"], [2, 10], [False, True], ["01", "02"]],
)
def test_labels_that_differ_stay_as_they_are(labels):
    assert prepare(TABLE.assign(y=np.resize(labels, N)), "y").target.classes.tolist() == labels


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", np.arange(N) + 101, "id"),
        ("n", np.arange(N)[::-1], "id"),
        ("n", np.cumsum(RANDOM.integers(1, 9, N)), "id"),
        ("n", RANDOM.permutation(N), "id"),
        ("Sample No.", RANDOM.permutation(5000)[:N], "id"),
        ("PatientID", np.arange(N) // 3, "id"),
        ("who", [f"S{k}" for k in range(N)], "id"),
        ("remark", [f"word {k % 40}" for k in range(N)], "text"),
        ("seen", pd.date_range("2024", periods=N), "date"),
        ("site", "north", "constant"),
        ("dose", with_cell(np.full(N, 0.1), 2, None), "constant"),
        ("blank", np.nan, "empty"),
        ("copy", LABELS, "leak"),
        ("code", with_cell(np.repeat([7, 3], N // 2), 5, None), "leak"),
        ("subtype", np.repeat(["B", "T", "M1", "M2"], N // 4), "leak"),
    ],
)
def test_a_column_that_would_mislead_is_left_out_and_named(name, values, reason):
    table = TABLE.assign(**{name: values})
    data = prepare(table, "y")
    assert data.left_out == {name: reason}
    assert any(note.startswith(f"Left out {name!r}") for note in data.notes)
    assert prepare(table, "y", keep=[name]).left_out == {}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("reads", RANDOM.permutation(10**6)[:N]),
        ("ID1", RANDOM.permutation(10**6)[:N]),
        ("uric acid", RANDOM.permutation(1000)[:N]),
        ("marker", (LABELS == "ALL") + RANDOM.uniform(0, 0.5, N)),
        ("symptom", with_cell((LABELS == "ALL") * 1, slice(0, 3), 0)),
        ("site id", np.arange(N) % 4),
    ],
)
def test_a_real_measurement_stays_however_telling(name, values):
    assert prepare(pd.concat([pd.Series(values, name=name), TABLE], axis=1), "y").left_out == {}


def test_a_quantity_on_another_scale_is_a_leak():
    price = RANDOM.uniform(1, 9, N)
    table = TABLE.assign(
        y=price, cents=(100 * price).round(), log=np.log(price), near=price + TABLE.a / 2
    )
    assert prepare(table, "y").left_out == {"cents": "leak", "log": "leak"}


@pytest.mark.parametrize(
    ("values", "task", "found"),
    [
        (np.arange(N) % 3, None, "classification"),
        (np.arange(N) % 2 / 2, None, "classification"),
        (np.arange(N) % 3 / 2, None, "regression"),
        (np.arange(N) % 20, None, "regression"),
        (np.arange(N) % 20, "classification", "classification"),
        (np.arange(N) % 3, "regression", "regression"),
    ],
)
def test_the_task_follows_the_target_unless_it_is_given(values, task, found):
    assert prepare(TABLE.assign(y=values), "y", task).target.task == found


def test_rows_with_no_label_or_a_lone_one_are_set_aside_and_counted():
    data = prepare(TABLE.assign(y=with_cell(LABELS, [0, 1, 2, 3], [None, " ", "NA", "AL"])), "y")
    assert (data.rows_set_aside, data.target.counts.tolist()) == (4, [26, 30])
    assert data.notes[0] == "Set aside 3 rows with no 'y'."
    assert "fewer than 3 rows of 'AL'" in data.notes[1]


@pytest.mark.parametrize("typed", ["{} mg", "${}", "{}%", " {} "])
def test_numbers_that_are_typed_with_a_unit_are_numbers(typed):
    doses = RANDOM.uniform(1, 9, N).round(2)
    data = prepare(TABLE.assign(dose=with_cell([typed.format(x) for x in doses], 0, "n/a")), "y")
    np.testing.assert_array_equal(data.cells.numbers[:, -1], [np.nan, *doses[1:]])


def test_a_few_numbers_and_a_word_are_categories():
    data = prepare(TABLE.assign(children=np.resize(["0", "1", "2", "3+"], N)), "y")
    assert data.cells.categories["children"].categories.tolist() == ["0", "1", "2", "3+"]


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (
            TABLE.assign(a=with_cell(TABLE.a, 7, "<0.01")),
            {},
            "Row 7, in 'a': '<0.01' is not a number",
        ),
        (TABLE.assign(a=with_cell(TABLE.a, 7, np.inf)), {}, "Row 7, in 'a': inf is too large"),
        (TABLE.assign(y="ALL"), {}, "only one value, 'ALL'"),
        (TABLE.assign(y=None), {}, "has no values"),
        (TABLE.assign(y=[f"S{k}" for k in range(N)]), {}, "too many to be classes"),
        (TABLE, {"task": "regression"}, "Row 0, in 'y': 'ALL' is not a number"),
        (TABLE, {"ignore": "a,b"}, "no column to predict 'y' from"),
        (TABLE, {"ignore": ["y"]}, "is the target"),
        (TABLE.assign(weight=1), {"ignore": ["wieght"]}, "The nearest name is 'weight'"),
        (
            TABLE.assign(g=with_cell(np.arange(N), 4, None)),
            {"group": "g"},
            "Row 4, .*needs a group",
        ),
        (TABLE.iloc[27:33], {}, "Only 6 rows"),
        (TABLE.set_axis(["a", "a", "y"], axis=1), {}, "More than one column is named 'a'"),
    ],
)
def test_a_mistake_is_named(table, options, cause):
    with pytest.raises(ValueError, match=cause):
        prepare(table, "y", **options)


def test_the_callers_table_is_untouched():
    table = TABLE.assign(y=with_cell(LABELS, 3, "all"), a=with_cell(TABLE.a, 1, None))
    before = table.copy()
    prepare(table, " Y ")
    pd.testing.assert_frame_equal(table, before)
