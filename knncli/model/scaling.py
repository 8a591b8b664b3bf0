"""Fits each feature's scale, and so the metric, to the training rows."""

import math
from dataclasses import dataclass

import numpy as np

from knncli.engine.arrays import Floats, Ints
from knncli.engine.metric import Metric
from knncli.engine.workers import row_blocks, run
from knncli.model.settings import Scale
from knncli.model.training import Rows


@dataclass(frozen=True)
class Space:
    """Where distances are measured: the features that have weight, as ranks if so scaled."""

    metric: Metric
    columns: Ints  # of the training matrix: those features, then the keys
    ranks: dict[int, tuple[Floats, Floats]]  # by feature: its distinct values, and their mid-ranks
    deviations: Floats

    def enter(self, matrix: Floats) -> Floats:
        if len(self.columns) < matrix.shape[1] or self.ranks:
            matrix = matrix.take(self.columns, axis=1)
        for at, (values, ranks) in self.ranks.items():
            cells = matrix[:, at]
            matrix[:, at] = np.where(np.isnan(cells), np.nan, np.interp(cells, values, ranks))
        return matrix


def fit_space(rows: Rows, scale: Scale, p: float, threads: int) -> tuple[Space, Floats]:
    """The space, and the training rows in it."""
    active = [at for at, feature in enumerate(rows.features) if feature.weight]
    features = [rows.features[at] for at in active]
    categorical = np.array([feature.levels is not None for feature in features])
    columns = np.array([*active, *range(len(rows.features), rows.matrix.shape[1])])
    ranked = np.flatnonzero(~categorical).tolist() if scale == "rank" else []
    ranks = dict(
        zip(
            ranked,
            run(lambda at: _mid_ranks(rows.matrix[:, active[at]]), ranked, threads),
            strict=True,
        )
    )
    metric = Metric(
        p,
        weights=np.array([feature.weight for feature in features]),
        scales=np.empty(len(active)),
        categorical=categorical,
        fills=np.full(len(active), np.nan),
        penalties=np.zeros(len(active)),
        rules=tuple(key.rule for key in rows.keys),
    )
    space = Space(metric, columns, ranks, deviations=np.empty(len(active)))
    matrix = space.enter(rows.matrix)
    ranges, space.deviations[:] = _spreads(matrix[:, : len(active)], threads)
    interquartile = np.zeros(len(active))

    @np.errstate(over="ignore", invalid="ignore")
    def look_closer(at: int) -> None:
        values = matrix[:, at]
        present = values[~np.isnan(values)]
        holed = len(present) < len(values)
        present = present if len(present) else np.zeros(1)
        # In units of the largest value, the squares neither overflow nor vanish.
        unit = 2.0 ** min(math.frexp(np.abs(present).max())[1], 1023)
        ranges[at] = np.ptp(present)
        space.deviations[at] = unit * (present / unit).std() if ranges[at] else 0
        low, median, high = np.quantile(present, [0.25, 0.5, 0.75])
        interquartile[at] = high - low
        if holed:
            metric.fills[at], metric.penalties[at] = median, space.deviations[at] / 2

    ordinary = (ranges == 0) | ((ranges > 1e-100) & (ranges < 1e100))
    run(
        look_closer,
        np.flatnonzero(~ordinary | (~categorical & (scale == "robust"))).tolist(),
        threads,
    )

    spreads = {"minmax": ranges, "robust": interquartile}.get(scale, space.deviations)
    metric.scales[:] = np.where(categorical, 1, np.where(spreads > 0, spreads, space.deviations))
    # An infinite scale makes every difference zero.
    metric.scales[ranges == 0] = np.inf
    if scale == "none":
        metric.scales[:] = [feature.unit for feature in features]
    return space, matrix


def _mid_ranks(column: Floats) -> tuple[Floats, Floats]:
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    return (
        (values, np.cumsum(counts) - (counts - 1) / 2) if len(values) else (np.zeros(1), np.ones(1))
    )


def _spreads(matrix: Floats, threads: int) -> tuple[Floats, Floats]:
    """Each column's range and standard deviation in one pass, or NaN where it has holes."""

    @np.errstate(all="ignore")
    def summarize(part: slice) -> Floats:
        # NumPy is slow over short rows, so a narrow matrix is turned column-major.
        block = np.subtract(matrix[part], matrix[0], order="F" if matrix.shape[1] < 32 else "C")
        low, high, mean = block.min(axis=0), block.max(axis=0), block.mean(axis=0)
        block -= mean
        return np.array([low, high, mean, np.einsum("ij,ij->j", block, block)])

    parts = row_blocks(*matrix.shape)
    low, high, mean, squares = np.stack(run(summarize, parts, threads), axis=1)
    sizes = np.array([part.stop - part.start for part in parts])[:, None]
    with np.errstate(all="ignore"):
        between = sizes * (mean - (sizes * mean).sum(axis=0) / len(matrix)) ** 2
        return high.max(axis=0) - low.min(axis=0), np.sqrt(
            (squares + between).sum(axis=0) / len(matrix)
        )
