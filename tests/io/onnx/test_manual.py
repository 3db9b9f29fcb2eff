import doctest
import re
from pathlib import Path

from widemargin.io import onnx


def test_the_docstrings_example():
    failed, attempted = doctest.testmod(onnx)
    assert attempted > failed == 0


def test_examples_in_the_manual():
    page = Path(__file__).parents[3] / "docs" / "onnx.md"
    text = re.sub(r"```.*", "", page.read_text(encoding="utf-8"))
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted > failed == 0
