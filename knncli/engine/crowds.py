"""Finishes the queries whose k-th distance is shared by a crowd of distinct rows.

Measuring each of those rows would cost a hundred times the search. But in double precision, a
screen is accurate to far less than a tie is wide. So one pass marks every row as

    nearer | equal to the k-th | tied with it | on the border of the tie | farther,

and only the few nearer ones and those on the border have to be measured.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from knncli.engine.arrays import Array, Floats, Ints, Mask, packed, run_starts, unroll
from knncli.engine.crowd_sums import Crowds, marked, places
from knncli.engine.groups import Groups
from knncli.engine.metric import TIE, Metric
from knncli.engine.neighborhood import CROWD, Neighborhood
from knncli.engine.screening.projection import Screen
from knncli.engine.settle import Request, Settled, settle
from knncli.engine.workers import slices

# Bits of marks in one task.
TASK_MARKS = 1 << 22
# A score below this is zero, where `Projection.separates` holds.
ZERO = 1e-290
# Where the four bands end, in errors of a score. The k-th distance may itself be three errors below
# its bound, so a row is surely tied only if it is well inside the border.
MARGINS = -2, 2, -6, 2
# The errors that a tie must be wide for those bands to make sense.
NARROWEST_TIE = 20
# Of the rows' own spread: an error in a distance that shows in no vote.
NEGLIGIBLE = 1e-11


def is_markable(metric: Metric) -> bool:
    """Whether a screen's score is the distance, and not just a bound on it."""
    return metric.screen_p == metric.p and all(term.is_tight for term in metric.terms)


