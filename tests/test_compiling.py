"""The package works where nothing is writable, and loads nothing that it does not need."""

import importlib.util
import subprocess
import sys

from numba.core import caching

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


def test_a_change_in_a_neighbouring_file_changes_the_cached_name(tmp_path):
    names = set()
    for version in "12":
        (tmp_path / "callee.py").write_text(version)
        compiling._digest.cache_clear()
        names.add(import_source(tmp_path / "caller.py", "@compiled\ndef f(): 0").f.__qualname__)
    assert len(names) == 2


def test_an_estimator_loads_no_extra_and_no_command_line_library():
    code = "import sys; from widemargin import SVC; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "sklearn" in loaded
    assert not {"torch", "triton", "dask", "onnx", "matplotlib", "typer", "sklearn.svm"} & set(
        loaded
    )
