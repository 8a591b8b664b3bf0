"""A batch's cells as they came, with the filled ones in their places."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from knncli.cells.frames import block_cells
from knncli.cells.source import Source
from knncli.cells.spelling.inference import Words, read_as
from knncli.cells.spelling.numbers import POINT
from knncli.cells.stored import as_text, stored_type
from knncli.cells.table import CellType, ColumnType
from knncli.cells.text import blanked, matches
from knncli.cleaning.imputing.imputer import Batch, Fill, Imputer
from knncli.files.csv.copying import Replacements
from knncli.files.values import EXACT_WHOLE
from knncli.names import Names
from knncli.settings import InputOptions


def replacements(batch: Batch) -> Replacements:
    """For a copy of the file's own text."""
    lines = np.asarray(batch.block.lines)
    return {fill.column: (lines[fill.rows].tolist(), fill.texts.tolist()) for fill in batch.fills}


def donor_table(batch: Batch) -> pd.DataFrame:
    """By row, and then by column."""
    parts = [
        pd.DataFrame(
            {"row": f.labels, "column": f.column, "value": f.texts, "neighbors": f.neighbors},
            f.rows,
        )
        for f in batch.fills
        if len(f.rows)
    ]
    if not parts:
        return pd.DataFrame(columns=["row", "column", "value", "neighbors"], dtype="str")
    return pd.concat(parts).sort_index(kind="stable")


def patched_block(batch: Batch, source: Source, numbers: Mapping[str, ColumnType]) -> pd.DataFrame:
    """Of a file, whose columns keep their Arrow types. The text of `numbers` is read."""
    columns = {name: pa.array(batch.block.cells[name]) for name in source.columns}
    for fill in batch.fills:
        cells = columns[fill.column]
        is_null = pa.types.is_null(cells.type)
        new, picks = _typed(fill, fill.natural if is_null else cells.type), np.arange(len(cells))
        picks[fill.rows] = len(cells) + np.arange(len(new))
        if new.type != cells.type:
            cells = as_text(cells) if new.type == pa.string() else cells.cast(new.type, safe=False)
        columns[fill.column] = pa.concat_arrays([cells, new]).take(picks)
    for name, cells in columns.items():
        if source.has_header_line and cells.type == pa.string():
            columns[name] = blanked(cells, matches(cells, ""))
            if known := numbers.get(name):
                columns[name] = _as_numbers(columns[name], known, source.options.for_column(name))
    frame: pd.DataFrame = pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype)
    return frame


def plain_numbers(imputer: Imputer, source: Source) -> dict[str, ColumnType]:
    """The source's columns that lose nothing as numbers, unlike ids, codes and amounts in units."""
    training, names = imputer.training, Names(source.columns, source.name)
    return {
        theirs: column.type
        for column in training.table.columns.values()
        if column.type.cells is CellType.NUMBER
        and not (column.type.unit or column.is_boolean)
        and column.name not in training.coded
        and not (np.abs(column.values) >= EXACT_WHOLE).any()
        and (theirs := names.find(column.name))
    }


def _as_numbers(cells: pa.Array, known: ColumnType, options: InputOptions) -> pa.Array:
    words = Words.of([cells.dictionary_encode()], options.na)
    readings = read_as(known, words, options, queries=True)
    mark = options.mark or readings.evidence(words) or known.spelling or POINT
    values = readings.by_spelling[mark]
    if (words.present & np.isnan(values)).any():  # such as the label of a total
        return cells
    return pa.array(words.spread(values), from_pandas=True)


def patched_frame(frame: pd.DataFrame, batch: Batch, source: Source) -> pd.DataFrame:
    """The caller's own frame. A column keeps its dtype, where that has room for the new values."""
    frame, lines = frame.copy(), np.asarray(batch.block.lines)
    for fill in (fill for fill in batch.fills if len(fill.rows)):
        at = source.columns.index(fill.column)
        column, rows = frame.iloc[:, at].copy(), lines[fill.rows] - 1
        wanted = pa.array(batch.block.cells[fill.column]).type
        # A column of mixed objects, or with no value to give it a type, goes by the training rows.
        is_text = column.dtype == "str" or pd.api.types.infer_dtype(column) == "string"
        if not is_text and (column.isna().all() or wanted == pa.string()):
            suits = _kind(wanted) is CellType.NUMBER and fill.natural == pa.float64()
            wanted = wanted if suits else fill.natural
        values = _typed(fill, wanted).to_pandas().array
        if column.dtype == "category":
            known = column.cat.categories
            by_text = dict(zip(as_text(block_cells(known)).to_pylist(), known, strict=True))
            values = [by_text.get(text, text) for text in fill.texts]
            column = column.cat.add_categories(sorted(set(values) - set(known)))
        try:
            column.iloc[rows] = values
        except (TypeError, ValueError):
            column = column.astype(object)
            column.iloc[rows] = values
            column = column.infer_objects()
        frame.isetitem(at, column)  # type: ignore[arg-type]
    return frame


def _kind(arrow_type: pa.DataType) -> CellType | None:
    return stored_type(pa.nulls(0, arrow_type))


def _typed(fill: Fill, wanted: pa.DataType) -> pa.Array:
    """The new cells in that type, or where it has no room for them, as doubles or as text."""
    cells, kind = pa.array(fill.texts, pa.string()), _kind(wanted)
    if fill.amounts is not None and kind is CellType.NUMBER:
        cells = pa.array(fill.amounts) if _kind(fill.natural) in (kind, None) else cells
    elif fill.amounts is not None and kind in (CellType.DATE, CellType.TIME):
        units = pa.timestamp("us", getattr(wanted, "tz", None))
        if kind is CellType.TIME:
            units = pa.time64("us") if pa.types.is_time(wanted) else pa.duration("us")
        ticks = pa.array(np.rint(fill.amounts * 1e6).astype(np.int64))
        return ticks.cast(units).cast(wanted, safe=False)
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return cells.cast(wanted)
    return cells
