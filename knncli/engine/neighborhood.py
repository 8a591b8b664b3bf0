"""The result of a search, and the tie rule."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from knncli.engine.arrays import Array, Floats, Ints, Mask, run_starts, unroll
from knncli.engine.groups import Groups
from knncli.engine.metric import TIE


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

    def take(self, entries: Ints | Mask | slice) -> "Neighborhood":
        picked: tuple[Array, ...] = (self.query, self.row, self.distance, self.count)
        return Neighborhood(self.positions, self.own, *(array[entries] for array in picked))

    def select(self, queries: slice) -> "Neighborhood":
        part = self.take(slice(self.starts[queries.start], self.starts[queries.stop]))
        own = None if self.own is None else self.own[queries]
        return replace(
            part, positions=self.positions[queries], own=own, query=part.query - queries.start
        )

    def answered(self) -> "Neighborhood":
        """Without the queries that have no entry."""
        some = np.diff(self.starts) > 0
        if some.all():
            return self
        own = None if self.own is None else self.own[some]
        return replace(
            self, positions=self.positions[some], own=own, query=(np.cumsum(some) - 1)[self.query]
        )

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
        following = self.starts[:-1] + self.total(inside).astype(np.intp)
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
        surplus = self.total(self.count * inside) - k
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
    whole = Neighborhood(
        np.arange(sum(map(len, parts))),
        own,
        query,
        np.concatenate([part.row for part in parts]),
        np.concatenate([part.distance for part in parts]),
        np.concatenate([part.count for part in parts]),
    )
    return whole.take(np.argsort(query, kind="stable"))
