"""Numbers, dates and times."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from knncli.cells.spelling.units import is_currency
from knncli.cells.stored import as_text
from knncli.cells.table import CellType, Column
from knncli.engine.arrays import Floats, Mask
from knncli.engine.rounding import significant
from knncli.engine.terms import Numbers
from knncli.errors import UsageError
from knncli.features.feature import Feature, Scaling
from knncli.features.fitting import statistics
from knncli.features.fitting.curves import Curve
from knncli.wording import quoted

_SECONDS = {"date": 86_400.0, "time": 3_600.0}
_SPREADS = {"minmax": np.ptp, "robust": statistics.interquartile_range}


def may_be_years(values: Floats) -> Mask:
    years: Mask = (values >= 1800) & (values <= 2100)
    return years


def with_commas(values: Floats) -> pa.Array:
    """Many numbers as text."""
    texts, is_long = (
        pa.array(values).cast(pa.string()),
        (np.abs(values) >= 1000) & ~may_be_years(values),
    )
    if not is_long.any():
        return texts
    long = texts.filter(is_long)
    for _ in range(int(np.log10(min(np.abs(values[is_long]).max(), 1e12))) // 3):
        long = pc.replace_substring_regex(long, r"^(-?\d+)(\d{3})", r"\1,\2")
    return pc.replace_with_mask(texts, is_long, long)


class Number(Feature):
    shares_term = True
    has_median = True
    learns = "curves"

    @property
    def cell_type(self) -> CellType:
        return CellType(self.type_name)

    def fitted(self, columns: Sequence[Column]) -> Self:
        unit = columns[0].type.unit
        return replace(self, unit=unit) if unit else self

    def curve(self, cells: Floats, scaling: Scaling) -> Curve | None:
        if scaling.scale == "rank":
            return Curve(*statistics.mid_ranks(cells[:, 0]))
        return scaling.learned.get(self.name)

    def heights(self, curve: Curve, values: Floats) -> Floats:
        return np.interp(values, *curve) + 0 * values

    def read_curve(self, table: Mapping[str, float]) -> Curve:
        values = self._read_values(list(table))
        order = np.argsort(values, kind="stable")
        curve = Curve(values[order], np.array(list(table.values()))[order])
        if len(table) < 2 or not (np.isfinite(values).all() and (np.diff(curve) > 0).all()):
            raise UsageError(
                f"The curve of {quoted(self.name)} must give rising places to two or more values "
                f"of the type {self.type_name}.\nCorrect it, or run tune-weights again."
            )
        return curve

    def _read_values(self, texts: list[str]) -> Floats:
        """NaN for a text that `spell` could not have written."""
        try:
            if self.type_name == "date":
                dates = pd.to_datetime(texts, format="ISO8601", utc=True).as_unit("us")
                return np.where(dates.isna(), np.nan, dates.astype("int64") / 1e6)
            if self.type_name == "time":
                return pd.to_timedelta(texts).total_seconds().to_numpy()
            return np.array(texts, dtype=float)
        except ValueError:
            return np.full(len(texts), np.nan)

    def spell(self, values: Floats) -> list[str]:
        if self.type_name == "number":
            return [repr(value).removesuffix(".0") for value in values.tolist()]
        texts = map(str, self.decode(values[:, None]))
        return [text.removeprefix("0 days ").removesuffix(" 00:00:00") for text in texts]

    @classmethod
    def term(cls, features: Sequence[Self], cells: Floats, scaling: Scaling) -> Numbers:
        threads = scaling.threads
        fills = np.full(len(features), np.nan)
        if scaling.may_have_holes:
            fills = statistics.medians_of_holed(cells, threads)
        holed, penalties = np.flatnonzero(~np.isnan(fills)), np.zeros(len(features))
        penalties[holed] = statistics.each(statistics.deviation, cells, holed, threads) / 2

        if scaling.scale == "none":
            scales = np.array([feature.unit_size for feature in features])
            scales[holed[np.isnan(cells[:, holed]).all(axis=0)]] = np.inf
            return Numbers(scales, fills, penalties)
        scales = statistics.deviations(cells, threads)
        if spread := _SPREADS.get(scaling.scale):
            varied = np.flatnonzero(scales > 0)
            spreads = statistics.each(spread, cells, varied, threads)  # type: ignore[arg-type]
            scales[varied] = np.where(spreads > 0, spreads, scales[varied])
        return Numbers(np.where(scales == 0, np.inf, scales), fills, penalties)

    @property
    def unit_size(self) -> float:
        return _SECONDS.get(self.type_name, 1.0)

    @property
    def heading(self) -> str:
        return {"date": "dates", "time": "times"}.get(
            self.type_name, "with units" if self.unit else ""
        )

    def as_texts(self, cells: Floats) -> pa.Array:
        if self.type_name != "number":
            return super().as_texts(cells)
        texts = with_commas(np.where(cells % 1, significant(cells, 8), cells)[:, 0])
        if not self.unit:
            return texts
        parts = (
            (self.unit, texts)
            if is_currency(self.unit)
            else (texts, " " * (self.unit != "%"), self.unit)
        )
        return pc.binary_join_element_wise(*parts, "")

    def in_full(self, cells: Floats) -> pa.Array:
        if self.type_name != "number":
            return super().in_full(cells)
        return as_text(np.where(cells % 1, significant(cells, 15), cells)[:, 0])

    def decode(self, cells: Floats) -> list[Any]:
        values: pd.Index = pd.Index(cells[:, 0])
        if self.type_name == "date":
            values = pd.to_datetime(values, unit="s").round("us")
        elif self.type_name == "time":
            values = pd.to_timedelta(values, unit="s").round("us")
        return values.astype(object).where(values.notna(), None).tolist()
