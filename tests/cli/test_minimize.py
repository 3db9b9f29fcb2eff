import pytest

from widemargin.cli import run

QUARTIC = "x**3 + (x+1)**4"


@pytest.fixture
def command(capsys):
    """Returns the exit status or error message, and the printed rows."""

    def call(*words):
        status = run(["minimize", *map(str, words)])
        lines = capsys.readouterr().out.splitlines()
        return status, dict(line.split(maxsplit=1) for line in lines)

    return call


@pytest.mark.parametrize("method", [[], ["--method", "L-BFGS-B"], ["--method", "adam"]])
def test_finds_the_quartics_minimum(command, method):
    status, rows = command(QUARTIC, "--start", 3, *method)
    assert (status, rows["verdict"]) == (0, "minimum")
    assert float(rows["x"]) == pytest.approx(-2.808632756841755)


def test_a_rate_runs_the_textbook_method(command):
    status, rows = command(QUARTIC, "--start", 3, "--rate", 0.001, "--steps", 500)
    assert (status, rows["verdict"], rows["steps"]) == (3, "limit", "500")
    assert float(rows["x"]) == pytest.approx(-0.6613806780259526, rel=1e-12)
    assert command("x^2", "--start", 5, "--rate", 0.8)[1]["steps"] == "28"


@pytest.mark.parametrize(
    "start", [["-1,4"], ["[-1,4]"], ["(−1; 4)"], ["y=4, x=-1"], ["-1", "--start", "4"]]
)
def test_a_start_may_be_listed_named_or_repeated(command, start):
    _, rows = command("y*x", "--steps", 0, "--start", *start)
    assert (rows["x"], rows["y"], rows["value"]) == ("-1.0", "4.0", "-4.0")


def test_an_expression_may_start_with_a_minus_sign(command):
    assert command("-log(x)", "--start", 1)[1]["verdict"] == "unbounded"


@pytest.mark.parametrize("n", [1, 2, 40])
def test_draws_any_number_of_variables(command, tmp_path, n):
    text = " + ".join(f"cosh(x{i} - {i}/10)" for i in range(n))
    status, rows = command(text, "--start", ",".join("1" * n), "--plot", tmp_path / "run.png")
    assert status == 0
    assert float(rows[f"x{n - 1}"]) == pytest.approx((n - 1) / 10, abs=1e-7)
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["9**9**9", "--start", 1], "too large"),
        (["[bold]x", "--start", 1], "'bold'"),
        (["x*y", "--start", 1], "each of x, y"),
        (["x*y", "--start", "x=1,z=2"], "each of x, y"),
        (["x", "--start", "one"], "--start"),
        (["x", "--start", "nan"], "finite"),
        (["x", "--start", 1, "--method", "powell"], "lbfgs"),
        (["x", "--start", 1, "--rate", -1], "--rate"),
        (["x", "--start", 1, "--rate", 1, "--method", "bfgs"], "takes no --rate"),
        (["x^2", "--start", 1, "--plot", "run.doc"], "doc"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(command, words, cause):
    message, _ = command(*words)
    assert cause in message
    assert "\n" not in message
