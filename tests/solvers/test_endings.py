"""Every fit ends, and says why."""

import _thread
import threading

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from tests.oracle import assert_true_certificate
from tests.samples import sample
from widemargin import SVC, NuSVC


def test_running_out_of_time_leaves_a_usable_model_with_a_true_certificate():
    X, y = sample("SVC", 6000, n_classes=3)
    with pytest.warns(ConvergenceWarning, match="raise max_time"):
        model = SVC(max_time=1e-9).fit(X, y)
    assert model.score(X, y) > 0.5
    assert_true_certificate(model, X, y, converged=False)


@pytest.mark.parametrize("n_rows", [100, 900])
def test_a_tolerance_below_float64_ends_with_the_best_that_it_can_do(n_rows):
    X, y = sample("SVC", n_rows)
    with pytest.warns(ConvergenceWarning, match="raise tol"):
        certificate = SVC(tol=1e-19).fit(X, y).certificate_
    assert not certificate.converged
    assert certificate.violation < 1e-11


def test_a_nu_that_leaves_no_margin_is_an_error():
    X = np.random.default_rng(0).normal(size=(200, 2))
    with pytest.raises(ValueError, match="too small for classes 0 and 1"):
        NuSVC(kernel="linear", nu=0.1).fit(X, np.arange(200) % 2)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_ctrl_c_stops_a_fit_and_keeps_the_last_one(n_classes):
    X, y = sample("SVC", 100)
    model = SVC(C=100, n_jobs=2).fit(X, y)
    before = model.decision_function(X)
    many = np.random.default_rng(0).normal(size=(200_000, 20))
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(many, np.arange(len(many)) % n_classes)
    assert np.array_equal(model.decision_function(X), before)


def test_verbose_shows_a_bar_that_fills(capsys):
    SVC(verbose=True).fit(*sample("SVC", 900, n_classes=3))
    assert "100%" in capsys.readouterr().err
    SVC().fit(*sample("SVC", 50))
    assert capsys.readouterr() == ("", "")
