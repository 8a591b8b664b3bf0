"""Values that come round again, such as hours and compass bearings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from knncli import notes
from knncli.cells.table import CellType, Column
from knncli.engine.arrays import Floats
from knncli.engine.terms import Circle
from knncli.errors import UsageError
from knncli.features.feature import Feature, Scaling
from knncli.features.fitting.regressors import Curves, Regressors
from knncli.features.number import Number
from knncli.wording import quoted, rounded, shell_type

# Periods that were probably meant in another unit: the one that they are in, and a day in that.
_SLIPS: dict[tuple[CellType, float], tuple[str, int]] = {
    (CellType.DATE, 24): ("days", 1),
    (CellType.TIME, 1440): ("hours", 24),
    (CellType.TIME, 86_400): ("hours", 24),
}


@dataclass(frozen=True)
class Cyclic(Feature):
    read_as: CellType = CellType.NUMBER

    example = "cyclic:24"

    def __post_init__(self) -> None:
        try:
            is_period = 0 < float(self.argument) < 1e100
        except ValueError:
            is_period = False
        if not is_period:
            raise UsageError(
                f"The period of {quoted(self.name)} must be a positive number.\n"
                f"Write it like --type hour={self.example}. "
                "Times count in hours, and dates in days."
            )

    @property
    def cell_type(self) -> None:
        return None

    def fitted(self, columns: Sequence[Column]) -> Self:
        (column,) = columns
        if column.type.cells is CellType.TEXT:
            raise column.problem or column.error(
                ~column.missing,
                "{} is text, and a cycle needs numbers, dates or times.\n"
                "Write the column as numbers, or make it a category.",
            )
        if slip := _SLIPS.get((column.type.cells, float(self.argument))):
            unit, day = slip
            notes.warn(
                f"The period of {quoted(self.name)} is {self.argument} {unit}. "
                f"For the time of day, pass {shell_type(self.name, 'cyclic', [day])}."
            )
        return replace(self, read_as=column.type.cells, unit=column.type.unit)

    @property
    def _number(self) -> Number:
        return Number(self.name, self.read_as.value, self.columns)

    def _circle(self, scale: float = 1.0, holed: bool = False) -> Circle:
        period = float(self.argument) * self.unit_size
        return Circle(np.array([scale]), period / math.tau, holed, period)

    def period(self, column: str) -> float:
        return self._circle().period

    @classmethod
    def term(cls, features: Sequence[Self], cells: Floats, scaling: Scaling) -> Circle:
        (feature,), (spread,) = features, cls.spreads(features, cells, scaling.threads)
        scale = feature.unit_size if scaling.scale == "none" else spread
        return feature._circle(scale, bool(np.isnan(cells).any()))

    @classmethod
    def spreads(cls, features: Sequence[Self], cells: Floats, threads: int) -> Floats:
        """The standard deviation of values that are spread evenly over a period."""
        return np.array([features[0]._circle().period / math.sqrt(12)])

    @classmethod
    def regressors(cls, features: Sequence[Self], cells: Floats, threads: int) -> Regressors:
        return Curves.of(cells, threads, features[0]._circle().coordinates)

    @property
    def unit_size(self) -> float:
        return self._number.unit_size

    def decode(self, cells: Floats) -> list[Any]:
        return self._number.decode(cells)

    def as_texts(self, cells: Floats) -> pa.Array:
        return self._number.as_texts(cells)

    def in_full(self, cells: Floats) -> pa.Array:
        return self._number.in_full(cells)

    def describe(self, query: Any, row: Any, difference: float) -> str:
        if not difference:
            return ""
        is_clock = float(self.argument) == 24 and self.read_as is not CellType.DATE
        size, unit = difference, "days" if self.read_as is CellType.DATE else self.unit
        if is_clock or self.read_as is CellType.TIME:
            size, unit = (difference * 60, "min") if difference < 1.5 else (difference, "h")
        return f"{f'{rounded(size)} {unit}'.strip()} round the {'clock' if is_clock else 'cycle'}"
