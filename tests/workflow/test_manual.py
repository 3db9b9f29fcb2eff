import doctest
import re
from pathlib import Path

import pytest

from widemargin.io import model_file
from widemargin.workflow import study

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["tables.md", "model-files.md"])
def test_the_example_runs_and_writes_its_model(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [example] = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    exec(example, {})
    assert len(list(tmp_path.glob("*.wm"))) == 1


@pytest.mark.parametrize("module", [model_file, study])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > failed == 0
