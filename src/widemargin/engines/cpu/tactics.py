"""The rules of thumb that steer the choice and the solving of blocks."""

from typing import NamedTuple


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
