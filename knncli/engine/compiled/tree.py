"""Builds the k-d tree, a level at a time so that all cores can share each level."""

from typing import NamedTuple

import numpy as np

from knncli.engine.arrays import Array, Ints
from knncli.engine.compiled.kernel import Kernel, inlined
from knncli.engine.compiled.lanes import LANES
from knncli.engine.workers import run, slices

# Rows looked at to choose a node's column.
SAMPLE = 32
# A node this large takes any fair cut. Smaller ones cut at a multiple of LANES, to fill leaves.
LARGE_NODE = 4096


class Tree(NamedTuple):
    """Node 0 is the root, and a node's children are `left` and `left + 1`."""

    left: Ints  # for a leaf, its block as a negative number: ~block
    column: Ints
    threshold: Array  # rows below it in that column went left
    boxes: Array  # nodes × 2 × columns: the lowest values, then the highest
    blocks: Array  # leaves × columns × LANES
    sizes: Ints  # rows in each block
    members: Ints  # leaves × LANES: the point in each lane


def build_tree(points: Array, caps: Array, threads: int) -> tuple[Tree, int]:
    """The tree and its depth. Each node splits its widest column, with gaps limited by `caps`."""
    count, columns = points.shape
    order = np.arange(count, dtype=np.int32)
    values = np.empty(count, dtype=points.dtype)
    spans = np.array([[0, count]])
    levels = []
    nodes = 0
    while len(spans):
        nodes += len(spans)
        cut, column, threshold = _split_level(points, caps, order, values, spans, threads)
        parents = cut > 0
        levels.append(
            (np.where(parents, nodes + 2 * np.cumsum(parents) - 2, -1), column, threshold, spans)
        )
        start, end = spans[parents].T
        spans = np.column_stack([start, cut[parents], cut[parents], end]).reshape(-1, 2)
    left, column, threshold, spans = map(np.concatenate, zip(*levels, strict=True))

    leaves = np.flatnonzero(left < 0)
    leaves = leaves[np.argsort(spans[leaves, 0])]
    left[leaves] = ~np.arange(len(leaves))
    starts, ends = spans[leaves].T.copy()
    boxes = np.empty((nodes, 2, columns), dtype=points.dtype)
    blocks = aligned((len(leaves), columns, LANES), points.dtype)
    members = np.empty((len(leaves), LANES), dtype=np.intp)
    tree = Tree(left, column, threshold, boxes, blocks, ends - starts, members)
    run(
        lambda part: _fill_leaves(points, tree, order, leaves[part], starts[part]),
        slices(len(leaves), 256),
        threads,
    )
    for first_child, *_ in reversed(levels):
        nodes -= len(first_child)
        inner = nodes + np.flatnonzero(first_child > 0)
        boxes[inner, 0] = np.minimum(boxes[left[inner], 0], boxes[left[inner] + 1, 0])
        boxes[inner, 1] = np.maximum(boxes[left[inner], 1], boxes[left[inner] + 1, 1])
    return tree, len(levels)


def aligned(shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """An empty array that starts on a cache line, so that no vector load spans two."""
    size = int(np.prod(shape)) * dtype.itemsize
    room = np.empty(size + 64, dtype=np.uint8)
    start = -room.ctypes.data % 64
    return room[start : start + size].view(dtype).reshape(shape)


def _split_level(
    points: Array, caps: Array, order: Array, values: Array, spans: Ints, threads: int
) -> tuple[Ints, Ints, Array]:
    cut, column = np.zeros((2, len(spans)), dtype=np.intp)
    threshold = np.zeros(len(spans), dtype=points.dtype)

    def split(part: slice) -> None:
        found = cut[part], column[part], threshold[part]
        _split_nodes(points, caps, order, values, spans[part], *found, np.empty_like(caps))

    shared = (spans[:, 1] - spans[:, 0]).sum() > 30_000
    run(split, slices(len(spans), -(-len(spans) // (2 * threads))), threads if shared else 1)
    return cut, column, threshold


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
def _middle_of_three(values: Array, at: int, step: int) -> float:
    a, b, c = values[at], values[at + step], values[at + 2 * step]
    low, high = (a, b) if a < b else (b, a)
    middle: float = low if c < low else high if c > high else c
    return middle


@inlined
def _cut(order: Array, values: Array, start: int, end: int) -> int:
    """Quickselect, which cuts between unequal values where it can: boxes then do not overlap."""
    size = end - start
    goal = start + (size + LANES - 1) // LANES // 2 * LANES
    low, high = start, end
    while True:
        pivot = _middle_of_three(values, low + (high - low) // 6, (high - low) // 3)
        cut: int = _partition(order, values, low, high, pivot, False)
        if cut == low:
            cut = _partition(order, values, low, high, pivot, True)
        if cut == high:  # All that is left is equal.
            least = 8 + size // 64
            low_fits, high_fits = low - start >= least, end - high >= least
            if low_fits and (not high_fits or goal - low <= high - goal):
                return low
            return high if high_fits else goal
        if cut == goal or (size > LARGE_NODE and abs(cut - goal) < size // 5):
            return cut
        if cut < goal:
            low = cut
        else:
            high = cut


@Kernel
def _split_nodes(
    points: Array,
    caps: Array,
    order: Array,
    values: Array,
    spans: Ints,
    cuts: Ints,
    columns: Ints,
    thresholds: Array,
    widths: Array,
) -> None:
    for node in range(len(spans)):
        start, end = spans[node, 0], spans[node, 1]
        if end - start <= LANES:
            continue
        column = _widest_column(points, caps, order, start, end, widths)
        for at in range(np.uint64(start), np.uint64(end)):
            values[at] = points[np.uint32(order[at]), np.uint64(column)]
        cut = _cut(order, values, start, end)
        threshold = values[cut]
        for at in range(np.uint64(cut), np.uint64(end)):
            threshold = values[at] if values[at] < threshold else threshold
        cuts[node], columns[node], thresholds[node] = cut, column, threshold


@Kernel
def _fill_leaves(points: Array, tree: Tree, order: Array, leaves: Ints, starts: Ints) -> None:
    for at in range(len(leaves)):
        node = leaves[at]
        block = ~tree.left[node]
        for lane in range(LANES):
            # Spare lanes repeat the first row, and the scan masks them out.
            point = order[starts[at] + (lane if lane < tree.sizes[block] else 0)]
            tree.members[block, lane] = point
            for column in range(points.shape[1]):
                tree.blocks[block, column, lane] = points[point, column]
        for column in range(points.shape[1]):
            low = high = tree.blocks[block, column, 0]
            for lane in range(LANES):
                value = tree.blocks[block, column, lane]
                low = value if value < low else low
                high = value if value > high else high
            tree.boxes[node, 0, column], tree.boxes[node, 1, column] = low, high
