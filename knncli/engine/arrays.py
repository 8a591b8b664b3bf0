"""Array types, and the two operations on ragged lists that NumPy lacks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]


def unroll(lengths: Ints) -> tuple[Ints, Ints]:
    """For lists of these lengths laid end to end: each item's list, and its place in that list."""
    owner = np.repeat(np.arange(len(lengths)), lengths)
    return owner, np.arange(len(owner)) - (np.cumsum(lengths) - lengths)[owner]


def run_starts(values: Array) -> Mask:
    """Marks the first item of each run of equal values."""
    starts = np.ones(len(values), dtype=bool)
    starts[1:] = values[1:] != values[:-1]
    return starts
