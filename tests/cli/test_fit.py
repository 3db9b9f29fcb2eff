"""`fit`, and `predict` and `inspect` on what it writes."""

import csv
import io
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import widemargin
from widemargin.cli import run
from widemargin.report import page

EXAMPLE = Path(__file__).parents[2] / "examples" / "breast_cancer.csv"
RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "sample": [f"{k:03}" for k in range(40)],
        "size": (RANDOM.normal(size=40) + np.repeat([0, 3], 20)).round(2),
        "site": RANDOM.choice(["north", "south"], 40),
        "status": np.repeat(["ALL", "AML"], 20),
    }
)
FIT = "fit table.csv --target status --kernel linear --C 1"


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Returns the exit status or error message, the output and the notes."""
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("table.csv", index=False)

    return lambda line, *more: (run([*line.split(), *map(str, more)]), *capsys.readouterr())


def test_the_example_gets_its_score_and_certificate(command):
    status, out, err = command("fit --target diagnosis", EXAMPLE)
    lines = dict(line.split(": ", 1) for line in out.splitlines())
    assert (status, err) == (0, "")
    # Published cross-validated accuracies of SVMs on this table are 96% to 98%.
    assert 95.5 < float(lines["Balanced accuracy"].partition("%")[0]) < 98.5
    assert "cross-validation" in lines["Balanced accuracy"]
    assert "within tol" in lines["Certificate"]


def test_the_command_the_python_call_and_inspect_agree(command):
    printed = json.loads(command(f"{FIT} --output m.wm --json")[1])
    assert printed == widemargin.fit_table(TABLE, "status", kernel="linear", C=1.0).to_dict()
    assert printed == json.loads(command("inspect m.wm --json")[1])
    assert printed["left_out"] == {"sample": "id"}
    assert "Needs the columns: 'size', 'site'" in command("inspect m.wm")[1]


def test_a_continental_export_gives_the_clean_files_result(command):
    clean = command(FIT)[1]
    text = "Study of 2024\r\n\r\n" + TABLE.to_csv(index=False, sep=";", decimal=",")
    Path("table.csv").write_text(text, encoding="utf-8-sig")
    assert command(FIT)[1].replace("Note: Skipped 1 line above the table.\n", "") == clean


def test_genes_in_rows_get_a_hint_and_then_the_same_result(command):
    clean = command(FIT)[1]
    TABLE.T.to_csv("table.csv", header=False)
    assert "use --transpose" in command(FIT)[0]
    assert command(f"{FIT} --transpose")[1] == clean


@pytest.mark.parametrize("genes", [["TP53", "MYC"], [7157, 4609]])
def test_a_row_of_labels_above_the_genes_is_not_taken_for_a_header(command, genes):
    values = dict(zip(genes, [TABLE["size"], TABLE["size"] ** 2], strict=True))
    pd.DataFrame({"status": TABLE["status"], **values}).T.add_prefix("GSM").to_csv("table.csv")
    assert "use --transpose" in command(FIT)[0]
    assert "from 40 rows and 2 columns" in command(f"{FIT} --transpose")[1]


def test_a_column_of_ticks_is_a_feature_and_its_blanks_are_not_filled(command):
    treated = np.arange(40) % 4 > 0
    table = TABLE.assign(treated=np.where(treated, "x", None), size=TABLE["size"] + 9 * treated)
    table.assign(ill=np.repeat(["yes", None], 20)).to_csv("table.csv", index=False)
    printed = json.loads(command(f"{FIT} --output m.wm --json")[1])
    assert printed["left_out"] == {"sample": "id", "ill": "leak"}
    assert printed["score"]["value"] > 0.8
    _, out, notes = command("predict m.wm table.csv")
    assert notes == ""
    assert (pd.read_csv(io.StringIO(out))["prediction"] == TABLE["status"])[~treated].mean() > 0.65


def test_a_file_with_no_header_gets_a_hint_and_goes_by_numbers(command):
    TABLE.assign(more=TABLE["size"] ** 2).to_csv("table.csv", header=False, index=False)
    assert "use --no-header" in command(FIT)[0]
    assert command("fit table.csv --no-header --target 4 --C 1 --gamma 1 --output m.wm")[0] == 0
    assert len(command("predict m.wm table.csv --no-header")[1].splitlines()) == 41


def test_predict_gives_a_row_for_each_row_whatever_the_order_of_columns(command):
    command(f"{FIT} --output m.wm")
    new = TABLE.drop(columns="status").iloc[:, ::-1].copy()
    new.loc[[0, 1], "site"], new.loc[2, ["site", "size"]] = "east", None
    new.to_csv("new.csv", index=False)
    status, _, notes = command("predict m.wm new.csv --output p.csv")
    results = pd.read_csv("p.csv", dtype={"sample": str})
    assert status == 0
    assert list(results) == ["sample", "prediction", "probability_ALL", "probability_AML"]
    assert results["sample"].tolist() == TABLE["sample"].tolist()
    np.testing.assert_allclose(results.iloc[:, 2:], widemargin.load("m.wm").predict_proba(new))
    assert "never saw in 2 rows ('east')" in notes
    assert "Filled 2 empty cells" in notes
    assert command("predict m.wm new.csv")[1] == Path("p.csv").read_text()


def test_predict_and_inspect_take_an_estimator_that_was_saved_from_python(command):
    model = widemargin.SVR().fit(TABLE[["size"]], np.arange(40))
    widemargin.save(model, "m.wm")
    results = pd.read_csv(io.StringIO(command("predict m.wm table.csv")[1]))
    np.testing.assert_allclose(results["prediction"], model.predict(TABLE[["size"]]))
    assert "SVR with the rbf kernel" in command("inspect m.wm")[1]


def test_names_and_labels_stay_text_on_a_terminal_and_in_a_spreadsheet(command):
    labels = np.repeat(["=SUM(A1)", "[bold]x\x1b]0;"], 20)
    table = TABLE.assign(status=labels, sample=[f"@{k}" for k in range(40)])
    table.to_csv("table.csv", index=False)
    out = command(f"{FIT} --output m.wm")[1]
    assert "[bold]x" in out
    assert "\x1b" not in out
    _, first, *_ = csv.reader(io.StringIO(command("predict m.wm table.csv")[1]))
    assert first[:2] == ["'@0", "'=SUM(A1)"]


def test_a_terminal_gets_a_progress_bar(command, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "100%" in command(FIT)[2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "fit table.csv --target stauts",
            "table.csv: There is no column 'stauts'. The nearest name is 'status'.",
        ),
        ("fit absent.csv --target status", "absent.csv"),
        ("fit table.csv --target size --task cluster", "classification or regression"),
        (f"{FIT} --output ./table.csv", "table.csv is also an input"),
        (f"{FIT} --output x --report x", "x is also another output"),
        (f"{FIT} --report absent/r.html", "there is no folder absent"),
        (f"{FIT} --device cuda:99", "device='cuda:99'"),
        ("predict m.wm table.csv --device gpu", "device must be"),
        ("predict m.wm short.csv", "short.csv: There is no column 'size'."),
        ("predict m.wm slip.csv", "slip.csv: Line 3, in 'size': 'big' is not a number"),
        ("predict m.wm table.csv --output m.wm", "m.wm is also an input"),
        ("predict table.csv m.wm", "table.csv is cut short, damaged or not a widemargin model"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(command, line, message):
    command(f"{FIT} --output m.wm")
    Path("short.csv").write_text("site,other\nnorth,1\n")
    Path("slip.csv").write_text("site,size\nnorth,1\nsouth,big\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, _ = command(line)
    assert (message in status, "\n" in status, out) == (True, False, "")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_interrupted_report_leaves_both_earlier_outputs_whole(command, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    for name in ("m.wm", "r.html"):
        Path(name).write_text("earlier")
    monkeypatch.setattr(page, "render", interrupt)
    assert command(f"{FIT} --output m.wm --report r.html")[0] == 130
    assert {p.name: p.read_text() for p in Path().iterdir() if p.suffix != ".csv"} == {
        "m.wm": "earlier",
        "r.html": "earlier",
    }
