"""Raises floors by what the way round a circle or sphere adds to the straight line.

Far from all rows, that is more than the rows differ by, and without it nothing would be proven.
An arc's power exceeds its chord's more as it grows, so the nearest row's excess is the least.
"""

import math
from dataclasses import dataclass

import numpy as np

from knncli.engine.arrays import Floats, Ints
from knncli.engine.metric import Metric
from knncli.engine.terms import Arcs, norm

# Far more than any of these steps rounds by.
_MARGIN = 1 - 1e-12


@dataclass(frozen=True)
class Nearest:
    """Of one feature: how far round each query's nearest row is."""

    term: Arcs
    stretch: float
    differences: Floats  # δ, or 0 for a query that lacks the feature
    lacking: Ints  # the leaders that lack it

    def excess(self, queries: Ints, candidates: Ints, p: float) -> Floats:
        """The length whose p-th power any other row adds to its score."""
        arcs = self.differences[queries] * _MARGIN
        if len(self.lacking):  # Such a row adds nothing, so each must be a candidate.
            arcs *= np.isin(candidates, self.lacking).sum(axis=1) == len(self.lacking)
        ratios = np.sinc(arcs * self.term.scales / (2 * math.pi * self.term.radius))  # chord ÷ arc
        shares = 1 if math.isinf(p) else np.maximum(_MARGIN - ratios**p, 0) ** (1 / p)
        excess: Floats = self.stretch * arcs * shares
        return excess


def raised(floors: Floats, excesses: list[Floats], p: float) -> Floats:
    return np.fmax(floors, norm(np.array([np.maximum(floors, 0), *excesses]), p) * _MARGIN)


def as_arcs(floors: Floats, metric: Metric) -> Floats:
    """For a lone feature, a floor is a chord, and the arc over it is one too."""
    term = metric.terms[0]
    if metric.features > 1 or not isinstance(term, Arcs) or term.holed:
        return floors
    if not (diameter := 2 * term.radius * metric.stretches[0] / term.scales[0]):
        return floors
    arcs: Floats = diameter * np.arcsin(np.clip(floors / diameter, -1, 1) * _MARGIN)
    return np.fmax(floors, arcs)
