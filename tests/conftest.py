import os
import shutil

import pytest

# With no card, the GPU engine's kernels run in Triton's interpreter.
if not shutil.which("nvidia-smi"):
    os.environ.setdefault("TRITON_INTERPRET", "1")


@pytest.fixture
def engines_early(monkeypatch):
    """Every fit that is not small gets an engine, so that a thousand rows put one to the test."""
    monkeypatch.setattr("widemargin.engines.gram.LARGEST_LAZY", 0)
