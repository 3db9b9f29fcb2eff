"""Weighted sums of kernel entries: movers stream past panels of targets, and no entry is stored."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from widemargin.arrays import Floats, Indices, Mask, Ragged
from widemargin.compiling import ZERO, Unsigned, compiled_lean, inlined
from widemargin.engines.cpu.lanes import aligned, lane_count, load, store, width
from widemargin.engines.cpu.links import add_linked, link_run
from widemargin.engines.cpu.panels import Panels, Rows, pack, unpack
from widemargin.engines.cpu.products import multiply, products

#: Terms that are summed in the tiles' precision before they join a float64 sum.
SHORT_SUM = 16


class Targets(NamedTuple):
    """Lists of rows, cut into panels. Twins are adjacent, and share a lane."""

    rows: Indices
    #: Panel p serves rows[edges[p] : edges[p + 1]], which are all of list owners[p].
    edges: Indices
    owners: Indices
    #: From one kept panel to the next, or 0 if each is packed anew over the last.
    stride: int
    is_packed: Mask

    @classmethod
    def of(cls, lists: Ragged, lanes: int) -> "Targets":
        edges, owners = np.empty((2, len(lists.items) // lanes + len(lists.offsets)), np.int64)
        count = _cut(lists.items, lists.offsets, lanes, edges, owners)
        return cls(lists.items, edges[: count + 1], owners[:count], 0, np.zeros(count, bool))


class Room(NamedTuple):
    """One thread's room for a panel's rows and sums."""

    chosen: Indices
    waiting: NDArray[Any]
    short_sums: NDArray[Any]
    sums: Floats

    @classmethod
    def of(cls, dtype: type[np.floating]) -> "Room":
        lanes = lane_count(dtype)
        waiting, short_sums = aligned(dtype, SHORT_SUM * lanes), aligned(dtype, lanes)
        short_sums[:] = 0
        return cls(np.empty(lanes, np.int64), waiting, short_sums, np.empty(lanes))


@compiled_lean
def _cut(rows: Indices, offsets: Indices, lanes: int, edges: Indices, owners: Indices) -> int:
    count = 0
    for k in range(len(offsets) - 1):
        used, last = lanes, -1
        for t in range(Unsigned(offsets[k]), Unsigned(offsets[k + 1])):
            used, last = used + (rows[t] != last), rows[t]
            if used > lanes:
                edges[count], owners[count] = t, k
                count, used = count + 1, 1
    edges[count] = len(rows)
    return count


@compiled_lean
def add_products(
    panels: Panels,
    targets: Targets,
    begin: int,
    end: int,
    rows: Rows,
    movers: Ragged,
    weights: NDArray[Any],
    scale: float,
    room: Room,
    out: Floats,
) -> None:
    """out[t] += scale × Σⱼ weightⱼ K(target t, mover j) within each list, for these panels.

    The rows and the movers are those of `Rows.for_streaming`.
    """
    chosen, sums, offsets, lanes = room.chosen, room.sums, movers.offsets, width(room.waiting)
    for p in range(begin, end):
        first, last = offsets[targets.owners[p]], offsets[targets.owners[p] + 1]
        if first == last:
            continue
        served = targets.rows[targets.edges[p] : targets.edges[p + 1]]
        at, count = p * targets.stride, 0
        if not targets.is_packed[p]:
            for row in served:
                if not count or row != chosen[count - 1]:
                    chosen[count], count = row, count + 1
            pack(panels, chosen[:count], at)
            targets.is_packed[p] = targets.stride > 0
        for lane in range(lanes):
            sums[lane] = 0
        if rows.is_full:
            _sum_bundles(panels, at, rows, movers.items, weights, first, last, room)
        else:
            _sum_singly(panels, at, rows, weights, first, last, room)
        unpack(panels, chosen[:count])
        lane, row, edge = 0, served[0], targets.edges[p]
        for t in range(len(served)):
            lane, row = lane + (served[t] != row), served[t]
            out[Unsigned(edge + t)] += scale * sums[Unsigned(lane)]


@inlined
def _sum_bundles(
    panels: Panels,
    at: int,
    rows: Rows,
    movers: Indices,
    weights: NDArray[Any],
    first: int,
    last: int,
    room: Room,
) -> None:
    (_, waiting, short_sums, _), lanes = room, width(room.waiting)
    for start in range(first, last, SHORT_SUM):
        stop = min(start + SHORT_SUM, last)
        multiply(rows, movers[start:stop], panels, at, waiting, ZERO, lanes)
        for j in range(start, stop):
            place = (j - start) * lanes
            add_linked(waiting, place, panels.link, panels.degree, weights, j, short_sums)
        _carry(room)


@inlined
def _sum_singly(
    panels: Panels, at: int, rows: Rows, weights: NDArray[Any], first: int, last: int, room: Room
) -> None:
    """The link runs one mover behind the products, so that the processor can overlap the two."""
    (_, waiting, short_sums, _), lanes = room, width(room.waiting)
    for j in range(first - 1, last):
        if j + 1 < last:
            store(waiting, (j + 1 & 1) * lanes, products(rows, j + 1, panels, at))
        if j < first:
            continue
        add_linked(waiting, (j & 1) * lanes, panels.link, panels.degree, weights, j, short_sums)
        if (j - first + 1) % SHORT_SUM == 0 or j + 1 == last:
            _carry(room)


@inlined
def _carry(room: Room) -> None:
    for lane in range(width(room.waiting)):
        room.sums[lane], room.short_sums[lane] = room.sums[lane] + room.short_sums[lane], 0


@compiled_lean
def add_outputs(
    rows: Rows,
    vectors: Indices,
    outputs: Ragged,
    weights: NDArray[Any],
    scale: float,
    panels: Panels,
    packed: Indices,
    room: NDArray[Any],
    sums: Floats,
) -> None:
    """sums[output, packed] += scale × weight × K(vector, packed), for each vector's outputs.

    `packed` is a run of consecutive rows.
    """
    lanes, offsets = width(room), outputs.offsets
    spare = len(sums) * lanes
    for first in range(0, len(packed), lanes):
        chosen = packed[first : first + lanes]
        pack(panels, chosen, ZERO)
        for at in range(len(sums) * lanes):
            room[Unsigned(at)] = 0
        for start in range(0, len(vectors), SHORT_SUM):
            some = vectors[start : start + SHORT_SUM]
            multiply(rows, some, panels, ZERO, room, spare, lanes)
            link_run(room, spare, spare + len(some) * lanes, panels.link, panels.degree)
            for j in range(len(some)):
                values, row = load(room, spare + j * lanes), some[j]
                for term in range(Unsigned(offsets[row]), Unsigned(offsets[row + 1])):
                    at = outputs.items[term] * lanes
                    store(room, at, load(room, at) + values * weights[term])
        unpack(panels, chosen)
        for output in range(len(sums)):
            for lane in range(len(chosen)):
                sums[output, chosen[0] + lane] += scale * room[Unsigned(output * lanes + lane)]
