"""The pass that marks which rows score below each of a query's limits."""

from typing import Any

from knncli.engine.arrays import Array, Floats, Ints
from knncli.engine.compiled import LANES
from knncli.engine.compiled.kernels.compiler import kernel
from knncli.engine.compiled.kernels.lanes import below, load, lowest_bit, spread
from knncli.engine.compiled.kernels.scoring import (
    first_lanes,
    load_packet,
    push_children,
    reached,
    scan,
)
from knncli.engine.compiled.tree import Tree
from knncli.engine.compiled.tree_screen import Scoring, Scratch


def marker(p: float) -> Any:
    def mark(
        points: Array,
        limits: Floats,
        tree: Tree,
        scoring: Scoring,
        scratch: Scratch,
        marks: Ints,
        following: Ints,
    ) -> None:
        """As `Screen.marks`. A query's cutoff is the lowest score so far past its last limit."""
        bands = limits.shape[1]
        for first in range(0, len(points), LANES):
            load_packet(points, first, scratch)
            scratch.stack[0], depth = 0, 1
            while depth:
                depth -= 1
                node = scratch.stack[depth]
                left, lanes = tree.left[node], reached(tree, node, scoring, scratch, p)
                if left >= 0 and lanes:
                    depth = push_children(tree, node, lanes, scratch, depth)
                while left < 0 and lanes:
                    lane, block = lowest_bit(lanes), ~left
                    lanes &= lanes - 1
                    query = first + lane
                    found = scan(points, query, tree, block, scoring, scratch, p)
                    found &= first_lanes(tree.sizes[block])
                    for band in range(bands if found else 0):
                        within = below(
                            load(scratch.scores, 0), spread(limits, query * bands + band)
                        )
                        marks[band, query, block] = found & within
                    found &= ~marks[bands - 1, query, block]
                    while found:
                        row = lowest_bit(found)
                        found &= found - 1
                        if scratch.scores[row] < scratch.cutoffs[lane]:
                            scratch.cutoffs[lane] = scratch.scores[row]
                            following[query] = block * LANES + row

    return kernel(mark)
