"""Decides what each training column is for: first by its name, and then by its cells."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from knncli.cells.conversion import Wanted
from knncli.cells.lists import holds_lists
from knncli.cells.spelling.numbers import has_fractions
from knncli.cells.table import CellType, Column, ColumnType, Table
from knncli.dataset.declared import declared_features
from knncli.dataset.keys import rule_columns
from knncli.dataset.target import MOST_CODES
from knncli.engine.arrays import Floats
from knncli.errors import UsageError
from knncli.features import Feature, feature_class
from knncli.names import Names
from knncli.settings import Settings, flag
from knncli.settings.model import Task
from knncli.wording import as_record, counted, listed, quoted, shell_type

# Fewer rows than this are too few to tell an identifier by its values.
TELLING_ROWS = 20
# Whole numbers that never repeat in this many rows are no measurement, in the right place.
TELLING_NUMBERS = 200
_NUMBERING_NAME = re.compile(
    r"(?i:(^|[\W_])(order|no|nr|num|number|#|pid|case|casenum)\.?)$|[a-z]No$"
)
_TASKS: dict[str, Task] = {
    "number": "regression",
    "category": "classification",
    "code": "classification",
}
_TIME_NAME = re.compile(r"(?i)year|date|time|epoch")
_IDENTIFIER_NAME = re.compile(r"(?i:^(unnamed: \d+|index|)$|(^|[\W_])id$)|[a-z\d](Id|ID)$|[A-Z]Id$")


@dataclass(frozen=True)
class Roles:
    """What can be told before any cell is read."""

    names: Names
    settings: Settings  # with names as the table spells them
    declared: Mapping[str, Feature]  # the features whose type was given
    candidates: list[str]  # features, unless they prove to be identifiers
    suspects: list[str]  # the columns that may be identifiers

    def wanted(self) -> Wanted:
        settings, keys = self.settings, [name for name, _ in rule_columns(self.settings)]
        inferred = (name for name in self.candidates if name not in self.declared)
        types: dict[Any, ColumnType | None] = dict.fromkeys([*inferred, *self.suspects, *keys])
        for feature in filter(None, map(self.declared.get, self.candidates)):
            known = ColumnType(feature.cell_type) if feature.cell_type else None
            types |= dict.fromkeys(feature.columns, known)
        types[settings.row_weights] = ColumnType(CellType.NUMBER)
        types[settings.target] = ColumnType(CellType.NUMBER) if self._is_regression else None
        types.pop(None, None)

        written = [*keys, *settings.show, *map(self.names.find, settings.kept), settings.id]
        ids = [name for name in self.suspects if named_like_identifier(name)]
        written += ids
        written += [settings.target] * (settings.task == "classification")
        codes = [settings.target] * (not self._is_regression)
        codes += [name for name in self.suspects[:1] if name == next(iter(self.names))]
        # Text among numbers is one more key, or among a few numbers one more class, as 3+ is.
        unmeasured = {*settings.same, settings.different or ""} - {
            *self.candidates,
            settings.before,
        }
        labels = dict.fromkeys(unmeasured, math.inf)
        labels[settings.target or ""] = math.inf if settings.task else MOST_CODES
        return Wanted(types, set(filter(None, written)), set(filter(None, codes)), labels)

    @property
    def _is_regression(self) -> bool:
        return self.settings.task == "regression"


def assign_roles(names: Names, settings: Settings, *, identifiers: bool = True) -> Roles:
    categorical = (names.require(name, "--categorical") for name in settings.categorical)
    types = {**settings.types, **dict.fromkeys(categorical, "category")}
    declared = declared_features(types, names, settings)
    settings = _spelled(settings, names, Names([*names, *declared], names.source))
    if typed := declared.pop(settings.target or "", None):
        if typed.type_name not in _TASKS:
            raise UsageError(f"The target's type must be one of {listed(_TASKS)}.\nChange --type.")
        settings = replace(settings, task=settings.task or _TASKS[typed.type_name])
    sources = {column for feature in declared.values() for column in feature.columns}
    parts = {c: f.name for f in declared.values() for c in f.columns if f.columns != (f.name,)}
    asked = {"features": settings.features, "weights": settings.named_weights, "types": sources}
    for option in (option for option, named in asked.items() if settings.target in named):
        raise UsageError(
            f"{quoted(settings.target)} is the target, so it cannot be a feature.\n"
            f"Take it out of {flag(option)}."
        )
    for name in set(settings.exclude).intersection(settings.named_weights):
        raise UsageError(f"{quoted(name)} is in both --weights and --exclude.\nTake it out of one.")

    for name in parts.keys() & {*settings.named_weights, *settings.exclude} - declared.keys():
        option = "--exclude" if name in settings.exclude else "--weights"
        raise UsageError(
            f"{quoted(name)} is a part of the feature {quoted(parts[name])}.\n"
            f"Name {quoted(parts[name])} in {option} instead, or change --type."
        )

    named = {*settings.features, *settings.named_weights, *declared}
    reserved = {settings.id, settings.row_weights, *(name for name, _ in rule_columns(settings))}
    others = (
        name
        for name in names
        if name in named or name in sources or not (settings.features or name in reserved)
    )
    # A feature of several columns takes their place.
    chosen = dict.fromkeys(
        parts.get(name, name) for name in (*settings.features, *others, *declared)
    )
    never = {settings.target, *settings.exclude}
    candidates = [name for name in chosen if name not in never]

    taken = {*never, *named, *sources, settings.id, settings.row_weights, settings.before}
    at_hand = {
        *candidates,
        *reserved,
        next(iter(names), None),
        *filter(named_like_identifier, names),
    }
    suspects = [name for name in names if identifiers and name in at_hand and name not in taken]
    return Roles(names, settings, declared, candidates, suspects)


def _spelled(settings: Settings, columns: Names, features: Names) -> Settings:
    changes: dict[str, Any] = {}
    for key, option in Settings.options().items():
        names, value = columns if option.names == "columns" else features, getattr(settings, key)
        if not option.names or value is None:
            continue
        if isinstance(value, str):
            changes[key] = names.require(value, flag(key))
        elif isinstance(value, Mapping):
            changes[key] = {names.require(name, flag(key)): value[name] for name in value}
        elif all(isinstance(name, str) for name in value):
            changes[key] = tuple(dict.fromkeys(names.require(name, flag(key)) for name in value))
    return replace(settings, **changes)


def choose_features(table: Table, roles: Roles) -> tuple[list[Feature], list[str], str | None]:
    """The features, the identifiers that were left out of them, and the id column."""
    first = next(iter(roles.names), None)
    identifiers = [name for name in roles.suspects if _is_identifier(table[name], name == first)]
    possible = [name for name in roles.candidates if name not in identifiers]
    if not possible:
        unnamed = [name for name in roles.candidates if not named_like_identifier(name)]
        is_text = len(unnamed) == 1 and is_free_text(table[unnamed[0]])
        possible = unnamed if is_text else roles.candidates * (len(roles.candidates) == 1)
    identifiers = [name for name in identifiers if name not in possible]
    left_out = [name for name in roles.candidates if name in identifiers]
    features = [
        roles.declared.get(n) or inferred_feature(table[n], len(possible) == 1) for n in possible
    ]
    unique = (name for name in identifiers if _never_repeats(table[name]))
    return features, left_out, roles.settings.id or next(unique, None)


def inferred_feature(column: Column, is_alone: bool = False) -> Feature:
    type_name = column.type.cells.value
    if len(column.type.order) > 1:
        type_name = f"ordered:{as_record(column.type.order)}"
    elif column.type.cells is CellType.TEXT and not (is_alone and is_free_text(column)):
        type_name = "category"
    elif holds_lists(column):
        raise UsageError(
            f"{quoted(column.name)} holds lists of numbers.\n"
            f"Pass {shell_type(column.name, 'vector')}."
        )
    return feature_class(column.name, type_name)(column.name, type_name, (column.name,))


def is_free_text(column: Column, rows: int | None = None) -> bool:
    """Whether it has nearly as many texts as there are rows."""
    if column.type.cells is not CellType.TEXT or column.problem:
        return False
    rows = len(column.values) if rows is None else rows
    return len(column.values.categories) >= 0.9 * rows >= 0.9 * TELLING_ROWS


def feature_weights(features: list[Feature], settings: Settings) -> Floats:
    names, weights = [feature.name for feature in features], settings.weights
    if isinstance(weights, Mapping) or not weights:
        weights = tuple(settings.named_weights.get(name, 1.0) for name in names)
    if len(weights) != len(names):
        raise UsageError(
            f"--weights has {counted(len(weights), 'number')} for "
            f"{counted(len(names), 'feature')}: {listed(names, 20)}.\n"
            f"Give one for each, in that order, or name them like -w '{names[0]}=2'."
        )
    if not any(weights):
        raise UsageError("--weights are all zero.\nGive at least one feature a positive weight.")
    return np.array(weights)


def named_like_identifier(name: str) -> bool:
    return _IDENTIFIER_NAME.search(name) is not None


def _is_identifier(column: Column, is_first: bool) -> bool:
    if named_like_identifier(column.name):
        return True
    rows = len(column.values)
    # Numbers with one stray word among them are not text, and must not vanish as if they were.
    if column.type.cells is CellType.TEXT and not column.problem:
        never_repeats = is_first and len(column.values.categories) == rows
        return not column.type.order and (never_repeats or is_free_text(column))
    if column.type.cells is not CellType.NUMBER or column.type.unit or rows < TELLING_ROWS:
        return False
    if not (is_first or _NUMBERING_NAME.search(column.name)) or has_fractions(column.values[:64]):
        return False
    if column.missing.any() or has_fractions(column.values) or not _never_repeats(column):
        return False
    low, high = float(column.values.min()), float(column.values.max())
    if is_first and low in (0, 1) and high - low == rows - 1:
        return True
    is_time = _TIME_NAME.search(column.name) or 1000 <= low <= high <= 2200
    return rows >= TELLING_NUMBERS and not is_time


def _never_repeats(column: Column) -> bool:
    return not column.missing.all() and column.cells.nunique() == len(column.values)
