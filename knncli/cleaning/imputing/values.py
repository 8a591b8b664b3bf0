"""The known values of a column that is to be filled, as targets to predict."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from knncli.cells.frames import block_cells
from knncli.cells.spelling.date_styles import rounded_moments
from knncli.cells.spelling.styles import MOST_DECIMALS, decimals_of
from knncli.cells.stored import as_text
from knncli.cells.table import CellType, Column
from knncli.dataset.target import Target
from knncli.engine.arrays import Array, Floats, Ints
from knncli.engine.rounding import significant
from knncli.engine.terms import Circle
from knncli.features.levels import Levels

# A cycle's distance is learned for this many arcs of it, as classes.
ARCS = 8


@dataclass(frozen=True)
class Values(ABC):
    """Predicted values are numbers, and NaN where there was no neighbor."""

    target: Target  # for each donor

    @property
    def learned_for(self) -> Target:
        return self.target

    @property
    def axes(self) -> list[Target]:
        """What is predicted."""
        return [self.target]

    def combined(self, predictions: list[Array]) -> Floats:
        """From one for each axis."""
        return np.asarray(predictions[0], dtype=float)

    @property
    @abstractmethod
    def baseline(self) -> tuple[str, float]:
        """The best guess from no feature, and what it is called."""

    @abstractmethod
    def errors(self, values: Floats | float, truth: Array) -> Array: ...


class Classes(Values):
    @classmethod
    def of(cls, column: Column, donors: Ints, codes: Array | None) -> Self:
        """`codes` says which donors' cells are equal. A class goes by its commonest spelling."""
        cells = column.cells.iloc[donors]
        texts = pd.array(as_text(block_cells(cells)), dtype="str")
        codes = Levels.of(cells, merge=column.name).codes(cells) if codes is None else codes
        spellings = pd.DataFrame({"code": codes, "text": texts}).groupby(["code", "text"]).size()
        chosen = spellings.sort_values(ascending=False, kind="stable").reset_index()
        chosen = chosen.drop_duplicates("code").sort_values("code")
        levels = Levels(pd.Index(chosen["text"]), pa.array(chosen["text"].tolist(), pa.string()))
        classes = np.searchsorted(chosen["code"].to_numpy(), codes)
        return cls(Target(column.name, "classification", classes, levels))

    def combined(self, predictions: list[Array]) -> Floats:
        return np.where(predictions[0] < 0, np.nan, predictions[0])

    @property
    def baseline(self) -> tuple[str, float]:
        return "mode", float(np.bincount(self.target.values).argmax())

    def errors(self, values: Floats | float, truth: Array) -> Array:
        return np.not_equal(values, truth)


@dataclass(frozen=True)
class Amounts(Values):
    """Numbers, dates or times."""

    cell_type: CellType
    decimals: int | None

    @classmethod
    def of(cls, column: Column, donors: Ints, period: float | None) -> "Amounts":
        column.require_finite()
        numbers = column.numbers()[donors]
        target = Target(column.name, "regression", numbers.astype(float))
        known = target, column.type.cells, decimals_of(numbers)
        # On half a circle the plain mean is right. Past a whole one, the turns count too.
        if period and period / 2 < np.ptp(target.values) <= period:
            return Angles(*known, period)
        return cls(*known)

    def combined(self, predictions: list[Array]) -> Floats:
        """With the column's own precision."""
        values, known = predictions[0].copy(), self.target.values
        found = ~np.isnan(values)
        if self.cell_type is not CellType.NUMBER:
            are_dates = self.cell_type is CellType.DATE
            values[found] = rounded_moments(values[found], known, are_dates=are_dates)
        elif self.decimals is None:
            values = significant(values, MOST_DECIMALS)
        else:
            # A mean's last digits depend on the order of its terms, and must not decide a half.
            values = np.rint((values * 10**self.decimals).round(6)) / 10**self.decimals
        return values + 0.0

    @property
    def baseline(self) -> tuple[str, float]:
        return "median", float(np.median(self.target.values))

    def errors(self, values: Floats | float, truth: Array) -> Array:
        return np.abs(values - truth)


@dataclass(frozen=True)
class Angles(Amounts):
    """The mean of 23:00 and 01:00 is midnight, so sines and cosines are averaged."""

    period: float

    @property
    def learned_for(self) -> Target:
        values = self.target.values
        borders = np.quantile(values, np.arange(1, ARCS) / ARCS, method="lower")
        arcs, arc = np.unique(np.searchsorted(borders, values), return_inverse=True)
        return Target(self.target.name, "classification", arc, Levels(pd.Index(arcs)))

    @property
    def axes(self) -> list[Target]:
        angles = self.target.values * (math.tau / self.period)
        return [replace(self.target, values=axis(angles)) for axis in (np.sin, np.cos)]

    def combined(self, predictions: list[Array]) -> Floats:
        low, high = self.target.values.min(), self.target.values.max()
        start = (low + high - self.period) / 2
        sines, cosines = (axis.round(12) + 0.0 for axis in predictions)
        turned = (
            start
            + (np.arctan2(sines, cosines) * self.period / math.tau - start).round(9) % self.period
        )
        is_whole = self.cell_type is CellType.NUMBER and self.decimals == 0
        if is_whole or low < 0 or high >= self.period:  # Nothing says where the count begins.
            return super().combined([np.clip(turned, low, high)])
        return super().combined([turned % self.period]) % self.period

    def errors(self, values: Floats | float, truth: Array) -> Array:
        circle = Circle(np.ones(1), 1.0, False, self.period)
        return circle.lengths(np.broadcast_to(values, truth.shape)[None], truth[None])
