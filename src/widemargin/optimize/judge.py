"""Decides after each step whether the run goes on, takes a detour, or ends with a verdict."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from widemargin.optimize.examination import Examination, Finding
from widemargin.optimize.line_search import line_search
from widemargin.optimize.messages import Cause, Ending, explain
from widemargin.optimize.objective import Objective, Point
from widemargin.optimize.result import Verdict
from widemargin.optimize.runaway import Runaway, falls_for_ever, plunges_at_edge
from widemargin.optimize.steps import StepRule
from widemargin.optimize.stopping import Stopping, Watch
from widemargin.optimize.vectors import extent, length, magnitude

# A run that cannot move any further is at a stationary point if one is this near, relative to x.
LAST_RESORT = 1e-4
# Or if only this share of the fall so far is left.
SPENT = 1e-20
# A stationary point this near needs no second opinion from the fall that is left in f.
ON_THE_SPOT = 1e-6
# This many tolerances from an isolated minimum, one Newton step finishes the run.
POLISH = 100
# Newton steps in a row that may fail to lower f before the run gives up.
MAX_IDLE_RESCUES = 8


class Judge:
    """`nfev` and `njev` count the evaluations that it has spent."""

    def __init__(
        self, objective: Objective, rule: StepRule, stopping: Stopping, start: Point
    ) -> None:
        self._objective, self._rule, self._stopping, self._start = objective, rule, stopping, start
        self._watch, self._runaway = Watch(objective, stopping, start), Runaway(start)
        self._examination: Examination | None = None
        self._detour: Point | None = None
        self._pending: Ending | None = None
        self._rescued_at, self._idle_rescues = math.inf, 0
        self._steps = self.nfev = self.njev = 0

    def take_detour(self) -> Point | None:
        """The next point, if the last review found a better one than the method would."""
        detour, self._detour = self._detour, None
        return detour

    def review(self, old: Point, new: Point | None) -> Ending | None:
        """Look at a step; `new` is None if the method found none."""
        if self._pending:
            return self._pending
        if new is not None:
            self._steps += 1
            self._examination = None
            self._runaway.observe(new)
        if not self._stopping.persists:
            if new is None:
                return self.end(old, Cause.LEFT_DOMAIN)
            is_short = length(new.x - old.x) < self._stopping.min_step
            return self.end(new, Cause.SMALL_STEP) if is_short else None
        if self._runaway.is_past_horizon:
            return self.end(new or old, Cause.RAN_AWAY)
        if new is not None and not self._watch.has_settled(old, new):
            return None
        with self._probing():
            outcome = self._look_closer(new or old, is_blocked=new is None)
        return self.end(new or old, outcome) if isinstance(outcome, Cause) else outcome

    def end(self, point: Point, cause: Cause) -> Ending:
        """The verdict on a run that has to end where it is."""
        with self._probing():
            return self._ending(self._last_verdict(point, cause), cause, point)

    def explain(self, ending: Ending) -> str:
        with self._probing():
            return explain(ending, self._runaway)

    def _look_closer(self, point: Point, is_blocked: bool) -> Ending | Cause | None:
        examination, rule, watch = self._examine(point), self._rule, self._watch
        tol = watch.tolerance(point)
        reach = tol * self._objective.scale(point.x)
        gain = tol**2 * (self._start.value - point.value)
        is_close = rule.knows_curvature and examination.is_stationary(
            POLISH * reach, POLISH**2 * gain
        )
        if is_close and examination.step_improves and examination.is_isolated:
            # End one step on, at the Newton point that the examination has already paid for.
            self._detour = examination.ahead
            self._pending = self._ending(Verdict.MINIMUM, Cause.STATIONARY, examination.ahead)
            return None
        if examination.is_stationary(reach, gain):
            finding = examination.classify(reach)
            if finding.verdict and finding.lower is None:
                return self._ending(self._runaway.believe(finding), Cause.STATIONARY, point)
            lower = finding.lower
        elif rule.knows_curvature or (rule.rate is None and (is_blocked or watch.is_frozen)):
            lower = self._rescue(examination) or self._last_finding(point, Cause.NO_WAY_DOWN).lower
        else:
            watch.expect_more()
            return Cause.NO_WAY_DOWN if is_blocked or watch.is_frozen else None
        if lower is None:
            return Cause.NO_WAY_DOWN
        rule.restart(examination.curvature.inverse())
        watch.restart()
        self._detour = self._objective.calibrated(lower)
        return None

    def _rescue(self, examination: Examination) -> Point | None:
        """Newton's step, for a method that has lost its way on a slope."""
        value = examination.point.value
        has_fallen = value < self._rescued_at - examination.noise
        self._idle_rescues = 0 if has_fallen else self._idle_rescues + 1
        self._rescued_at = min(self._rescued_at, value)
        if self._idle_rescues > MAX_IDLE_RESCUES:
            return None
        if examination.step_improves:
            return examination.ahead
        return line_search(self._objective, examination.point, examination.step)

    def _last_verdict(self, point: Point, cause: Cause) -> Verdict:
        objective, runaway = self._objective, self._runaway
        if cause is Cause.BAD_START:
            return Verdict.NOT_FINITE
        if cause is Cause.CALLBACK:
            return Verdict.LIMIT
        is_lost = cause in (Cause.RAN_AWAY, Cause.LEFT_DOMAIN)
        finding = Finding(None) if is_lost else self._last_finding(point, cause)
        # With more iterations, a run that persists would have taken the way down.
        if finding.verdict and not (self._stopping.persists and finding.lower):
            return runaway.believe(finding)
        if self._rule.rate is not None and point.value > self._start.value + point.rounding:
            return Verdict.DIVERGED
        if objective.reached_minus_infinity:
            return Verdict.UNBOUNDED
        if runaway.is_very_far and (is_lost or self._rule.rate is None):
            return runaway.verdict
        if is_lost:
            return Verdict.NOT_FINITE
        if self._stopping.persists or runaway.is_very_far:
            downhill = -point.gradient / extent(point.gradient, magnitude(point.x))
            if falls_for_ever(objective, point, downhill):
                return Verdict.UNBOUNDED
            if cause is Cause.NO_WAY_DOWN and plunges_at_edge(objective, point, downhill):
                return Verdict.UNBOUNDED
        return Verdict.STALLED if cause in (Cause.NO_WAY_DOWN, Cause.SMALL_STEP) else Verdict.LIMIT

    def _last_finding(self, point: Point, cause: Cause) -> Finding:
        """The kind of a point that the run cannot improve on, by a more lenient standard."""
        examination, stopping, x = self._examine(point), self._stopping, point.x
        scale, reach = self._objective.scale(x), stopping.tol * magnitude(x)
        drop = self._start.value - point.value
        if cause is Cause.NO_WAY_DOWN:
            reach = np.maximum(reach, LAST_RESORT * scale)
            is_spent = examination.is_within(max(examination.noise, SPENT * drop))
            is_near = is_spent or examination.is_stationary(reach)
        else:
            close = min(stopping.tol, ON_THE_SPOT) * np.minimum(scale, 1) + stopping.min_step
            reach = np.maximum(reach, stopping.tol * np.abs(x - self._start.x)) + close
            gain = stopping.tol**2 * drop
            is_near = examination.is_stationary(reach, gain) or examination.is_stationary(close)
        return examination.classify(reach) if is_near else Finding(None)

    def _examine(self, point: Point) -> Examination:
        self._examination = self._examination or Examination(self._objective, point, self._steps)
        return self._examination

    def _ending(self, verdict: Verdict, cause: Cause, point: Point) -> Ending:
        return Ending(
            verdict, cause, self._objective, self._rule, self._start, point, self._examination
        )

    @contextmanager
    def _probing(self) -> Iterator[None]:
        nfev, njev = self._objective.nfev, self._objective.njev
        self._objective.is_probed = True
        yield
        self._objective.is_probed = False
        self.nfev += self._objective.nfev - nfev
        self.njev += self._objective.njev - njev
