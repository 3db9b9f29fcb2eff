import numpy as np
import pytest
from scipy import sparse

import widemargin as wm

CLEAN = "+1 1:0.5 3:-2\n-1\n2.5 2:1e-3\n"
ROWS = [[0.5, 0, -2], [0, 0, 0], [0, 1e-3, 0]]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(" ", "\t").rstrip().encode(),
        ("# caf\xe9\n\n" + CLEAN.replace("\n", " # 9:9\n")).encode("latin-1"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("+1 ", "+1 qid:4 ").encode(),
    ],
)
def test_every_spelling_of_a_file_reads_the_same(tmp_path, content):
    (file := tmp_path / "data").write_bytes(content)
    X, y = wm.read_libsvm(file)
    assert (X.toarray().tolist(), y.tolist()) == (ROWS, [1, -1, 2.5])
    table = wm.read_table(file, expected=["5"])
    assert list(table) == ["label", "1", "2", "3", "5"]
    assert table.to_numpy()[:, 1:].tolist() == [[*row, 0] for row in ROWS]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cat 1:1", "the label is 'cat', which is not a number"),
        ("1:1 2:1", "the label is missing"),
        ("1 2:1 1:1", "index 1 comes after 2"),
        ("1 2:1 2:1", "index 2 is repeated"),
        ("1 2 3", "'2' is not of the form index:value"),
        ("1 a:1", "an index is 'a'"),
        ("1 -1:1", "an index is '-1', outside the limits"),
        ("1 1:", "the value of index 1 is ''"),
        ("1 1:0,5", "the value of index 1 is '0,5'.*decimal point"),
        ("1 1:nan", "the value of index 1 is 'nan', which is not a finite"),
        ("inf 1:1", "the label is 'inf'"),
        ("1 100000001:1", "an index is '100000001', outside the limits of 0 to 100,000,000"),
        ("1 99999999999999999999:1", "an index .* outside the limits"),
        ("1 1:\x1b[2J", r"the value of index 1 is '\\x1b\[2J'"),
    ],
)
@pytest.mark.parametrize("read", [wm.read_libsvm, wm.read_table])
def test_a_malformed_line_gets_its_file_number_and_cause(tmp_path, read, line, cause):
    (file := tmp_path / "bad.txt").write_text(f"# first\n\n{CLEAN}{line}\n{CLEAN}")
    with pytest.raises(ValueError, match=f"bad.txt, line 6: {cause}"):
        read(file)


def test_a_file_with_no_rows_is_refused(tmp_path):
    (file := tmp_path / "empty").write_text("# nothing\n")
    with pytest.raises(ValueError, match="empty has no rows"):
        wm.read_libsvm(file)


@pytest.mark.parametrize("zero_based", [False, True])
def test_written_numbers_read_back_exactly(tmp_path, zero_based):
    random = np.random.default_rng(0)
    X = sparse.random_array((40, 6), density=0.2, rng=random).toarray() * np.logspace(-20, 20, 6)
    X[0], y = [10, 0, 100, 0, 0, 0], random.normal(size=40)
    X[:, -1] = 0
    wm.write_libsvm(X, y, file := tmp_path / "data", zero_based=zero_based)
    found, labels = wm.read_libsvm(file, n_features=6)
    assert np.array_equal(found.toarray(), X)
    assert np.array_equal(labels, y)
