"""The verdict in words, with the remedy."""

import math
from dataclasses import dataclass
from enum import Enum

import numpy as np

from widemargin.optimize.examination import Examination
from widemargin.optimize.hessian import Hessian
from widemargin.optimize.objective import Objective, Point
from widemargin.optimize.quasi_newton import Secant
from widemargin.optimize.result import Verdict
from widemargin.optimize.runaway import Runaway
from widemargin.optimize.steps import Searching, StepRule
from widemargin.optimize.stopping import ROUGH_TOL
from widemargin.optimize.vectors import Vector, length, magnitude

# Looking ahead costs a Hessian a step, and its message prints the point.
LOOK_AHEAD_VARIABLES = 6
LOOK_AHEAD_STEPS = 25


class Cause(Enum):
    """Why the loop ended."""

    STATIONARY = "The point is stationary"
    BAD_START = "The function or its gradient is NaN or infinite at x0"
    LEFT_DOMAIN = "The next step leads to where the function or its gradient is NaN or infinite"
    RAN_AWAY = "x grows without limit"
    SMALL_STEP = "The steps became shorter than eps"
    NO_WAY_DOWN = "No step improves f"
    ITERATIONS = "The iterations ran out"
    EVALUATIONS = "The evaluations ran out"
    CALLBACK = "The callback stopped the run"


@dataclass(frozen=True)
class Ending:
    verdict: Verdict
    cause: Cause
    objective: Objective
    rule: StepRule
    start: Point
    point: Point
    examination: Examination | None


def explain(ending: Ending, runaway: Runaway) -> str:
    cause, examination = ending.cause, ending.examination
    goal, opposite, falls, rises, descending = (
        ("minimum", "maximum", "falls", "rose", "descending")
        if ending.objective.sign > 0
        else ("maximum", "minimum", "rises", "fell", "ascending")
    )
    distance = length(examination.step) if examination else 0.0
    leave = "Start a little to one side, or use minimize, which leaves such points."
    match ending.verdict:
        case Verdict.MINIMUM:
            return f"A local {goal}" + (f", to within about {distance:.1g}." if distance else ".")
        case Verdict.SADDLE:
            return f"A saddle point, not a {goal}: f {falls} on at least one side. {leave}"
        case Verdict.MAXIMUM:
            return f"A local {opposite}, not a {goal}. {leave}"
        case Verdict.FLAT:
            return (
                f"f is level here as far as float64 can tell, which may be a plateau and not a "
                f"{goal}. Try another start, or add bounds or a penalty."
            )
        case Verdict.UNBOUNDED:
            return f"f {falls} without bound. Check its sign, or add bounds or a penalty."
        case Verdict.DIVERGED if ending.point.value > ending.start.value:
            return f"The steps overshoot, and f {rises} from its start. {_lower_rate(ending)}"
        case Verdict.DIVERGED:
            return (
                f"x grows without limit while f levels off, so there is no {goal} this way. "
                "Try another start, or add bounds or a penalty."
            )
        case Verdict.NOT_FINITE if cause is Cause.BAD_START:
            return f"{cause.value}. Start inside the function's domain."
        case Verdict.NOT_FINITE:
            return f"{cause.value}. Lower the rate, or use minimize, which backs away from it."
        case _ if cause is Cause.CALLBACK:
            return f"{cause.value}, and the point was not examined."
        case Verdict.STALLED if ending.rule.rate is None:
            if examination and not examination.ahead.is_finite:
                return f"f {falls} right up to where it is NaN or infinite. Add bounds there."
            return (
                f"{cause.value}, although the gradient says that one should. Test it with "
                "check_gradient; if it is right, f is noisy or has a kink here."
            )
        case Verdict.STALLED:
            remedy = _creeping(ending) or _rate_advice(ending) or "Lower eps."
            return f"{cause.value}, but this is not a {goal}. {remedy}"
        case _ if runaway.is_levelling_off and ending.rule.rate is None:
            return (
                f"{cause.value}, and x keeps growing while f levels off, as in a valley that "
                "leads to infinity. Try another method or start, or add bounds or a penalty."
            )
        case _:
            advice = _rate_advice(ending) if ending.rule.rate is not None else ""
            state = "bouncing" if advice.startswith("Lower") else f"still {descending}"
            remedy = advice or "Allow more, go on from x, or try another method."
            return f"{cause.value} with f {state}. {remedy}"


def _lower_rate(ending: Ending) -> str:
    rate = ending.rule.highest_rate
    safe = _safe_rate(ending) / ending.rule.direction.amplification
    safe /= 10 if ending.rule.is_stochastic else 1  # A batch can be much stiffer than the whole.
    return f"Lower the rate: try {safe if safe < rate else rate / 10:.2g}."


def _rate_advice(ending: Ending) -> str:
    if ending.rule.is_stochastic:
        return "Allow more epochs, or use larger batches and a rate that decays."
    rate, safe = ending.rule.rate or 0.0, _safe_rate(ending)
    if rate >= 1.9 * safe:
        return f"Lower the rate: try {safe:.2g}."
    return f"Raise the rate: try {safe:.2g}." if 0 < 2 * rate < safe < math.inf else ""


def _safe_rate(ending: Ending) -> float:
    """1/L, for the largest curvature L at the start and on the way down from it."""
    if not ending.rule.direction.scales_with_gradient:
        return math.nan  # Adam's rate is a distance, which curvature does not limit.
    objective, point = ending.objective, ending.start
    scout = Searching(objective, Secant())
    for _ in range(LOOK_AHEAD_STEPS):
        if (lower := scout.step(point)) is None:
            break
        point = lower
    largest = max(Hessian(objective, p).largest_eigenvalue() for p in (ending.start, point))
    return 1 / largest if 0 < largest < math.inf else math.nan


def _creeping(ending: Ending) -> str:
    """Names the saddle that the run is heading for, if Newton's steps lead to one."""
    objective, examination = ending.objective, ending.examination
    if objective.size > LOOK_AHEAD_VARIABLES or examination is None:
        return ""
    for _ in range(LOOK_AHEAD_STEPS):
        reach = ROUGH_TOL * magnitude(examination.point.x)
        if examination.is_stationary(reach / 1000):
            if examination.classify(reach).verdict is not Verdict.SADDLE:
                break
            place = _rounded(examination.point.x)
            return f"It creeps towards the saddle at {place}. Use minimize, which goes past it."
        if not examination.step_works:
            break
        examination = Examination(objective, examination.ahead)
    return ""


def _rounded(x: Vector) -> str:
    numbers = ", ".join(f"{number:g}" for number in np.round(x, 4) + 0.0)
    return numbers if x.size == 1 else f"({numbers})"
