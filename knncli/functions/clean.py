"""Cleaning from Python. Keywords are the options of the commands of the same name."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa

from knncli.cells.frames import frame_source
from knncli.cells.source import Source
from knncli.cleaning.imputing.imputer import Batch, Imputer
from knncli.cleaning.imputing.patching import (
    donor_table,
    patched_block,
    patched_frame,
    plain_numbers,
)
from knncli.cleaning.outliers import Outliers
from knncli.dataset.querying.batches import query_source
from knncli.dataset.training import read_dataset
from knncli.files.destinations import output_file, refuse_overwrite
from knncli.files.formats import Format, format_of
from knncli.files.opening import open_source
from knncli.files.writing import Write, frame_writer
from knncli.knn import KNN
from knncli.settings.cleaning import ImputeOptions, OutlierOptions


def impute(train: Any, table: Any = None, /, **options: Any) -> pd.DataFrame:
    """`table`, or without one `train`, with its empty cells filled.

    `attrs["columns"]` has each column's counts and errors. `donors` names a file to write.
    """
    donors, data = options.pop("donors", None), train if table is None else table
    if donors is not None:
        paths = (os.fspath(path) for path in (train, table) if isinstance(path, str | os.PathLike))
        refuse_overwrite(donors := os.fspath(donors), paths)
    with imputing(train, table, options, donors) as (imputer, source, batches):
        frame = filled_frame(data, imputer, source, batches)
        report = imputer.report()
    frame.attrs = {**frame.attrs, "columns": report.set_index("column").to_dict("index")}
    return frame


def outliers(train: Any, queries: Any = None, /, **options: Any) -> pd.DataFrame:
    """A score for each of the queries, or without them, for each training row."""
    top = OutlierOptions.taken(options).top
    finder = outlier_finder(train, options)
    frames = map(finder.scores, finder.stream(queries))
    return finder.ranked(frames, top) if top else pd.concat(list(frames))


def outlier_finder(train: Any, options: dict[str, Any]) -> Outliers:
    settings = KNN(**options).settings
    with open_source(train, settings, "training table") as source:
        return Outliers(read_dataset(source, settings))


@contextmanager
def imputing(
    train: Any, table: Any, options: dict[str, Any], donors: str | None, *, verbatim: bool = False
) -> Iterator[tuple[Imputer, Source, Iterator[Batch]]]:
    """The imputer, the source to be filled, and its batches. `donors` gets theirs as they pass."""
    own, knn = ImputeOptions.taken(options), KNN(**options)
    given = {name for name, value in knn.options.items() if value is not None}
    with ExitStack() as stack:
        file = stack.enter_context(output_file(donors)) if donors else None
        source = stack.enter_context(open_source(train, knn.settings, "training table"))
        imputer = Imputer(source, knn.settings, own, given, names_donors=bool(donors))
        if table is None:
            batches = imputer.own_batches(source)
        else:
            source = stack.enter_context(query_source(imputer.dataset, table, "table"))
            batches = imputer.batches(source)
        if donors and file:
            format = format_of(donors) or Format.CSV
            write = stack.enter_context(frame_writer(file, format, verbatim=verbatim))
            batches = _passing_donors(batches, write)
        yield imputer, source, batches


def _passing_donors(batches: Iterable[Batch], write: Write) -> Iterator[Batch]:
    for batch in batches:
        write(donor_table(batch).astype("str"))
        yield batch


def filled_frame(
    data: Any, imputer: Imputer, source: Source, batches: Iterable[Batch]
) -> pd.DataFrame:
    if source.is_file:
        numbers = plain_numbers(imputer, source) if source.has_header_line else {}
        frame: pd.DataFrame = pd.concat(
            [patched_block(batch, source, numbers) for batch in batches]
        )
        # As pandas would have read the file.
        frame = pa.table(frame.reset_index(drop=True)).to_pandas(ignore_metadata=True)
        whole = [n for n in numbers if frame[n].dtype == float and (frame[n] % 1 == 0).all()]
        return frame.astype(dict.fromkeys(whole, "int64"))
    if not isinstance(data, pd.DataFrame):
        cells = frame_source(data, source.name, source.options)
        data = pd.DataFrame(dict(zip(source.columns, cells.cells, strict=True)))
    (batch,) = batches
    return patched_frame(data, batch, source)
