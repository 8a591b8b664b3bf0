"""Drives a search: picks the screen, settles its candidates, and retries what is not proven."""

import math
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal, TypeVar

import numpy as np

from knncli.engine.arrays import Array, Floats, Ints
from knncli.engine.block_screen import BlockScreen
from knncli.engine.embedding import LARGEST_POWER, Screen, embed
from knncli.engine.groups import find_groups
from knncli.engine.metric import Metric
from knncli.engine.neighborhood import Neighborhood
from knncli.engine.settle import Request, Settled, settle
from knncli.engine.workers import serial_blas, slices, stream

Result = TypeVar("Result")
Strategy = Literal["auto", "numpy", "compiled"]

# Candidates in one task. This, not the number of queries, sets a search's memory.
TASK_CANDIDATES = 1 << 16
# Seconds: loading the cached kernels, and a margin so that no small job ever compiles them.
COMPILED_START_UP = 0.12
# The compiled screen keeps its candidates in a sorted list, which is slow when long.
COMPILED_WIDTH = 2048
# Codes and keys above this are not exact in single precision.
SINGLE_PRECISION_ROWS = 1 << 24


class Index:
    """Training rows, ready to search from any number of threads."""

    _forgone = 0.0  # seconds that this process has lost by not loading the kernels

    def __init__(
        self, metric: Metric, rows: Floats, threads: int, strategy: Strategy = "auto"
    ) -> None:
        self.metric, self.rows, self.threads, self.strategy = metric, rows, threads, strategy
        self.answered = 0  # queries so far, for a progress bar to watch
        self.groups = find_groups(rows, threads)
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._screens: dict[tuple[bool, bool, bool], Screen] = {}
        self._lock = threading.Lock()
        self._queries_asked = self._queries_expected = 0
        self._counted = 0.0

    def __getstate__(self) -> dict[str, Any]:
        # Screens are quicker to build again than to send.
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start_afresh()

    def expect(self, queries: int) -> None:
        """Says how many queries are about to come in batches, so that the first picks well."""
        self._queries_expected = max(self._queries_expected, self._queries_asked + queries)

    def search(
        self, request: Request, digest: Callable[[Neighborhood], Result]
    ) -> Iterator[Result]:
        """Yields `digest` of neighborhoods that between them hold each query once, in any order.

        `digest` runs on the worker threads, while the neighborhood is in cache.
        """
        features = request.queries[:, : self.metric.features]
        holes = np.zeros(len(features), dtype=np.intp)
        if np.isnan(features.min(initial=0)):
            holes = np.isnan(features).sum(axis=1)
        blank = holes == self.metric.features
        if blank.any() or not len(features):
            yield digest(self._nothing(request, np.flatnonzero(blank)))

        self.expect(len(features))
        self._queries_asked += len(features)
        # One more than is needed, to show that the last one needed has no tie.
        width = request.k + 1 + request.beyond + (request.own is not None)
        precise = len(self.rows) >= SINGLE_PRECISION_ROWS
        # The queries still open, by their need of double precision and by having holes.
        pending = {
            (precise, False): np.flatnonzero(holes == 0),
            (precise, True): np.flatnonzero((holes > 0) & ~blank),
        }
        while pending := {kind: at for kind, at in pending.items() if len(at)}:
            retries = defaultdict(list)
            for (precise, holed), positions in pending.items():
                tasks = self._tasks(request, positions, width, precise, holed)
                for result, proven, crowded, blurred in stream(
                    partial(_finish, digest), tasks, self.threads
                ):
                    retries[precise, holed].append(crowded)
                    retries[True, holed].append(blurred)
                    self.answered += proven
                    yield result
            pending = {kind: np.concatenate(parts) for kind, parts in retries.items()}
            width *= 4

    def _tasks(
        self, request: Request, positions: Ints, width: int, precise: bool, holed: bool
    ) -> list[Callable[[], Settled]]:
        """One round of screening and settling, in pieces."""
        settled = partial(settle, self.metric, self.rows, self.groups, request)
        leaders = self.groups.leaders

        def against_all(part: slice) -> Settled:
            keys = slice(self.metric.features, None)
            asking = positions[part]
            eligible = self.metric.eligible(request.queries[asking, keys], self.rows[leaders, keys])
            return settled(asking, np.where(eligible, leaders, -1), np.full(len(asking), np.inf))

        if 2 * width > len(leaders):
            parts = slices(len(positions), TASK_CANDIDATES // len(leaders))
            return [partial(against_all, part) for part in parts]

        screen = self._screen(width, len(positions), precise, holed)
        points = screen.embedding.points(request.queries, positions, self.threads, queries=True)
        homes = screen.homes(points)
        # One plain sort of both numbers is several times quicker than argsort.
        homes, order = np.divmod(np.sort(homes << 32 | np.arange(len(homes))), 1 << 32)

        def screened(part: slice) -> Settled:
            asking: Array = points.take(order[part], axis=0)
            candidates, cutoffs = screen.nearest(asking, homes[part], width)
            floors = screen.embedding.floors(asking, cutoffs)
            return settled(positions[order[part]], candidates, floors)

        # Whole packets of 64 where memory allows, and enough tasks to keep every thread busy.
        size = min(
            screen.most_queries, TASK_CANDIDATES // width, len(positions) // (4 * self.threads)
        )
        size = size // 64 * 64 or min(64, 16 * TASK_CANDIDATES // width)
        return [partial(screened, part) for part in slices(len(positions), size)]

    def _screen(self, width: int, queries: int, precise: bool, holed: bool) -> Screen:
        # A kernel in double precision has its own compilation to repay.
        compiled = self._repays_compiling(
            width, queries // 30 if precise else self._queries_expected
        )
        # A query's hole has no place on rotated axes.
        rotate = compiled and not holed
        with self._lock, serial_blas():
            key = compiled, precise, rotate
            if key not in self._screens:
                embedding = embed(self.metric, self.rows, np.float64 if precise else np.float32)
                if rotate:
                    embedding = embedding.rotated(self.rows)
                source = self.rows, self.groups.leaders, self.threads
                if compiled:
                    from knncli.engine.compiled.tree_screen import TreeScreen

                    built = key if embedding.rotation is not None else (True, precise, False)
                    screen = self._screens.get(built) or TreeScreen(embedding, *source)
                    self._screens[key] = self._screens[built] = screen
                else:
                    self._screens[key] = BlockScreen(embedding, *source)
            return self._screens[key]

    def _repays_compiling(self, width: int, queries: int) -> bool:
        p = self.metric.p
        if width > COMPILED_WIDTH or not (p > LARGEST_POWER or p.is_integer()):
            return False
        if self.strategy != "auto":
            return self.strategy == "compiled"
        if any(compiled for compiled, *_ in self._screens) and queries == self._queries_expected:
            return True
        saving = self._saving(width, queries)
        if saving <= 0:
            return False
        # Many modest jobs in one process repay the start-up between them.
        Index._forgone += saving - self._counted
        self._counted = saving
        return Index._forgone > COMPILED_START_UP or "knncli.engine.compiled.native" in sys.modules

    def _saving(self, width: int, queries: int) -> float:
        """The seconds that the compiled screen would save, as timed on a 3 GHz core."""
        metric, rows = self.metric, len(self.groups.leaders)
        categories = int(metric.categorical.sum())
        if metric.p == 2:
            pair = 0.6 + 0.02 * min(metric.features, 200) + 0.15 * categories
        else:
            pair = (
                0.4
                + (3 if 2 < metric.p <= LARGEST_POWER else 0.55) * metric.features
                + 0.3 * categories
            )
        pair += 1.5 * len(metric.rules)
        building = 5e6 + rows * (100 + 8 * metric.features)
        nanoseconds = queries * (rows * pair + 150 * width * math.log(width)) - building
        return nanoseconds * 1e-9 / self.threads

    @staticmethod
    def _nothing(request: Request, positions: Ints) -> Neighborhood:
        none = np.empty(0, dtype=np.intp)
        own = None if request.own is None else request.own[positions]
        return Neighborhood(positions, own, none, none, np.empty(0), none)


def _finish(
    digest: Callable[[Neighborhood], Result], task: Callable[[], Settled]
) -> tuple[Result, int, Ints, Ints]:
    settled = task()
    return digest(settled.proven), len(settled.proven), settled.crowded, settled.blurred
