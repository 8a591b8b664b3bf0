"""The mean of the neighbors' numbers, or the winner among their classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from knncli.engine.arrays import Array, Floats, Ints, Mask, run_starts
from knncli.engine.metric import TIE
from knncli.engine.neighborhood import Neighborhood
from knncli.settings import Settings


@dataclass(frozen=True)
class Voters:
    """A neighborhood, with what the rows of each entry bring to the vote."""

    near: Neighborhood
    target: Array  # their class, or their mean
    weight: Floats  # their summed row weight
    variance: Floats | None = None  # of their targets, where an entry stands for several
    moves: Floats | None = None  # how much of `target` is adjustment

    def take(self, entries: Ints | Mask) -> "Voters":
        parts = self.target, self.weight, self.variance, self.moves
        taken: list[Any] = [None if part is None else part[entries] for part in parts]
        return Voters(self.near.take(entries), *taken)

    def merged(self, other: "Voters") -> "Voters":
        """With more entries of the same queries. Neither may be adjusted yet."""
        near, order = self.near.merged(other.near)
        both = (
            (v.target, v.weight, np.zeros(len(v.weight)) if v.variance is None else v.variance)
            for v in (self, other)
        )
        target, weight, variance = (np.append(*pair)[order] for pair in zip(*both, strict=True))
        return Voters(near, target, weight, variance)

    def nearest(self, k: int) -> "Voters":
        """Those that a vote of k rows needs."""
        return self.take(self.near.distance <= self.near.beyond(k)[self.near.query])


@np.errstate(invalid="ignore", divide="ignore")
def average(voters: Voters, votes: Floats, *, spread: bool) -> tuple[Floats, Floats | None]:
    """Each query's weighted mean and standard deviation."""
    near = voters.near
    total = near.total(votes)
    # Measured from one of the targets, equal targets average to exactly themselves.
    origin = voters.target[near.starts[:-1]]
    offsets = voters.target - origin[near.query]
    shift = near.total(votes * offsets) / total
    if not spread:
        return origin + shift, None
    squares = (offsets - shift[near.query]) ** 2
    if voters.variance is not None:
        squares += voters.variance
    return origin + shift, np.sqrt(near.total(votes * squares) / total)


@dataclass(frozen=True)
class ClassVotes:
    """The classes that got votes, query by query. Listing only those keeps many classes cheap."""

    query: Ints
    label: Ints
    probability: Floats
    winner: Ints  # for each query

    def of(self, labels: Ints) -> Floats:
        """Each query's probability for the class given for it."""
        chosen = self.probability * (self.label == labels[self.query])
        return np.bincount(self.query, chosen, len(labels)).astype(float, copy=False)


def count_votes(
    voters: Voters, votes: Floats, class_weights: Floats, settings: Settings, positive: int | None
) -> ClassVotes:
    near, classes = voters.near, len(class_weights)
    ballots = near.query * classes + voters.target
    if len(near) * classes <= 8 * len(ballots):
        cast, sums = (
            np.arange(len(near) * classes),
            np.bincount(ballots, votes, len(near) * classes),
        )
    else:
        cast, slots = np.unique(ballots, return_inverse=True)
        sums = np.bincount(slots, votes)
    voted = np.flatnonzero(sums)
    cast, sums = cast[voted], sums[voted]
    query = cast // classes
    label = cast - query * classes
    counted = ClassVotes(
        query, label, sums / np.bincount(query, sums)[query], np.empty(len(near), np.intp)
    )

    merit = counted.probability / class_weights[label] if settings.balance else counted.probability
    if settings.threshold is not None:
        reaches = counted.probability >= settings.threshold * (1 - TIE)
        merit = np.where(label == positive, np.where(reaches, 1e300, -1), merit)
    leaders = _best(np.arange(len(query)), query, merit)
    if settings.ties == "share" and not run_starts(query[leaders]).all():
        contested = np.bincount(query[leaders], minlength=len(near)) > 1
        entries = np.flatnonzero(contested[near.query] & (votes > 0))
        nearest = np.where(contested[query], np.inf, 0)
        np.minimum.at(nearest, np.searchsorted(cast, ballots[entries]), near.distance[entries])
        leaders = _best(leaders, query, -nearest)
        leaders = _best(leaders, query, class_weights[label])
    winners = leaders[run_starts(query[leaders])]
    counted.winner[query[winners]] = label[winners]
    return counted


def _best(contenders: Ints, query: Ints, merit: Floats) -> Ints:
    """The contenders that have, or tie with, the most merit in their query."""
    if not len(contenders):
        return contenders
    starts = run_starts(query[contenders])
    merits = merit[contenders]
    most = np.maximum.reduceat(merits, np.flatnonzero(starts))[np.cumsum(starts) - 1]
    return contenders.compress(merits >= most - TIE * np.abs(most))
