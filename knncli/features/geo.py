"""Places on the earth."""

import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from knncli.cells.table import Column
from knncli.engine.arrays import Array, Floats
from knncli.engine.terms import Sphere
from knncli.errors import UsageError
from knncli.features.feature import Feature, Scaling
from knncli.features.fitting.regressors import Curves, Regressors
from knncli.names import Names
from knncli.settings.input import Stray
from knncli.wording import from_record, quoted, rounded, shell_type

EARTH_RADIUS = 6371.0088  # its mean, in kilometres
_EARTH = Sphere(np.ones(1), EARTH_RADIUS, holed=False)


def has_hemisphere(column: Column) -> bool:
    return bool(
        re.search(r"(?i)\b([nsew]|north|south|east|west)$", column.type.unit.replace("º", " "))
    )


class Geo(Feature):
    example = "geo:lat,long"

    @classmethod
    def source_columns(cls, name: str, argument: str, names: Names) -> tuple[str, ...]:
        columns = [names.require(column, "--type") for column in from_record(argument, "--type")]
        if len(columns) != 2 or columns[0] == columns[1]:
            raise UsageError(
                f"The place {quoted(name)} needs two columns: its latitude, then its longitude.\n"
                f"Write it like --type place={cls.example}."
            )
        return tuple(columns)

    def fitted(self, columns: Sequence[Column]) -> Self:
        for column in (column for column in columns if has_hemisphere(column)):
            raise column.error(
                ~column.missing,
                f"{{}} is in {column.type.unit}, and a place needs signed degrees.\n"
                "Take the letters out, and make south and west negative.",
            )
        return self

    def check(self, columns: Sequence[Column], stray: Stray) -> None:
        latitude, longitude = columns
        if (beyond := np.abs(latitude.values) > 90).any():
            swapped = shell_type(self.name, "geo", self.columns[::-1])
            raise latitude.error(
                beyond,
                "{} is no latitude, which is from -90 to 90. Are the columns swapped?\n"
                f"If so, pass {swapped}, or in a query, swap the values. "
                "If not, correct the cell.",
            )
        if (beyond := np.abs(longitude.values) > 360).any():
            raise longitude.error(beyond, "{} is no longitude.\nGive it in degrees, or empty it.")

    def encode(self, columns: Sequence[Column]) -> list[Array]:
        """Each place has one spelling, so that it is at no distance from itself."""
        latitude, longitude = (column.numbers().astype(float) for column in columns)
        longitude -= 360 * ((longitude > 180) * 1 - (longitude <= -180))
        return [latitude, np.where(np.abs(latitude) == 90, longitude * 0, longitude)]

    def period(self, column: str) -> float | None:
        return 360 if column == self.columns[1] else None

    @classmethod
    def term(cls, features: Sequence[Self], cells: Floats, scaling: Scaling) -> Sphere:
        scales = np.ones(1)
        if scaling.scale != "none":
            scales = cls.spreads(features, cells, scaling.threads)
        return Sphere(np.where(scales, scales, np.inf), EARTH_RADIUS, bool(np.isnan(cells).any()))

    @classmethod
    def spreads(cls, features: Sequence[Self], cells: Floats, threads: int) -> Floats:
        """The root-mean-square distance of the places from their center."""
        places = cells[~np.isnan(cells[:, 0])]
        if (places == places[:1]).all():
            return np.zeros(1)
        # Rounded, so that places which balance each other out have the same center in any order.
        x, y, z = _EARTH.coordinates(places).mean(axis=0).round(9) + 0
        center = np.degrees([[np.arctan2(z, np.hypot(x, y))], [np.arctan2(y, x)]])
        return np.array([np.sqrt(np.mean(_EARTH.lengths(center, places.T) ** 2))])

    @classmethod
    def regressors(cls, features: Sequence[Self], cells: Floats, threads: int) -> Regressors:
        return Curves.of(cells, threads, _EARTH.coordinates)

    @property
    def heading(self) -> str:
        return "places"

    def decode(self, cells: Floats) -> list[Any]:
        return [None if np.isnan(north) else f"{north:.8g}, {east:.8g}" for north, east in cells]

    def describe(self, query: Any, row: Any, difference: float) -> str:
        return f"{rounded(difference)} km"
