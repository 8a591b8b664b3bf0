"""The NumPy screen: scores a block of queries against a block of rows at a time."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from knncli.engine.arrays import Array, Floats, Ints, packed, unroll
from knncli.engine.metric import Metric
from knncli.engine.screening.projection import LARGEST, Projection
from knncli.engine.terms import Texts
from knncli.engine.terms.texts import MOST_CELLS
from knncli.engine.workers import CACHED_CELLS, slices

BLOCK_CELLS = 1 << 18
SHUFFLED_RUN = 16

# Takes a block of projected rows, as columns × rows, and gives queries × rows.
Scorer = Callable[[Array], Array]


class BlockScreen:
    def __init__(self, projection: Projection, rows: Floats, leaders: Ints, threads: int) -> None:
        self.projection = projection
        # Shuffled, so that the first block gives a fair cutoff even in a sorted file. Runs of rows
        # are quicker to move than single ones.
        starts = np.random.default_rng(0).permutation(np.arange(0, len(leaders), SHUFFLED_RUN))
        order = (starts[:, None] + np.arange(SHUFFLED_RUN)).ravel()
        self._rows = leaders[order[order < len(leaders)]]
        points = projection.points(rows, self._rows, threads)
        if len(
            projection.texts
        ):  # Texts are numbered at random, and are quicker to look up in order.
            order = np.argsort(points[:, projection.bounds[-1]], kind="stable")
            self._rows, points = self._rows[order], points[order]
        self._columns = points.T
        vectors = sum(term.count for term in projection.metric.terms if isinstance(term, Texts))
        self.most_queries = min(max(MOST_CELLS // vectors, 1), 64) if vectors else 256

    def prepare(self, *, marking: bool) -> None:
        pass

    def homes(self, points: Array) -> Ints:
        return np.arange(len(points))

    def _scores(self, points: Array, size: int, metric: Metric) -> Iterator[tuple[slice, Array]]:
        """Queries × rows, for `size` rows at a time. An ineligible row's is infinite."""
        projection = self.projection
        # A product squares the rounding error's reach, which defeats a retry in double precision.
        by_product = projection.p == 2 and projection.dtype is np.float32
        scorers = [*_chords(projection, points), *_texts(projection, points, metric)]
        if projection.bounds[0] or not scorers:
            scorers.append((_by_product if by_product else _by_column)(projection, points))
        combine = np.maximum if math.isinf(projection.p) else np.add
        keys = slice(len(projection.caps), None)
        for part in slices(len(self._rows), size):
            block = self._columns[:, part]
            scores = scorers[0](block)
            for score in scorers[1:]:
                combine(scores, score(block), out=scores)
            if projection.metric.rules:
                scores[~projection.metric.eligible(points[:, keys], block[keys].T)] = np.inf
            yield part, scores

    def nearest(
        self, points: Array, homes: Ints, width: int, metric: Metric
    ) -> tuple[Ints, Floats]:
        best, size = None, max(BLOCK_CELLS // max(len(points), 16), 4 * width)
        for part, scores in self._scores(points, size, metric):
            if best is None:
                best = _Best(scores, width)
            else:
                best.offer(scores, part.start)
        assert best is not None
        best.merge()
        rows = np.where(best.scores < np.inf, self._rows[best.positions], -1)
        return rows, best.cutoffs.astype(float)

    @cached_property
    def order(self) -> Ints:
        return np.append(self._rows, np.full(-len(self._rows) % 64, -1))

    def marks(self, points: Array, limits: Floats) -> tuple[Array, Ints]:
        flags = np.zeros((limits.shape[1], len(points), len(self.order)), dtype=bool)
        following, lowest = np.full(len(points), -1), np.full(len(points), np.inf)
        for part, scores in self._scores(
            points, CACHED_CELLS // len(points), self.projection.metric
        ):
            np.less(scores, limits.T[:, :, None], out=flags[:, :, part])
            np.putmask(scores, flags[-1, :, part], np.inf)
            at = scores.argmin(axis=1)
            least = scores[np.arange(len(points)), at]
            following = np.where(least < lowest, self._rows[part][at], following)
            lowest = np.minimum(lowest, least)
        return packed(flags), following


class _Best:
    """Each query's lowest scores so far. Few later ones beat them, so those are merged in bulk."""

    def __init__(self, scores: Array, width: int) -> None:
        self._width = width
        self._offers: list[tuple[Ints, Ints, Array]] = []
        self._offered = 0
        self._keep(scores, np.broadcast_to(np.arange(scores.shape[1]), scores.shape))

    def offer(self, scores: Array, first_position: int) -> None:
        better = np.flatnonzero(scores < self.cutoffs[:, None])
        query, position = np.divmod(better, scores.shape[1])
        self._offers.append((query, position + first_position, scores.take(better)))
        self._offered += len(better)
        if self._offered > self.scores.size:
            self.merge()

    def merge(self) -> None:
        if not self._offered:
            return
        query, position, score = map(np.concatenate, zip(*self._offers, strict=True))
        self._offers, self._offered = [], 0
        order = np.argsort(query, kind="stable")
        query, place = unroll(np.bincount(query))
        room = (0, 0), (0, place.max() + 1)
        scores = np.pad(self.scores, room, constant_values=np.inf)
        positions = np.pad(self.positions, room)
        scores[query, self._width + place] = score[order]
        positions[query, self._width + place] = position[order]
        self._keep(scores, positions)

    def _keep(self, scores: Array, positions: Ints) -> None:
        lowest = np.argpartition(scores, self._width - 1, axis=1)[:, : self._width]
        self.scores = np.take_along_axis(scores, lowest, axis=1)
        self.positions = np.take_along_axis(positions, lowest, axis=1)
        self.cutoffs = self.scores[:, -1].copy()


def _shrink(numbers: Array) -> float:
    """A product's error is within 3(n + 4) roundoffs of |q|² + |x|².

    Taking more than that off both leaves a score no higher than subtracting would give, as the
    floor's bound assumes.
    """
    return float(1 - 2 * (numbers.shape[1] + 4) * np.finfo(numbers.dtype).eps)


def _by_product(projection: Projection, points: Array) -> Scorer:
    """Euclidean scores as one matrix product: |q|² - 2 q·x + |x|², and the category mismatches."""
    plain = projection.plain
    present = ~np.isnan(points[:, :plain])
    numbers = np.where(present, points[:, :plain], 0)
    complete = present.all()
    shrink = _shrink(numbers)
    left = np.hstack(
        [
            -2 * numbers,
            shrink * np.einsum("ij,ij->i", numbers, numbers)[:, None],
            shrink * (present[:, :1] if complete else present),
        ]
    )
    # A column for each category value among these queries: at most one a query, however many
    # values the training rows have.
    levels = [
        (column, code)
        for column in range(plain, projection.bounds[0])
        for code in np.unique(points[~np.isnan(points[:, column]), column])
    ]
    columns = np.array([column for column, _ in levels], dtype=np.intp)
    codes = np.array([code for _, code in levels], dtype=points.dtype)
    costs = ((points[:, columns] == codes) * projection.caps[columns] ** 2).astype(points.dtype)

    def score(block: Array) -> Array:
        right = np.empty((block.shape[1], left.shape[1]), dtype=points.dtype).T
        right[:plain] = block[:plain]
        right[plain] = 1
        squares = "ij,ij->j" if complete else "ij,ij->ij"
        right[plain + 1 :] = np.einsum(squares, block[:plain], block[:plain])
        scores: Array = left @ right
        if levels:
            scores += costs @ (block[columns] != codes[:, None]).astype(points.dtype)
        return scores

    return score


def _by_column(projection: Projection, points: Array) -> Scorer:
    p = projection.p
    ceiling = LARGEST ** (2 / p) if 2 < p < math.inf else math.inf
    caps = np.minimum(projection.caps[: projection.bounds[0]], ceiling).tolist()
    left_out = np.isnan(points)
    holed = np.count_nonzero(left_out, axis=0)
    combine = np.maximum if math.isinf(p) else np.add

    def score(block: Array) -> Array:
        scores = np.zeros((len(points), block.shape[1]), dtype=points.dtype)
        gaps = np.empty_like(scores)
        for column, cap in enumerate(caps):
            np.subtract(points[:, column, None], np.ascontiguousarray(block[column]), out=gaps)
            np.abs(gaps, out=gaps)
            if holed[column]:
                gaps[left_out[:, column]] = 0
            if cap < math.inf:
                np.clip(gaps, 0, cap, out=gaps)
            if 1 < p < math.inf:
                gaps **= p
            combine(scores, gaps, out=scores)
        return scores

    return score


def _powers(squares: Array, p: float) -> Array:
    """From the squares of lengths, in place."""
    if p != 2:
        np.sqrt(squares, out=squares)
    if p not in (1, 2, math.inf):
        np.minimum(squares, LARGEST ** (2 / p), out=squares)
        squares **= p
    return squares


def _chords(projection: Projection, points: Array) -> Iterator[Scorer]:
    def score(start: int, last: int, block: Array) -> Array:
        queries, rows = points[:, start:last], block[start:last]
        squares: Array = (-2 * queries) @ rows
        squares += _shrink(queries) * np.einsum("ij,ij->i", queries, queries)[:, None]
        squares += _shrink(queries) * np.einsum("ij,ij->j", rows, rows)
        np.maximum(squares, 0, out=squares)
        squares[:, block[last] == 0] = projection.caps[last] ** 2
        squares[points[:, last] == 0] = 0
        return _powers(squares, projection.p)

    return (partial(score, start, stop - 1) for start, stop in pairwise(projection.bounds))


def _texts(projection: Projection, points: Array, metric: Metric) -> Iterator[Scorer]:
    """Each distinct text is scored once for a query, and the rows look theirs up."""

    def score(scores: Array, column: int, block: Array) -> Array:
        at = np.nan_to_num(block[column], nan=scores.shape[1] - 1).astype(np.intp)
        if (np.diff(at) == 1).all():
            return scores[:, at[0] : at[-1] + 1].copy()
        found: Array = scores.take(at, axis=1)
        return found

    terms = (term for term in metric.terms if isinstance(term, Texts))
    for column, term in enumerate(terms, start=projection.bounds[-1]):
        present = ~np.isnan(points[:, column])
        squares = np.zeros((len(points), term.count + 1), dtype=points.dtype)  # The last is blank.
        squares[present, :-1], error = term.cosines(
            points[present, column].astype(np.intp), projection.dtype
        )
        np.subtract(1 - error, squares, out=squares)
        np.maximum(squares, 0, out=squares)
        squares *= (present * projection.caps[column] ** 2).astype(points.dtype)[:, None]
        yield partial(score, _powers(squares, projection.p), column)
