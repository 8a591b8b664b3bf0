"""A first pass over a leaf in 8-bit integers, for data that a tree cannot prune.

With many unrelated columns, every query reaches every leaf and finds nothing in nearly all of
them. A processor shows that four to six times faster on bytes than on floats.

Coordinates are clipped, which only shortens distances, and rounded to whole steps. The rounding
moves a point by a measured `error`, so by the triangle inequality a row whose distance in steps
exceeds the query's reach plus both errors cannot beat the cutoff. In whole numbers,

    Euclidean:  d²/2 = |q|²/2 + |x|²/2 - Σ q·x
    Manhattan:  d    = -Σq - Σx + Σ 2 max(q, x)

The sums wrap around at 2^16. A near row's value is below that and so exact; a far row's may wrap
to a small one, which costs a needless scan and no more.
"""

from typing import NamedTuple

import numpy as np

from knncli.engine.arrays import Array, Floats
from knncli.engine.compiled import LANES
from knncli.engine.compiled.tree import aligned
from knncli.engine.workers import row_blocks, run

# Steps on either side of zero. The most for which two products of bytes still fit in 15 bits.
LEVELS = 90
OPEN = 0xFFFF
FEWEST_COLUMNS = 10


class Sieve(NamedTuple):
    """Points in steps, two columns to a 16-bit word. It has no words where it would not help."""

    words: Array  # blocks × pairs of columns × LANES, or queries × pairs with each word twice
    terms: Array  # each point's own term in the formula
    errors: Floats  # one for each query; for the rows, only their largest
    step: float


def sieve_rows(blocks: Array, columns: int, p: float, threads: int) -> Sieve:
    """The first `columns` columns of a tree's blocks."""
    if p not in (1, 2) or columns < FEWEST_COLUMNS:
        return Sieve(
            np.empty((0, 0, LANES), np.uint16), np.empty((0, LANES), np.uint16), np.zeros(1), 1.0
        )
    sample = blocks[:: len(blocks) // 512 + 1, :columns, 0].astype(float)
    apart = (np.abs(sample - sample[::-1]) ** p).sum(axis=1)
    step = max(
        np.quantile(np.abs(sample), 0.995, axis=0).max() / LEVELS,  # Few values are clipped,
        (1.35 * np.quantile(apart, 0.98) / (p * OPEN)) ** (1 / p),  # and few sums wrap around.
        1e-15,
    )
    words = aligned((len(blocks), (columns + 1) // 2, LANES), np.dtype(np.uint16))
    terms = np.empty((len(blocks), LANES), dtype=np.uint16)

    def encode(part: slice) -> float:
        codes, own_terms, errors = _in_steps(blocks[part, :columns], step, p)
        if p == 2:
            # One factor of a byte product is signed, and the other's offset must come off again.
            own_terms += LEVELS * codes.sum(axis=1, dtype=np.int32)
        else:
            codes += LEVELS
        words[part], terms[part] = _paired(codes), own_terms
        return float(errors.max())

    errors = run(encode, row_blocks(len(blocks), columns * LANES), threads)
    return Sieve(words, terms, np.array([max(errors)]), float(step))


def sieve_queries(points: Array, columns: int, p: float, rows: Sieve) -> Sieve:
    if not len(rows.words) or not columns:
        return Sieve(np.empty((0, 0), np.uint32), np.empty(0, np.uint16), np.empty(0), rows.step)
    codes, terms, errors = _in_steps(points[:, :columns, None], rows.step, p)
    words = _paired(codes + LEVELS)[:, :, 0].astype(np.uint32, order="C") * 0x10001
    return Sieve(words, terms[:, 0].astype(np.uint16), errors[:, 0] + rows.errors, rows.step)


def _in_steps(values: Array, step: float, p: float) -> tuple[Array, Array, Floats]:
    """The codes, terms and errors of points whose columns lie along the middle axis."""
    exact = np.clip(values / values.dtype.type(step), -LEVELS, LEVELS)
    rounded = np.rint(exact)
    exact -= rounded
    codes = rounded.astype(np.int16)
    if p == 2:
        errors = np.sqrt(np.einsum("ijk,ijk->ik", exact, exact))
        terms = ((codes * codes).sum(axis=1, dtype=np.int32) + 1) // 2
    else:
        errors = np.abs(exact, out=exact).sum(axis=1)
        terms = -codes.sum(axis=1, dtype=np.int32) - LEVELS * codes.shape[1]
    # The margin covers the rounding of the division and of the error itself.
    return codes, terms, errors.astype(float) * 1.01 + 1e-4 * values.shape[1]


def _paired(codes: Array) -> Array:
    words: Array = codes[:, 0::2].view(np.uint16) & 0xFF
    words[:, : codes.shape[1] // 2] |= codes[:, 1::2].view(np.uint16) << 8
    return words
