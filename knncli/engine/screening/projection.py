"""The rows as screens see them, and the bound on what that view gets wrong.

Numbers are centered, scaled and weighted once, so that a screen's *score* for a pair is just the
sum of `min(|query - row|, cap) ** p` over the columns (the largest, for Chebyshev). The columns:

    numbers | a penalty for each number with holes | category codes | chords | texts | rule keys

Only categories have a finite cap, which is their weight. NaN in a query leaves a column out.

A chord's columns count as one, by the straight line across them. At p = 2 that comes to the same as
plain numbers, and so they are those. The last is 1 where the feature is present, and else 0. Then a
query's leaves the chord out, and a row's makes it as long as that column's cap.

A text's column numbers its vector, and its cap is its weight. Only the NumPy screen scores texts.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from knncli.engine.arrays import NARROW, Array, Floats, Ints, Mask, gather
from knncli.engine.metric import Metric
from knncli.engine.terms import Arcs, Axes, Chords, Texts
from knncli.engine.workers import row_blocks, run

# Coordinates are clipped to this, so that scores stay finite in single precision.
LARGEST = 1e15
# A screen may add this to a score, to keep it from being a denormal number.
NUDGE = 1e-300


class Screen(Protocol):
    projection: "Projection"
    most_queries: int  # in one call of `nearest`, to keep it short

    def prepare(self, *, marking: bool) -> None:
        """Loads what `marks` or `nearest` needs, while a failure can still change the screen."""

    def homes(self, points: Array) -> Ints:
        """A number for each projected query. Queries with near numbers are best asked together."""

    def nearest(
        self, points: Array, homes: Ints, width: int, metric: Metric
    ) -> tuple[Ints, Floats]:
        """Each query's `width` best eligible rows (-1 where there are fewer), and a cutoff.

        No other eligible row has a computed score below the cutoff. `metric` is the queries'.
        """

    @property
    def order(self) -> Ints:
        """The row that each bit of the marks stands for, or -1."""

    def marks(self, points: Array, limits: Floats) -> tuple[Array, Ints]:
        """From queries × rising limits, to limits × queries × words of 64 bits.

        A bit is set for each eligible row that scores below the limit. Also gives each query's
        best row past its last limit, or -1.
        """


class Chord(NamedTuple):
    axes: slice
    centers: Floats
    factor: float


@dataclass(frozen=True)
class Projection:
    metric: Metric
    axes: Axes
    dtype: type[np.floating]
    numbers: Ints  # the axes, most varied first
    holed: Ints  # positions in `numbers`
    categories: Ints
    chords: list[Chord]
    texts: Ints
    centers: Floats
    factors: Floats
    caps: Floats  # for each column but the keys
    unit: float  # the true length of one projected unit
    slack: float  # how far the rounding of a term's own coordinates can move a point
    rotation: Floats | None = None

    @property
    def p(self) -> float:
        return self.metric.screen_p

    @property
    def plain(self) -> int:
        """How many columns come before the categories."""
        return len(self.numbers) + len(self.holed)

    @property
    def columns(self) -> int:
        return len(self.caps) + len(self.metric.rules)

    @cached_property
    def bounds(self) -> Ints:
        """The column where each chord begins, and after the last, where they end."""
        widths = [len(chord.centers) + 1 for chord in self.chords]
        return np.cumsum([self.plain + len(self.categories), *widths])

    def points(self, matrix: Floats, rows: Ints, threads: int, *, queries: bool = False) -> Array:
        """Projects the given rows of a matrix of training rows, or of queries."""
        points = np.empty((len(rows), self.columns), dtype=self.dtype)

        def fill(part: slice) -> None:
            whole = (np.diff(rows[part]) == 1).all()
            source = (
                matrix[rows[part][0] : rows[part][-1] + 1] if whole else gather(matrix, rows[part])
            )
            self._project(self.metric.coordinates(source), points[part], queries)

        run(fill, row_blocks(*points.shape), threads)
        return points

    @np.errstate(over="ignore", invalid="ignore")
    def _project(self, source: Floats, target: Array, queries: bool) -> None:
        count = len(self.numbers)
        in_place = count == source.shape[1] and (np.diff(self.numbers) == 1).all()
        numbers = source if in_place else source.take(self.numbers, axis=1)
        numbers = np.subtract(numbers, self.centers, order="F" if count < NARROW else "C")
        if len(self.holed):
            feature = self.numbers[self.holed]
            values = numbers[:, self.holed]
            absent = np.isnan(values)
            if queries:
                penalties = np.where(absent, np.nan, 0)
            else:
                numbers[:, self.holed] = np.where(
                    absent, self.axes.fills[feature] - self.centers[self.holed], values
                )
                sizes = self.axes.penalties[feature] * self.factors[self.holed]
                penalties = absent * np.minimum(sizes, LARGEST)
            target[:, count : self.plain] = penalties
        numbers *= self.factors
        np.clip(numbers, -LARGEST, LARGEST, out=numbers)
        numbers = numbers if self.rotation is None else numbers @ self.rotation
        for columns in range(count) if count < NARROW else [slice(count)]:
            target[:, columns] = numbers[:, columns]
        target[:, self.plain : self.bounds[0]] = source[:, self.categories]
        for chord, (start, stop) in zip(self.chords, pairwise(self.bounds), strict=True):
            axes = (source[:, chord.axes] - chord.centers) * chord.factor
            target[:, start : stop - 1] = np.clip(np.nan_to_num(axes), -LARGEST, LARGEST)
            target[:, stop - 1] = ~np.isnan(source[:, chord.axes.start])
        rest = [*self.texts, *range(len(self.axes.scales), source.shape[1])]
        target[:, self.bounds[-1] :] = source[:, rest]

    def _lengths(self, points: Array) -> Floats:
        """The sum of the absolute values is at least the length, whatever the p."""
        columns = points.T[: len(self.numbers)]
        if self.chords:
            columns = np.vstack([columns, points.T[self.bounds[0] : self.bounds[-1]]])
        lengths: Floats = np.fmax(np.abs(columns, order="C"), 0).sum(0, dtype=float)
        return lengths

    def may_blur(self, points: Array, floors: Floats) -> Mask | bool:
        """Whether a low floor may be due to rounding, and not to a chord or to a larger p."""
        if self.p == self.metric.p and not any(isinstance(t, Arcs) for t in self.metric.terms):
            return True
        # This much is lost by a matrix product, and less by subtracting.
        error = self._lengths(points) * np.sqrt(8 * (self.columns + 4) * np.finfo(self.dtype).eps)
        blurs: Mask = error * self.unit > 0.15 * floors
        return blurs

    @np.errstate(over="ignore")
    def floors(self, points: Array, cutoffs: Floats) -> Floats:
        """A lower bound on the true distance of any row whose computed score reaches the cutoff.

        Let d be the true distance in projected units, q and x the exact coordinates, u the unit
        roundoff and n the number of columns. Clipping only shortens d.

        1. Rounding moves a point by at most e|x|, where e = 2u covers the final cast and
           4 n^1.5 double roundoffs cover the centering, scaling and rotation. Codes are exact.
           As |x| <= |q| + d, the rounded points are within d + e(2|q| + d) of each other. So
           the bound depends on the query's size alone, and no outlier among the rows widens it.
        2. A score adds n terms, none negative, each from a subtraction and a power. In any order
           of adding, its p-th root is at most 1 + (n + 24)u times the exact one.
        3. Underflow adds less than the smallest normal number, or NUDGE, a term.

        The relative terms are taken twice, which also covers the rounding of the settled distance.
        """
        precision = np.finfo(self.dtype)
        roundoff, columns = float(precision.eps) / 2, self.columns
        moved = 2 * roundoff + 4 * columns**1.5 * 2.0**-53
        reach: Floats = np.maximum(cutoffs - columns * max(float(precision.tiny), NUDGE), 0)
        reach **= 1 if math.isinf(self.p) else 1 / self.p
        reach *= 1 - 2 * (moved + (columns + 24) * roundoff)
        reach -= 2 * moved * self._lengths(points)
        return reach * self.unit - self.slack

    @np.errstate(over="ignore")
    def scores(self, distances: Floats) -> Floats:
        return (distances / self.unit) ** (1 if math.isinf(self.p) else self.p)

    @np.errstate(invalid="ignore")
    def errors(self, points: Array, distances: Floats) -> Floats:
        """How far off a score can put a row at about this distance, where all terms are tight.

        The bound of `floors` holds in both directions, unless something has been clipped.
        """
        ceiling = LARGEST ** (2 / self.p) if 2 < self.p < math.inf else LARGEST
        is_clipped = np.maximum(self._lengths(points), distances / self.unit) > ceiling / 4
        return np.where(is_clipped, np.inf, distances - self.floors(points, self.scores(distances)))

    @np.errstate(over="ignore", invalid="ignore")
    def separates(self, rows: Floats) -> bool:
        """Whether unequal numbers stay unequal, so that a score of zero is a distance of zero."""
        axes = self.metric.coordinates(rows)
        for axis, center, factor in zip(self.numbers, self.centers, self.factors, strict=True):
            values = np.clip((np.unique(axes[:, axis]) - center) * factor, -LARGEST, LARGEST)
            if (np.diff(values) < 1e-20).any():
                return False
        return not (self.caps[self.caps > 0] < 1e-20).any()

    def rotated(self, rows: Floats) -> "Projection":
        """On the principal axes, if that helps: a tree's boxes then fit correlated columns."""
        count = len(self.numbers)
        if self.p != 2 or not 2 < count <= 1024:
            return self
        sample = self.points(rows, _sample(len(rows), 500 + 12 * count), 1)[:, :count].astype(float)
        covariance = np.cov(np.clip(sample, -10, 10), rowvar=False, ddof=0)
        variances, axes = np.linalg.eigh(covariance)
        trivial = 1e-3 * variances[-1] + 1e-30
        shrinkage = np.log((variances + trivial) / (np.diag(covariance) + trivial)).mean()
        return replace(self, rotation=axes[:, ::-1].copy()) if shrinkage < -0.2 else self


