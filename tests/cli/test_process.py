"""Commands as whole processes, which fork, load little and leave at once."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.libsvm_tools import make_rows, write_split
from widemargin.cli import run

PROGRAM = [sys.executable, "-m", "widemargin"]
#: A copy of the process reads the table.
FORKING = [*PROGRAM, "fit", "--report", "report.html"]
SLOW_TO_LOAD = {"scipy.stats.distributions", "sklearn.metrics", "sklearn.model_selection"}


@pytest.fixture(autouse=True)
def in_a_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_split(tmp_path, *make_rows(0, 2))


@pytest.mark.parametrize(
    ("line", "outputs", "unneeded"),
    [
        ("svm-train train m", ["m"], {"pandas", "typer"}),
        ("svm-scale -s range train", ["range"], {"pandas", "typer", "numba", "sklearn"}),
        ("fit train --kernel rbf --C 1 --permutations 3 --output m --report r", ["m", "r"], set()),
    ],
)
def test_a_process_gives_what_a_call_does_and_loads_only_what_it_needs(
    line, outputs, unneeded, capsys
):
    assert run(line.split()) == 0
    expected = [capsys.readouterr().out, *(Path(name).read_bytes() for name in outputs)]
    for name in outputs:
        Path(name).unlink()
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(
        PROGRAM + line.split(), capture_output=True, text=True, env=environment, check=True
    )
    assert [done.stdout, *(Path(name).read_bytes() for name in outputs)] == expected
    loaded = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    packages = {name.partition(".")[0] for name in loaded if "." in name}
    assert "scipy" in packages
    assert not loaded & SLOW_TO_LOAD
    assert not packages & unneeded


def test_a_mistake_in_a_copy_of_the_process_gets_one_line():
    done = subprocess.run([*FORKING, "absent"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == "widemargin: absent: No such file or directory.\n"


def test_scipys_statistics_load_when_they_are_needed():
    script = """
from widemargin.cli import process
process.take_over()
process.import_scikit_learn_alone()
import pandas, scipy.stats
from scipy.stats import norm
assert scipy.stats.norm is norm
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.parametrize(("sent", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -9)])
def test_a_command_that_is_ended_leaves_no_process_behind(sent, status):
    os.mkfifo("pipe")
    command = subprocess.Popen(
        [*FORKING, "pipe"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with open("pipe", "w"):  # This returns once the copy has begun to read.
        command.send_signal(getattr(signal, sent))
        # Standard error closes when the last process that has it ends.
        assert command.communicate(timeout=120)[1] == b""
    assert command.returncode == status


def test_an_interrupted_write_leaves_no_file_behind():
    script = """
import signal
from widemargin.cli import process
from widemargin.io.atomic import replacing
process.take_over()
with replacing("new"):
    signal.raise_signal(signal.SIGTERM)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 143
    assert sorted(os.listdir()) == ["test", "train"]
