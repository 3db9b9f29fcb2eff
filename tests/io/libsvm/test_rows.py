"""Numbers are read and written exactly as Python's own `float`, `repr` and `%` do it."""

from decimal import Decimal, localcontext
from itertools import product

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from widemargin.io.libsvm import parsing, writing
from widemargin.io.libsvm.lines import read_lines, split_lines
from widemargin.io.libsvm.parsing import parse_rows
from widemargin.io.libsvm.writing import format_batch, format_rows


def hard_floats(n=400):
    random = np.random.default_rng(0)
    round_ones = np.concatenate([10.0 ** np.arange(-30, 30), 2.0 ** np.arange(-70, 70)])
    parts = [
        random.normal(size=n) * 10.0 ** random.integers(-130, 130, n),
        random.normal(size=n),
        random.normal(size=n).astype(np.float32),
        random.integers(-(10**7), 10**7, n) / 10.0 ** random.integers(0, 12, n),
        random.integers(0, 2**12, n) / 2**9,
        *(np.nextafter(round_ones, side) for side in (0, round_ones, np.inf)),
        [0.0, -0.0, 5e-324, 1.7976931348623157e308, 999999.5, 0.00009999995, 1e23],
    ]
    return np.concatenate(parts).tolist()


def near_ties(values):
    """Halfway to the next float, and that cut to 17, 18, 19 and 25 digits."""
    with localcontext(prec=1000):
        ties = [(Decimal(x) + Decimal(np.nextafter(x, 0).item())) / 2 for x in values]
    return [f"{tie:{style}}" for tie in ties for style in ("e", ".16e", ".17e", ".18e", ".24e")]


def test_every_number_is_read_as_the_nearest_float():
    values = hard_floats()
    words = [style % x for x in values for style in ("%r", "%.18e", "%.6f", "%G")]
    words += [*near_ties(values[::3]), "9007199254740993", ".5", "5.", "+5e+0", "0e999", "1e-999"]
    found = parse_rows("file", [f"{word} 1:{word}".encode() for word in words])
    expected = np.array([float(word) for word in words]).tobytes()
    assert found.heads.tobytes() == found.X.data.tobytes() == expected


@pytest.mark.parametrize("style", ["%r", "%g", "%.17g"])
def test_every_number_is_written_as_python_writes_it(style):
    values = hard_floats()
    X = sparse.csr_array((values, np.arange(len(values)), np.arange(len(values) + 1)))
    text = format_batch(np.array(values)[:, None], X, style, style).decode()
    words = [(style % x).removesuffix(".0") for x in values]
    assert text.splitlines() == [f"{word} {k}:{word} " for k, word in enumerate(words)]


def test_unusual_lines_are_read_as_scikit_learn_reads_them(tmp_path):
    lines = ["1 qid:7 0:1 3:2.5e-3 # 4:4", "", "2  1:1e-300 \t 2:7", "-3\t5:.25\r", "4 +2:1", "5"]
    (file := tmp_path / "data").write_text("\n".join(lines) + "\n")
    found, (X, y) = parse_rows(file, read_lines(file)), load_svmlight_file(file, zero_based=True)
    assert np.array_equal(found.X.toarray(), X.toarray())
    assert (found.heads.ravel().tolist(), found.line_numbers.tolist()) == (list(y), [1, 3, 4, 5, 6])


def test_a_word_is_read_whole_or_refused():
    """SciPy's reader alone would stop at the first character that does not fit."""
    for word in ("".join(marks) for n in range(5) for marks in product("1.e-+:", repeat=n)):
        lines = [b"1 1:1", f"1 2:{word} 3:1".encode()]
        try:
            expected = float(word)
        except ValueError:
            with pytest.raises(ValueError, match="line 2: the value of index 2"):
                parse_rows("file", lines)
        else:
            assert parse_rows("file", lines).X[1, 2] == expected


@pytest.mark.parametrize(
    "line", [b"1 1:1_0", b"1 1:1e999", b"1e999", b"1 1:1\0", b"1 2:1 2:1", b"1:1 1", b"1 1 1:1"]
)
def test_a_fault_in_a_later_batch_is_named(line, monkeypatch):
    monkeypatch.setattr(parsing, "BYTES_AT_ONCE", 20)
    with pytest.raises(ValueError, match="file, line 41: "):
        parse_rows("file", [b"1 1:1", b""] * 20 + [line, b"1 1:1"])


def test_rows_cross_in_batches(monkeypatch):
    monkeypatch.setattr(writing, "PAIRS_AT_ONCE", 20)
    monkeypatch.setattr(parsing, "BYTES_AT_ONCE", 200)
    heads, X = np.split(np.random.default_rng(0).normal(size=(200, 7)), [2], axis=1)
    X[X < 0.5] = 0
    found = parse_rows("file", split_lines(b"".join(format_rows(heads, sparse.csr_array(X)))), 2)
    assert np.array_equal(found.heads, heads)
    assert np.array_equal(found.X.toarray(), X)
