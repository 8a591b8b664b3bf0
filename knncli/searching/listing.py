"""Neighbors one by one, with groups of identical rows taken apart."""

from dataclasses import dataclass, replace

import numpy as np

from knncli.engine.arrays import Floats, Ints, Mask
from knncli.engine.index import Index
from knncli.engine.neighborhood import Neighborhood
from knncli.engine.settle import Request
from knncli.searching.searcher import Searcher
from knncli.searching.weighting import neighbor_weights


@dataclass(frozen=True)
class Listing:
    """In the order they are shown."""

    near: Neighborhood
    rank: Ints
    share: Floats  # of one of the k places; zero for a row that missed the cut
    vote: Floats

    def take(self, entries: Mask) -> "Listing":
        return Listing(
            self.near.take(entries), self.rank[entries], self.share[entries], self.vote[entries]
        )

    def neighbors(self) -> "Listing":
        return self.take(self.share > 0)


def listing(searcher: Searcher, near: Neighborhood) -> Listing:
    k, settings = searcher.k, searcher.settings
    first = settings.ties == "first"
    near = near.unfold(searcher.index.groups, most=k + 1 if first else None)
    votes = neighbor_weights(near, k, settings.neighbor_weights, settings.ties)
    votes *= searcher.rows.row_weights[near.row]
    votes /= near.total(votes)[near.query]
    order = near.tie_order()
    return Listing(near.take(order), near.ranks(), near.shares(k, first=first)[order], votes[order])


def nearest_table(
    index: Index, request: Request, numbers: Ints | None = None
) -> tuple[Floats, Ints]:
    """Exactly k distances and rows for each query, or infinity and -1. The earliest win ties.

    `numbers` is what to call each row.
    """
    k, count = request.k, len(request.queries)
    distances, indices = np.empty((count, k)), np.empty((count, k), dtype=np.intp)

    def record(near: Neighborhood) -> None:
        near = near.unfold(index.groups, most=k)
        if not (np.diff(near.starts) <= k).all():
            near = near.take(near.shares(k, first=True) > 0)
        rows = near.row[near.tie_order()]
        rows = rows if numbers is None else numbers[rows]
        at = near.positions
        if len(rows) == len(near) * k:
            distances[at], indices[at] = near.distance.reshape(-1, k), rows.reshape(-1, k)
        else:
            distances[at], indices[at] = np.inf, -1
            cells = at[near.query], np.arange(len(rows)) - near.starts[near.query]
            distances[cells], indices[cells] = near.distance, rows

    for _ in index.search(replace(request, ties="earliest"), record):
        pass
    return distances, indices
