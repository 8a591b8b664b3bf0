"""Finds the nearest training rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from knncli import notes
from knncli.dataset.queries import LabeledQueries, Queries
from knncli.dataset.rows import Rows
from knncli.engine.arrays import Floats, Ints
from knncli.engine.index import Index
from knncli.engine.metric import Metric
from knncli.engine.neighborhood import Neighborhood, joined
from knncli.engine.settle import CrowdRule, Request
from knncli.engine.workers import usable_cores
from knncli.errors import UsageError
from knncli.searching.space import fit_space
from knncli.searching.weighting import needs_row_beyond
from knncli.settings.model import DEFAULT_K, Settings
from knncli.wording import counted

Result = TypeVar("Result")


@dataclass(frozen=True)
class Points:
    """Queries in a searcher's space."""

    cells: Floats
    metric: Metric  # the searcher's, with any texts that these queries bring

    def __len__(self) -> int:
        return len(self.cells)

    def take(self, rows: slice) -> "Points":
        return Points(self.cells[rows], self.metric)


def require_rows_for(k: int, rows: Rows) -> int:
    if k > len(rows):
        raise UsageError(
            f"-k is {k:,}, but there {'is' if len(rows) == 1 else 'are'} only "
            f"{counted(len(rows), 'training row')} to choose from.\nPass -k {len(rows)} or less."
        )
    return k


class Searcher:
    def __init__(self, rows: Rows, settings: Settings) -> None:
        self.rows, self.settings = rows, settings
        self.k = require_rows_for(settings.k or min(DEFAULT_K, len(rows)), rows)
        self.threads = settings.threads or usable_cores()
        self.space, self.metric, points = fit_space(
            rows, settings.scale, settings.power, self.threads
        )
        self.features = self.space.layout.features  # those that have weight
        self.index = Index(self.metric, points, self.threads)

    def enter(self, queries: Queries | LabeledQueries) -> Points:
        metric = self.metric
        if queries.asked:
            firsts = (term.features[0] for term in self.space.layout.terms)
            terms = (
                queries.asked[first.name].query_term(term) if first.name in queries.asked else term
                for first, term in zip(firsts, metric.terms, strict=True)
            )
            metric = replace(metric, terms=tuple(terms))
        return Points(self.space.enter(queries.matrix), metric)

    def search(
        self,
        points: Points,
        digest: Callable[[Neighborhood], Result],
        own: Ints | None = None,
        *,
        k: int | None = None,
        beyond: bool = False,
        ties: CrowdRule = "all",
    ) -> Iterator[Result]:
        """See `Index.search`."""
        return self.index.search(replace(self.request(points, own, k, beyond), ties=ties), digest)

    def request(
        self, points: Points, own: Ints | None, k: int | None, beyond: bool = False
    ) -> Request:
        limit = np.inf if self.settings.max_distance is None else self.settings.max_distance
        beyond = beyond or needs_row_beyond(self.settings.neighbor_weights)
        return Request(points.cells, k or self.k, own, limit, beyond, points.metric)

    def neighborhood(
        self, points: Points, own: Ints | None = None, *, beyond: bool = False
    ) -> Neighborhood:
        return joined(list(self.search(points, lambda near: near, own, beyond=beyond)), own)

    def own_points(self, rows: Ints) -> Points:
        return Points(self.space.enter(self.rows.as_queries(self.rows.matrix[rows])), self.metric)

    def note_shortfalls(self, points: Points, found: Ints, own: Ints | None) -> None:
        """Warns of the queries that found fewer than k rows."""
        featureless = np.isnan(points.cells[found == 0, : self.metric.columns]).all(axis=1).sum()
        notes.count(featureless, "query", "{} had no feature, and so no answer.", warning=True)
        text = "{} had no eligible row, and so no answer."
        notes.count((found == 0).sum() - featureless, "query", text, warning=True)
        wanted = self.k if self.settings.k else min(self.k, len(self.rows) - (own is not None))
        short = ((found > 0) & (found < wanted)).sum()
        notes.count(short, "query", f"{{}} had fewer than {self.k} eligible rows.", warning=True)
