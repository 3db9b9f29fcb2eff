"""The rules of thumb that steer the choice and the solving of blocks."""

from typing import NamedTuple

from widemargin.engines.interface import Measures


class Tactics(NamedTuple):
    """How blocks are chosen and solved. No setting changes the optimum, only the time to it.

    The worst violators are outliers that pull the model about, so a block is usually a random
    sample of the clear violators, and is solved loosely. A problem with more than `greedy_above`
    free variables takes the worst violators instead, and solves further.
    """

    greedy_above: int
    #: How far past the middle gradient a candidate may lie, as a share of the way to the extreme.
    reach: float
    smallest_block: int
    largest_block: int


#: For kernel values that cost a few multiply-adds. A larger block would leave the last-level cache.
CHEAP_ENTRIES = Tactics(greedy_above=1024, reach=0.5, smallest_block=512, largest_block=2048)
#: For costly ones that are kept, where what counts is how many rows ever move.
COSTLY_ENTRIES = Tactics(greedy_above=-1, reach=0.0, smallest_block=160, largest_block=2048)

#: With this many free variables, and this share of them all, each moves about once in a block, so
#: that copying its row costs more than the move. SMO then works on the kept rows where they lie.
MANY_FREE, FREE_SHARE = 1000, 0.25
#: Its sweeps are longer there, so a problem that needs more pair updates a variable goes back.
STEPS_ON_SHEET = 4


def steps_on_sheet(n_groups: int, measures: Measures, n_variables: int) -> int:
    """The count of pair updates up to which a lone problem is best solved on its sheet, or 0."""
    most = STEPS_ON_SHEET * n_variables
    has_many_free = measures.free[0] > max(MANY_FREE, FREE_SHARE * n_variables)
    return most if n_groups == 1 and has_many_free and measures.steps[0] < most else 0
