"""What the client and the shards tell each other.

A row's name is its number among all the cluster's rows. A variable goes by its number in the batch.
"""

from typing import NamedTuple

import numpy as np

from widemargin.arrays import Data, Floats, Indices, Mask, Ragged
from widemargin.engines.interface import Measures
from widemargin.problem import Batch


class Assignment(NamedTuple):
    """A shard's part of a batch."""

    #: With the rows numbered within the shard, and the gradient in place of p.
    batch: Batch
    variables: Indices
    #: The name of each variable's row, and how many names there are.
    names: Indices
    n_names: int
    #: The most variables that the shard offers for one problem.
    quota: int
    #: The rows that the client keeps of this shard's offers, and that the shard keeps of movers.
    kept_offers: int
    kept_movers: int
    #: Whether to use float64 kernel values throughout.
    is_sharp: bool


class Movers(NamedTuple):
    """Changes of β, with all that any shard needs to bring its gradient up to date."""

    #: The movers' distinct rows, in ascending order, and those of them that the shards lack.
    names: Indices
    X: Data
    #: For each problem, its movers' positions in `names`.
    lists: Ragged
    changes: Floats


class Step(NamedTuple):
    """A round's result: the ascending variables that moved, their new β, and their effect."""

    variables: Indices
    beta: Floats
    movers: Movers


class Call(NamedTuple):
    """A call for candidates."""

    #: Which problems want any, and how many each.
    is_open: Mask
    quota: int
    #: The most free variables that any of them has, over all the shards.
    most_free: int
    #: Pair updates so far, which seed the draw.
    steps: Indices


class Offer(NamedTuple):
    """A shard's measures of the open problems, and its candidates for their blocks."""

    measures: Measures
    #: The variables that a shrinking by these measures would leave. By all shards', it leaves more.
    n_in_play: int
    variables: Indices
    gradient: Floats
    #: Their distinct rows, in ascending order, and those of them that the client lacks.
    names: Indices
    X: Data


def part_of(batch: Batch, variables: Indices, rows: Indices, beta: Floats, p: Floats) -> Batch:
    """These ascending variables of a batch, on other row numbers, with the given start and p."""
    offsets = np.searchsorted(variables, batch.rows.offsets)
    bounds = batch.lower[variables], batch.upper[variables]
    rest = batch.cell[variables], beta[variables], np.diff(offsets), batch.units
    return Batch(batch.form, Ragged(rows, offsets), p[variables], *bounds, *rest)
