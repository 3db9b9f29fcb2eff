"""Every example in the README, the manual and the docstrings runs as it stands."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import widemargin
from widemargin import kernels, optimize, plot

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
#: The command, for a library that is on the path but not installed.
COMMAND = 'widemargin() { "$PYTHON" -c "from widemargin.cli import main; main()" "$@"; }'
NUMBER = re.compile(r"-?\d[\d.,]*(e[-+]?\d+)?")


def blocks(page, language):
    text = page.read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)


def pages_with(language):
    return [pytest.param(page, id=page.stem) for page in PAGES if blocks(page, language)]


def modules_with_examples():
    for path in sorted((ROOT / "src").rglob("*.py")):
        if ">>> " in path.read_text(encoding="utf-8"):
            parts = path.relative_to(ROOT / "src").with_suffix("").parts
            yield ".".join(parts).removesuffix(".__init__")


def run(*words):
    environment = os.environ | {"PYTHON": sys.executable}
    done = subprocess.run(words, capture_output=True, encoding="utf-8", env=environment)
    assert done.returncode == 0, done.stderr
    assert "ConvergenceWarning" not in done.stderr
    return done.stdout


@pytest.fixture(autouse=True)
def in_a_copy_of_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", pages_with("python"))
def test_scripts(page):
    for script in blocks(page, "python"):
        Path("example.py").write_text(script, encoding="utf-8")
        run(sys.executable, "example.py")


@pytest.mark.parametrize("page", pages_with("pycon"))
def test_python_sessions(page):
    text = "\n".join(blocks(page, "pycon"))
    if "import onnxruntime" in text:
        pytest.importorskip("onnxruntime")
    session = doctest.DocTestParser().get_doctest(text, {}, page.name, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session)
    assert attempted > failed == 0


@pytest.mark.parametrize("page", pages_with("console"))
def test_shell_sessions(page):
    """Output that is shown must match but for its numbers, whose last digits vary by machine."""
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks(page, "console")), re.MULTILINE)
    assert steps
    for command, shown in steps:
        if command.startswith("svm-") and not shutil.which("svm-train"):
            pytest.skip("LIBSVM is not installed")
        printed = run("bash", "-c", f"{COMMAND}; {command}")
        if shown:
            assert NUMBER.sub("0", printed) == NUMBER.sub("0", shown)


@pytest.mark.parametrize("name", list(modules_with_examples()))
def test_docstrings(name):
    failed, attempted = doctest.testmod(import_module(name), optionflags=doctest.ELLIPSIS)
    assert attempted > failed == 0


@pytest.mark.parametrize("page", pages_with("sh"))
def test_shell_blocks_that_do_not_run_only_set_a_machine_up(page):
    for line in "".join(blocks(page, "sh")).splitlines():
        assert re.search(r"pip install|^dask (scheduler|worker)", line)


@pytest.mark.parametrize("module", [widemargin, kernels, optimize, plot], ids=lambda m: m.__name__)
def test_the_reference_has_every_public_class_and_function(module):
    pages = (ROOT / "docs" / "reference").glob("*.md")
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    listed = set(re.findall(r"^::: (.*)$", text, re.MULTILINE))
    names = {f"{module.__name__}.{n}" for n in module.__all__ if callable(getattr(module, n))}
    assert module.__name__ in listed or names <= listed


@pytest.mark.parametrize("name", [n for n in widemargin.__all__ if re.search("SV[CRM]", n)])
def test_an_estimators_docstring_has_every_parameter(name):
    estimator = getattr(widemargin, name)
    headings = " ".join(re.findall(r"^(\w+(?:, \w+)*)(?: : .*)?$", estimator.__doc__, re.MULTILINE))
    assert set(estimator().get_params()) <= set(re.findall(r"\w+", headings))
