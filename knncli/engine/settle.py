"""Measures a screen's candidates exactly, and finds the queries for which they are enough."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from knncli.engine.arrays import Floats, Ints, Mask
from knncli.engine.groups import Groups
from knncli.engine.metric import TIE, Metric
from knncli.engine.neighborhood import Neighborhood

# What is needed of a crowd of tied rows: each one; the first k in the file; or their totals.
# Totals put all rows at one distance, which may suit tied rows or only equal ones.
CrowdRule = Literal["all", "earliest", "sum", "sum if equal"]


@dataclass(frozen=True)
class Request:
    queries: Floats
    k: int
    own: Ints | None = None  # for leave-one-out: the training row that each query is, or -1
    max_distance: float = np.inf
    beyond: bool = False  # whether to find the nearest row past the k-th and its ties too
    metric: Metric | None = None  # if the queries bring texts of their own
    ties: CrowdRule = "all"


@dataclass(frozen=True)
class Settled:
    proven: Neighborhood
    # The positions of the other queries, by what stood in the way:
    crowded: Ints  # ties ran past the last candidate
    blurred: Ints  # the screen's rounding hid the order
    bounds: Floats  # for the crowded and then the blurred: a distance within which k rows are


def settle(
    metric: Metric,
    rows: Floats,
    groups: Groups,
    request: Request,
    positions: Ints,
    candidates: Ints,
    floors: Floats,
    may_blur: Mask | bool = True,
) -> Settled:
    """`candidates` is queries × width, with -1 for none; no other row is nearer than `floors`."""
    queries, width = candidates.shape
    distance = metric.between(request.queries, positions.repeat(width), rows, candidates.ravel())
    distance = distance.reshape(queries, width)
    if candidates.min() < 0:
        distance[candidates < 0] = np.inf
    _sort(candidates, distance)
    farthest = distance[:, -1]

    own = None if request.own is None else request.own[positions]
    count = (candidates >= 0).astype(np.intp)
    if groups.any_repeats:
        count *= groups.size[candidates]
    if own is not None:
        count -= candidates == np.where(own < 0, -2, groups.leader[own])[:, None]
    limit = request.max_distance * (1 + TIE)
    if limit < np.inf:
        count *= distance <= limit

    if count.min() == count.max() == 1 and request.k <= width:
        kth = distance[:, request.k - 1]
    else:
        kth = _first(distance, count.cumsum(axis=1) >= request.k)
    reach = kth * (1 + TIE)
    if request.beyond:
        reach = _first(distance, (distance > reach[:, None]) & (count > 0)) * (1 + TIE)
    proven = (floors > np.minimum(reach, limit)) | (floors == np.inf)
    blurred = ~proven & (floors < 0.98 * farthest) & may_blur

    keep = distance <= np.where(proven, reach, -1)[:, None]
    keep &= count > 0
    entries = np.flatnonzero(keep)
    near = Neighborhood(
        positions[proven],
        None if own is None else own[proven],
        (np.cumsum(proven) - 1).take(entries // width),
        candidates.take(entries),
        distance.take(entries),
        count.take(entries),
    )
    crowded = ~proven & ~blurred
    return Settled(
        near, positions[crowded], positions[blurred], np.append(kth[crowded], kth[blurred])
    )


def _sort(candidates: Ints, distance: Floats) -> None:
    """By distance and then by row, in place. A screen's own order is often right already."""
    descents = np.flatnonzero(distance[:, 1:] <= distance[:, :-1])
    if not len(descents):
        return
    unsorted = np.unique(descents // (distance.shape[1] - 1))
    # Complex numbers sort by both parts, and the stable sort is quick on what is nearly in order.
    pairs = distance[unsorted].astype(complex)
    pairs.imag = candidates[unsorted]
    pairs.sort(kind="stable")
    distance[unsorted], candidates[unsorted] = pairs.real, pairs.imag


def _first(distance: Floats, chosen: Mask) -> Floats:
    """Each query's first chosen distance, or infinity."""
    at = np.arange(len(distance)), chosen.argmax(axis=1)
    return np.where(chosen[at], distance[at], np.inf)
