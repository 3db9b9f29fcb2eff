import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_diabetes, make_circles, make_classification

from benchmarks import datasets, tables
from widemargin import TableModel, fit_table
from widemargin.workflow import findings, tuning, validation
from widemargin.workflow.folds import sample_rows
from widemargin.workflow.targets import Target

FIXED = {"kernel": "linear", "C": 1.0}
needs_data = pytest.mark.skipif(not datasets.SHARED.exists(), reason="needs the public data sets")


def frame(X, y):
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def noise(rows, columns, seed=0):
    return frame(np.random.default_rng(seed).normal(size=(rows, columns)), np.arange(rows) % 2)


@pytest.fixture
def one_round(monkeypatch):
    monkeypatch.setattr(validation, "MOST_ROUNDS", 1)


def test_each_held_out_prediction_is_that_of_a_model_that_never_saw_its_row(one_round):
    table = frame(*make_classification(70, 8, weights=[0.7], flip_y=0.1, random_state=0))
    table = table.assign(site=np.resize(["a", "b", "c", None], 70), x0=table.x0.mask(table.x1 > 1))
    study = fit_table(table, "y", select=4)
    X, y, [held_out] = table.drop(columns="y"), table.y, study.rounds
    for train, test in validation.Plan.of(study.data.target, None, 0).rounds[0]:
        model = clone(study.model).fit(X.iloc[train], y.iloc[train])
        np.testing.assert_array_equal(held_out.predictions[test], model.predict(X.iloc[test]))
        np.testing.assert_allclose(held_out.probabilities[test], model.predict_proba(X.iloc[test]))
    assert study.score.metric == "balanced_accuracy"


def test_features_picked_from_noise_score_at_chance_inside_and_out(one_round):
    studies = [
        fit_table(noise(40, 1000, seed), "y", select=20, kernel="linear") for seed in range(8)
    ]
    assert np.mean([study.score.value for study in studies]) == pytest.approx(0.5, abs=0.1)
    # Features picked on all of a search's rows would give it about 95%.
    assert np.mean([study.tuning.searches["linear"].best_score_ for study in studies]) < 0.7


def test_thousands_of_correlated_genes_get_a_live_kernel_and_a_ranking(one_round):
    table = noise(40, 2000)
    table.iloc[:, :100] += 2.0 * table[["y"]].to_numpy()
    study = fit_table(table, "y", kernel="rbf")
    assert study.score.value > 0.9
    assert study.model.estimator_.gamma < 1e-2
    X = study.model.preprocessing_.apply(study.data.cells)
    leaders = findings.leading_features(study, X, 20)
    assert all(int(feature.name[1:]) < 100 and feature.towards == 1 for feature in leaders)


def test_a_category_points_the_way_that_rows_go_when_they_move_into_it(one_round):
    table = noise(60, 1).assign(sex=["f", "m"] * 30)
    study = fit_table(table.assign(y=table.x0 + 4 * table.y), "y", kernel="rbf", C=10, gamma=1.0)
    features = findings.leading_features(
        study, study.model.preprocessing_.apply(study.data.cells), 3
    )
    towards = {feature.name: feature.towards for feature in features}
    assert (towards["sex = f"], towards["sex = m"]) == ("lower", "higher")


def test_the_kernel_follows_the_shape_of_the_data(one_round):
    rings = frame(*make_circles(80, noise=0.05, factor=0.4, random_state=0))
    assert fit_table(rings, "y").model.estimator_.kernel == "rbf"
    assert (
        fit_table(rings.assign(x0=rings.x0 + 9 * rings.y), "y").model.estimator_.kernel == "linear"
    )


def test_samples_of_one_patient_stay_in_one_fold(one_round):
    patients = noise(30, 20).rename_axis("patient").reset_index()
    table = patients.loc[patients.index.repeat(4)]
    mixed = fit_table(table, "y", kernel="rbf", C=100)
    assert mixed.score.value > 0.9
    assert "--group 'patient'" in str(mixed)
    assert fit_table(table, "y", kernel="rbf", C=100, group="patient").score.value < 0.7


