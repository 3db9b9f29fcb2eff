import doctest
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from widemargin.optimize import checks, many_starts, minibatch, minimizing, textbook

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("module", [checks, many_starts, minibatch, minimizing, textbook])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > failed == 0


@pytest.mark.parametrize("page", ["gradient-descent.md", "optimizers.md"])
def test_examples_in_the_manual(page):
    text = re.sub(r"```.*", "", (ROOT / "docs" / page).read_text(encoding="utf-8"))
    examples = doctest.DocTestParser().get_doctest(text, {}, page, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert attempted > failed == 0


def test_the_example_script_gives_the_verdicts_and_the_manuals_figures(tmp_path, capsys):
    runpy.run_path(str(ROOT / "examples" / "gradient_descent.py"))["main"](tmp_path)
    verdicts = re.findall(r"^  (\w+):", capsys.readouterr().out, re.MULTILINE)
    assert verdicts == ["minimum", "diverged", "limit", "stalled", "limit", "minimum", "stalled"]
    shown = {path.name for path in (ROOT / "docs" / "images").glob("descent-*")}
    assert {path.name for path in tmp_path.iterdir()} == shown


def test_importing_the_optimisers_loads_no_heavy_library():
    code = "import sys, widemargin.optimize; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"matplotlib", "numba", "scipy.optimize", "sklearn"} & set(loaded.stdout.split())
