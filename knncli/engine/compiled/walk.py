"""The search kernels. Lanes are a packet's queries in a box test, and a leaf's rows in a scan."""

from typing import Any, NamedTuple

import numpy as np

from knncli.engine.arrays import Array, Floats, Ints
from knncli.engine.compiled.kernel import Kernel, inlined
from knncli.engine.compiled.lanes import (
    LANES,
    STRETCH,
    any_below,
    below,
    filled,
    inserted,
    larger,
    last,
    load,
    load_stretch,
    lowest_bit,
    magnitude,
    smaller,
    spread,
    store,
    tagged,
)
from knncli.engine.compiled.tree import Tree
from knncli.engine.metric import Rule

# Above any real score, and exact in either precision. An ineligible row scores at least this.
FAR = 2.0**124
# Columns between two checks on whether any lane can still beat its cutoff.
STRIDE = 16
SAME, DIFFERENT = int(Rule.SAME), int(Rule.DIFFERENT)


class Scoring(NamedTuple):
    p: float
    plain: int  # leading columns with no cap and no NaN in any query
    caps: Array
    rules: Ints


class Scratch(NamedTuple):
    packet: Array  # columns × LANES: the queries that are walking
    cutoffs: Array  # the score that a row must beat, for each of them
    scores: Array
    keys: Floats
    stack: Ints


@inlined
def _added(total: Any, gap: Any, p: float) -> Any:
    if p == 2:
        return total + gap * gap
    if p == 1:
        return total + magnitude(gap)
    return larger(total, magnitude(gap))


@inlined
def _gap(query: Any, low: Any, high: Any) -> Any:
    """How far the query is outside a range, or zero if it is NaN."""
    return larger(larger(low - query, query - high), filled(query, 0.0))


@inlined
def _barred(rule: int, query: Any, low: Any, high: Any) -> Any:
    """At least FAR where no key from `low` to `high` passes the rule, else at most zero."""
    if rule == SAME:
        breach = _gap(query, low, high)
    elif rule == DIFFERENT:
        breach = filled(query, 1.0) - larger(query - low, high - query)
    else:
        breach = filled(query, 1.0) - (query - low)
    return breach * filled(query, FAR)


@inlined
def _reached(tree: Tree, node: int, scoring: Scoring, scratch: Scratch) -> int:
    """A bit for each query of the packet that may have a candidate in this node's box."""
    columns, measured = tree.boxes.shape[2], len(scoring.caps)
    low, high = 2 * node * columns, (2 * node + 1) * columns
    total = filled(load(scratch.cutoffs, 0), 0.0)
    for column in range(measured, columns):
        keys = load(scratch.packet, column * LANES)
        box = spread(tree.boxes, low + column), spread(tree.boxes, high + column)
        total = larger(total, _barred(scoring.rules[column - measured], keys, box[0], box[1]))
    for column in range(measured):
        values = load(scratch.packet, column * LANES)
        gap = _gap(values, spread(tree.boxes, low + column), spread(tree.boxes, high + column))
        if column >= scoring.plain:
            gap = smaller(gap, spread(scoring.caps, column))
        total = _added(total, gap, scoring.p)
        if column % STRIDE == STRIDE - 1 and not any_below(total, load(scratch.cutoffs, 0)):
            return 0
    reached: int = below(total, load(scratch.cutoffs, 0))
    return reached


@inlined
def _scan(points: Array, query: int, tree: Tree, block: int, scoring: Scoring, scratch: Scratch) -> int:
    """A bit for each row of a block that beats the query's cutoff. Their scores go to `scratch`."""
    columns, measured = points.shape[1], len(scoring.caps)
    asked, rows = query * columns, block * columns * LANES
    cutoff = spread(scratch.cutoffs, query % LANES)
    total = filled(cutoff, 0.0)
    for column in range(measured, columns):
        keys = load(tree.blocks, rows + column * LANES)
        rule = scoring.rules[column - measured]
        total = larger(total, _barred(rule, spread(points, asked + column), keys, keys))
    done = 0
    while done < scoring.plain:
        stop = done + STRIDE if done + STRIDE + 4 < scoring.plain else scoring.plain
        for column in range(done, stop):
            gap = spread(points, asked + column) - load(tree.blocks, rows + column * LANES)
            total = _added(total, gap, scoring.p)
        if not any_below(total, cutoff):
            return 0
        done = stop
    for column in range(scoring.plain, measured):
        gap = spread(points, asked + column) - load(tree.blocks, rows + column * LANES)
        gap = smaller(larger(magnitude(gap), filled(gap, 0.0)), spread(scoring.caps, column))
        total = _added(total, gap, scoring.p)
        if column % STRIDE == STRIDE - 1 and not any_below(total, cutoff):
            return 0
    store(scratch.scores, 0, total)
    better: int = below(total, cutoff) & ~(-2 << (tree.sizes[block] - 1))
    return better


@inlined
def _collect(best: Floats, query: int, width: int, block: int, better: int, scratch: Scratch) -> None:
    """Merges the rows that a scan found into the query's sorted list, and tightens its cutoff."""
    count = 0
    while better:
        lane = lowest_bit(better)
        better &= better - 1
        # The addition keeps a key of score zero from being a denormal number.
        scratch.keys[count] = tagged(np.float64(scratch.scores[lane]) + 1e-300, block * LANES + lane)
        count += 1
    for start in range(query * best.shape[1], (query + 1) * best.shape[1], STRETCH):
        stretch = load_stretch(best, start)
        for at in range(count):
            key, largest = scratch.keys[at], last(stretch)
            stretch = inserted(stretch, key)
            scratch.keys[at] = key if key > largest else largest
        store(best, start, stretch)
    scratch.cutoffs[query % LANES] = tagged(best[query, width - 1], 0)


@Kernel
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


@Kernel
def walk(
    points: Array, tree: Tree, homes: Ints, scoring: Scoring, scratch: Scratch, best: Floats, width: int
) -> None:
    """Fills `best`, which starts as FAR, with each query's lowest scores tagged with their rows."""
    for first in range(0, len(points), LANES):
        for lane in range(LANES):
            scratch.cutoffs[lane] = -1
            query = first + lane
            if query < len(points):
                for column in range(points.shape[1]):
                    scratch.packet[column, lane] = points[query, column]
                # Its own leaf gives each query a tight cutoff before the walk begins.
                scratch.cutoffs[lane] = FAR
                better = _scan(points, query, tree, homes[query], scoring, scratch)
                _collect(best, query, width, homes[query], better, scratch)
        scratch.stack[0], depth = 0, 1
        while depth:
            depth -= 1
            node = scratch.stack[depth]
            reached = _reached(tree, node, scoring, scratch)
            left = tree.left[node]
            if reached and left > 0:
                guide = scratch.packet[tree.column[node], lowest_bit(reached)]
                right_first = guide >= tree.threshold[node]
                scratch.stack[depth] = left + 1 - right_first
                scratch.stack[depth + 1] = left + right_first
                depth += 2
                continue
            while reached:
                query = first + lowest_bit(reached)
                reached &= reached - 1
                if homes[query] != ~left:
                    better = _scan(points, query, tree, ~left, scoring, scratch)
                    if better:
                        _collect(best, query, width, ~left, better, scratch)
