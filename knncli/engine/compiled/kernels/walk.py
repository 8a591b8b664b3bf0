"""The search for each query's best rows."""

from typing import Any

import numpy as np

from knncli.engine.arrays import Array, Floats, Ints
from knncli.engine.compiled import FAR, LANES, SORTED_WIDTH, STRETCH
from knncli.engine.compiled.kernels.compiler import inlined, inlined_sum, kernel
from knncli.engine.compiled.kernels.lanes import (
    below,
    count_bits,
    filled,
    inserted,
    last,
    load,
    load_stretch,
    lowest_bit,
    store,
    tagged,
)
from knncli.engine.compiled.kernels.scoring import (
    first_lanes,
    load_packet,
    push_children,
    reached,
    scan,
)
from knncli.engine.compiled.kernels.sift import sieve_limit, sift
from knncli.engine.compiled.sieve import Sieve
from knncli.engine.compiled.tree import Tree
from knncli.engine.compiled.tree_screen import Scoring, Scratch
from knncli.engine.screening.projection import NUDGE


@inlined_sum
def _rescan(
    points: Array, query: int, rows: Array, tree: Tree, block: int, scratch: Scratch, p: float
) -> int:
    """`scan` for the few rows that the sieve let through, where all columns are plain."""
    lanes, better = scratch.passed[query % LANES], 0
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        row, score = tree.members[block, lane], rows.dtype.type(0)
        for column in range(points.shape[1]):
            gap = points[query, column] - rows[row, column]
            score += gap * gap if p == 2 else abs(gap)
        scratch.scores[lane] = score
        better |= (score < scratch.cutoffs[query % LANES]) << lane
    return better


@inlined
def _shortlist(better: int, width: int, guess: float, scratch: Scratch) -> int:
    """Of a scan's rows, a few more than the `width` best, given a guess at their cutoff."""
    scores = load(scratch.scores, 0)
    for _ in range(6):
        few: int = better & below(scores, filled(scores, guess))
        if count_bits(few) >= width:
            return few
        guess *= 1.5
    return better


@inlined
def _collect(
    best: Floats, query: int, width: int, block: int, better: int, scratch: Scratch
) -> None:
    """Merges the rows that a scan found into the query's sorted list, and tightens its cutoff."""
    count = 0
    while better:
        lane = lowest_bit(better)
        better &= better - 1
        scratch.keys[count] = tagged(np.float64(scratch.scores[lane]) + NUDGE, block * LANES + lane)
        count += 1
    for start in range(query * best.shape[1], (query + 1) * best.shape[1], STRETCH):
        stretch = load_stretch(best, start)
        for at in range(count):
            key, largest = scratch.keys[at], last(stretch)
            stretch = inserted(stretch, key)
            scratch.keys[at] = key if key > largest else largest
        store(best, start, stretch)
    scratch.cutoffs[query % LANES] = tagged(best[query, width - 1], 0)


@inlined
def _pile(
    best: Floats, bits: Ints, query: int, width: int, block: int, better: int, scratch: Scratch
) -> None:
    """`_collect` for a list too long to keep sorted. `bits` is `best` as whole numbers."""
    lane = query % LANES
    count = scratch.counts[lane]
    while better:
        row = lowest_bit(better)
        better &= better - 1
        best[query, count] = tagged(np.float64(scratch.scores[row]) + NUDGE, block * LANES + row)
        count += 1
    if count > best.shape[1] - LANES:
        keys = bits[query]
        low = high = keys[0]
        for at in range(np.uint64(count)):
            low, high = min(low, keys[at]), max(high, keys[at])
        # Bisects for a key that a few more than `width` are at or below. No two keys are equal.
        kept = count
        while kept > width + width // 16:
            middle, below_middle = low + (high - low) // 2, 0
            for at in range(np.uint64(count)):
                below_middle += keys[at] <= middle
            if below_middle < width:
                low = middle + 1
            else:
                high, kept = middle, below_middle
        end = np.uint64(0)
        for at in range(np.uint64(count)):
            keys[end] = key = keys[at]
            end += np.uint64(key <= high)
        keys[kept] = high
        scratch.cutoffs[lane] = tagged(best[query, kept], 0)
        for at in range(np.uint64(kept), np.uint64(count)):
            best[query, at] = FAR
        count = kept
    scratch.counts[lane] = count


@kernel
def find_homes(points: Array, tree: Tree, homes: Ints) -> None:
    """The block that each query falls in."""
    for first in range(0, len(points), 16):
        # Several queries descend in step, so that their waits for memory overlap.
        stop = first + 16 if first + 16 < len(points) else len(points)
        for query in range(first, stop):
            homes[query] = 0
        descending = True
        while descending:
            descending = False
            for query in range(first, stop):
                node = homes[query]
                if tree.left[node] > 0:
                    right = points[query, tree.column[node]] >= tree.threshold[node]
                    homes[query] = tree.left[node] + right
                    descending = True
        for query in range(first, stop):
            homes[query] = ~tree.left[homes[query]]


def walker(p: float) -> Any:
    """The search for one metric. As a constant of the closure, `p` costs no branch."""

    def walk(
        points: Array,
        homes: Ints,
        point_sieve: Sieve,
        rows: Array,
        tree: Tree,
        row_sieve: Sieve,
        scoring: Scoring,
        scratch: Scratch,
        best: Floats,
        bits: Ints,
        width: int,
    ) -> None:
        """Fills `best`, all FAR at first, with each query's lowest scores tagged with their rows.

        `rows` is the tree's points for `_rescan`, or empty where that does not apply.
        """
        for first in range(0, len(points), LANES):
            count = load_packet(points, first, scratch)
            # The first pass scans each query's own leaf, for a tight cutoff before the walk.
            leaf, scanning = -1, first_lanes(count)
            scratch.stack[0], depth = 0, 1
            futile = untested = 0
            while scanning:
                while scanning:
                    lane = lowest_bit(scanning)
                    scanning &= scanning - 1
                    query = first + lane
                    block = leaf if leaf >= 0 else homes[query]
                    if len(rows) and count_bits(scratch.passed[lane]) <= 4:
                        better = _rescan(points, query, rows, tree, block, scratch, p)
                    else:
                        better = scan(points, query, tree, block, scoring, scratch, p)
                    better &= first_lanes(tree.sizes[block])
                    if leaf < 0 and lane:  # The query before is usually close by.
                        better = _shortlist(
                            better, width, np.float64(scratch.cutoffs[lane - 1]), scratch
                        )
                    if better and width > SORTED_WIDTH:
                        _pile(best, bits, query, width, block, better, scratch)
                    elif better:
                        _collect(best, query, width, block, better, scratch)
                    if better or leaf < 0:
                        cutoff = scratch.cutoffs[lane]
                        scratch.limits[lane] = sieve_limit(point_sieve, query, cutoff, p)
                while depth and not scanning:
                    depth -= 1
                    node = scratch.stack[depth]
                    left = tree.left[node]
                    if untested:
                        untested -= 1
                        lanes = first_lanes(count)
                    else:
                        lanes = reached(tree, node, scoring, scratch, p)
                        if left < 0:
                            # While boxes keep turning next to no query away, test few of them.
                            futile = futile + 1 if 8 * count_bits(lanes) >= 7 * count else 0
                            untested = 0 if futile < 8 else 30
                    if left < 0:
                        leaf = ~left
                        scanning = sift(
                            lanes, first, homes, point_sieve, row_sieve, leaf, scratch, p
                        )
                    elif lanes:
                        depth = push_children(tree, node, lanes, scratch, depth)

    return kernel(walk)
