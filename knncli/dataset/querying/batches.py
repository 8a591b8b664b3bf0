"""Whatever a caller passes as queries, a batch at a time.

Each batch comes with the fraction of all queries that ends with it, where that is known.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from knncli.cells.source import Source
from knncli.cells.stored import shown
from knncli.cells.table import Table
from knncli.dataset.given import WithConstants, with_column
from knncli.dataset.queries import (
    LabeledQueries,
    Queries,
    encode_queries,
    labeled_queries,
    own_queries,
    query_labels,
)
from knncli.dataset.querying.matching import query_tables
from knncli.dataset.querying.positions import with_training_names
from knncli.dataset.training import Dataset
from knncli.engine.workers import slices
from knncli.errors import UsageError
from knncli.files.opening import open_source
from knncli.names import folded
from knncli.wording import counted, quoted

# Cells of the training table that leave-one-out asks about at once.
OWN_BATCH_CELLS = 1 << 21


def query_batches(
    dataset: Dataset, queries: Any, *, whole: bool = False, with_targets: bool = False
) -> Iterator[tuple[Queries, float | None]]:
    if isinstance(queries, Queries):
        yield queries, None
    elif (rows := _own_rows(dataset, queries)) is not None:
        size = len(rows) if whole else max(OWN_BATCH_CELLS // dataset.rows.matrix.shape[1], 1000)
        for part in slices(len(rows), size) or [slice(0, 0)]:
            yield own_queries(dataset, rows[part]), part.stop / max(len(rows), 1)
    elif _is_several(queries):  # Each is checked before any is answered.
        yield from [(encode_queries(dataset, t), None) for t, _ in _tables(dataset, queries)]
    else:
        also = [dataset.target.name] if with_targets and dataset.target else []
        for table, read in _tables(dataset, queries, also=also):
            yield encode_queries(dataset, table), read


@contextmanager
def query_source(dataset: Dataset, table: Any, role: str) -> Iterator[Source]:
    """With the training table's names, if it has none of its own."""
    with open_source(table, dataset.settings, role, list(dataset.names)) as source:
        yield with_training_names(dataset, source)


def labeled_batches(
    dataset: Dataset, test: Any, *, whole: bool
) -> Iterator[tuple[LabeledQueries, float | None]]:
    table, target = test if isinstance(test, tuple) else (test, None)
    with query_source(dataset, table, "test table") as source:
        if target is not None:
            source, _ = with_column(
                source, target, "target", dataset.settings.target, overwrite=True
            )
        for batch in query_tables(dataset, source, labeled=True, whole=whole):
            yield labeled_queries(dataset, batch), source.fraction_read()


def find_queries(
    dataset: Dataset, queries: Any, rows: Sequence[int], row_ids: Sequence[object]
) -> list[Queries]:
    """Those that have these ids or else, counting from 1, these numbers."""
    wanted: list[Any] = [shown(each).strip() for each in row_ids] or list(rows)
    found, seen = {}, 0
    for labels, encoded in _unencoded(dataset, queries):
        keys = labels.astype("str") if row_ids else pd.RangeIndex(seen + 1, seen + len(labels) + 1)
        for at in np.flatnonzero(keys.isin(wanted) & ~keys.duplicated()).tolist():
            if keys[at] not in found:
                found[keys[at]] = encoded(slice(at, at + 1))
        if len(found) == len(set(wanted)):
            return [found[key] for key in wanted]
        seen += len(labels)
    lacking, column = next(key for key in wanted if key not in found), dataset.settings.id
    if not row_ids:
        raise UsageError(
            f"There is no query {lacking} to explain, among {counted(seen, 'query', 'queries')}.\n"
            "Check --row and the queries."
        )
    advice = (
        f"The ids are in the column {quoted(column)}."
        if column
        else "Name the id column with --id."
    )
    raise UsageError(f"--row-id {lacking}: no query has this id.\n{advice}")


def _unencoded(
    dataset: Dataset, queries: Any
) -> Iterator[tuple[pd.Index, Callable[[slice], Queries]]]:
    """Each batch's labels, and a way to encode some of it, so that the rest warns of nothing."""
    if (own := _own_rows(dataset, queries)) is not None:
        yield dataset.labels[own], lambda rows: own_queries(dataset, own[rows])
        return
    for table, _ in _tables(dataset, queries, weightless=True):
        yield query_labels(dataset, table), partial(_encode_rows, dataset, table)


def _encode_rows(dataset: Dataset, table: Table, rows: slice) -> Queries:
    return encode_queries(dataset, table.take(rows))


def _own_rows(dataset: Dataset, queries: Any) -> range | None:
    if queries is None or isinstance(queries, slice):
        if dataset.settings.set:
            raise UsageError(
                "--set does not apply to leave-one-out.\nPass the training file as the queries, "
                "with --different and its id column."
            )
        return range(len(dataset.labels))[queries or slice(None)]
    return None


def _is_several(queries: Any) -> bool:
    return isinstance(queries, list) and any(isinstance(item, Source) for item in queries[:1])


def _tables(
    dataset: Dataset, queries: Any, *, weightless: bool = False, also: Collection[str] = ()
) -> Iterator[tuple[Table, float | None]]:
    if isinstance(queries, Mapping):  # One query's vector is not a column of several queries.
        lists = {folded(name) for name, known in dataset.types.items() if known.length}
        if all(np.ndim(cell) == (folded(str(name)) in lists) for name, cell in queries.items()):
            queries = pd.Series(queries, dtype=object)
    for each in queries if _is_several(queries) else [queries]:
        with query_source(dataset, each, "query table") as source:
            if dataset.settings.set:
                source = WithConstants(source, dataset.settings.set, dataset.types)
            for table in query_tables(dataset, source, weightless=weightless, also=also):
                yield table, source.fraction_read()
