"""With no card, the GPU engine's kernels run in Triton's interpreter."""

import os
import shutil

import pytest

if not shutil.which("nvidia-smi"):
    os.environ.setdefault("TRITON_INTERPRET", "1")


@pytest.fixture
def without_engines(monkeypatch):
    monkeypatch.setattr(
        "widemargin.solvers.routing.make_engine", lambda *_: pytest.fail("An engine was needed.")
    )


@pytest.fixture
def on_an_engine(monkeypatch):
    monkeypatch.setattr("widemargin.solvers.direct.DirectSolver.solve", lambda *_, **__: {})
