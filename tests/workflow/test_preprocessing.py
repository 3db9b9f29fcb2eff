import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from widemargin.workflow.cells import Cells, read_column
from widemargin.workflow.preprocessing import Preprocessing
from widemargin.workflow.selection import select_features
from widemargin.workflow.targets import Target

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(RANDOM.normal(5, 3, (40, 2)), columns=["Body mass", "length"]).assign(
    site=RANDOM.choice(["north", "south", "west"], 40, p=[0.2, 0.6, 0.2])
)
TABLE = TABLE.mask(RANDOM.random(TABLE.shape) < 0.1)


def fit(table):
    return Preprocessing.fit(Cells.of({k: read_column(v)[0] for k, v in table.items()}, len(table)))


def transform(record, table):
    return record.apply(record.read(table))


def test_it_equals_scikit_learns_transformers():
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    texts = make_pipeline(
        SimpleImputer(strategy="most_frequent"), OneHotEncoder(sparse_output=False)
    )
    parts = [
        steps.fit(TABLE.iloc[:30, columns]).transform(TABLE.iloc[:, columns])
        for steps, columns in ((numbers, [0, 1]), (texts, [2]))
    ]
    np.testing.assert_allclose(transform(fit(TABLE[:30]), TABLE), np.hstack(parts), atol=1e-12)


@pytest.mark.parametrize("unit", [1e-170, 1e140])
def test_a_columns_unit_changes_nothing(unit):
    table = TABLE.assign(length=TABLE.length * unit)
    np.testing.assert_allclose(transform(fit(table), table), transform(fit(TABLE), TABLE))


def test_columns_are_matched_by_name_and_a_missing_one_is_named():
    record = fit(TABLE)
    other = TABLE.iloc[:, ::-1].rename(columns={"Body mass": "body_mass "}).assign(extra=1)
    np.testing.assert_array_equal(transform(record, other), transform(record, TABLE))
    with pytest.raises(ValueError, match=r"no column 'length'\. The nearest name is 'lenght'"):
        record.read(TABLE.rename(columns={"length": "lenght"}))


def test_a_column_that_the_fit_knew_apart_never_stands_in_for_another():
    with pytest.raises(ValueError, match="no column 'length'"):
        fit(TABLE).read(TABLE.rename(columns={"length": "LENGTH"}), unused=["LENGTH"])


def test_an_unseen_category_is_all_zeros_and_counted():
    record, new = fit(TABLE), TABLE[:4].assign(site=["east", "East", " WEST", None])
    assert transform(record, new)[:, 2:].tolist() == [[0, 0, 0], [0, 0, 0], [0, 0, 1], [0, 1, 0]]
    assert record.count_unseen(record.read(new)) == {"site": {"east": 2}}


def test_a_narrowed_record_makes_the_same_features_from_fewer_columns():
    record, wanted = fit(TABLE), np.array([False, True, True, False, True])
    narrow, fewer = record.keep(wanted), TABLE.drop(columns="Body mass")
    np.testing.assert_array_equal(transform(narrow, fewer), transform(record, TABLE)[:, wanted])
    assert narrow.feature_names == ["length", "site = north", "site = west"]
    assert narrow.count_unseen(narrow.read(fewer)) == {}


def test_a_column_that_is_constant_or_empty_in_a_fold_stays_small():
    record = fit(pd.DataFrame({"a": [0.1] * 7, "b": np.nan}))
    assert transform(record, pd.DataFrame({"a": [0.1], "b": [np.nan]})).tolist() == [[0, 0]]
    assert record.scales.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("classes", "statistic"), [(np.arange(3), f_classif), (None, f_regression)]
)
def test_selection_follows_the_f_statistic(classes, statistic):
    X, y = RANDOM.normal(size=(30, 200)), RANDOM.choice(3, 30, p=[0.2, 0.3, 0.5])
    expected = SelectKBest(statistic, k=9).fit(X, y).get_support()
    np.testing.assert_array_equal(select_features(X, Target("y", y, classes), 9), expected)
