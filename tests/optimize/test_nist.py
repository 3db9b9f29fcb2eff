import pytest

from benchmarks import nist
from widemargin.optimize import minimize

pytestmark = pytest.mark.skipif(not nist.FOLDER.is_dir(), reason="NIST's files are absent")


def test_reaches_the_certified_sums_and_claims_no_false_minimum():
    solved = 0
    for problem in map(nist.load, nist.MODELS):
        for start in problem.starts:
            result = minimize(problem.sum_of_squares, start, jac=problem.gradient)
            solved += result.success and problem.is_solved(result.fun)
            assert not result.success or problem.is_local_minimum(result.x), problem.name
    assert solved >= nist.TARGET


@pytest.mark.parametrize(("name", "start"), [("BoxBOD", [170, 200]), ("Eckerle4", [1, 1, 900])])
def test_a_start_on_a_plateau_is_no_false_minimum(name, start):
    problem = nist.load(name)
    result = minimize(problem.sum_of_squares, start, jac=problem.gradient)
    assert not result.success or problem.is_solved(result.fun)
