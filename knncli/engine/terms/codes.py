"""Whole numbers that are only equal or unequal."""

from dataclasses import dataclass

import numpy as np

from knncli.engine.arrays import Floats, Ints
from knncli.engine.terms.term import Axes, Term, norm


class Codes(Term):
    is_tight = True

    def differences(self, queries: Floats, rows: Floats, p: float) -> Floats:
        delta: Floats = np.subtract(queries, rows, order="C")
        np.abs(delta, out=delta)
        np.minimum(delta, 1, out=delta)
        delta /= self.scales[:, None]
        return delta

    def axes(self, p: float) -> Axes:
        return Axes.plain(self.scales)._replace(coded=np.ones(self.columns, dtype=bool))


@dataclass(frozen=True)
class PlacedCodes(Codes):
    """Unequal codes are also as far apart as their positions: δ^p = 1 + |gap|^p."""

    positions: Floats  # of every feature's codes in turn
    starts: Ints  # where each feature's code 0 is. A query's may be a little below it.

    def _placed(self, cells: Floats) -> Floats:
        placed: Floats = self.positions[np.nan_to_num(cells).astype(np.intp) + self.starts]
        return placed + 0 * cells

    def differences(self, queries: Floats, rows: Floats, p: float) -> Floats:
        unequal = super().differences(queries, rows, p)
        gaps = np.abs(self._placed(queries.T) - self._placed(rows.T)).T
        if p == 1:
            unequal *= 1 + gaps
            return unequal
        sides = np.stack([np.ones(gaps.size), gaps.ravel()])
        return unequal * norm(sides, p).reshape(gaps.shape)

    def coordinates(self, cells: Floats) -> Floats:
        return np.stack([cells, self._placed(cells)], axis=2).reshape(len(cells), 2 * self.columns)

    def axes(self, p: float) -> Axes:
        return Axes.plain(self.scales.repeat(2))._replace(
            coded=np.tile([True, False], self.columns)
        )
