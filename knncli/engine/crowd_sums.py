"""Adds up values over marked rows, as one matrix product.

The order of that sum depends on the screen and the processor. So each value is first cut into a few
parts, each on a grid so coarse that no sum of such parts is ever rounded.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from knncli.engine.arrays import Array, Floats, Ints, packed, unpacked, unroll
from knncli.engine.groups import Groups
from knncli.engine.workers import row_blocks

MOST_PARTS = 4
# With more columns than this, as for many classes, the values are held as a sparse matrix.
MOST_DENSE = 16


class Crowds(NamedTuple):
    marks: Array  # queries × words, with a bit for each leader
    order: Ints  # the leader that each bit stands for, or -1
    own: Ints  # for each query, a row that is marked and must not count, or -1

    def listed(self, groups: Groups, queries: Ints) -> tuple[Ints, Ints]:
        """Each of these queries with each row of its crowd, in the file's order."""
        at, leader = marked(self.marks[queries], self.order)
        entry, place = unroll(groups.size[leader])
        query, row = queries[at[entry]], groups.members[groups.start[leader][entry] + place]
        order = np.lexsort((row, query))
        order = order[(row != self.own[query])[order]]
        return query[order], row[order]


class CrowdSums:
    def __init__(self, groups: Groups, terms: Sequence[Floats], labels: Ints, classes: int) -> None:
        """Each of `terms` has a value for each row, and is summed for each label apart."""
        self._groups, self._labels, self._classes = groups, labels, classes
        parts, rests = zip(*map(_parts, terms), strict=True)
        self.errors = np.array(rests)  # by term: the most that a row's value is off by
        self._parts, self._cuts = np.vstack(parts), np.cumsum(list(map(len, parts)))[:-1]
        self._laid_out: tuple[Ints, list[Any]] | None = None

    def of(self, crowds: Crowds) -> Floats:
        """Terms × queries × classes."""
        if self._laid_out is None or self._laid_out[0] is not crowds.order:
            self._laid_out = crowds.order, self._lay_out(crowds.order)
        _, (by_bit, by_word) = self._laid_out
        is_full = crowds.marks == packed(crowds.order >= 0)
        sums, rest = is_full.astype(float) @ by_word, np.where(is_full, 0, crowds.marks)
        words = np.flatnonzero(rest.any(axis=0))
        for part in row_blocks(len(words), 64 * len(rest)):
            bits = unpacked(rest.take(words[part], axis=1)).astype(float)
            sums += bits @ by_bit[(64 * words[part, None] + np.arange(64)).ravel()]
        sums = sums.reshape(len(sums), -1, self._classes)
        query = np.flatnonzero(crowds.own >= 0)
        own = crowds.own[query]
        sums[query, :, self._labels[own]] -= self._parts[:, own].T
        return np.array([each.cumsum(axis=1)[:, -1] for each in np.split(sums, self._cuts, axis=1)])

    def _lay_out(self, order: Ints) -> list[Any]:
        """The sums for each bit, and for each word."""
        from scipy import sparse

        bit = places(order, len(self._labels))[self._groups.leader]
        columns = np.arange(len(self._parts))[:, None] * self._classes + self._labels
        width, tables = len(self._parts) * self._classes, []
        for size in (1, 64):
            cells = np.tile(bit // size, len(self._parts)), columns.ravel()
            table = sparse.coo_array((self._parts.ravel(), cells), (len(order) // size, width))
            tables.append(table.toarray() if width <= MOST_DENSE else table.tocsr())
        return tables


def marked(marks: Array, order: Ints) -> tuple[Ints, Ints]:
    """Each query with each leader that is marked for it."""
    words = np.flatnonzero(marks != 0)
    bits = np.flatnonzero(unpacked(marks.take(words)))
    query, word = np.divmod(words, marks.shape[1])
    return query[bits >> 6], order[word[bits >> 6] << 6 | bits & 63]


def places(order: Ints, rows: int) -> Ints:
    """Each leader's bit."""
    bits = np.zeros(rows + 1, dtype=np.intp)
    bits[order] = np.arange(len(order))
    return bits[:-1]


def _parts(values: Floats) -> tuple[Floats, float]:
    """Parts × rows, and the most that is left over."""
    if not np.abs(values).max() < 1e290:
        return np.zeros((1, len(values))), math.inf
    digits, parts = 52 - len(values).bit_length(), list[Floats]()
    while not parts or (values.any() and len(parts) < MOST_PARTS):
        step = math.ldexp(1, max(math.frexp(np.abs(values).max())[1] - digits, -1074))
        parts.append(np.rint(values / step) * step)
        values = values - parts[-1]
    return np.array(parts), float(np.abs(values).max())
