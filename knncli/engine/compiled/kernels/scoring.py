"""Scores in lanes, which are a packet's queries in a box test, and a leaf's rows in a scan."""

import math
from typing import Any

from knncli.engine.arrays import Array
from knncli.engine.compiled import FAR, LANES
from knncli.engine.compiled.kernels.compiler import inlined
from knncli.engine.compiled.kernels.lanes import (
    after,
    any_below,
    below,
    filled,
    larger,
    load,
    lowest_bit,
    magnitude,
    root,
    smaller,
    spread,
    store,
)
from knncli.engine.compiled.tree import Tree
from knncli.engine.compiled.tree_screen import Scoring, Scratch
from knncli.engine.metric import POWER_STEPS, Rule
from knncli.engine.screening.projection import LARGEST

# Columns between two checks on whether any lane can still beat its cutoff.
STRIDE = 16
SAME, DIFFERENT = int(Rule.SAME), int(Rule.DIFFERENT)


@inlined
def first_lanes(count: int) -> int:
    return ~(-2 << (count - 1))


@inlined
def _added(total: Any, gap: Any, p: float) -> Any:
    if p == 2:
        return total + gap * gap
    if p == 1:
        return total + magnitude(gap)
    if p == math.inf:
        return larger(total, magnitude(gap))
    term = gap = smaller(magnitude(gap), filled(gap, LARGEST ** (2 / p)))
    for _ in range(int(p) - 1):
        term = term * gap
    # Each binary digit of the fraction is one more square root.
    digits = int(p % 1 * POWER_STEPS)
    while digits:
        gap, digits = root(gap), 2 * digits
        if digits >= POWER_STEPS:
            term, digits = term * gap, digits - POWER_STEPS
    return total + term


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
def _chord(squares: Any, asked: Any, low: Any, high: Any, cap: Any) -> Any:
    """Its least length, where the last column is `asked` for the query, and for rows in a range."""
    longest = cap + low * filled(cap, LARGEST)
    return larger(smaller(root(squares), longest), cap - cap * high) * asked


@inlined
def reached(tree: Tree, node: int, scoring: Scoring, scratch: Scratch, p: float) -> int:
    """A bit for each query of the packet that may have a candidate in this node's box."""
    columns, measured = tree.boxes.shape[2], len(scoring.caps)
    low, high = 2 * node * columns, (2 * node + 1) * columns
    total = filled(load(scratch.cutoffs, 0), 0.0)
    for column in range(measured, columns):
        keys = load(scratch.packet, column * LANES)
        box = spread(tree.boxes, low + column), spread(tree.boxes, high + column)
        total = larger(total, _barred(scoring.rules[column - measured], keys, box[0], box[1]))
    for column in range(scoring.bounds[0]):
        values = load(scratch.packet, column * LANES)
        gap = _gap(values, spread(tree.boxes, low + column), spread(tree.boxes, high + column))
        if column >= scoring.plain:
            gap = smaller(gap, spread(scoring.caps, column))
        total = _added(total, gap, p)
        if column % STRIDE == STRIDE - 1 and not any_below(total, load(scratch.cutoffs, 0)):
            return 0
    for chord in range(len(scoring.bounds) - 1):
        squares, final = filled(total, 0.0), scoring.bounds[chord + 1] - 1
        for column in range(scoring.bounds[chord], final):
            values = load(scratch.packet, column * LANES)
            gap = _gap(values, spread(tree.boxes, low + column), spread(tree.boxes, high + column))
            squares = squares + gap * gap
        box = spread(tree.boxes, low + final), spread(tree.boxes, high + final)
        asked, cap = load(scratch.packet, final * LANES), spread(scoring.caps, final)
        total = _added(total, _chord(squares, asked, box[0], box[1], cap), p)
    lanes: int = below(total, load(scratch.cutoffs, 0))
    return lanes


@inlined
def scan(
    points: Array, query: int, tree: Tree, block: int, scoring: Scoring, scratch: Scratch, p: float
) -> int:
    """A bit for each row of a block that beats the query's cutoff. Their scores go to `scratch`."""
    columns, measured = points.shape[1], len(scoring.caps)
    asked, rows = query * columns, block * columns * LANES
    cutoff = spread(scratch.cutoffs, query % LANES)
    total = filled(cutoff, 0.0)
    for column in range(measured, columns):
        keys = load(tree.blocks, rows + column * LANES)
        rule = scoring.rules[column - measured]
        total = larger(total, _barred(rule, spread(points, asked + column), keys, keys))
    column = 0
    while column < scoring.plain:
        stop = column + STRIDE if column + STRIDE + 4 < scoring.plain else scoring.plain
        while column < stop:
            gap = spread(points, asked + column) - load(tree.blocks, rows + column * LANES)
            total = _added(total, gap, p)
            column = after(column)
        if not any_below(total, spread(scratch.cutoffs, query % LANES)):
            return 0
    for column in range(scoring.plain, scoring.bounds[0]):
        gap = spread(points, asked + column) - load(tree.blocks, rows + column * LANES)
        gap = smaller(larger(magnitude(gap), filled(gap, 0.0)), spread(scoring.caps, column))
        total = _added(total, gap, p)
        if column % STRIDE == STRIDE - 1 and not any_below(total, cutoff):
            return 0
    for chord in range(len(scoring.bounds) - 1):
        if not any_below(total, cutoff):
            return 0
        squares, column, final = (
            filled(total, 0.0),
            scoring.bounds[chord],
            scoring.bounds[chord + 1] - 1,
        )
        while column < final:
            gap = spread(points, asked + column) - load(tree.blocks, rows + column * LANES)
            squares = squares + gap * gap
            column = after(column)
        present, cap = load(tree.blocks, rows + final * LANES), spread(scoring.caps, final)
        total = _added(
            total, _chord(squares, spread(points, asked + final), present, present, cap), p
        )
    store(scratch.scores, 0, total)
    better: int = below(total, cutoff)
    return better


@inlined
def load_packet(points: Array, first: int, scratch: Scratch) -> int:
    """Takes the next queries, with open cutoffs, and says how many there are."""
    count = LANES if first + LANES < len(points) else len(points) - first
    for lane in range(LANES):
        scratch.cutoffs[lane] = FAR if lane < count else -1
        scratch.passed[lane], scratch.counts[lane] = -1, 0
        for column in range(points.shape[1]):
            scratch.packet[column, lane] = points[first + lane * (lane < count), column]
    return count


@inlined
def push_children(tree: Tree, node: int, lanes: int, scratch: Scratch, depth: int) -> int:
    """The one that the first of these queries falls in goes on top. Returns the new depth."""
    right_first = scratch.packet[tree.column[node], lowest_bit(lanes)] >= tree.threshold[node]
    scratch.stack[depth] = tree.left[node] + 1 - right_first
    scratch.stack[depth + 1] = tree.left[node] + right_first
    return depth + 2
