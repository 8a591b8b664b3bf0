"""Fits the metric to the training rows."""

from dataclasses import dataclass

import numpy as np

from knncli.dataset.rows import Rows
from knncli.engine.arrays import Floats, Ints
from knncli.engine.metric import Metric
from knncli.engine.workers import run
from knncli.features.feature import Scaling
from knncli.features.fitting.curves import Curve
from knncli.features.layout import Layout
from knncli.settings.model import Scale


@dataclass(frozen=True)
class Space:
    """Where distances are measured: the features that have weight, each past its curve."""

    layout: Layout
    columns: Ints  # of the training matrix: those features', then the keys
    curves: dict[int, Curve]  # by column

    def enter(self, matrix: Floats, threads: int = 1) -> Floats:
        """From rows or queries as they are encoded, to points."""
        if not self.curves and np.array_equal(self.columns, np.arange(matrix.shape[1])):
            return matrix
        matrix = matrix.take(self.columns, axis=1)

        def bend(at: int) -> None:
            # In sorted order, each look-up starts where the last one ended.
            order = np.argsort(matrix[:, at])
            cells = matrix[:, at][order]
            matrix[order, at] = np.where(
                np.isnan(cells), np.nan, np.interp(cells, *self.curves[at])
            )

        run(bend, list(self.curves), threads)
        return matrix

    def leave(self, points: Floats) -> Floats:
        """The encoded values that would enter as these points."""
        if self.curves:
            points = points.copy()
        for at, curve in self.curves.items():
            points[:, at] = (
                np.interp(points[:, at], curve.heights, curve.values) + 0 * points[:, at]
            )
        return points


def fit_space(rows: Rows, scale: Scale, p: float, threads: int) -> tuple[Space, Metric, Floats]:
    """The space, its metric, and the training rows in it."""
    active = np.flatnonzero(rows.feature_weights)
    layout = Layout([rows.features[at] for at in active])
    spans = [rows.layout.spans[at] for at in active]
    columns = rows.columns_of(active.tolist(), range(len(rows.keys)))
    scaling = Scaling(
        scale, threads, rows.may_have_holes, rows.curves if scale == "learned" else {}
    )

    def curve(at: int) -> Curve | None:
        return layout.features[at].curve(rows.matrix[:, spans[at]], scaling)

    curves = zip(
        layout.starts,
        run(curve, range(len(active)), threads if scale == "rank" else 1),
        strict=True,
    )
    space = Space(layout, columns, {at: found for at, found in curves if found})
    points = space.enter(rows.matrix, threads)
    metric = Metric(
        p,
        rows.feature_weights[active],
        tuple(t.feature_class.term(t.features, points[:, t.span], scaling) for t in layout.terms),
        tuple(term.members for term in layout.terms),
        tuple(key.rule for key in rows.keys),
    )
    return space, metric, points
