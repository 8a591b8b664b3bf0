"""Statistics of a matrix's columns, over the cells that are present."""

import math
from collections.abc import Callable

import numpy as np

from knncli.engine.arrays import NARROW, Floats, Ints
from knncli.engine.workers import row_blocks, run


def each(
    statistic: Callable[[Floats], float], matrix: Floats, columns: Ints, threads: int
) -> Floats:
    return np.array(run(lambda at: statistic(_present(matrix[:, at])), columns.tolist(), threads))


def medians_of_holed(matrix: Floats, threads: int) -> Floats:
    """The median of each column that has an empty cell, and NaN for the others."""
    medians, holed = np.full(matrix.shape[1], np.nan), np.flatnonzero(np.isnan(matrix.min(axis=0)))
    medians[holed] = each(np.median, matrix, holed, threads)
    return medians


def deviations(matrix: Floats, threads: int) -> Floats:
    """Each column's standard deviation, exactly zero for a constant."""

    @np.errstate(all="ignore")
    def summarize(part: slice) -> Floats:
        block = np.subtract(matrix[part], matrix[0], order="F" if matrix.shape[1] < NARROW else "C")
        mean = block.mean(axis=0)
        block -= mean
        return np.array([mean, np.einsum("ij,ij->j", block, block)])

    parts = row_blocks(*matrix.shape)
    mean, squares = np.stack(run(summarize, parts, threads), axis=1)
    sizes = np.array([part.stop - part.start for part in parts])[:, None]
    with np.errstate(all="ignore"):
        between = sizes * (mean - (sizes * mean).sum(axis=0) / len(matrix)) ** 2
        found: Floats = np.sqrt((squares + between).sum(axis=0) / len(matrix))
    # That one pass over all columns fails for holes, and for squares beyond a double's range.
    awkward = np.flatnonzero(~((found > 1e-100) & (found < 1e100)))
    found[awkward] = each(deviation, matrix, awkward, threads)
    return found


def _present(column: Floats) -> Floats:
    present = column[~np.isnan(column)]
    return present if len(present) else np.zeros(1)


def deviation(values: Floats) -> float:
    low, high = values.min(), values.max()
    unit = 2.0 ** (math.frexp(max(-low, high))[1] - 1)
    return float(unit * (values / unit).std()) if low < high else 0.0


def interquartile_range(values: Floats) -> float:
    return float(np.ptp(np.quantile(values, [0.25, 0.75])))


def weighted_medians(values: Floats, weights: Floats, starts: Ints) -> Floats:
    """Of lists laid end to end, less their NaNs. `starts` ends with where the last one does."""
    lengths = np.diff(starts)
    is_item = np.arange(lengths.max()) < lengths[:, None]
    table, masses = np.full(is_item.shape, np.inf), np.zeros(is_item.shape)
    table[is_item], masses[is_item] = np.fmin(values, np.inf), weights * ~np.isnan(values)
    order, lists = table.argsort(axis=1), np.arange(len(lengths))
    below = np.take_along_axis(masses, order, axis=1).cumsum(axis=1)
    # Where the weight divides evenly, the median lies between two values.
    low, high = (
        table[lists, order[lists, (below >= half * below[:, -1:]).argmax(axis=1)]]
        for half in (0.5 - 1e-10, 0.5 + 1e-10)
    )
    return np.where(below[:, -1] > 0, low / 2 + high / 2, np.nan)


def mid_ranks(column: Floats) -> tuple[Floats, Floats]:
    values, counts = np.unique(_present(column), return_counts=True)
    return values, np.cumsum(counts) - (counts - 1) / 2
