"""Rates that change over a run. A schedule is any function from the step's number to a rate."""

import math
from collections.abc import Callable

from widemargin.optimize.arguments import check_positive

Schedule = Callable[[int], float]
Rate = float | Schedule


def inverse_time_decay(rate: float, half_life: float) -> Schedule:
    """rate / (1 + k / half_life): half the rate at step `half_life`, a third at twice that."""
    check_positive(rate=rate, half_life=half_life)
    return lambda step: rate / (1 + step / half_life)


def exponential_decay(rate: float, half_life: float) -> Schedule:
    """A rate that halves every `half_life` steps."""
    check_positive(rate=rate, half_life=half_life)
    return lambda step: rate * 0.5 ** (step / half_life)


def cosine_decay(rate: float, steps: int) -> Schedule:
    """Half a cosine wave, from `rate` at step 0 to nothing at step `steps`."""
    check_positive(rate=rate, steps=steps)
    return lambda step: rate * (1 + math.cos(math.pi * min(step / steps, 1))) / 2


def check_rate(rate: Rate, name: str = "rate") -> None:
    if not callable(rate):
        check_positive(**{name: rate})


def rate_at(rate: Rate, step: int) -> float:
    if not callable(rate):
        return rate
    value = rate(step)
    if not 0 <= value < math.inf:
        raise ValueError(f"The schedule gave the rate {value} at step {step}; it must be ≥ 0.")
    return value
