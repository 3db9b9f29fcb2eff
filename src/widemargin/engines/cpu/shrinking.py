"""Set variables aside, and take them back. Whoever does so owes them the moves that they missed."""

from typing import NamedTuple

import numpy as np

from widemargin.arrays import Indices
from widemargin.engines.cpu.batch import Blocks, Variables
from widemargin.engines.status import NOBODY

#: Shrinking has a price, so it is tried only after this many moves a problem, on this many
#: variables a problem, and kept only if it leaves less than this share of them.
MOVES_BEFORE_SHRINKING, SMALLEST_TO_SHRINK, SHRINK_TO = 500, 1024, 0.5


def is_worth_trying(moves: int, n_variables: int, n_problems: int) -> bool:
    return (
        moves > MOVES_BEFORE_SHRINKING * n_problems
        and n_variables > SMALLEST_TO_SHRINK * n_problems
    )


class Wider(NamedTuple):
    """The variables as they stood before a shrinking, and which of them stayed active."""

    variables: Variables
    active: Indices

    def narrow(self, blocks: Blocks) -> Variables:
        """Return the active variables, and renumber the blocks to suit."""
        wide, active = self
        numbers = np.full(len(wide.beta) + 1, NOBODY)
        numbers[active] = np.arange(len(active))
        _renumber(blocks, numbers)
        return Variables._make([wide.rows.pick(active), *(part[active] for part in wide[1:])])

    def rejoin(self, narrow: Variables, blocks: Blocks) -> Indices:
        """Write the active variables back among the others, and return those others."""
        wide, active = self
        _renumber(blocks, np.append(active, NOBODY))
        wide.beta[active], wide.status[active] = narrow.beta, narrow.status
        wide.gradient[active] = narrow.gradient
        return np.delete(np.arange(len(wide.beta)), active)


def _renumber(blocks: Blocks, numbers: Indices) -> None:
    """The last of `numbers` is NOBODY, which NOBODY therefore stays."""
    blocks.members[:] = numbers[blocks.members]
