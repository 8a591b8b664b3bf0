"""A first look at a table: what each column would be used for, and what else to try."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from knncli.cells.conversion import read_table
from knncli.cells.lists import holds_lists
from knncli.cells.stored import shown
from knncli.cells.table import CellType, Column, Table
from knncli.dataset.keys import rule_columns
from knncli.dataset.roles import (
    Roles,
    assign_roles,
    choose_features,
    feature_weights,
    inferred_feature,
)
from knncli.dataset.target import task_of
from knncli.errors import KnnError
from knncli.features import Feature
from knncli.features.geo import has_hemisphere
from knncli.features.levels import Levels
from knncli.files.opening import open_source
from knncli.knn import KNN
from knncli.names import Names
from knncli.settings import flag
from knncli.settings.input import Stray
from knncli.wording import counted, listed, shell_type

# By the words of a column's name: its period, if its values fit in that.
_PERIODS = {
    "hour|hr": 24,
    "month|mo|mnth": 12,
    "weekday|dow|day of week": 7,
    "bearing|heading|angle|aspect|wind( dir(ection)?)?$": 360,
}


def columns(table: Any, /, target: Any = None, **options: Any) -> pd.DataFrame:
    """A row for each column: its role, its type, and a note on why, or on what to try."""
    settings = KNN(**options, target=target).settings
    with open_source(table, settings) as source:
        names = Names(source.columns, source.name)
        roles = assign_roles(names, settings, identifiers=source.array is None)
        wanted = roles.wanted()
        cells = read_table(source, replace(wanted, types={**dict.fromkeys(names), **wanted.types}))
    features, identifiers, id_column = choose_features(cells, roles)
    weights = feature_weights(features, roles.settings).tolist() if features else []
    owners = {name: (f, w) for f, w in zip(features, weights, strict=True) for name in f.columns}
    suggestions = dict(_suggestions(cells, roles))
    faults = {f.columns[0]: _fault(f, cells, settings.stray) for f in roles.declared.values()}

    rows = []
    for column in map(cells.__getitem__, names):
        feature, weight = owners.get(column.name, (None, 0))
        role, reason = _role(column, roles, feature, weight, identifiers, id_column)
        present = column.values[~column.missing]
        distinct = len(np.unique(present, axis=0) if column.type.length else pd.unique(present))
        type_name = (feature or inferred_feature(column)).type_name.partition(":")[0]
        is_merged = role in ("feature", "target") and settings.types.get(column.name) != "code"
        if is_merged and type_name == "category" and not column.problem:
            distinct = len(Levels.of(column.values, merge=column.name))
        notes = [reason, faults.get(column.name, ""), *_remarks(column, distinct)]
        notes += [suggestions.get(column.name, "")] * (role in ("feature", "left out", "id"))
        type_name = "unclear" if column.problem else type_name
        is_unread = column.problem and not len(present)
        counts = (None, None) if is_unread else (distinct, len(cells) - len(present))
        rows.append(
            (
                column.name,
                role,
                type_name,
                *counts,
                _example(column),
                "; ".join(filter(None, notes)),
            )
        )
    return pd.DataFrame(
        rows, columns=["column", "role", "type", "distinct", "empty", "example", "note"]
    ).astype({"distinct": "Int64", "empty": "Int64"})


def _fault(feature: Feature, table: Table, stray: Stray) -> str:
    """What a run would say of values that the feature's type has no place for."""
    columns = [table[name] for name in feature.columns]
    try:
        if not any(column.problem for column in columns):
            feature.fitted(columns).check(columns, stray)
    except KnnError as error:
        return _brief(error)
    return ""


def _brief(error: KnnError) -> str:
    """Without its place, and any further examples."""
    first, *_, advice = error.message.splitlines()
    return " ".join([first.split('": ', 1)[-1], advice]).rstrip(".")


