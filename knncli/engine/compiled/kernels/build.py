"""The kernels that split nodes and fill leaves."""

import numpy as np

from knncli.engine.arrays import Array, Ints
from knncli.engine.compiled import LANES
from knncli.engine.compiled.kernels.compiler import inlined, kernel
from knncli.engine.compiled.kernels.lanes import greatest, least, load
from knncli.engine.compiled.tree import Tree, Work

# Pairs of rows looked at to choose a node's column.
SAMPLE = 32


@inlined
def _widest_column(
    points: Array, caps: Array, order: Array, start: int, end: int, widths: Array
) -> int:
    for column in range(len(caps)):
        widths[column] = 0
    step = (end - start) // SAMPLE
    for sample in range(SAMPLE):
        # Pairs far apart in the node, because a file's neighboring rows are often alike.
        one = order[start + sample * step]
        other = order[start + (sample * 13 + 7) % SAMPLE * step]
        for column in range(len(caps)):
            gap = abs(points[one, column] - points[other, column])
            gap = gap if gap < caps[column] else caps[column]
            widths[column] += gap * gap
    widest = 0
    for column in range(len(caps)):
        if widths[column] > widths[widest]:
            widest = column
    return widest


@inlined
def _partition(order: Array, values: Array, start: int, end: int, pivot: float, equal: bool) -> int:
    """Moves the values below the pivot (and `equal` ones) to the front, without a branch."""
    boundary = np.uint64(start)
    for at in range(np.uint64(start), np.uint64(end)):
        value, point = values[at], order[at]
        values[at], order[at] = values[boundary], order[boundary]
        values[boundary], order[boundary] = value, point
        boundary += np.uint64(value <= pivot if equal else value < pivot)
    return np.int64(boundary)  # type: ignore[return-value]


@inlined
def _middle(a: float, b: float, c: float) -> float:
    low, high = (a, b) if a < b else (b, a)
    return low if c < low else high if c > high else c


@inlined
def _rough_cut(points: Array, column: int, work: Work, start: int, end: int) -> tuple[int, float]:
    """One pass around the middle of nine values. Returns the cut and that pivot."""
    order, spare, values = work.order, work.spare, work.values
    for at in range(9):
        values[start + at] = points[order[start + (2 * at + 1) * (end - start) // 18], column]
    for at in range(start, start + 3):
        values[at] = _middle(values[at], values[at + 3], values[at + 6])
    pivot = _middle(values[start], values[start + 1], values[start + 2])
    front, back = np.uint64(start), np.uint64(end - 1)
    for at in range(np.uint64(start), np.uint64(end)):
        point = spare[front] = spare[back] = order[at]
        lower = np.uint64(points[np.uint32(point), np.uint64(column)] < pivot)
        front, back = front + lower, back + lower - np.uint64(1)
    for at in range(np.uint64(start), np.uint64(end)):
        order[at] = spare[at]
    return int(np.int64(front)), pivot


@inlined
def _exact_cut(points: Array, column: int, work: Work, start: int, end: int) -> tuple[int, float]:
    """Quickselect for a multiple of LANES, unless a nearby cut falls between unequal values.

    Such a cut keeps the two boxes apart, which matters more than full leaves.
    """
    order, values, size = work.order, work.values, end - start
    for at in range(np.uint64(start), np.uint64(end)):
        values[at] = points[np.uint32(order[at]), np.uint64(column)]
    goal = start + (size + LANES - 1) // LANES // 2 * LANES
    low, high, cut, pivot = start, end, start, values[start]
    while cut != goal:
        step = (high - low) // 3
        middle = low + (high - low) // 2
        pivot = _middle(values[middle - step], values[middle], values[middle + step - (step > 0)])
        cut = _partition(order, values, low, high, pivot, False)
        if cut == low:
            cut = _partition(order, values, low, high, pivot, True)
        if cut == high:  # All that is left is equal.
            fewest = 8 + size // 64
            low_fits, high_fits = low - start >= fewest, end - high >= fewest
            if low_fits and (not high_fits or goal - low <= high - goal):
                cut = low
            elif not high_fits:
                cut = goal
            break
        low, high = (cut, high) if cut < goal else (low, cut)
    threshold = values[cut]
    for at in range(np.uint64(cut), np.uint64(end)):
        threshold = values[at] if values[at] < threshold else threshold
    return cut, threshold


@kernel
def split_nodes(
    points: Array,
    caps: Array,
    work: Work,
    spans: Ints,
    cuts: Ints,
    columns: Ints,
    thresholds: Array,
    widths: Array,
) -> None:
    for node in range(len(spans)):
        start, end = spans[node, 0], spans[node, 1]
        size, cut, threshold = end - start, start, points[0, 0]
        if size <= LANES:
            continue
        column = _widest_column(points, caps, work.order, start, end, widths)
        # The more columns a scan reads, the more a half-empty leaf costs.
        if size > 3 * LANES + 32 * points.shape[1]:
            cut, threshold = _rough_cut(points, column, work, start, end)
        if not size // 8 < cut - start < size - size // 8:
            cut, threshold = _exact_cut(points, column, work, start, end)
        cuts[node], columns[node], thresholds[node] = cut, column, threshold


@kernel
def fill_leaves(points: Array, tree: Tree, order: Array, leaves: Ints, starts: Ints) -> None:
    for at in range(len(leaves)):
        node = leaves[at]
        block = ~tree.left[node]
        for lane in range(LANES):
            # Spare lanes repeat the first row, and the scan masks them out.
            tree.members[block, lane] = order[
                starts[at] + (lane if lane < tree.sizes[block] else 0)
            ]
        for column in range(np.uint64(points.shape[1])):
            for lane in range(np.uint64(LANES)):
                tree.blocks[block, column, lane] = points[
                    np.uint64(tree.members[block, lane]), column
                ]
        for column in range(points.shape[1]):
            values = load(tree.blocks, (block * points.shape[1] + column) * LANES)
            tree.boxes[node, 0, column] = least(values)
            tree.boxes[node, 1, column] = greatest(values)
