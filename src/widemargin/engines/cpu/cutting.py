"""How work is cut into tiles, and into the pieces that threads share."""

import itertools
import math
from collections.abc import Callable

from widemargin.arrays import split_range
from widemargin.engines.cpu.lanes import padded
from widemargin.threads import Workers

#: The most movers in a tile, and the range of its rows: large enough for BLAS to reach its speed,
#: and small enough to stay in cache.
TILE_MOVERS, TILE_ROWS = 1024, (256, 1024)
#: In multiply-adds: less than the first is not worth waking a thread for, and more than the second
#: would keep Ctrl-C waiting.
SHARED_WORK = 4e6, 1e9
#: Cores differ in speed from moment to moment, so a thread takes less than its share of what is
#: left, by the first factor, down to the second's multiple of the least work.
OVERCUT, SMALLEST_PIECE = 1.3, 3


def share_range(
    task: Callable[[int, int], None], length: int, work: float, workers: Workers
) -> None:
    """Split `work` multiply-adds among threads, for a task whose sums do not depend on the cuts."""
    least, most = SHARED_WORK
    if work < 2 * least:
        workers.check()
        return task(0, length)
    threads, cuts = min(workers.available, int(work / least)), [0]
    while (left := length - cuts[-1]) > 0:
        piece = left / (OVERCUT * threads) if threads > 1 else left
        piece = min(max(piece, SMALLEST_PIECE * length * least / work), length * most / work)
        cuts.append(min(cuts[-1] + math.ceil(piece), length))
    workers.share(lambda piece: task(*piece), list(itertools.pairwise(cuts)))


def row_chunks(length: int) -> list[slice]:
    """Tile boundaries depend on the shape alone, so that the thread count changes no result."""
    fewest, most = TILE_ROWS
    count = max(-(-length // most), min(length // fewest, 8), 1)
    return split_range(length, padded(max(1, -(-length // (count + count % 2 * (count > 1))))))
