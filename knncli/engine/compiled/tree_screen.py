"""The compiled screen's side of the `Screen` contract."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from knncli.engine.arrays import Array, Floats, Ints
from knncli.engine.compiled import FAR, LANES, SORTED_WIDTH, STRETCH, native
from knncli.engine.compiled.sieve import sieve_queries, sieve_rows
from knncli.engine.compiled.tree import aligned, build_tree
from knncli.engine.metric import Metric, Rule
from knncli.engine.screening.projection import LARGEST, Projection
from knncli.engine.workers import run, slices

# Cells that one call may have to read if nothing is pruned: about a third of a second.
CALL_CELLS = 10**10
TAG = 0xFFFFFFFF


class Scoring(NamedTuple):
    plain: int  # leading columns with no cap and no NaN in any query
    caps: Array
    rules: Ints
    bounds: Ints  # of the chords


class Scratch(NamedTuple):
    packet: Array  # columns × LANES: the queries that are walking
    cutoffs: Array  # the score that a row must beat, for each of them
    limits: Ints  # the same for the sieve
    passed: Ints  # the rows of the current leaf that the sieve let through, as bits
    counts: Ints  # of the keys in each query's unsorted list
    scores: Array
    keys: Floats
    stack: Ints


class TreeScreen:
    def __init__(self, projection: Projection, rows: Floats, leaders: Ints, threads: int) -> None:
        self.projection = projection
        self._threads = threads
        points = projection.points(rows, leaders, threads)
        caps = projection.caps.astype(points.dtype)
        rules = np.array(projection.metric.rules, dtype=np.intp)
        # Keys that must match are split on before anything else, and other keys never.
        split_caps = np.concatenate([caps, np.where(rules == Rule.SAME, LARGEST, 0)])
        self._tree, self._depth = build_tree(points, split_caps.astype(points.dtype), threads)
        members = self._tree.members.ravel()
        self._rows = leaders.take(members) if len(leaders) < len(rows) else members
        self._scoring = Scoring(projection.plain, caps, rules, projection.bounds)
        # On principal axes, a scan in floats stops after the first few columns, which is quicker.
        sieved = projection.plain if projection.rotation is None else 0
        self._sieve = sieve_rows(self._tree.blocks, sieved, projection.p, threads)
        rescans = len(self._sieve.words) and sieved == projection.columns
        self._points = points if rescans else points[:0].copy()
        self.most_queries = LANES * max(CALL_CELLS // (LANES * self._tree.blocks.size), 1)
        self._first, self._prepared_for = points[:1].copy(), set[bool]()

    def prepare(self, *, marking: bool) -> None:
        if marking in self._prepared_for:
            return
        homes = self.homes(self._first)
        if marking:
            self.marks(self._first, np.zeros((1, 1)))
        else:
            self.nearest(self._first, homes, 1, self.projection.metric)
        self._prepared_for.add(marking)

    def homes(self, points: Array) -> Ints:
        homes = np.empty(len(points), dtype=np.intp)
        run(
            lambda part: native.call("walk.find_homes", points[part], self._tree, homes[part]),
            slices(len(points), 8192),
            self._threads,
        )
        return homes

    def nearest(
        self, points: Array, homes: Ints, width: int, metric: Metric
    ) -> tuple[Ints, Floats]:
        scoring, scratch = self._buffers(points)
        room = (
            width + width // 4 + LANES if width > SORTED_WIDTH else -(-width // STRETCH) * STRETCH
        )
        best = np.full((len(points), room), FAR)
        p = float(self.projection.p)
        sifted = sieve_queries(points, scoring.plain, p, self._sieve)
        native.call(
            "walk.walker",
            points,
            homes,
            sifted,
            self._points,
            self._tree,
            self._sieve,
            scoring,
            scratch,
            best,
            best.view(np.int64),
            int(width),
            constant=p,
        )
        if width > SORTED_WIDTH:
            best.sort()
        keys = best.view(np.int64)[:, :width]
        rows = self._rows.take(keys & TAG).astype(np.intp)
        # A tag takes the place of a score's last bits, which only lowers the cutoff.
        cutoffs = (keys[:, -1] & ~TAG).view(np.float64)
        if cutoffs.max() >= FAR:
            rows[best[:, :width] >= FAR] = -1
            cutoffs[cutoffs >= FAR] = np.inf
        return rows, cutoffs

    @cached_property
    def order(self) -> Ints:
        is_row = np.arange(LANES) < self._tree.sizes[:, None]
        return np.where(is_row.ravel(), self._rows, -1).astype(np.intp)

    def marks(self, points: Array, limits: Floats) -> tuple[Array, Ints]:
        marks = np.zeros((limits.shape[1], len(points), len(self._tree.sizes)), dtype=np.int64)
        following = np.full(len(points), -1)
        arguments = points, limits, self._tree, *self._buffers(points), marks, following
        native.call("mark.marker", *arguments, constant=float(self.projection.p))
        return marks.view(np.uint64), np.where(following < 0, -1, self.order[following])

    def _buffers(self, points: Array) -> tuple[Scoring, Scratch]:
        scoring = self._scoring
        if np.isnan(points.min()):
            scoring = scoring._replace(plain=0)
        scratch = Scratch(
            packet=aligned((points.shape[1], LANES), points.dtype),
            cutoffs=aligned((LANES,), points.dtype),
            limits=np.empty(LANES, dtype=np.intp),
            passed=np.empty(LANES, dtype=np.intp),
            counts=np.empty(LANES, dtype=np.intp),
            scores=aligned((LANES,), points.dtype),
            keys=np.empty(LANES),
            stack=np.empty(self._depth + 2, dtype=np.intp),
        )
        return scoring, scratch
