"""Drives a search: screens, settles the candidates, and retries what is not proven."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from knncli.engine.arrays import Array, Floats, Ints
from knncli.engine.crowds import Marking, is_markable
from knncli.engine.groups import find_groups
from knncli.engine.metric import Metric
from knncli.engine.neighborhood import Neighborhood
from knncli.engine.screening.arcs import Nearest, as_arcs, raised
from knncli.engine.screening.screens import Screens, Strategy
from knncli.engine.settle import Request, Settled, settle
from knncli.engine.terms import Arcs
from knncli.engine.workers import slices, stream

Result = TypeVar("Result")

# Candidates in one task. This, not the number of queries, sets a search's memory.
TASK_CANDIDATES = 1 << 16
# Codes and keys above this are not exact in single precision.
SINGLE_PRECISION_ROWS = 1 << 24
# Kernels in double precision have a compilation of their own to repay.
PRECISE_DISCOUNT = 5


class Index:
    """Training rows, ready to search from any number of threads."""

    def __init__(
        self, metric: Metric, rows: Floats, threads: int, strategy: Strategy = "auto"
    ) -> None:
        self.metric, self.rows, self.threads, self.strategy = metric, rows, threads, strategy
        self.answered = 0  # queries so far, for a progress bar to watch
        self.groups = find_groups(rows, threads)
        self._screens = Screens(metric, rows, self.groups.leaders, threads)
        self._queries_asked = self._queries_expected = 0

    def expect(self, queries: int) -> None:
        """Says how many queries are about to come in batches, so that the first picks well."""
        self._queries_expected = max(self._queries_expected, self._queries_asked + queries)

    def search(
        self, request: Request, digest: Callable[[Neighborhood], Result]
    ) -> Iterator[Result]:
        """Yields `digest` of neighborhoods that between them hold each query once, in any order.

        `digest` runs on the worker threads, while the neighborhood is in cache.
        """
        features = request.queries[:, : self.metric.columns]
        holes = np.zeros(len(features), dtype=np.intp)
        if np.isnan(features.min(initial=0)):
            holes = np.isnan(features).sum(axis=1)
        blank = holes == self.metric.columns
        if blank.any() or not len(features):
            yield digest(self._nothing(request, np.flatnonzero(blank)))

        self.expect(len(features))
        self._queries_asked += len(features)
        # More than are needed, to show where the last one's tie ends.
        width = request.k + 1 + request.k // 32 + request.beyond + (request.own is not None)
        if self.metric.screen_p > self.metric.p:  # Its floors are a few percent low.
            width += request.k // 2 + 4
        precise = len(self.rows) >= SINGLE_PRECISION_ROWS
        # The queries still open, by their need of double precision and by having holes.
        pending = {
            (precise, False): np.flatnonzero(holes == 0),
            (precise, True): np.flatnonzero((holes > 0) & ~blank),
        }
        first_width, bounds = width, np.full(len(features), np.inf)
        # Wider lists than this cost more than marking every row.
        widest = max(5 * width, 100, len(self.groups.leaders) // 300)
        may_mark = request.ties != "all" and is_markable(self.metric)
        while pending := {kind: at for kind, at in pending.items() if len(at)}:
            retries: dict[tuple[bool, bool], list[Ints]] = defaultdict(list)
            for (precise, holed), positions in pending.items():
                if may_mark and width >= widest:
                    positions = yield from self._marked(request, positions, bounds, width, digest)
                if not len(positions):
                    continue
                is_costly = len(positions) * width > len(features) * first_width
                nearest = self._nearest_arcs(request.queries[positions]) if is_costly else []
                tasks = self._tasks(request, positions, width, precise, holed, nearest)
                for result, settled in self._finished(tasks, digest, bounds):
                    retries[precise, holed].append(settled.crowded)
                    retries[True, holed].append(settled.blurred)
                    yield result
            pending = {kind: np.concatenate(parts) for kind, parts in retries.items()}
            width *= 4

    def _finished(
        self,
        tasks: list[Callable[[], Settled]],
        digest: Callable[[Neighborhood], Result],
        bounds: Floats,
    ) -> Iterator[tuple[Result, Settled]]:
        """Also notes the open queries' `bounds`."""

        def finish(task: Callable[[], Settled]) -> tuple[Result, Settled]:
            settled = task()
            return digest(settled.proven), settled

        for result, settled in stream(finish, tasks, self.threads):
            bounds[np.append(settled.crowded, settled.blurred)] = settled.bounds
            self.answered += len(settled.proven)
            yield result, settled

    def _marked(
        self,
        request: Request,
        positions: Ints,
        bounds: Floats,
        width: int,
        digest: Callable[[Neighborhood], Result],
    ) -> Generator[Result, None, Ints]:
        """Answers the queries that marking suits, and returns the others."""
        screen = self._screens.get(
            self.strategy,
            1,
            len(positions) // PRECISE_DISCOUNT,
            precise=True,
            holed=True,
            marking=True,
        )
        marking, left = Marking(screen, self.rows, self.groups, request, width), []
        while len(positions):
            tasks, unsuited = marking.tasks(positions, bounds[positions])
            again = [positions[:0]]
            for result, settled in self._finished(tasks, digest, bounds):
                again.append(settled.crowded)
                yield result
            left.append(unsuited)
            positions = np.concatenate(again)
        return np.concatenate(left)

    def _tasks(
        self,
        request: Request,
        positions: Ints,
        width: int,
        precise: bool,
        holed: bool,
        nearest: list[Nearest],
    ) -> list[Callable[[], Settled]]:
        """One round of screening and settling, in pieces."""
        metric = request.metric or self.metric
        settled = partial(settle, metric, self.rows, self.groups, request)
        leaders = self.groups.leaders

        def against_all(part: slice) -> Settled:
            keys = slice(self.metric.columns, None)
            asking = positions[part]
            eligible = self.metric.eligible(request.queries[asking, keys], self.rows[leaders, keys])
            return settled(asking, np.where(eligible, leaders, -1), np.full(len(asking), np.inf))

        if 2 * width > len(leaders):
            parts = slices(len(positions), TASK_CANDIDATES // len(leaders))
            return [partial(against_all, part) for part in parts]

        queries = len(positions) // PRECISE_DISCOUNT if precise else self._queries_expected
        screen = self._screens.get(self.strategy, width, queries, precise=precise, holed=holed)
        points = screen.projection.points(request.queries, positions, self.threads, queries=True)
        homes = screen.homes(points)
        # One plain sort of both numbers is several times quicker than argsort.
        homes, order = np.divmod(np.sort(homes << 32 | np.arange(len(homes))), 1 << 32)

        def screened(part: slice) -> Settled:
            asking: Array = points.take(order[part], axis=0)
            candidates, cutoffs = screen.nearest(asking, homes[part], width, metric)
            floors = screen.projection.floors(asking, cutoffs)
            may_blur = screen.projection.may_blur(asking, floors)
            floors = as_arcs(floors, metric)
            if excesses := [
                arc.excess(order[part], candidates, metric.screen_p) for arc in nearest
            ]:
                floors = raised(floors, excesses, metric.screen_p)
            return settled(positions[order[part]], candidates, floors, may_blur)

        # Whole packets of 64 where memory allows, and enough tasks to keep every thread busy.
        share = len(positions) // (4 * self.threads) if self.threads > 1 else len(positions) + 63
        size = min(screen.most_queries, TASK_CANDIDATES // width, share)
        size = size // 64 * 64 or min(64, screen.most_queries, 16 * TASK_CANDIDATES // width)
        return [partial(screened, part) for part in slices(len(positions), size)]

    @cached_property
    def _arc_indexes(self) -> dict[int, tuple["Index", Ints]]:
        """By term: an index of each place or cycle alone, and the leaders that lack it."""
        metric, leaders, indexes = self.metric, self.groups.leaders, {}
        for at, term in enumerate(metric.terms):
            if metric.features > 1 and isinstance(term, Arcs) and term.scales[0] < np.inf:
                cells = self.rows[leaders, metric.spans[at]]
                lacks = np.isnan(cells[:, 0])
                alone = Metric(2, np.ones(1), (replace(term, holed=False),), (np.arange(1),))
                if not lacks.all():
                    indexes[at] = (
                        Index(alone, cells[~lacks], self.threads, self.strategy),
                        leaders[lacks],
                    )
        return indexes

    def _nearest_arcs(self, queries: Floats) -> list[Nearest]:
        metric, found = self.metric, []
        for at, (index, lacking) in self._arc_indexes.items():
            differences = np.zeros(len(queries))
            for near in index.search(Request(queries[:, metric.spans[at]], 1), lambda near: near):
                if len(near.row):
                    differences[near.positions] = near.distance[near.starts[:-1]]
            (term,), stretch = index.metric.terms, metric.stretches[metric.members[at][0]]
            assert isinstance(term, Arcs)
            found.append(Nearest(term, stretch, differences, lacking))
        return found

    @staticmethod
    def _nothing(request: Request, positions: Ints) -> Neighborhood:
        none = np.empty(0, dtype=np.intp)
        own = None if request.own is None else request.own[positions]
        return Neighborhood(positions, own, none, none, np.empty(0), none)