@np.errstate(over="ignore", invalid="ignore")
def project(metric: Metric, rows: Floats, dtype: type[np.floating]) -> Projection:
    terms = [term.axes(metric.p) for term in metric.terms]
    axes = Axes(*map(np.concatenate, zip(*terms, strict=True)))
    spans = [slice(*ends) for ends in pairwise(np.cumsum([0, *(len(a.scales) for a in terms)]))]
    stretches = [metric.stretches[members] for members in metric.members]
    stretch = np.concatenate(
        [s.repeat(len(a.scales) // len(s)) for s, a in zip(stretches, terms, strict=True)]
    )
    factors = np.minimum(stretch / axes.scales, 1e300)
    is_number, chords, texts, slack = ~axes.coded & (factors > 0), [], [], 0.0
    for term, span in zip(metric.terms, spans, strict=True):
        if isinstance(term, Texts):
            texts.append(span.start)
        elif isinstance(term, Chords):
            slack += 1e-13 * term.radius * factors[span.start]
            if metric.screen_p != 2 or term.holed:
                is_number[span] = False
                chords.append(span)

    numbers, categories = np.flatnonzero(is_number), np.flatnonzero(axes.coded)
    every = metric.coordinates(rows.take(_sample(len(rows), 256), axis=0))
    sample = every[:, numbers]
    sample = np.where(np.isnan(sample), axes.fills[numbers], sample)
    # Quantiles, so that an outlier costs the other rows no precision.
    low, centers, high = np.sort(sample, axis=0)[[len(sample) * i // 20 for i in (1, 10, 19)]]
    spreads = (high - low) * factors[numbers]
    # A scan stops sooner if the widest columns come first. Columns that are alike stay in place.
    alike = 2 * spreads.min(initial=np.inf) > spreads.max(initial=0)
    order = np.argsort(np.zeros_like(spreads) if alike else -spreads, kind="stable")
    numbers = numbers[order]
    holed = np.flatnonzero(~np.isnan(axes.fills[numbers]))
    # At least each category's weight, so that unequal codes always differ by more than their cap.
    whole = stretch[[*(span.start for span in chords), *texts]]
    unit = min(np.concatenate([spreads, factors[categories], whole]).max(initial=0), 1e300) or 1.0
    caps = [np.full(len(numbers) + len(holed), np.inf), factors[categories]]
    caps += [np.append(np.full(s.stop - s.start, np.inf), stretch[s.start]) for s in chords]
    return Projection(
        metric,
        axes,
        dtype,
        numbers,
        holed,
        categories,
        [Chord(s, _middle(every[:, s]), min(factors[s.start] / unit, 1e300)) for s in chords],
        np.array(texts, dtype=np.intp),
        centers=centers[order],
        factors=np.minimum(factors[numbers] / unit, 1e300),
        caps=np.concatenate([*caps, stretch[texts]]) / unit,
        unit=unit,
        slack=slack,
    )


def _middle(sample: Floats) -> Floats:
    present = sample[~np.isnan(sample[:, 0])]
    return np.median(present, axis=0) if len(present) else np.zeros(sample.shape[1])


def _sample(rows: int, most: int) -> Ints:
    return np.linspace(0, rows - 1, min(rows, most)).astype(np.intp)
