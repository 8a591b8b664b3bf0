"""The compiled screen's side of the `Screen` contract."""

import numpy as np

from knncli.engine.arrays import Array, Floats, Ints
from knncli.engine.compiled.lanes import LANES, STRETCH
from knncli.engine.compiled.tree import aligned, build_tree
from knncli.engine.compiled.walk import FAR, Scoring, Scratch, find_homes, walk
from knncli.engine.embedding import LARGEST, Embedding
from knncli.engine.metric import Rule
from knncli.engine.workers import run, slices

# Cells that one call may have to read if nothing is pruned: about a third of a second.
CALL_CELLS = 10**10
TAG = 0xFFFFFFFF


class TreeScreen:
    def __init__(self, embedding: Embedding, rows: Floats, leaders: Ints, threads: int) -> None:
        self.embedding = embedding
        self._threads = threads
        points = embedding.points(rows, leaders, threads)
        caps = embedding.caps.astype(points.dtype)
        rules = np.array(embedding.metric.rules, dtype=np.intp)
        # Keys that must match are split on before anything else, and other keys never.
        points_to_split = np.concatenate([caps, np.where(rules == Rule.SAME, LARGEST, 0)])
        self._tree, members, self._depth = build_tree(
            points, points_to_split.astype(points.dtype), threads
        )
        self._rows = leaders.take(members) if len(leaders) < len(rows) else members
        self._scoring = Scoring(float(embedding.p), embedding.plain, caps, rules)
        self.most_queries = LANES * max(CALL_CELLS // (LANES * points.size), 1)

    def arrange(self, points: Array) -> Ints:
        """Leaf by leaf, so that the queries of a packet want the same boxes."""
        homes = run(lambda part: self._homes(points[part]), slices(len(points), 8192), self._threads)
        return np.argsort(np.concatenate(homes))

    def nearest(self, points: Array, width: int) -> tuple[Ints, Floats]:
        scoring = self._scoring
        if np.isnan(points.min()):
            scoring = scoring._replace(plain=0)
        scratch = Scratch(
            packet=aligned((points.shape[1], LANES), points.dtype),
            cutoffs=aligned((LANES,), points.dtype),
            scores=aligned((LANES,), points.dtype),
            keys=np.empty(LANES),
            stack=np.empty(self._depth + 2, dtype=np.intp),
        )
        scratch.packet.fill(0)
        best = np.full((len(points), -(-width // STRETCH) * STRETCH), FAR)
        walk(points, self._tree, self._homes(points), scoring, scratch, best, width)
        keys = best.view(np.int64)[:, :width]
        rows = self._rows.take(keys & TAG)
        # A tag takes the place of a score's last bits, which only lowers the cutoff.
        cutoffs = (keys[:, -1] & ~TAG).view(np.float64)
        if cutoffs.max() >= FAR:
            rows[best[:, :width] >= FAR] = -1
            cutoffs[cutoffs >= FAR] = np.inf
        return rows, cutoffs

    def _homes(self, points: Array) -> Ints:
        homes = np.empty(len(points), dtype=np.intp)
        find_homes(points, self._tree, homes)
        return homes
