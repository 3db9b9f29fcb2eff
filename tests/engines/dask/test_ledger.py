import numpy as np
import pytest
from scipy import sparse

from tests.oracle import dense
from widemargin.engines.dask.ledger import Ledger, Store


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("capacity", [0, 30, 1000])
def test_a_store_has_every_row_that_its_ledger_held_back(capacity, form):
    rng = np.random.default_rng(0)
    X, ledger, store = rng.normal(size=(200, 3)), Ledger(capacity), Store(capacity)
    for _ in range(150):
        names = np.unique(rng.integers(200, size=rng.integers(20)))
        store.receive(names, form(X[names[ledger.admit(names)]]))
        np.testing.assert_array_equal(dense(store.take(names)), X[names])
        np.testing.assert_array_equal(dense(store.take(names[::2])), X[names[::2]])
