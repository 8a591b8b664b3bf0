"""Reads the training table into a `Dataset`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from knncli import notes
from knncli.cells.conversion import read_table
from knncli.cells.markers import warn_of_far_values
from knncli.cells.source import Source
from knncli.cells.spelling.numbers import as_numbers_if_lossless
from knncli.cells.table import Column, ColumnType, Table, require_readable
from knncli.dataset.encoding import encode, fill_blanks, read_row_weights, refusal
from knncli.dataset.keys import fit_key, rule_columns
from knncli.dataset.learned import read_curves
from knncli.dataset.ranges import Ranges
from knncli.dataset.roles import (
    Roles,
    assign_roles,
    choose_features,
    feature_weights,
    named_like_identifier,
)
from knncli.dataset.rows import Rows
from knncli.dataset.target import Target, read_target
from knncli.engine.arrays import Floats, Ints, Mask
from knncli.errors import DataError
from knncli.features.layout import Layout
from knncli.features.levels import BLANK
from knncli.names import Names
from knncli.settings import Settings
from knncli.wording import listed, quoted


@dataclass(frozen=True)
class Dataset:
    """The rows in use, and what ties them to the table that they came from."""

    rows: Rows
    target: Target | None
    settings: Settings  # with names as the table spells them, the id column, and the markers found
    names: Names
    types: Mapping[str, ColumnType]  # how its columns were read, and so how queries' are
    unnamed: bool  # whether the columns came as an array
    identifiers: tuple[str, ...]  # left out of the features
    # These four are for every row of the table.
    index: pd.Index
    labels: pd.Index
    extras: pd.DataFrame  # the columns to show or keep
    used: Mask
    unused_matrix: Floats  # Rows that are set aside still get leave-one-out answers.
    source_rows: Ints | None  # each row's position in its source, if rows of totals were skipped

    @property
    def name(self) -> str:
        return self.names.source

    @cached_property
    def positions(self) -> Ints:
        """Where in the table each row in use is."""
        return np.flatnonzero(self.used)

    @cached_property
    def ranges(self) -> Ranges:
        return Ranges(self.rows)

    def resolved(self, settings: Settings) -> Settings:
        """With everything that was read off the data written in, so that it cannot shift."""
        names, weights = tuple(feature.name for feature in self.rows.features), settings.weights
        if weights and isinstance(weights, tuple):
            weights = dict(zip(names, weights, strict=True))
        return replace(
            settings,
            task=self.target.task if self.target else None,
            features=names,
            types={feature.name: feature.pinned_type for feature in self.rows.features}
            | {name: type for name, type in settings.types.items() if name == settings.target},
            exclude=(),
            categorical=(),
            weights=weights or (),
            metric=None if settings.p else settings.metric or "euclidean",
        )


def read_dataset(source: Source, settings: Settings) -> Dataset:
    names = Names(source.columns, source.name)
    roles = assign_roles(names, settings, identifiers=source.array is None)
    return dataset_of(source, read_table(source, roles.wanted()), roles)


def dataset_of(source: Source, table: Table, roles: Roles) -> Dataset:
    names, settings, unnamed = roles.names, roles.settings, source.array is not None
    features, identifiers, id_column = choose_features(table, roles)
    if not features:
        reason = f" {listed(identifiers)} look like identifiers." if identifiers else ""
        raise DataError(
            f"{table.name} has no column left to measure distance by.{reason}\n"
            "Name the features with --features, or for free text, with --type COL=text."
        )
    weights = feature_weights(features, settings)
    sources = {at: [table[name] for name in f.columns] for at, f in enumerate(features)}
    measured = [column for at in sources if weights[at] for column in sources[at]]
    others = [
        table[name] for name in (settings.target, settings.before, settings.row_weights) if name
    ]
    require_readable([*measured, *others])
    if not unnamed:
        lone = (columns[0] for at, columns in sources.items() if weights[at] and not columns[1:])
        warn_of_far_values([*lone, *others[: settings.target is not None]])
    layout = Layout([feature.fitted(sources[at]) for at, feature in enumerate(features)])
    keys = [fit_key(table[name], rule) for name, rule in rule_columns(settings)]
    codes = [np.where((c := key.encode(table[key.name])) == BLANK, key.blank, c) for key in keys]
    matrix, holes = encode(table, layout, sources, weights, codes, settings)

    target = None
    if settings.target is not None:
        target = read_target(
            table[settings.target],
            settings.task,
            from_file=source.is_file,
            as_written=settings.types.get(settings.target) == "code",
        )
        if settings.log_target and target.task == "regression" and (target.values <= 0).any():
            raise table[target.name].error(
                target.values <= 0,
                "{} has no logarithm.\nLeave out --log-target, or pass --no-log-target.",
            )
    row_weights = read_row_weights(table, settings.row_weights)
    has_feature = holes < np.count_nonzero(weights)
    used = _rows_in_use(table, target, has_feature, row_weights, settings)
    may_have_holes = bool(holes.any() or not weights.all())
    if may_have_holes:
        notes.count(holes.sum(where=used), "empty cell", "The training rows have {}.")
        holed = np.isnan(matrix.min(axis=0, where=used[:, None], initial=0))[layout.starts]
        layout = Layout(
            [f.with_holes() if h else f for f, h in zip(layout.features, holed, strict=True)]
        )
        for at, feature in enumerate(layout.features):
            if feature.blank is not None:
                fill_blanks(matrix, layout, at, has_feature)

    curves = read_curves(layout.features, settings)
    rows = Rows(layout, tuple(keys), matrix, weights, row_weights, may_have_holes, curves)
    if not used.all():
        rows = rows.take(np.flatnonzero(used))
        target = target and target.take(np.flatnonzero(used)).without_unused_classes()
    markers = [f"{c.name}={marker}" for c in table.columns.values() for marker in c.markers]
    return Dataset(
        rows,
        target,
        replace(settings, id=id_column, na=tuple(dict.fromkeys([*settings.na, *markers]))),
        names,
        {name: column.type for name, column in table.columns.items()},
        unnamed,
        tuple(identifiers),
        table.index,
        table.labels if id_column is None else id_labels(table[id_column], settings),
        table.as_written([*settings.show, *filter(None, map(names.find, settings.kept))]),
        used,
        matrix[~used],
        table.source_rows,
    )


def id_labels(column: Column, settings: Settings) -> pd.Index:
    """Ids are text, but row numbers that were only taken for ids stay numbers."""
    ids = column.cells
    ids = (
        ids.astype(ids.cat.categories.dtype) if ids.dtype == "category" and not ids.hasnans else ids
    )
    if ids.dtype == "str" and not (settings.id or named_like_identifier(column.name)):
        return as_numbers_if_lossless(pa.chunked_array(pa.array(ids)).combine_chunks())
    if ids.dtype.kind == "f" and (ids % 1 == 0).all() and (ids.abs() < 2**53).all():
        ids = ids.astype("int64")
    return pd.Index(ids, copy=True)


def _rows_in_use(
    table: Table, target: Target | None, has_feature: Mask, weights: Floats, settings: Settings
) -> Mask:
    lacks = {"no feature": ~has_feature, "a row weight of zero": weights == 0}
    if target is not None:
        if settings.missing == "error" and not target.present.all():
            raise refusal(table[target.name], ~target.present)
        lacks = {f"no {quoted(target.name)}": ~target.present} | lacks
    used = np.ones(len(table), dtype=bool)
    for reason, rows in lacks.items():
        text = f"Set aside {{}} with {reason}."
        notes.count((rows & used).sum(), "training row", text, warning="zero" not in reason)
        used &= ~rows
    if not used.any():
        reasons = " or ".join(reason for reason, rows in lacks.items() if rows.any())
        raise DataError(f"Every row of {table.name} has {reasons}.\nFill in at least one row.")
    return used
