"""The conventions that every engine's block solver follows."""

#: The bits of a variable's status. TAKEN marks one that is already in the next block.
RISES, FALLS, SECOND_GROUP, TAKEN = 1, 2, 4, 8
FREE = RISES | FALLS
#: An empty place in a block.
NOBODY = -1
#: When sampling, every violator beyond this share of the worst has an equal chance.
CLEAR_VIOLATION = 0.1
#: Knuth's multiplicative hash, which draws the sample.
SCATTER = 2654435761
#: Pair steps in a round, for each place in the block: this bounds the round's time.
STEPS_A_VARIABLE = 20
#: A block's gradient is clipped at this many times its violation, far from any that could move.
FAR = 1e12
#: A step that ends within this relative distance of a bound ends on it.
SNAP = 1e-13
