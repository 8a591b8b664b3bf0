"""What a feature type provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from knncli.cells.stored import shown
from knncli.cells.table import CellType, Column
from knncli.engine.arrays import Array, Floats, Mask
from knncli.engine.terms import Term
from knncli.features.fitting.curves import Curve
from knncli.features.fitting.regressors import Curves, Regressors
from knncli.features.fitting.statistics import deviations
from knncli.names import Names
from knncli.settings.input import Stray
from knncli.settings.model import Scale
from knncli.wording import shortened


@dataclass(frozen=True)
class Scaling:
    scale: Scale
    threads: int
    may_have_holes: bool  # False saves looking for them
    learned: Mapping[str, Curve]  # by feature; empty unless the scale is learned


@dataclass(frozen=True)
class Feature(ABC):
    """Source columns go in, `width` columns of a matrix come out, and a term measures those.

    In the methods, `cells` are the matrix columns of the feature, or of all the `features`.
    """

    name: str
    type_name: str  # as a settings file has it, with any argument
    columns: tuple[str, ...]  # of the training table
    blank: float | None = None  # what an empty cell is encoded as, if it is a value like any other
    unit: str = ""  # which is shown with its values

    example: ClassVar[str] = ""  # of its name with an argument, if it takes one
    needs_argument: ClassVar[bool] = True
    has_patterns: ClassVar[bool] = False  # whether * in the argument stands for columns
    # Whether all features of the class are measured by one term, which is quicker for many.
    shares_term: ClassVar[bool] = False
    has_scale: ClassVar[bool] = True
    has_median: ClassVar[bool] = False
    learns: ClassVar[str] = ""  # "curves" or "positions": its option under a learned scale

    # Its source columns.

    @property
    def argument(self) -> str:
        return self.type_name.partition(":")[2]

    @property
    def pinned_type(self) -> str:
        """So that it means the same in a table with more columns."""
        return self.type_name

    @classmethod
    def source_columns(cls, name: str, argument: str, names: Names) -> tuple[str, ...]:
        return (names.require(name, "--type"),)

    @property
    def cell_type(self) -> CellType | None:
        """None has it found from the cells."""
        return CellType.NUMBER

    # Its fitting and encoding.

    def fitted(self, columns: Sequence[Column]) -> Self:
        return self

    def for_queries(self, columns: Sequence[Column]) -> Self:
        """As it must be for these queries, if their values do not fit in a matrix alone."""
        return self

    def check(self, columns: Sequence[Column], stray: Stray) -> None:  # noqa: B027
        """Refuses values that it has no place for."""

    def with_holes(self) -> Self:
        """As it must be if some training rows lack it."""
        return self

    @property
    def width(self) -> int:
        return len(self.columns)

    def encode(self, columns: Sequence[Column]) -> list[Array]:
        """`width` arrays of numbers, with NaN where a cell is empty."""
        return [column.numbers() for column in columns]

    def unseen(self, cells: Floats) -> Mask:
        """Which queries have a value that it cannot place among the training rows'."""
        return np.zeros(len(cells), dtype=bool)

    def period(self, column: str) -> float | None:
        """After how much one of its source columns' numbers come round again."""
        return None

    # Its part of the distance.

    def curve(self, cells: Floats, scaling: Scaling) -> Curve | None:
        """What its first column passes through before it is measured."""
        return None

    @classmethod
    @abstractmethod
    def term(cls, features: Sequence[Self], cells: Floats, scaling: Scaling) -> Term: ...

    def query_term(self, term: Term) -> Term:
        """Its term, for the queries that `for_queries` has been given."""
        return term

    @classmethod
    def spreads(cls, features: Sequence[Self], cells: Floats, threads: int) -> Floats:
        """The size of each one's differences, before scaling."""
        by_column = deviations(cells, threads).reshape(len(features), -1)
        spreads: Floats = np.hypot.reduce(by_column, axis=1)
        return spreads

    @classmethod
    def regressors(cls, features: Sequence[Self], cells: Floats, threads: int) -> Regressors:
        """What `--adjust` regresses the target on."""
        return Curves.of(cells, threads, None if cls.shares_term else np.asarray)

    def heights(self, curve: Curve, values: Floats) -> Floats:
        """For a type that learns: a curve's at these encoded values."""
        raise NotImplementedError

    def read_curve(self, table: Mapping[str, float]) -> Curve:
        """For a type that learns: from its table in the settings."""
        raise NotImplementedError

    def spell(self, values: Floats) -> list[str]:
        """For a type that learns: encoded values as the keys of that table."""
        raise NotImplementedError

    # How it is shown.

    @property
    def unit_size(self) -> float:
        """How many of the matrix's units make one of those that users see."""
        return 1.0

    @property
    def heading(self) -> str:
        """What the summary of a run lists it under. Plain numbers are not listed."""
        return self.type_name.partition(":")[0]

    @abstractmethod
    def decode(self, cells: Floats) -> list[Any]:
        """A value for each row, and None for an empty one."""

    def as_texts(self, cells: Floats) -> pa.Array:
        """Short values for many rows at once. Null where the feature's name must do."""
        if self.width > 1:
            return pa.nulls(len(cells), pa.string())
        distinct, row = np.unique(cells[:, 0], return_inverse=True)
        values = self.decode(distinct[:, None])
        texts = ["(blank)" if value is None else shortened(shown(value), 40) for value in values]
        return pa.array(texts, pa.string()).take(row)

    def in_full(self, cells: Floats) -> pa.Array:
        """Values for many rows at once, as text for a file. Null where one is empty."""
        texts = [None if value is None else shown(value) for value in self.decode(cells)]
        return pa.array(texts, pa.string())

    def describe(self, query: Any, row: Any, difference: float) -> str:
        """How two of its values differ, where their unscaled δ does not say it well."""
        return ""
