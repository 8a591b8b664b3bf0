"""Queries in the training rows' form."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from knncli import notes
from knncli.cells.table import Table
from knncli.dataset.encoding import encode, fill_blanks, read_row_weights
from knncli.dataset.rows import Rows
from knncli.dataset.training import Dataset, id_labels
from knncli.engine.arrays import Array, Floats, Ints
from knncli.errors import DataError
from knncli.features import Feature
from knncli.features.category import Category
from knncli.features.layout import Layout
from knncli.features.levels import UNSEEN
from knncli.wording import listed, quoted, shell_type

# By name, the features that hold these queries' own texts: see `Feature.for_queries`.
Asked = dict[str, Feature]


@dataclass(frozen=True)
class Queries:
    matrix: Floats
    index: pd.Index
    labels: pd.Index
    kept: pd.DataFrame
    own: Ints | None = None  # for leave-one-out: the row in use that each one is, or -1
    asked: Asked = field(default_factory=dict)
    # By name, the cells of each feature, and of the target, that has a value no training row has.
    unseen: dict[str, pd.Series] = field(default_factory=dict)
    far: Sequence[str] = ()  # the features that are far beyond the training rows'
    truth: Array | None = None  # their targets, if those came with them

    def __len__(self) -> int:
        return len(self.matrix)

    def take(self, rows: Ints | slice) -> "Queries":
        own = None if self.own is None else self.own[rows]
        return Queries(
            self.matrix[rows],
            self.index[rows],
            self.labels[rows],
            self.kept.iloc[rows],
            own,
            self.asked,
            {name: cells.iloc[rows] for name, cells in self.unseen.items()},
            self.far,
            None if self.truth is None else self.truth[rows],
        )


@dataclass(frozen=True)
class LabeledQueries:
    """Queries whose answers are known."""

    matrix: Floats
    truth: Array
    weight: Floats
    numbers: Ints  # each one's position in `table`, or without one, among the training rows
    own: Ints | None = None
    asked: Asked = field(default_factory=dict)
    table: Queries | None = None  # with the rows that were set aside

    def __len__(self) -> int:
        return len(self.matrix)

    def as_rows(self, like: Rows) -> Rows:
        return replace(like, matrix=self.matrix, row_weights=self.weight)

    def take(self, rows: Ints | slice) -> "LabeledQueries":
        own = None if self.own is None else self.own[rows]
        return LabeledQueries(
            self.matrix[rows],
            self.truth[rows],
            self.weight[rows],
            self.numbers[rows],
            own,
            self.asked,
            self.table,
        )


def query_labels(dataset: Dataset, table: Table) -> pd.Index:
    ids = table.columns.get(text_key(dataset.settings.id))
    return table.labels if ids is None else id_labels(ids, dataset.settings)


def encode_queries(dataset: Dataset, table: Table) -> Queries:
    """`table` is from `query_tables`, and so has its columns under the training table's names."""
    rows, settings = dataset.rows, dataset.settings
    weights, layout = rows.feature_weights, rows.layout
    sources = {
        at: [table[name] for name in feature.columns]
        for at, feature in enumerate(rows.features)
        if all(name in table.columns for name in feature.columns)
    }
    lacking = [f.name for at, f in enumerate(rows.features) if weights[at] and at not in sources]
    if settings.missing == "error" and lacking:
        raise DataError(
            f"{table.name} lacks {listed(lacking)}.\n"
            "Give every feature, or leave out --missing error."
        )
    fitted = ((rows.features[at], rows.features[at].for_queries(sources[at])) for at in sources)
    if asked := {old.name: new for old, new in fitted if new is not old}:
        layout = Layout([asked.get(feature.name, feature) for feature in rows.features])
    keys = [key.encode(table[key.name]) for key in rows.keys]
    matrix, holes = encode(table, layout, sources, weights, keys, settings)

    far = dataset.ranges.warn_of_far(matrix)
    has_feature, unseen = holes < np.count_nonzero(weights), {}
    for at, columns in sources.items():
        feature = rows.features[at]
        if feature.blank is not None:
            holes -= fill_blanks(matrix, layout, at, has_feature) & bool(weights[at])
        if weights[at] and (new := feature.unseen(matrix[:, layout.spans[at]])).any():
            text = f"{{}} had a value of {quoted(feature.name)} that no training row has."
            if isinstance(feature, Category) and len(feature.levels) >= 0.9 * len(rows) >= 18:
                text += f" To match similar spellings, pass {shell_type(feature.name, 'text')}."
            notes.count(new.sum(), "query", text, warning=True)
            unseen[feature.name] = columns[0].cells
    notes.count(holes[has_feature].sum(), "empty query cell", "Left {} out of the distances.")
    if settings.interval:
        text = "{} lacked a feature, so the interval may be too narrow."
        notes.count((holes[has_feature] > 0).sum(), "query", text, warning=True)

    truth = None
    if (target := dataset.target) and target.name in table.columns:
        truth = target.like(table[target.name]).values
        if target.task != "regression" and (truth == UNSEEN).any():
            unseen[target.name] = table[target.name].cells
    kept = {table[name].name: table[name].cells for name in map(text_key, settings.kept)}
    return Queries(
        matrix,
        table.index,
        query_labels(dataset, table),
        pd.DataFrame(kept, index=range(len(table))),
        None,
        asked,
        unseen,
        far,
        truth,
    )


def text_key(name: str | None) -> str:
    """Where a query table holds its id or a kept column, apart from those that are measured."""
    return f"\0{name}"


def own_queries(dataset: Dataset, rows: range) -> Queries:
    """Rows of the training table, each to be answered with itself set aside."""
    at = np.arange(rows.start, rows.stop, rows.step)
    used, in_use_before = dataset.used[at], np.searchsorted(dataset.positions, at)
    own = np.where(used, in_use_before, -1)
    matrix = dataset.rows.matrix[own]
    matrix[~used] = dataset.unused_matrix[(at - in_use_before)[~used]]
    truth = None
    if target := dataset.target:
        truth = np.where(used, target.values[own], target.blank)
    kept = [dataset.names.require(name, flag) for name, flag in dataset.settings.kept.items()]
    return Queries(
        dataset.rows.as_queries(matrix),
        dataset.index[at],
        dataset.labels[at],
        dataset.extras[kept].iloc[at],
        own,
        truth=truth,
    )


def labeled_queries(dataset: Dataset, table: Table) -> LabeledQueries:
    """The rows of a test table that have a target."""
    queries = encode_queries(dataset, table)
    assert dataset.target is not None and queries.truth is not None
    truth, weighted = replace(dataset.target, values=queries.truth), dataset.settings.row_weights
    weights = read_row_weights(table, weighted if weighted in table.columns else None)
    text = f"Set aside {{}} with no {quoted(truth.name)}."
    notes.count((~truth.present).sum(), "test row", text, warning=True)
    if truth.task != "regression":
        text = "{} had a class that no training row has."
        notes.count((truth.values == UNSEEN).sum(), "test row", text, warning=True)
    labeled = LabeledQueries(
        queries.matrix, truth.values, weights, np.arange(len(queries)), None, queries.asked, queries
    )
    return labeled.take(np.flatnonzero(truth.present & (weights > 0)))


def add_extras(
    columns: dict[str, Any], extras: pd.DataFrame, rows: Ints | slice, prefix: str
) -> None:
    """Adds users' own columns to a result, with a prefix on any name that is taken."""
    for column, values in extras.items():
        name = str(column)
        while name in columns:
            name = prefix + name
        columns[name] = values.array[rows]
