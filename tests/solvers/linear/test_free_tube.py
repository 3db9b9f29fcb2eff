"""Linear ν-SVR on columns of very different sizes, where SMO would crawl."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from tests.oracle import dense
from widemargin import NuSVR


def make_task(n_rows=1600):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 4)) * (rng.random((n_rows, 4)) < 0.7)
    y = 50 + X @ [1, 2, 3, 4] + rng.normal(size=n_rows)
    return X * [1, 0.01, 300, 2e4], y, rng.uniform(0.5, 2, n_rows)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("nu", "C"), [(0.05, 100), (0.5, 1), (1, 0.01)])
def test_the_model_and_its_multipliers_have_the_same_objective(nu, C, form):
    X, y, weights = make_task()
    model = NuSVR(kernel="linear", nu=nu, C=C).fit(form(X), y, weights)
    assert model.certificate_.converged
    assert model.n_iter_ < 200

    costs, beta, rows = C * weights, dense(model.dual_coef_)[0], model.support_
    assert (np.abs(beta) <= costs[rows] * (1 + 1e-12)).all()
    assert np.abs(beta).sum() <= nu * costs.sum() * (1 + 1e-9)
    assert abs(beta.sum()) <= 1e-9 * np.abs(beta).sum()
    dual = beta @ y[rows] - ((beta @ X[rows]) ** 2).sum() / 2

    errors = np.abs(y - model.predict(form(X)))
    losses = [nu * costs.sum() * e + costs @ (errors - e).clip(0) for e in (0, *errors)]
    primal = (dense(model.coef_) ** 2).sum() / 2 + min(losses)
    assert_allclose(primal, dual, rtol=1e-3)
