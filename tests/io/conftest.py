import math

import pytest

from widemargin.io.scanning import running


@pytest.fixture(autouse=True)
def no_text_met_yet(monkeypatch):
    """Whether a test's loops are compiled does not depend on the tests before it."""
    monkeypatch.setattr(running, "_bytes_met", 0)


@pytest.fixture(params=["interpreted", "compiled"])
def either_way(request, monkeypatch):
    limit = math.inf if request.param == "interpreted" else -1
    monkeypatch.setattr(running, "MOST_INTERPRETED", limit)
