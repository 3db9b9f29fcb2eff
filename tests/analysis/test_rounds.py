import numpy as np
import pytest
from sklearn.datasets import load_digits, make_classification

from widemargin import SVC, SVR, NuSVC, OneClassSVM
from widemargin.analysis.rounds import rounds_of

X, y = make_classification(1500, 6, random_state=0)


@pytest.mark.parametrize("model", [SVC(), NuSVC(), SVR(), OneClassSVM()])
def test_rounds_end_at_the_certificate(model):
    rounds = model.fit(X, y).rounds_
    assert rounds.violation[1] > 10 * rounds.violation[-1]
    assert (rounds.violation[-1], rounds.gap[-1]) == (
        model.certificate_.violation,
        model.certificate_.gap,
    )
    traced = rounds_of(model, X, y)
    assert traced.gap[1] > model.tol > traced.gap[-1]
    assert np.isfinite(traced.gap[1:]).all()


def test_many_pairs_show_their_worst():
    model = SVC().fit(*load_digits(return_X_y=True))
    assert model.rounds_.violation[0] == 2  # At β = 0 the gradient is −y.
    assert model.rounds_.gap[-1] == model.certificate_.gap
