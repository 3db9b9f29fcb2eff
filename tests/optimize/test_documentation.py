import re
import runpy
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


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