def test_a_regression_does_not_depend_on_the_targets_units(one_round):
    table = load_diabetes(as_frame=True).frame[:150]
    study, scaled = (fit_table(table.assign(target=table.target * k), "target") for k in (1, 1e-6))
    assert study.score.low < 0.45 < study.score.high
    assert scaled.score.value == pytest.approx(study.score.value, abs=1e-3)
    np.testing.assert_allclose(scaled.model.predict(table) * 1e6, study.model.predict(table), 1e-3)


def test_the_p_value_is_smallest_for_a_real_signal_and_not_for_noise(one_round):
    table = noise(30, 3)
    assert fit_table(table, "y", permutations=19, **FIXED).p_value > 0.05
    strong = table.assign(x0=table.x0 + 5 * table.y)
    assert fit_table(strong, "y", permutations=19, **FIXED).p_value == 1 / 20


def test_shuffling_respects_groups():
    groups, random = np.arange(60) % 12, np.random.default_rng(0)
    by_group, by_row = (Target("y", y % 2, np.arange(2)) for y in (groups, np.arange(60) // 12))
    shuffled = by_group.numbers[validation.shuffle_rows(by_group, groups, random)].reshape(5, 12)
    assert (shuffled == shuffled[0]).all()
    assert (shuffled[0] != np.arange(12) % 2).any()
    sources = validation.shuffle_rows(by_row, groups, random)
    assert (groups[sources] == groups).all()
    assert (sources != np.arange(60)).any()


def test_a_flipped_label_heads_the_suspects():
    table = noise(60, 3)
    table["x0"] += 8 * table.y
    table.loc[17, "y"] = 0
    [suspect] = findings.suspects(fit_table(table, "y", **FIXED), 5)
    assert suspect[:3] == (17, 0, 1)


def test_a_large_table_is_tuned_on_a_sample_and_scored_on_a_part(monkeypatch):
    monkeypatch.setattr(validation, "HOLD_OUT_ABOVE", 300)
    monkeypatch.setattr(tuning, "TUNING_ROWS", 100)
    study = fit_table(frame(*make_classification(500, 5, flip_y=0, random_state=0)), "y")
    assert study.to_dict()["validation"] == "100 held-out rows"
    assert (study.tuning.n_rows, study.model.estimator_.shape_fit_[0]) == (100, 500)


def test_a_sample_keeps_a_rare_class():
    target = Target("y", (np.arange(100_000) < 9).astype(int), np.arange(2))
    assert target.take(sample_rows(target, 1000, 0)).counts.tolist() == [999, 9]


@pytest.mark.parametrize("y", [[0] * 5 + [1] * 3, [0, 1, 2] * 3, np.arange(8) ** 1.5])
def test_the_smallest_tables_get_a_wide_interval(y, one_round):
    score = fit_table(noise(len(y), 2).assign(y=y), "y", select=1).score
    assert score.high - score.low > 0.3


def test_the_seed_fixes_everything():
    first, again, other = (fit_table(noise(40, 3), "y", seed=k, **FIXED) for k in (1, 1, 2))
    assert first.to_dict() == again.to_dict()
    assert first.score.value != other.score.value


def test_score_reads_labels_as_the_fit_did():
    table = noise(20, 1).assign(y=["ill", "well"] * 10, x0=[0.0, 1.0] * 10)
    model = TableModel(**FIXED).fit(table[["x0"]], table.y)
    assert model.score(table[:4], [" ILL", "well", None, "other"]) == 2 / 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"C": 0}, "C must be"),
        ({"select": 0}, "select must be"),
        ({"seed": -1}, "seed must be"),
        ({"kernel": "cubic"}, "kernel must be one of"),
        ({"kernel": "linear", "gamma": 1}, "no gamma"),
        ({"permutations": -1}, "permutations must be"),
        ({"group": "two"}, "3 groups"),
        ({"group": "lone"}, "several groups"),
    ],
)
def test_an_impossible_option_is_named(options, cause):
    table = noise(20, 2).assign(two=np.arange(20) // 10, lone=np.arange(20) * (np.arange(20) % 2))
    with pytest.raises(ValueError, match=cause):
        fit_table(table, "y", **options)


@needs_data
def test_golub_with_shuffled_labels_scores_at_chance(one_round):
    assert np.mean(tables.shuffled_scores(*tables.read("golub"))) == pytest.approx(0.5, abs=0.06)
