import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import sklearn

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(
    not sklearn.__version__.startswith("1.9."), reason="the expected failures are those of 1.9"
)
def test_only_the_listed_differences_fail():
    # In a process of its own, since the plugin changes sklearn.svm for good.
    options = ["-q", "-c", os.devnull, "-p", "no:cacheprovider", "-p", "tests.migration.swap"]
    modules = ["sklearn.svm.tests.test_svm", "sklearn.svm.tests.test_sparse"]
    command = [sys.executable, "-m", "pytest", *options, "--pyargs", *modules]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert re.search(r"\d+ passed.* \d+ xfailed", run.stdout)
