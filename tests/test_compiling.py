"""The package works where nothing is writable, and loads nothing that it does not need."""

import importlib.util
import itertools
import math
import subprocess
import sys

from numba.core import caching
from numpy.testing import assert_array_equal

from widemargin import compiling


def import_source(path, source):
    path.write_text("from widemargin.compiling import compiled\n" + source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_compiles_where_nothing_is_writable(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr(caching.tempfile, "TemporaryFile", refuse)
    module = import_source(tmp_path / "double.py", "@compiled\ndef double(x): return 2 * x")
    assert module.double(21) == 42
    assert module.double.stats.cache_path is None


def test_a_change_in_a_file_two_imports_away_changes_the_cached_name(tmp_path, monkeypatch):
    monkeypatch.setattr(compiling, "PACKAGE", tmp_path)
    for name in "compiling", "shortcuts", "other":
        (tmp_path / f"{name}.py").touch()
    (tmp_path / "caller.py").write_text("from widemargin.room.near import f")
    (tmp_path / "room").mkdir()
    (tmp_path / "room/near.py").write_text("from widemargin.far import g")

    def digest_after_writing(name, text):
        (tmp_path / name).write_text(text)
        for remembered in compiling._digest, compiling._read, compiling._imported_by:
            remembered.cache_clear()
        return compiling._digest(tmp_path / "caller.py")

    try:
        first, second = (digest_after_writing("far.py", version) for version in "12")
        assert first != second == digest_after_writing("other.py", "3")
    finally:
        compiling._imported_by.cache_clear()


def test_an_estimator_loads_no_extra_and_no_command_line_library():
    code = "import sys; from widemargin import SVC; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "sklearn" in loaded
    assert not {"torch", "triton", "dask", "onnx", "matplotlib", "typer", "sklearn.svm"} & set(
        loaded
    )


def test_min_and_max_agree_with_pythons_on_nan_and_mixed_types(tmp_path):
    module = import_source(
        tmp_path / "both.py", "@compiled\ndef f(a, b): return min(a, b), max(a, b)"
    )
    for a, b in itertools.permutations([-2, 3, 0.5, math.nan, -math.inf], 2):
        assert_array_equal(module.f(a, b), (min(a, b), max(a, b)))


def test_cached_loops_run_in_a_new_process_without_the_compiler(tmp_path):
    (tmp_path / "total.py").write_text(
        "import sys, numpy as np\n"
        "from widemargin.compiling import compiled_lean, inner\n"
        "@inner\n"
        "def last(x): return x[::-1].copy()[0]\n"
        "@compiled_lean\n"
        "def ends(x): return x[0] + last(x)\n"
        "if sys.argv[1:]: last.compile('(float64[::1],)')  # With reference counts.\n"
        "print(ends(np.arange(3.0, 7)), 'numba.np.linalg' in sys.modules)"
    )
    runs = [
        subprocess.check_output([sys.executable, tmp_path / "total.py", *words])
        for words in (["first"], [])
    ]
    assert [run.split() for run in runs] == [[b"9.0", b"True"], [b"9.0", b"False"]]
