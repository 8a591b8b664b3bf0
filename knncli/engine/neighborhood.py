"""The result of a search, and the tie rule."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from knncli.engine.arrays import Array, Floats, Ints, Mask, run_starts, unroll
from knncli.engine.crowd_sums import Crowds
from knncli.engine.groups import Groups
from knncli.engine.metric import TIE

# The row of an entry that stands for a crowd. Its count is that of the distinct rows.
CROWD = -1


@dataclass(frozen=True)
class Neighborhood:
    """The nearest rows of some queries, as one flat list of entries: by query, nearest first.

    An entry stands for `count` identical rows, and `row` is their leader until `unfold` lists
    them. A search for k rows holds the answer for every smaller k too.
    """

    positions: Ints  # of the queries, among all that were asked
    own: Ints | None  # for each query, the training row that it is and must not find
    query: Ints  # an index into `positions`
    row: Ints
    distance: Floats
    count: Ints
    crowds: Crowds | None = None  # if the request let ties be summed

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def starts(self) -> Ints:
        """Where each query's entries begin, and after the last, where they end."""
        return np.searchsorted(self.query, np.arange(len(self) + 1))

    @cached_property
    def _rows_before(self) -> Ints:
        return np.concatenate([[0], np.cumsum(self.count)])

    @property
    def found(self) -> Ints:
        """How many rows each query has."""
        return np.diff(self._rows_before[self.starts])

    def total(self, values: Array) -> Floats:
        """Each query's sum. It adds in order, so other queries never change a last digit."""
        return np.bincount(self.query, values, len(self)).astype(float, copy=False)

    def _ends(self, inside: Mask) -> Ints:
        """Where each query's entries that are `inside` end. They must be its first ones."""
        ends: Ints = self.starts[:-1] + np.diff(
            np.searchsorted(np.flatnonzero(inside), self.starts)
        )
        return ends

    def take(self, entries: Ints | Mask | slice) -> "Neighborhood":
        picked: tuple[Array, ...] = (self.query, self.row, self.distance, self.count)
        query, row, distance, count = (array[entries] for array in picked)
        return Neighborhood(self.positions, self.own, query, row, distance, count)

    def merged(self, other: "Neighborhood") -> tuple["Neighborhood", Ints]:
        """With more entries of the same queries. Also says where each entry was, in both lists."""
        both = _concatenated(
            [self, other], self.positions, self.own, np.append(self.query, other.query)
        )
        order = np.lexsort((both.distance, both.query))
        return both.take(order), order

    def select(self, queries: slice) -> "Neighborhood":
        part = self.take(slice(self.starts[queries.start], self.starts[queries.stop]))
        own = None if self.own is None else self.own[queries]
        return replace(
            part, positions=self.positions[queries], own=own, query=part.query - queries.start
        )

    def answered(self) -> "Neighborhood":
        """Without the queries that have no entry."""
        return self.only(np.diff(self.starts) > 0)

    def only(self, queries: Mask) -> "Neighborhood":
        if queries.all():
            return self
        assert self.crowds is None
        near, own = self.take(queries[self.query]), None if self.own is None else self.own[queries]
        query = (np.cumsum(queries) - 1)[near.query]
        return replace(near, positions=self.positions[queries], own=own, query=query)

    def kth_distance(self, k: int) -> Floats:
        """The distance of the k-th row, or infinity for a query that has fewer."""
        before = self._rows_before
        full = self.found >= k
        distance = np.full(len(self), np.inf)
        distance[full] = self.distance[
            np.searchsorted(before, before[self.starts[:-1][full]] + k) - 1
        ]
        return distance

    def beyond(self, k: int) -> Floats:
        """The distance of the nearest row past the k-th and its ties, or infinity."""
        inside = self.distance <= (self.kth_distance(k) * (1 + TIE))[self.query]
        following = self._ends(inside)
        exists = following < self.starts[1:]
        distance = np.full(len(self), np.inf)
        distance[exists] = self.distance[following[exists]]
        return distance

    def shares(self, k: int, *, first: bool) -> Floats:
        """How much of one of the k places each row of an entry gets.

        Rows tied at the k-th distance split the places left. With `first`, which needs unfolded
        entries, the earliest of them get a whole place each instead.
        """
        kth = self.kth_distance(k)
        inside = self.distance <= (kth * (1 + TIE))[self.query]
        shares = inside.astype(float)
        ends = self._ends(inside)
        surplus = self._rows_before[ends] - self._rows_before[self.starts[:-1]] - k
        if not (surplus > 0).any():
            return shares
        threshold = np.where(surplus > 0, kth * (1 - TIE), np.nan)
        tied = np.flatnonzero(inside & (self.distance >= threshold[self.query]))
        query = self.query[tied]
        claimants = np.bincount(query, self.count[tied], len(self))
        places = (claimants - surplus)[query]
        if first:
            by_row = tied[np.lexsort((self.row[tied], query))]
            shares[by_row] = unroll(claimants.astype(np.intp))[1] < places
        else:
            shares[tied] = places / claimants[query]
        return shares

    def unfold(
        self, groups: Groups, most: int | None = None, fold_above: float = np.inf
    ) -> "Neighborhood":
        """An entry for each row, up to `most` of a group. Groups above `fold_above` stay whole."""
        if not groups.any_repeats:
            return self
        size = groups.size[self.row]
        folded = self.count > fold_above
        listed = size if most is None else np.minimum(size, most + (self.own is not None))
        entry, place = unroll(np.where(folded, 1, listed))
        rows = groups.members[groups.start[self.row][entry] + place]
        unfolded = replace(self.take(entry), row=rows, count=np.where(folded, self.count, 1)[entry])
        if self.own is None:
            return unfolded
        return unfolded.take(folded[entry] | (rows != self.own[unfolded.query]))

    @cached_property
    def _leads(self) -> Mask:
        """Marks the entries that do not tie with the one before."""
        leads = run_starts(self.query)
        leads[1:] |= self.distance[1:] > self.distance[:-1] * (1 + TIE)
        return leads

    def ranks(self) -> Ints:
        """Of unfolded entries. Tied rows share one: 1, 2, 2, 4."""
        lead = np.maximum.accumulate(np.arange(len(self.row)) * self._leads)
        return lead - self.starts[self.query] + 1

    def tie_order(self) -> Ints | slice:
        """The order of entries that lists tied rows as the file does."""
        if self._leads.all():
            return slice(None)
        order = np.arange(len(self.row))
        tied = np.flatnonzero(~self._leads | ~np.roll(self._leads, -1))
        order[tied] = tied[np.lexsort((self.row[tied], np.cumsum(self._leads[tied])))]
        return order


def joined(parts: Sequence[Neighborhood], own: Ints | None) -> Neighborhood:
    """The parts of one search, which between them hold every query, in the queries' order."""
    query = np.concatenate([part.positions[part.query] for part in parts])
    whole = _concatenated(parts, np.arange(sum(map(len, parts))), own, query)
    return whole.take(np.argsort(query, kind="stable"))


def _concatenated(
    parts: Sequence[Neighborhood], positions: Ints, own: Ints | None, query: Ints
) -> Neighborhood:
    row, distance, count = map(
        np.concatenate, zip(*((p.row, p.distance, p.count) for p in parts), strict=True)
    )
    return Neighborhood(positions, own, query, row, distance, count)
