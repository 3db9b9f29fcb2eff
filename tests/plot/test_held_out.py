import numpy as np
from sklearn.metrics import roc_curve

from widemargin.plot.held_out import roc_points


def test_the_roc_curve_is_scikit_learns_with_tied_scores():
    random = np.random.default_rng(0)
    is_member = random.random(60) < 0.3
    scores = (random.random(60) + is_member / 2).round(1)
    expected = roc_curve(is_member, scores, drop_intermediate=False)[:2]
    np.testing.assert_allclose(roc_points(is_member, scores), expected)
