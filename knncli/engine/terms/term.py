"""What the engine asks of a geometry."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from knncli.engine.arrays import Floats, Mask


class Axes(NamedTuple):
    """How screens may measure a term's coordinates, with an item for each.

    The p-norm of a feature's `|query - row| / scale` must never exceed its δ. The nearer
    it comes, the quicker the search. An infinite scale is always safe.
    """

    scales: Floats
    coded: Mask  # whole numbers, for which any difference counts as 1
    fills: Floats  # what a row's NaN stands for; NaN where no row has one
    penalties: Floats  # how much further off such a row is

    @classmethod
    def plain(cls, scales: Floats) -> "Axes":
        """For numbers that no row lacks."""
        count = len(scales)
        return cls(scales, np.zeros(count, dtype=bool), np.full(count, np.nan), np.zeros(count))


@dataclass(frozen=True)
class Term(ABC):
    """Measures some features of one geometry, which have equally many columns, side by side."""

    scales: Floats  # for each feature; an infinite one makes every difference zero
    is_tight: ClassVar[bool] = False  # whether its axes give δ itself, and not just a bound

    @property
    def columns(self) -> int:
        return len(self.scales)

    @abstractmethod
    def differences(self, queries: Floats, rows: Floats, p: float) -> Floats:
        """The scaled δ as features × pairs, from columns × pairs. NaN where the query has it."""

    def coordinates(self, cells: Floats) -> Floats:
        """Rows × columns as the rows × axes that screens see."""
        return cells

    @abstractmethod
    def axes(self, p: float) -> Axes: ...

    @property
    def stand_ins(self) -> Floats:
        """What a row's empty cell counts as in each column, or NaN."""
        return np.full(self.columns, np.nan)


def root_of_total(powers: Floats, p: float) -> Floats:
    """Of each column. For an infinite p, its largest."""
    if math.isinf(p):
        largest: Floats = powers.max(axis=0)
        return largest
    # NumPy would add up a lone column in another order, so batch size would show in a last digit.
    total: Floats = powers.sum(axis=0) if powers.shape[1] != 1 else powers.cumsum(axis=0)[-1]
    return total ** (1 / p)


def norm(sides: Floats, p: float) -> Floats:
    """The p-norm of each column, safe from overflow: the longest side is factored out."""
    longest: Floats = sides.max(axis=0)
    unit = np.where((longest > 0) & (longest < np.inf), longest, 1)
    return unit * root_of_total((sides / unit) ** (1.0 if math.isinf(p) else p), p)
