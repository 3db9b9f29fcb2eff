"""A round's blocks on the client. Each is a small dual problem in the change of β."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Data, Floats, Indices
from widemargin.engines.dask.chunks import interleave
from widemargin.engines.dask.messages import Offer
from widemargin.engines.interface import Engine, State
from widemargin.engines.status import SNAP
from widemargin.problem import Batch, DualProblem

#: A block is solved to this share of its violation, since the other variables will disturb it.
SHARE_OF_VIOLATION = 0.3
#: The most rounds of the CPU engine that one block gets, which keeps max_time and the bar alive.
MOST_ROUNDS = 30


class Block(NamedTuple):
    """The candidates of all the shards, for all open problems."""

    #: In ascending order, like the names of the rows in X.
    variables: Indices
    gradient: Floats
    names: Indices
    X: Data

    @classmethod
    def of(cls, offers: Sequence[Offer], batch: Batch, last: "Block | None") -> "Block":
        numbers = [offer.variables for offer in offers]
        variables = np.sort(np.concatenate(numbers))
        names = np.unique(batch.rows.items[variables])
        parts, places = [offer.X for offer in offers], [offer.names for offer in offers]
        if last is not None:
            again = np.flatnonzero(np.isin(last.names, names, assume_unique=True, kind="sort"))
            parts, places = [*parts, last.X[again]], [*places, last.names[again]]
        gradient = interleave([offer.gradient for offer in offers], numbers)
        return cls(variables, gradient, names, interleave(parts, places))

    def pose(self, batch: Batch, beta: Floats, problem: int, goal: float) -> DualProblem:
        """One problem's block, whose unit is the violation that it is to reach."""
        span = self.span(batch, problem)
        chosen = self.variables[span]
        rows = np.searchsorted(self.names, batch.rows.items[chosen])
        room = batch.lower[chosen] - beta[chosen], batch.upper[chosen] - beta[chosen]
        group = batch.cell[chosen] % 2 > 0
        return DualProblem(batch.form, rows, self.gradient[span], *room, group, unit=goal)

    def span(self, batch: Batch, problem: int) -> slice:
        return slice(*np.searchsorted(self.variables, batch.rows.offsets[problem : problem + 2]))


def goals_of(violation: Floats, targets: Floats) -> Floats:
    """Variables outside a block will add to its violation, so it aims below the target."""
    return np.maximum(SHARE_OF_VIOLATION * violation, targets / 2)


def descend(
    problems: Sequence[DualProblem], engine: Engine, max_steps: int, is_sharp: bool
) -> tuple[Floats, Indices]:
    """Return the change of every variable, and each problem's pair updates."""

    def solve(batch: Batch, state: State) -> list[tuple[Floats, int]]:
        if is_sharp:
            state.sharpen()
        for _ in range(MOST_ROUNDS):
            measures = state.select(batch.units)
            if (measures.violation <= batch.units).all():
                break
            state.solve(max_steps)
            if measures.steps.max() >= max_steps:
                break
            state.update()
        changes = np.split(state.fetch()[0], batch.rows.offsets[1:-1])
        return list(zip(changes, measures.steps, strict=True))

    changes, steps = zip(*engine.run(problems, solve), strict=True)
    return np.concatenate(changes), np.array(steps)


def moved_by(changes: Floats, beta: Floats, lower: Floats, upper: Floats) -> Floats:
    """β + changes, where a variable that ends within rounding of a bound ends on it."""
    moved, crumb = beta + changes, SNAP * (np.abs(beta) + np.abs(changes))
    moved = np.where((changes > 0) & (moved >= upper - crumb), upper, moved)
    return np.where((changes < 0) & (moved <= lower + crumb), lower, moved)
