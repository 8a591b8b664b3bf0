"""Finds the training table's columns in a table of queries, and reads them alike."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from knncli.cells.conversion import Wanted, read_batches, read_table
from knncli.cells.source import Source
from knncli.cells.table import ColumnType, Table
from knncli.dataset.queries import text_key
from knncli.dataset.training import Dataset
from knncli.errors import DataError
from knncli.names import Names
from knncli.wording import quoted


def query_tables(
    dataset: Dataset,
    source: Source,
    *,
    labeled: bool = False,
    weightless: bool = False,
    whole: bool = False,
    also: Collection[str] = (),
) -> Iterator[Table]:
    """Batches whose columns go by the training table's names.

    `labeled` ones have the target too, and `weightless` ones the features of weight zero.
    With `whole`, there is one batch. Those of `also` that the source has come with their text.
    """
    settings, names = dataset.settings, Names(source.columns, source.name)
    found = _match(dataset, names, partial=source.partial, weightless=weightless)
    written = [key.name for key in dataset.rows.keys]
    present = {name: theirs for name in also if (theirs := names.find(name))}
    found, written = found | present, [*written, *present]
    if labeled and (target := dataset.target):
        found[target.name] = names.require(target.name, "the target", DataError)
        written += [target.name] * (target.task != "regression")
        if settings.row_weights and (weights := names.find(settings.row_weights)):
            found[settings.row_weights] = weights
    types: dict[str, ColumnType | None] = {found[name]: dataset.types[name] for name in found}

    as_text = {text_key(name): names.require(name, flag) for name, flag in settings.kept.items()}
    if settings.id and (id_column := names.find(settings.id)):
        as_text[text_key(settings.id)] = id_column
    wanted = Wanted(types, {*as_text.values(), *(found[name] for name in written)}, scored=labeled)
    for table in (
        [read_table(source, wanted, queries=True)] if whole else read_batches(source, wanted)
    ):
        columns = {ours: table[theirs] for ours, theirs in (found | as_text).items()}
        yield replace(table, columns=columns)


def _match(dataset: Dataset, names: Names, *, partial: bool, weightless: bool) -> dict[str, str]:
    """For each column of a feature or key that the queries have, their name for it.

    With `partial`, features may be absent, and so a misspelled name must be refused.
    """
    rows, found = dataset.rows, {}
    if partial:
        known = Names([*dataset.names, *dataset.settings.keep], dataset.name)
        for name in names:
            known.require(name, f"given in {names.source}")
    role = f"a feature in {dataset.name}; add it, or drop it with --exclude"
    for feature, weight in zip(rows.features, rows.feature_weights.tolist(), strict=True):
        for name in feature.columns if weight or weightless else ():
            needed = weight and not partial
            if match := names.require(name, role, DataError) if needed else names.find(name):
                found[name] = match
    found |= {key.name: names.require(key.name, f"for {key.flag}", DataError) for key in rows.keys}
    for name, match in found.items():
        # Training has both "a" and "A", and the queries only one of them.
        if name != match and found.get(match) == match:
            raise DataError(
                f"{names.source} has {quoted(match)} but no column {quoted(name)}.\nAdd the column."
            )
    return found
