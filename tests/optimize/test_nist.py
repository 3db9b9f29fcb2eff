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


def test_differences_claim_no_minimum_in_a_valley_where_a_variable_is_1e_minus_23():
    problem = nist.load("MGH10")
    start = [3.60723352e-23, 1.05734387e05, 1.65209781e03]
    for x0 in (start, problem.starts[0]):
        result = minimize(problem.sum_of_squares, x0, method="bfgs", options={"maxiter": 700})
        assert not result.success or problem.is_solved(result.fun)


@pytest.mark.parametrize(("name", "start"), [("BoxBOD", [170, 200]), ("Eckerle4", [1, 1, 900])])
def test_a_start_on_a_plateau_is_no_false_minimum(name, start):
    problem = nist.load(name)
    result = minimize(problem.sum_of_squares, start, jac=problem.gradient)
    assert not result.success or problem.is_solved(result.fun)
