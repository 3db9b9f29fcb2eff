"""A table model's graph must fill, scale and encode as the model does."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.runtime import assert_agrees, input_type, run
from widemargin import to_onnx
from widemargin.workflow import preprocessing
from widemargin.workflow.model import TableModel

SITES = ["New York", "Zürich", "Straße", "a.b (c)+", "Na", "3", "AA", "etc."]


def patients(n_rows=160, seed=0):
    rng = np.random.default_rng(seed)
    site = rng.integers(len(SITES) + 3, size=n_rows).clip(max=len(SITES)) % len(SITES)
    table = pd.DataFrame(
        {
            "age": rng.integers(20, 90, n_rows).astype(float),
            "site": np.array(SITES, object)[site],
            "dose (mg)": rng.integers(1, 64, n_rows) / 64,
            "genotype": rng.choice(["AA", "Aa", "aa"], n_rows),
        }
    )
    signal = table["age"] / 20 + 3 * table["dose (mg)"] + site % 3 + (table["genotype"] == "Aa")
    return table.mask(rng.random(table.shape) < 0.1), signal


def fitted(table, signal, task="classification", kernel="rbf", **options):
    y = signal if task == "regression" else pd.qcut(signal, 3, ["low", "mid", "high"]).astype(str)
    gamma = 0.2 if kernel != "linear" else None
    return TableModel(task, kernel=kernel, C=1.0, gamma=gamma, **options).fit(table, y)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_numbers_categories_and_empty_cells(task, kernel):
    model = fitted(*patients(), task, kernel)
    exported = to_onnx(model)
    assert input_type(exported) is np.float32
    assert_agrees(exported, model, patients(seed=1)[0])


@pytest.mark.parametrize("columns", [["age"], ["site", "genotype"]])
def test_columns_of_one_kind(columns):
    table, signal = patients()
    model = fitted(table[columns], signal)
    assert_agrees(to_onnx(model), model, table)


def test_only_the_selected_columns_are_inputs():
    table, signal = patients()
    model = fitted(table, signal, select=3)
    exported = to_onnx(model)
    assert [one.name for one in exported.graph.input] == model.feature_names_in_.tolist()
    assert len(exported.graph.input) < table.shape[1]
    assert_agrees(exported, model, table)


def test_a_category_too_rare_for_a_feature(monkeypatch):
    monkeypatch.setattr(preprocessing, "MOST_CATEGORIES", 2)
    model = fitted(*patients())
    assert_agrees(to_onnx(model), model, patients(seed=1)[0])


def test_categories_are_matched_however_they_are_typed():
    model = fitted(*patients())
    spellings = [" new  york ", "NEW\xa0YORK.", "ZÜRICH", "Zu\u0308rich", "STRASSE", "straße"]
    spellings += ["A.B (C)+", "axb (c)", "NA", " ? ", "nA", "3.0", "3.", "30", "aa", "ETC", "Paris"]
    rows = pd.DataFrame({"age": 50.0, "dose (mg)": 0.5, "site": spellings})
    exported = to_onnx(model)
    for genotype in ("AA", "Aa ", "aa", "aA"):
        assert_agrees(exported, model, rows.assign(genotype=genotype))


def test_a_column_of_timestamps_makes_the_numbers_float64():
    table, signal = patients()
    table["age"] += 1.7e9
    model = fitted(table, signal)
    exported = to_onnx(model)
    assert input_type(exported) is np.float64
    assert_agrees(exported, model, table)


def test_columns_may_have_the_names_that_the_graph_uses():
    table, signal = patients()
    table.columns = ["prediction", "decision", "Concat_0", "constant_3"]
    model = fitted(table, signal)
    found = run(to_onnx(model), table)
    assert list(found) == ["prediction_", "probabilities", "decision_"]
    assert_allclose(found["decision_"], model.decision_function(table))
