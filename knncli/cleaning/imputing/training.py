"""Reads the training table for `impute`, and decides which of its columns are filled."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from knncli.cells.conversion import read_table
from knncli.cells.source import Source
from knncli.cells.table import CellType, Column, Table, require_readable
from knncli.cleaning.imputing.values import Amounts, Classes, Values
from knncli.dataset.keys import rule_columns
from knncli.dataset.queries import Queries, own_queries
from knncli.dataset.roles import assign_roles, is_free_text, named_like_identifier
from knncli.dataset.target import task_of
from knncli.dataset.training import Dataset, dataset_of
from knncli.engine.arrays import Ints, Mask
from knncli.errors import UsageError
from knncli.names import Names
from knncli.settings import Settings
from knncli.wording import quoted

# A settings file's word on its own target says nothing about the columns that are filled.
_TARGET_OPTIONS = (
    *("target", "task", "log_target", "balance", "positive", "threshold"),
    *("probabilities", "interval", "held_out"),
)


@dataclass(frozen=True)
class Training:
    table: Table  # with its cells as they were written
    dataset: Dataset  # It has no target, so that a row without one is still a donor.
    columns: list[str]  # to be filled
    left_alone: Mapping[str, str]  # other columns, each with the reason
    coded: Collection[str | None]  # columns whose cells are names, even if they look like numbers

    @cached_property
    def queries(self) -> Queries:
        return own_queries(self.dataset, range(len(self.table)))

    @cached_property
    def _features(self) -> dict[str, int]:
        """By source column."""
        return {name: at for at, f in enumerate(self.dataset.rows.features) for name in f.columns}

    def empty(self, table: Table, queries: Queries, name: str) -> Mask:
        """In this table or a batch of another. A cell may be stray for its feature alone."""
        missing, layout = table[name].missing, self.dataset.rows.layout
        if (at := self._features.get(name)) is not None and layout.features[at].width == 1:
            return missing | np.isnan(queries.matrix[:, layout.starts[at]])
        return missing

    def donors(self, name: str) -> Ints:
        """The rows in use that have a column, and a feature to be found by."""
        rows, known = self.dataset.rows, ~self.empty(self.table, self.queries, name)
        return np.flatnonzero(known[self.dataset.positions] & rows.have_any(rows.apart_from(name)))

    def values(self, name: str, donors: Ints) -> Values:
        rows, column, at = self.dataset.rows, self.table[name], self._features.get(name)
        positions = self.dataset.positions[donors]
        if column.type.cells is CellType.TEXT or column.is_boolean or name in self.coded:
            codes = None if at is None else rows.matrix[donors, rows.layout.starts[at]]
            return Classes.of(column, positions, codes)
        return Amounts.of(column, positions, None if at is None else rows.features[at].period(name))


def read_training(source: Source, settings: Settings, fill: Sequence[str]) -> Training:
    names = Names(source.columns, source.name)
    asked = list(dict.fromkeys(names.require(name, "--fill") for name in fill))
    target = settings.target and names.require(settings.target, "--target")
    untargeted = replace(
        settings,
        **{name: getattr(Settings(), name) for name in _TARGET_OPTIONS},
        exclude=(*settings.exclude, *filter(None, [target])),
    )
    roles = assign_roles(names, untargeted, identifiers=source.array is None)
    possible = asked or [n for n in names if n == target or n not in roles.settings.exclude]
    wanted = replace(roles, candidates=[*roles.candidates, *possible]).wanted()
    table = read_table(source, replace(wanted, written={*wanted.written, *possible}))
    dataset = dataset_of(source, table, roles)
    keys = [name for name, _ in rule_columns(dataset.settings)]
    measured = {name for feature in dataset.rows.features for name in feature.columns}
    ids = {*dataset.identifiers, dataset.settings.id}
    ids |= set(filter(named_like_identifier, possible)) - measured
    coded = {*keys, *ids} - {dataset.settings.before}
    if asked:
        require_readable(table[name] for name in asked)
        for name in (name for name in asked if table[name].type.length):
            raise UsageError(
                f"{quoted(name)} holds lists, which cannot be filled.\nTake it out of --fill."
            )
        if target in asked and (settings.task or task_of(table[target])) != "regression":
            coded.add(target)
        return Training(table, dataset, asked, {}, coded)

    def reason(column: Column) -> str:
        reasons = {
            "it is the target": column.name == target,
            "a rule goes by it": column.name in keys,
            "it is an identifier": column.name in ids,
            "some of its cells cannot be read": column.problem,
            "nearly all its cells differ": is_free_text(column, int((~column.missing).sum())),
        }
        return next((text for text, holds in reasons.items() if holds), "")

    reasons = {name: reason(table[name]) for name in possible if not table[name].type.length}
    filled = [name for name in reasons if not reasons[name]]
    return Training(table, dataset, filled, {n: r for n, r in reasons.items() if r}, coded)