class Marking:
    """For one request. A tie is a crowd if it has more than `most` distinct rows."""

    def __init__(
        self, screen: Screen, rows: Floats, groups: Groups, request: Request, most: int
    ) -> None:
        self._screen, self._rows, self._groups = screen, rows, groups
        self._request, self._most, self._order = request, most, screen.order
        self._places = places(self._order, len(rows))
        self._on_border = np.zeros(len(request.queries), dtype=bool)

    @cached_property
    def _separates(self) -> bool:
        return self._screen.projection.separates(self._rows)

    def tasks(self, positions: Ints, bounds: Floats) -> tuple[list[Callable[[], Settled]], Ints]:
        """And the queries that it cannot take. `bounds` are at least their k-th distances."""
        projection = self._screen.projection
        points = projection.points(self._request.queries, positions, 1, queries=True)
        suits = NARROWEST_TIE * projection.errors(points, bounds) < TIE * bounds
        if (bounds == 0).any():
            suits |= (bounds == 0) & self._separates
        suits &= bounds <= self._request.max_distance
        at = np.flatnonzero(suits)
        at = at[np.argsort(self._screen.homes(points[at]), kind="stable")]
        parts = (at[part] for part in slices(len(at), min(TASK_MARKS // len(self._order), 64)))
        tasks = [partial(self._settled, positions[i], points[i], bounds[i]) for i in parts]
        return list(tasks), positions[~suits]

    def _settled(self, positions: Ints, points: Array, bounds: Floats) -> Settled:
        request, projection = self._request, self._screen.projection
        errors = projection.errors(points, bounds) * (bounds > 0)
        edges = np.outer(bounds, [1, 1, 1 + TIE, 1 + TIE]) + np.outer(errors, MARGINS)
        limits = np.maximum(projection.scores(edges), [0, ZERO, ZERO, ZERO])
        (nearer, equal, tied, listed), following = self._screen.marks(points, limits)

        # Equal rows go unmeasured only if they are a crowd, and the last digits of the k-th
        # distance can neither decide a row on the border nor weigh in a vote.
        skips_equal = (_count(equal & ~nearer) > self._most) & ~self._on_border[positions]
        skips_equal &= (listed == tied).all(axis=1)
        if request.ties != "sum":
            skips_equal &= errors < NEGLIGIBLE * projection.unit
        crowd = tied if request.ties == "sum" else equal
        crowd = crowd & ~np.where(skips_equal[:, None], nearer, equal)
        crowd[_count(crowd) <= self._most] = 0
        # Far more than k nearer rows show a rough bound, and a sample of them gives a better one.
        has_crowd, is_rough = crowd.any(axis=1), _thin(nearer, 2 * request.k + 32)
        listed &= ~crowd
        if request.ties == "earliest":
            listed |= self._earliest(crowd)
        listed[is_rough] = nearer[is_rough]
        near = self._measured(positions, listed, following)

        # Where the bound proves too high, or a row lies on the tie's near border, mark again.
        kth, query = near.kth_distance(request.k), near.query
        gaps = np.abs(near.distance - bounds[query] * (1 - TIE))
        on_border = skips_equal & (near.total(gaps < 6 * errors[query]) > 0)
        self._on_border[positions[on_border]] = True
        again = is_rough | on_border | has_crowd & (kth < bounds)
        near, crowd = near.only(~again), crowd[~again]
        if request.ties != "earliest" and crowd.any():
            near = self._with_crowds(near, crowd, bounds[~again])
        return Settled(near, positions[again], positions[:0], np.minimum(kth, bounds)[again])

    def _measured(self, positions: Ints, marks: Array, following: Ints) -> Neighborhood:
        request, (query, row) = self._request, marked(marks, self._order)
        counts = np.bincount(query, minlength=len(positions))
        candidates = np.full((len(positions), counts.max() + 1), -1)
        candidates[query, unroll(counts)[1]] = row
        candidates[:, -1] = following if request.beyond else -1
        known = self._screen.projection.metric, self._rows, self._groups, request
        return settle(*known, positions, candidates, np.full(len(positions), np.inf)).proven

    def _earliest(self, crowd: Array) -> Array:
        """Fewer of the rows, among which the first k still are."""
        needed = self._request.k + 1
        for first in (256 * needed, 8 * needed):
            early = crowd & packed(self._order <= self._groups.leaders[:first][-1])
            crowd = np.where(_count(early)[:, None] >= needed, early, crowd)
        return crowd

    def _with_crowds(self, near: Neighborhood, crowd: Array, distances: Floats) -> Neighborhood:
        counts, own = _count(crowd), np.full(len(near), -1)
        if near.own is not None:
            bit = self._places[self._groups.leader[near.own]]
            is_marked = crowd[np.arange(len(near)), bit >> 6] >> (bit & 63).astype(np.uint64) & 1
            own = np.where(is_marked, near.own, -1)
        some = np.flatnonzero(counts)
        if self._request.ties == "sum if equal":
            # A bound is whichever row the screen offered, and its last digit would show in a vote.
            query, row = marked(self._earliest(crowd[some]), self._order)
            first = np.minimum.reduceat(row, np.flatnonzero(run_starts(query)))
            metric, queries = self._screen.projection.metric, self._request.queries
            distances[some] = metric.between(queries, near.positions[some], self._rows, first)
        rows = np.full(len(some), CROWD)
        entries = replace(near, query=some, row=rows, distance=distances[some], count=counts[some])
        crowds = Crowds(crowd[some], self._order, own[some])
        return replace(near.merged(entries)[0], crowds=crowds)


def _count(marks: Array) -> Ints:
    counts: Ints = np.bitwise_count(marks).sum(axis=1, dtype=np.intp)
    return counts


def _thin(marks: Array, enough: int) -> Mask:
    """Cuts a query's marks to an even sample of `enough` words, if it has far more. Says whose."""
    steps = np.count_nonzero(marks, axis=1) // enough
    if (is_cut := steps > 1).any():
        some = marks[is_cut]
        marks[is_cut] = some * ((some != 0).cumsum(axis=1) % steps[is_cut, None] == 0)
    return np.asarray(is_cut)
