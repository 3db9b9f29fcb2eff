"""The one loop that every method runs in: iteration, stopping, history, callback and verdict."""

from collections.abc import Callable
from typing import Any

import numpy as np

from widemargin.optimize.callbacks import reporter
from widemargin.optimize.history import Recorder
from widemargin.optimize.judge import Judge
from widemargin.optimize.messages import Cause, Ending
from widemargin.optimize.objective import Objective
from widemargin.optimize.result import InverseHessian, Result, Verdict
from widemargin.optimize.steps import StepRule
from widemargin.optimize.stopping import Stopping

UPSIDE_DOWN = {Verdict.MINIMUM: Verdict.MAXIMUM, Verdict.MAXIMUM: Verdict.MINIMUM}


def run(
    objective: Objective,
    rule: StepRule,
    stopping: Stopping,
    callback: Callable[..., Any] | None = None,
) -> Result:
    # Trial points may overflow or leave the function's domain, and that is handled, not news.
    with np.errstate(all="ignore"):
        point, nit = objective.at(objective.start), 0
        asks_to_stop = None if callback is None else reporter(callback, objective.sign)
        judge, recorder = Judge(objective, rule, stopping, point), Recorder(objective.size)
        recorder.add(nit, objective.nfev, point)
        ending = None if point.is_finite else judge.end(point, Cause.BAD_START)
        while ending is None:
            if nit >= stopping.max_iter:
                ending = judge.end(point, Cause.ITERATIONS)
            elif objective.nfev >= stopping.max_evaluations:
                ending = judge.end(point, Cause.EVALUATIONS)
            else:
                new = judge.take_detour() or rule.step(point)
                if new is not None:
                    nit += 1
                    recorder.add(nit, objective.nfev, new)
                    if asks_to_stop and asks_to_stop(new, nit):
                        ending = judge.end(new, Cause.CALLBACK)
                        break
                ending = judge.review(point, new)
                point = new or point
        return _result(ending, judge, nit, recorder)


def _result(ending: Ending, judge: Judge, nit: int, recorder: Recorder) -> Result:
    objective, point, verdict = ending.objective, ending.point, ending.verdict
    message, sign, success = judge.explain(ending), objective.sign, verdict is Verdict.MINIMUM
    inverse = ending.examination.curvature.inverse() if success and ending.examination else None
    return Result(
        verdict=verdict if sign > 0 else UPSIDE_DOWN.get(verdict, verdict),
        message=message,
        success=success,
        status=0 if success else 1 if verdict is Verdict.LIMIT else 2,
        x=point.x,
        fun=sign * point.value,
        jac=sign * point.full_gradient,
        nit=nit,
        nfev=objective.nfev,
        njev=objective.njev,
        nhev=objective.nhev,
        verdict_nfev=judge.nfev,
        verdict_njev=judge.njev,
        hess_inv=None if inverse is None else (sign * inverse).view(InverseHessian),
        history=recorder.history(sign),
    )
