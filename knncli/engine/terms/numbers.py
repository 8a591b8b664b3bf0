"""Points on a line."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knncli.engine.arrays import Floats, Ints
from knncli.engine.terms.term import Axes, Term, norm


@dataclass(frozen=True)
class Numbers(Term):
    """NaN in a row stands for `fills`, at a further distance of `penalties`, both unscaled."""

    fills: Floats  # NaN for a feature that no row lacks
    penalties: Floats
    is_tight = True

    @cached_property
    def _holed(self) -> Ints:
        return np.flatnonzero(~np.isnan(self.fills))

    def differences(self, queries: Floats, rows: Floats, p: float) -> Floats:
        delta: Floats = np.subtract(queries, rows, order="C")
        np.abs(delta, out=delta)
        if len(self._holed):
            which, pair = np.nonzero(np.isnan(rows[self._holed]))
            feature = self._holed[which]
            gap = np.abs(np.broadcast_to(queries, delta.shape)[feature, pair] - self.fills[feature])
            delta[feature, pair] = norm(np.stack([gap, self.penalties[feature]]), p)
        delta /= self.scales[:, None]
        return delta

    @property
    def stand_ins(self) -> Floats:
        return self.fills

    def axes(self, p: float) -> Axes:
        return Axes.plain(self.scales)._replace(fills=self.fills, penalties=self.penalties)
