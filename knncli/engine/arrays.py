"""Array types, and a few operations that NumPy lacks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]

# NumPy is slow along short rows, so a matrix with fewer columns than this is worked by column.
NARROW = 16


def gather(matrix: Array, rows: Ints) -> Array:
    """`matrix[rows]`, quickly. Very short rows come cell by cell, so their cache misses overlap."""
    columns = matrix.shape[1]
    if columns > 5:
        return matrix.take(rows, axis=0)
    cells: Array = matrix.reshape(-1).take(rows * columns + np.arange(columns)[:, None])
    return cells.T


def unroll(lengths: Ints) -> tuple[Ints, Ints]:
    """For lists of these lengths laid end to end: each item's list, and its place in that list."""
    owner = np.repeat(np.arange(len(lengths)), lengths)
    return owner, np.arange(len(owner)) - (np.cumsum(lengths) - lengths)[owner]


def packed(flags: Mask) -> Array:
    """The last axis, whose length is a multiple of 64, as the bits of 64-bit words."""
    return np.packbits(flags, axis=-1, bitorder="little").view(np.uint64)


def unpacked(words: Array) -> Mask:
    return np.unpackbits(words.view(np.uint8), axis=-1, bitorder="little").view(bool)


def run_starts(values: Array) -> Mask:
    """Marks the first item of each run of equal values."""
    starts = np.ones(len(values), dtype=bool)
    starts[1:] = values[1:] != values[:-1]
    return starts
