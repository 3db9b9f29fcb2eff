"""Timing and tables, for the benchmarks."""

import statistics
import time
from collections.abc import Callable, Iterable


def seconds(call: Callable[[], object], budget: float = 1.0) -> float:
    """The median time of up to seven calls, as many as start within the budget."""
    times: list[float] = []
    while len(times) < 7 and sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names: str) -> None:
    print_row(*names)
    print("|---" * len(names) + "|")


def mean_ratio(ratios: Iterable[float]) -> str:
    return f"**{statistics.geometric_mean(ratios):.1f}×**"
