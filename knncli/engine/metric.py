"""The distance that users see, and the rules on who may be a neighbor."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from knncli.engine.arrays import Array, Floats, Ints, Mask, gather
from knncli.engine.workers import row_blocks

# Distances within this fraction of each other are equal.
TIE = 1e-9


class Rule(IntEnum):
    """How a row's key must compare with the query's. Keys are whole numbers."""

    SAME = 0
    DIFFERENT = 1
    BEFORE = 2

    def allows(self, query_keys: Array, row_keys: Array) -> Mask:
        allowed: Mask = (np.equal, np.not_equal, np.less)[self](row_keys, query_keys)
        return allowed


@dataclass(frozen=True)
class Metric:
    """A weighted Minkowski distance; `p` is infinite for Chebyshev.

    Rows and queries have a column for each feature, then a column of keys for each rule.
    Categories are whole-number codes. NaN in a query leaves the feature out; NaN in a row stands
    for `fills`, at a further distance of `penalties`, both in the feature's own units.
    """

    p: float
    weights: Floats
    scales: Floats
    categorical: Mask
    fills: Floats  # NaN for a feature that no row lacks
    penalties: Floats
    rules: tuple[Rule, ...] = ()

    @property
    def features(self) -> int:
        return len(self.weights)

    @property
    def power(self) -> float:
        """The exponent of a difference in its contribution."""
        return 1.0 if math.isinf(self.p) else self.p

    @cached_property
    def stretches(self) -> Floats:
        """The weights as factors on the differences."""
        return self.weights ** (1 / self.power)

    @cached_property
    def holed(self) -> Ints:
        return np.flatnonzero(~np.isnan(self.fills))

    @np.errstate(over="ignore", invalid="ignore")
    def differences(self, queries: Floats, rows: Floats) -> Floats:
        """δ of each query and the row paired with it, as features × pairs."""
        queries, rows = queries.T[: self.features], rows.T[: self.features]
        delta: Floats = np.subtract(queries, rows, order="C")
        np.abs(delta, out=delta)
        if self.categorical.any():
            np.minimum(delta, np.where(self.categorical, 1, np.inf)[:, None], out=delta)
        if len(self.holed):
            which, pair = np.nonzero(np.isnan(rows[self.holed]))
            feature = self.holed[which]
            gap = np.abs(np.broadcast_to(queries, delta.shape)[feature, pair] - self.fills[feature])
            delta[feature, pair] = self._length(np.stack([gap, self.penalties[feature]]))
        delta /= self.scales[:, None]
        # What is still NaN is a cell that the query lacks.
        if np.isnan(delta.max(initial=0)):
            np.fmax(delta, 0, out=delta)
        return delta

    @np.errstate(over="ignore")
    def contributions(self, differences: Floats) -> Floats:
        terms = differences**self.power
        terms *= self.weights[:, None]
        return terms

    @np.errstate(over="ignore")
    def distances(self, differences: Floats) -> Floats:
        distance = self._root_of_total(self.contributions(differences))
        # Near either end of a double's range, the powers have overflowed or lost their digits.
        limit = 1e200 ** (1 / self.power)
        extreme = np.flatnonzero((distance > limit) | (distance < 1 / limit))
        if len(extreme):
            distance[extreme] = self._length(differences[:, extreme] * self.stretches[:, None])
        return distance

    def paired_differences(
        self, queries: Floats, query: Ints, rows: Floats, row: Ints
    ) -> Iterator[tuple[slice, Floats]]:
        """δ of `queries[query[i]]` and `rows[row[i]]`, for one cache-sized run of i at a time."""
        for part in row_blocks(len(row), self.features):
            yield part, self.differences(gather(queries, query[part]), gather(rows, row[part]))

    def between(self, queries: Floats, query: Ints, rows: Floats, row: Ints) -> Floats:
        """The distance from `queries[query[i]]` to `rows[row[i]]`, for each i."""
        distance = np.empty(len(row))
        for part, differences in self.paired_differences(queries, query, rows, row):
            distance[part] = self.distances(differences)
        return distance

    def eligible(self, query_keys: Array, row_keys: Array) -> Mask:
        """Which rows pass every rule, as queries × rows. Both arguments have a column a rule."""
        allowed = np.ones((len(query_keys), len(row_keys)), dtype=bool)
        for rule, asked, offered in zip(self.rules, query_keys.T, row_keys.T, strict=True):
            allowed &= rule.allows(asked[:, None], offered)
        return allowed

    def _root_of_total(self, terms: Floats) -> Floats:
        if math.isinf(self.p):
            largest: Floats = terms.max(axis=0)
            return largest
        # NumPy would add up a lone pair in another order, so batch size would show in a last digit.
        total: Floats = terms.sum(axis=0) if terms.shape[1] != 1 else terms.cumsum(axis=0)[-1]
        return total ** (1 / self.p)

    def _length(self, sides: Floats) -> Floats:
        """The p-norm of each column, safe from overflow: the longest side is factored out."""
        longest: Floats = sides.max(axis=0)
        unit = np.where((longest > 0) & (longest < np.inf), longest, 1)
        return unit * self._root_of_total((sides / unit) ** self.power)