def _role(
    column: Column,
    roles: Roles,
    feature: Feature | None,
    weight: float,
    identifiers: list[str],
    id_column: str | None,
) -> tuple[str, str]:
    name, settings = column.name, roles.settings
    rules = [flag(rule.name.lower()) for key, rule in rule_columns(settings) if key == name]
    if name == settings.target:
        task = settings.task or task_of(column) or "classes or counts: pass --task"
        return "target", "" if column.problem else task
    if feature and weight:
        return "feature", "" if feature.name == name else f"part of {feature.name}"
    if rules:
        return "rule", f"for {listed(rules)}"
    if name == settings.row_weights:
        return "weight", ""
    if name == id_column:
        return "id", ""
    if feature:
        return "left out", "its weight is zero"
    if name in identifiers:
        return "left out", "looks like an identifier"
    return "left out", "by --exclude" if name in settings.exclude else "not in --features"


def _example(column: Column) -> str:
    rows = np.flatnonzero(~column.missing)
    if not len(rows) or column.type.length:
        return counted(column.type.length, "number") * bool(len(rows))
    value = column.take(slice(rows[0], rows[0] + 1)).cells.iloc[0]
    if isinstance(value, float):
        return str(bool(value)).lower() if column.is_boolean else f"{value:.15g}"
    return shown(value)


def _remarks(column: Column, distinct: int) -> Iterator[str]:
    if column.problem:
        yield _brief(column.problem)
    elif distinct < 2:
        yield "the same in every row" if distinct else "always empty"
    if column.type.unit:
        yield f"in {column.type.unit}"
    if column.markers:
        yield f"{listed(column.markers)} means missing"


def _suggestions(table: Table, roles: Roles) -> Iterator[tuple[str, str]]:
    """For the columns that were given no type."""
    typed = {name for feature in roles.declared.values() for name in feature.columns}
    spans: dict[str, tuple[float, float]] = {}
    for name, column in table.columns.items():
        if name in typed or column.problem or column.missing.all():
            continue
        if holds_lists(column):
            yield name, f"try {shell_type(name, 'vector')}"
        elif column.type.cells is CellType.NUMBER and not has_hemisphere(column):
            spans[name] = np.nanmin(column.values), np.nanmax(column.values)
        elif column.type.cells is CellType.TIME and np.nanmax(column.numbers()) <= 86_400:
            yield name, f"for a time of day, try {shell_type(name, 'cyclic', [24])}"
        elif column.type.cells is CellType.TEXT:
            texts = column.values.categories
            words = [len(re.findall(r"(?<!\S)[^\W\d]{2,}", text)) for text in texts[:1000]]
            # A few dozen values are as well matched, and far quicker, as a category.
            if len(texts) > min(max(len(table) / 2, 20), 200) and np.mean(words) >= 2:
                yield name, f"try {shell_type(name, 'text')}"

    def named(words: str, low: float, high: float) -> list[str]:
        fitting = (name for name, span in spans.items() if low <= span[0] and span[1] <= high)
        return [name for name in fitting if re.search(rf"\b({words})\b", _words(name))]

    for pattern, period in _PERIODS.items():
        for name in named(pattern, 0, period):
            if spans[name][1] >= 0.75 * period:
                yield name, f"try {shell_type(name, 'cyclic', [period])}"
    places = zip(
        named("lat|latitude", -90, 90), named("lon|long|lng|longitude", -180, 360), strict=False
    )
    for place, pair in zip(_unused("place", roles.names), places, strict=False):
        option = shell_type(place, "geo", pair)
        yield from ((name, f"try {option}") for name in pair)
    axes = [name for name in spans if re.fullmatch(r"(?i)(e|emb|embedding|dim|vec)_?\d+", name)]
    if len(axes) >= 8:
        option = shell_type(next(_unused("emb", roles.names)), "vector", [f"{axes[0]}..{axes[-1]}"])
        yield axes[0], f"try {option}"


def _unused(stem: str, names: Names) -> Iterator[str]:
    numbered = (f"{stem}{number}" if number > 1 else stem for number in count(1))
    return (name for name in numbered if not names.find(name))


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()
