"""The column to predict, and whether it holds classes or numbers."""

from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from knncli.cells.spelling.numbers import as_numbers_if_lossless, has_fractions
from knncli.cells.spelling.units import is_currency
from knncli.cells.subheader import is_measure
from knncli.cells.table import CellType, Column, require_readable
from knncli.engine.arrays import Array, Ints, Mask
from knncli.errors import UsageError
from knncli.features.levels import BLANK, Levels
from knncli.settings.model import Task
from knncli.wording import counted, quoted

Named = TypeVar("Named", "Target", str)

# Whole numbers with more distinct values than this are never taken for classes.
MOST_CODES = 20


@dataclass(frozen=True)
class Target:
    name: str
    task: Task | None  # None where the values may be classes or counts
    values: Array  # numbers, or positions in `classes`
    levels: Levels = field(default_factory=Levels)

    @property
    def classes(self) -> pd.Index:
        """In sort order; empty for regression."""
        return self.levels.labels

    @property
    def blank(self) -> float:
        """What stands for no value."""
        return np.nan if self.task == "regression" else BLANK

    @property
    def present(self) -> Mask:
        present: Mask = (
            ~np.isnan(self.values) if self.task == "regression" else self.values != BLANK
        )
        return present

    def take(self, rows: Ints) -> "Target":
        return replace(self, values=self.values[rows])

    def without_unused_classes(self) -> "Target":
        if self.task == "regression":
            return self
        used = np.bincount(self.values, minlength=len(self.classes)) > 0
        levels = Levels(self.classes[used], self.levels.texts.filter(used))
        return replace(self, values=(np.cumsum(used) - 1)[self.values], levels=levels)

    def require_task(self) -> Task:
        if self.task is None:
            raise UsageError(
                f"The target {quoted(self.name)} holds "
                f"{counted(len(self.classes), 'distinct whole number')}, "
                "which may be classes or counts.\nPass --task classification or --task regression."
            )
        return self.task

    def decode(self, values: Array) -> Any:
        """As a column for users, with a type that has room for empty predictions."""
        if self.task == "regression":
            return values
        labels = (
            self.classes.to_numpy()
            if self.classes.dtype == float
            else pd.array(self.classes.to_series())
        )
        if self.classes.dtype.kind in "iub":
            labels = pd.array(self.classes.to_numpy())
        return pd.api.extensions.take(labels, values, allow_fill=True)

    def like(self, column: Column) -> "Target":
        """With the values of another table's column. A class that training lacks is UNSEEN."""
        if self.task != "regression":
            # In a column of numbers, NA is an empty cell, and any other word an unseen class.
            cells = column.cells if column.problem else column.labels
            return replace(self, values=self.levels.codes(cells))
        require_readable([column])
        column.require_finite()
        return replace(self, values=column.numbers().astype(float))


def require_target(target: Named | None) -> Named:
    if target is None:
        raise UsageError("There is nothing to predict.\nName the target column with -t.")
    return target


def read_target(column: Column, task: Task | None, *, from_file: bool, as_written: bool) -> Target:
    """A frame's classes keep their type. A file's are numbers if that loses nothing."""
    task = task or task_of(column)
    if task == "regression":
        return Target(column.name, task, np.empty(0)).like(column)

    column.require_finite()
    cells = column.labels
    levels = Levels.of(cells, merge=None if as_written else column.name, numbers_in_order=True)
    labels = levels.labels.infer_objects()
    is_number = column.type.cells is CellType.NUMBER and not column.is_boolean
    if is_number and (from_file or labels.dtype.kind == "f"):
        labels = as_numbers_if_lossless(levels.texts)
    if is_number:
        levels.warn_of_twins(column.name)
    return Target(column.name, task, levels.codes(cells), replace(levels, labels=labels))


def task_of(column: Column) -> Task | None:
    if column.type.cells is not CellType.NUMBER or column.is_boolean:
        return "classification"
    numbers = column.numbers()[~column.missing]
    if has_fractions(numbers):
        return "regression"
    distinct, unit = pd.unique(numbers), column.type.unit
    # 720p and 4WD are labels, though they are spelled like 142 min.
    if unit and not (is_currency(unit) or is_measure(unit)) and len(distinct) <= 5 * MOST_CODES:
        return "classification"
    if np.isin(distinct, (0, 1)).all() or (len(distinct) == 2 and len(numbers) >= 4):
        return "classification"
    if 3 <= len(distinct) <= MOST_CODES and len(numbers) >= 2 * len(distinct):
        return None
    return "regression"
