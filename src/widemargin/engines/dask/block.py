"""A round's blocks on the client. Each is a small dual problem in the change of β."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Data, Floats, Indices
from widemargin.engines.cpu import CpuEngine
from widemargin.engines.cpu.mutual import gram_by_strips
from widemargin.engines.cpu.state import CpuState
from widemargin.engines.cpu.stored import GramTiles
from widemargin.engines.cpu.tiles import Tiles
from widemargin.engines.dask.dealing import interleave
from widemargin.engines.dask.ledger import Store
from widemargin.engines.dask.messages import Offer
from widemargin.engines.interface import State
from widemargin.engines.status import SNAP
from widemargin.problem import Batch, DualProblem
from widemargin.threads import single_threaded_blas

#: A block is solved to this share of its violation, since the other variables will disturb it.
#: Where kernel values are costly, so is the block's Gram matrix, and it is put to more use.
CHEAP_SHARE, COSTLY_SHARE = 0.35, 0.12
#: The most rounds of the CPU engine that one block gets, which keeps max_time and the bar alive.
MOST_ROUNDS = 30
#: The bytes that the CPU engine may spend on solving from a Gram matrix.
ROOM = 1 << 27


class Block(NamedTuple):
    """The candidates of all the shards, for all open problems."""

    #: In ascending order, like the names of the rows in X.
    variables: Indices
    gradient: Floats
    names: Indices
    X: Data

    @classmethod
    def of(cls, offers: Sequence[Offer], stores: Sequence[Store]) -> "Block":
        """`stores` hold what each shard has offered before."""
        pieces = []
        for offer, store in zip(offers, stores, strict=True):
            store.receive(offer.names, offer.X)
            pieces += store.find(offer.names)
        parts, places = zip(*pieces, strict=True)
        numbers = [offer.variables for offer in offers]
        gradient = interleave([offer.gradient for offer in offers], numbers)
        variables, names = np.sort(np.concatenate(numbers)), np.sort(np.concatenate(places))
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


def goals_of(violation: Floats, targets: Floats, tiles: Tiles) -> Floats:
    """Variables outside a block will add to its violation, so it aims below the target."""
    share = CHEAP_SHARE if tiles.is_compiled else COSTLY_SHARE
    return np.maximum(share * violation, targets / 2)


def descend(
    problems: Sequence[DualProblem], engine: CpuEngine, max_steps: int, is_sharp: bool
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

    def solve_on_gram(problem: DualProblem) -> tuple[Floats, int]:
        rows, places = np.unique(problem.rows, return_inverse=True)
        # Most of a block's rows move, so its costly entries are made at once.
        gram = GramTiles(gram_by_strips(tiles, rows, engine.workers), tiles.magnitudes[rows])
        batch = Batch.of([replace(problem, rows=places)])
        return solve(batch, CpuState(batch, gram, gram, engine.workers, ROOM, False))[0]

    with single_threaded_blas:
        tiles = engine.exact_tiles if is_sharp else engine.fast_tiles
        found = engine.run(problems, solve) if tiles.is_compiled else map(solve_on_gram, problems)
        changes, steps = zip(*found, strict=True)
    return np.concatenate(changes), np.array(steps)


def moved_by(changes: Floats, beta: Floats, lower: Floats, upper: Floats) -> Floats:
    """β + changes, where a variable that ends within rounding of a bound ends on it."""
    moved, crumb = beta + changes, SNAP * (np.abs(beta) + np.abs(changes))
    moved = np.where((changes > 0) & (moved >= upper - crumb), upper, moved)
    return np.where((changes < 0) & (moved <= lower + crumb), lower, moved)
