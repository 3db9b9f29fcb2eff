"""Solve each problem's block, as far as the rest of its problem makes worthwhile."""

from widemargin.arrays import Floats
from widemargin.compiling import ZERO, compiled_lean
from widemargin.engines.cpu.batch import Blocks, Moves, Variables, centre_of
from widemargin.engines.cpu.block import Block, scatter
from widemargin.engines.cpu.momentum import Momentum
from widemargin.engines.cpu.smo import FULLY, Aim, Task, solve_block
from widemargin.engines.cpu.sources import Source
from widemargin.engines.cpu.tactics import Tactics
from widemargin.engines.interface import Measures
from widemargin.engines.status import NOBODY, STEPS_A_VARIABLE

#: A block is solved to a share of its violation, since the rest of the problem will disturb it:
#: the first for a sample, the second for the worst violators.
LOOSELY, GREEDILY = 0.3, 0.1
#: While few variables move, it pays to solve fully, until that has cost this many sweeps over all
#: the problem's variables.
CHEAP_SWEEPS = 32


@compiled_lean
def solve_blocks(
    source: Source,
    diagonal: Floats,
    roundoff: float,
    variables: Variables,
    blocks: Blocks,
    measures: Measures,
    targets: Floats,
    max_steps: int,
    tactics: Tactics,
    block: Block,
    momentum: Momentum,
    moves: Moves,
) -> None:
    """Improve β in place, and list what moved."""
    offsets, low, high, n_moved = variables.rows.offsets, measures.low, measures.high, ZERO
    for k in range(len(targets)):
        violation, n_variables = measures.violation[k], offsets[k + 1] - offsets[k]
        if violation > targets[k]:
            split, size = blocks.ends[k, 0], blocks.ends[k, 1]
            members, n_members = blocks.members[k, :size], 0
            for t in range(size):
                n_members += members[t] != NOBODY

            # Variables outside the block will add to its violation, so a part aims lower.
            is_whole = n_members == n_variables
            finished = max(FULLY, targets[k] / violation * (0.95 if is_whole else 0.7))
            enough = GREEDILY if measures.free[k] > tactics.greedy_above else LOOSELY
            enough = finished if is_whole else max(finished, enough)
            most = min(STEPS_A_VARIABLE * size, max_steps - measures.steps[k])
            aim = Aim(enough, finished, CHEAP_SWEEPS * n_variables // size, most)

            centres = centre_of(low[k, 0], high[k, 0]), centre_of(low[k, 1], high[k, 1])
            task = Task(split, size, offsets[k], violation, centres, roundoff)
            measures.steps[k] += solve_block(
                source, diagonal, variables, members, task, aim, block, momentum
            )
            n_moved = scatter(block, members, variables, moves, n_moved)
        moves.variables.offsets[k + 1] = n_moved
