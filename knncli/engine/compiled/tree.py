"""Builds the k-d tree, a level at a time so that all cores can share each level."""

from typing import NamedTuple

import numpy as np

from knncli.engine.arrays import Array, Ints
from knncli.engine.compiled import LANES, native
from knncli.engine.workers import run, slices


class Tree(NamedTuple):
    """Node 0 is the root, and a node's children are `left` and `left + 1`."""

    left: Ints  # for a leaf, its block as a negative number: ~block
    column: Ints
    threshold: Array  # rows below it in that column went left
    boxes: Array  # nodes × 2 × columns: the lowest values, then the highest
    blocks: Array  # leaves × columns × LANES
    sizes: Ints  # rows in each block
    members: Array  # leaves × LANES: the point in each lane


class Work(NamedTuple):
    """An item for each point. A node uses only its own span, so threads can share them."""

    order: Array  # the points, node by node
    spare: Array
    values: Array


def build_tree(points: Array, caps: Array, threads: int) -> tuple[Tree, int]:
    """The tree and its depth. Each node splits its widest column, with gaps limited by `caps`."""
    count, columns = points.shape
    order = np.arange(count, dtype=np.int32)
    work = Work(order, np.empty_like(order), np.empty(count, dtype=points.dtype))
    spans = np.array([[0, count]])
    levels = []
    nodes = 0
    while len(spans):
        nodes += len(spans)
        cut, column, threshold = _split_level(points, caps, work, spans, threads)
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
    members = np.empty((len(leaves), LANES), dtype=np.int32)
    tree = Tree(left, column, threshold, boxes, blocks, ends - starts, members)
    run(
        lambda part: native.call(
            "build.fill_leaves", points, tree, order, leaves[part], starts[part]
        ),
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
    points: Array, caps: Array, work: Work, spans: Ints, threads: int
) -> tuple[Ints, Ints, Array]:
    cut, column = np.zeros((2, len(spans)), dtype=np.intp)
    threshold = np.zeros(len(spans), dtype=points.dtype)

    def split(part: slice) -> None:
        found = cut[part], column[part], threshold[part]
        native.call(
            "build.split_nodes", points, caps, work, spans[part], *found, np.empty_like(caps)
        )

    shared = (spans[:, 1] - spans[:, 0]).sum() > 30_000
    run(split, slices(len(spans), -(-len(spans) // (2 * threads))), threads if shared else 1)
    return cut, column, threshold
