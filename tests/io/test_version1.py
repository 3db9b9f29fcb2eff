"""Files of the format's first version, which every release must load. Never regenerate them.

`expected.json` has what each model gave for these rows on the day that it was saved.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from widemargin import load
from widemargin.workflow.summary import describe_model, summarise

FOLDER = Path(__file__).parent / "version1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_it_loads_and_predicts_as_it_did(name):
    model, expected = load(FOLDER / f"{name}.wm"), EXPECTED[name].copy()
    rows = expected.pop("rows")
    rows = pd.DataFrame(rows) if isinstance(rows, dict) else rows
    for method, values in expected.items():
        found = getattr(model, method)(rows)
        if found.dtype.kind == "f":
            np.testing.assert_allclose(found, values, rtol=1e-7, atol=1e-9)
        else:
            assert found.tolist() == values
    assert model.certificate_.converged
    assert "Certificate: gap" in summarise(describe_model(model))
    assert repr(clone(model)) == repr(model)
