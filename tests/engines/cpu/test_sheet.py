"""Long dense rows, whose kernel rows are kept."""

from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import rbf_kernel

from tests.oracle import assert_true_certificate
from widemargin import SVC, OneClassSVM
from widemargin.arrays import Ragged
from widemargin.engines.cpu import CpuEngine
from widemargin.engines.cpu.sheet import Sheet
from widemargin.engines.interface import Resources
from widemargin.kernels import RBF

GAMMA = 0.01


def long_rows(n, blank=0.0):
    random = np.random.default_rng(0)
    return random.random((n, 200)) * (random.random((n, 200)) >= blank)


@pytest.mark.parametrize("blank", [0.0, 0.55])
@pytest.mark.parametrize("model", [SVC(C=100), OneClassSVM(nu=0.3, gamma=0.25)], ids=repr)
def test_solving_on_the_sheet_is_true_and_the_same_on_any_threads(model, blank, on_an_engine):
    X = long_rows(2600, blank)
    y = np.arange(len(X)) % 2 if isinstance(model, SVC) else None
    with patch.object(Sheet, "as_block", autospec=True, side_effect=Sheet.as_block) as as_block:
        alone = model.set_params(n_jobs=1).fit(X, y).dual_coef_
    assert as_block.called
    assert_true_certificate(model, X, y)
    assert_array_equal(model.set_params(n_jobs=3).fit(X, y).dual_coef_, alone)


@pytest.mark.parametrize("blank", [0.0, 0.55])
def test_sums_by_symmetry_equal_the_kernels_definition(blank):
    X = long_rows(3000, blank)
    # The two overlap in most rows, and some of each are twins.
    targets, movers = np.sort(np.r_[:2700, 50:90]), np.sort(np.r_[200:3000, 300:400])
    weights, found = np.random.default_rng(1).normal(size=len(movers)), np.zeros(len(targets))
    engine = CpuEngine(RBF(GAMMA), X, Resources(2))
    lists = Ragged.single(targets), Ragged.single(movers)
    engine.exact_tiles.add_products(engine.exact_tiles, *lists, weights, found, engine.workers)
    assert_allclose(found, rbf_kernel(X[targets], X[movers], gamma=GAMMA) @ weights, atol=1e-10)


def test_a_sheet_thrashes_when_rows_come_back_and_not_when_they_are_dropped():
    X = long_rows(1000)
    engine, gradient = CpuEngine(RBF(GAMMA), X, Resources(1)), np.zeros(len(X))
    sheet = Sheet(engine.exact_tiles, np.arange(len(X)), 100 * 1024 * 8, engine.workers)
    for sweep in range(2):
        for movers in np.split(np.arange(400), 5):
            sheet.add_effect(movers, np.ones(len(movers)), gradient)
        assert sheet.thrashes == bool(sweep)
    assert_allclose(gradient, 2 * rbf_kernel(X, X[:400], gamma=GAMMA).sum(axis=1))
