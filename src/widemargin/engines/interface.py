"""What the solver asks of an engine. It never asks which engine it has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from widemargin.arrays import Data, Floats, Indices
from widemargin.problem import Batch, DualProblem, Expansion, Subproblem

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Resources:
    n_jobs: int | None = None
    #: In megabytes: a ceiling on the kernel values that are held at any time.
    cache_size: float = 1024
    shrinking: bool = True
    #: "cpu", "auto", "cuda", or "cuda:1" for the second card.
    device: str = "cpu"


class Accuracy(NamedTuple):
    """What a caller needs of decision values. The default is all that float64 gives."""

    #: Rounding errors of about this size do no harm.
    slack: float = 0.0
    #: Only the signs matter, and they must be those of float64.
    signs_only: bool = False
    #: The outputs are pairs of classes, and their signs matter only if they could change the vote.
    by_vote: bool = False


class Measures(NamedTuple):
    """Where each problem of a batch stands."""

    #: The smallest gradient among variables that can rise, for each (problem, group).
    low: Floats
    #: The largest among those that can fall.
    high: Floats
    #: high − low in the worst group.
    violation: Floats
    #: Pair updates so far.
    steps: Indices
    #: Variables strictly between their bounds.
    free: Indices

    @classmethod
    def unknown(cls, n_problems: int) -> "Measures":
        """Before the first round."""
        low, high = np.full((n_problems, 2), np.inf), np.full((n_problems, 2), -np.inf)
        return cls(low, high, np.full(n_problems, np.inf), *np.zeros((2, n_problems), np.int64))


class State(Protocol):
    """β and the gradient g = Kβ + p of one batch, on the engine's hardware."""

    @property
    def roundoff(self) -> float:
        """The relative precision of the kernel values that `update` uses."""

    @property
    def magnitudes(self) -> Floats:
        """For each variable, aᵢ such that the error of Kᵢⱼ is of order roundoff × aᵢ × aⱼ."""

    def select(self, targets: Floats) -> Measures:
        """Measure every problem, and pick a block in each that is above its target."""

    def solve(self, max_steps: int) -> None:
        """Improve each block by SMO, until its problem reaches `max_steps` pair updates."""

    def update(self) -> None:
        """Bring g up to date with the variables that moved."""

    def improve_free(self, problem: int, method: Callable[[Subproblem], Floats]) -> None:
        """Replace one problem's free variables by the values that `method` finds for them."""

    def fetch(self) -> tuple[Floats, Floats]:
        """Return β and g for every variable."""

    def refresh(self, variables: Indices) -> Floats:
        """Compute g anew in float64 for these ascending variables, keep it, and return it."""

    def reload(self, batch: Batch, gradient: Floats) -> None:
        """Begin again on the same variables, with this batch's bounds and start, whose g is given.

        Pair updates count from zero again. Kernel values that are held stay.
        """

    def sharpen(self) -> None:
        """Use float64 kernel values from now on."""


class Engine(Protocol):
    """A kernel and the rows that it is evaluated on."""

    def run(
        self, problems: Sequence[DualProblem], solve: Callable[[Batch, State], list[Outcome]]
    ) -> list[Outcome]:
        """Load the problems, in batches that suit the hardware, and hand each batch to `solve`."""

    def decide(self, X: Data, expansion: Expansion, accuracy: Accuracy) -> Floats:
        """Return decision values for X, with this engine's rows as the support vectors."""
