import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import balanced_accuracy_score, r2_score

from widemargin.workflow.scoring import HeldOut, score_rounds
from widemargin.workflow.targets import Target


def score(truth, predictions, groups=None, rounds=1):
    target = Target("y", truth, None if truth.dtype.kind == "f" else np.unique(truth))
    return score_rounds(
        [HeldOut(np.arange(len(truth)), predictions, None)] * rounds, target, groups, 0
    )


@pytest.mark.parametrize("wrong", [0, 7])
def test_equal_classes_get_accuracy_and_wilsons_interval(wrong):
    truth = np.arange(40) % 2
    found = score(truth, truth ^ (np.arange(40) < wrong), rounds=3)
    assert (found.metric, found.baseline) == ("accuracy", 0.5)
    expected = binomtest(40 - wrong, 40).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(expected)


def test_copies_of_a_row_in_one_group_add_no_certainty():
    truth = np.arange(40) % 2
    predictions = truth ^ (np.arange(40) < 7)
    copied = score(truth.repeat(5), predictions.repeat(5), np.arange(40).repeat(5))
    assert copied.low == pytest.approx(score(truth, predictions).low)


def test_the_interval_of_balanced_accuracy_covers_the_truth():
    random, truth = np.random.default_rng(0), np.repeat([0, 1], [90, 10])
    draws = [truth ^ (random.random(100) > np.where(truth, 0.6, 0.9)) for _ in range(400)]
    scores = [score(truth, predictions) for predictions in draws]
    assert scores[0].value == pytest.approx(balanced_accuracy_score(truth, draws[0]))
    assert scores[0].baseline == 0.5
    assert 0.92 < np.mean([one.low <= 0.75 <= one.high for one in scores]) < 0.99


def test_the_interval_of_r_squared_has_the_width_that_theory_gives():
    signal, noise = np.random.default_rng(0).normal(size=(2, 2000))
    found = score(signal + noise, signal)
    assert found.value == pytest.approx(r2_score(signal + noise, signal))
    # The variance of R² is 4R²(1 − R²)² / n.
    assert found.high - found.low == pytest.approx(2 * 1.96 * (0.5 / 2000) ** 0.5, rel=0.15)
