"""The distance that users see, and the rules on who may be a neighbor."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import accumulate, pairwise
from operator import is_

import numpy as np

from knncli.engine.arrays import Array, Floats, Ints, Mask, gather
from knncli.engine.terms import Chords, Term, Texts, norm, root_of_total
from knncli.engine.workers import row_blocks

# Distances within this fraction of each other are equal.
TIE = 1e-9
LARGEST_POWER = 12
# Screens round p up to a multiple of 1 ÷ this, since square roots are quick and other powers slow.
POWER_STEPS = 32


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

    Rows and queries have the columns of each term in turn, then a column of keys for each rule.
    NaN in a query leaves the feature out.
    """

    p: float
    weights: Floats  # for each feature
    terms: tuple[Term, ...]
    members: tuple[Ints, ...]  # for each term, the features that it measures, in rising order
    rules: tuple[Rule, ...] = ()

    @property
    def features(self) -> int:
        return len(self.weights)

    @cached_property
    def spans(self) -> list[slice]:
        """Each term's columns."""
        return [slice(*ends) for ends in pairwise([0, *accumulate(t.columns for t in self.terms)])]

    @property
    def columns(self) -> int:
        """How many come before the keys."""
        return int(self.spans[-1].stop)

    @cached_property
    def scales(self) -> Floats:
        """Each feature's."""
        scales = np.empty(self.features)
        for term, members in zip(self.terms, self.members, strict=True):
            scales[members] = term.scales
        return scales

    @property
    def screen_p(self) -> float:
        """The p that screens measure by."""
        if self.features == 1 and isinstance(self.terms[0], Chords | Texts):
            return 2.0  # A lone feature's distance is the same for any.
        # A larger p never gives a larger distance. Chebyshev stands in where powers overflow.
        return (
            math.ceil(self.p * POWER_STEPS) / POWER_STEPS if self.p <= LARGEST_POWER else math.inf
        )

    def coordinates(self, matrix: Floats) -> Floats:
        """Rows or queries as screens see them: each term's axes, then the keys."""
        cells = [matrix[:, span] for span in self.spans]
        axes = [term.coordinates(part) for term, part in zip(self.terms, cells, strict=True)]
        return (
            matrix if all(map(is_, axes, cells)) else np.hstack([*axes, matrix[:, self.columns :]])
        )

    @property
    def power(self) -> float:
        """The exponent of a difference in its contribution."""
        return 1.0 if math.isinf(self.p) else self.p

    @cached_property
    def stretches(self) -> Floats:
        """The weights as factors on the differences."""
        return self.weights ** (1 / self.power)

    @np.errstate(over="ignore", invalid="ignore")
    def differences(self, queries: Floats, rows: Floats) -> Floats:
        """δ of each query and the row paired with it, as features × pairs."""
        parts = [
            term.differences(queries.T[span], rows.T[span], self.p)
            for term, span in zip(self.terms, self.spans, strict=True)
        ]
        delta = parts[0]
        if len(parts) > 1:
            delta = np.empty((self.features, delta.shape[1]))
            for members, part in zip(self.members, parts, strict=True):
                delta[members] = part
        # NaN is a cell that the query lacks.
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
        distance = root_of_total(self.contributions(differences), self.p)
        # Near either end of a double's range, the powers have overflowed or lost their digits.
        limit = 1e200 ** (1 / self.power)
        extreme = np.flatnonzero((distance > limit) | (distance < 1 / limit))
        if len(extreme):
            distance[extreme] = norm(differences[:, extreme] * self.stretches[:, None], self.p)
        return distance

    def paired_differences(
        self, queries: Floats, query: Ints, rows: Floats, row: Ints
    ) -> Iterator[tuple[slice, Floats]]:
        """δ of `queries[query[i]]` and `rows[row[i]]`, for one cache-sized run of i at a time."""
        for part in row_blocks(len(row), self.columns):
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
