"""DataFrames to CSV, TSV, JSON and Parquet, a batch at a time."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from knncli import notes
from knncli.cells.spelling.numbers import ANY_NUMBER
from knncli.cells.stored import as_text, is_nested
from knncli.cells.text import as_mask, blanked, joined, matches
from knncli.engine import workers
from knncli.errors import DataError
from knncli.files.formats import Format
from knncli.wording import counted

Write = Callable[[pd.DataFrame], None]

_SLICE_CELLS = 100_000  # formatted at once, which bounds the memory that their text takes


@contextmanager
def frame_writer(
    stream: BinaryIO, format: Format, threads: int = 1, *, verbatim: bool = False
) -> Iterator[Write]:
    """A function to call with each batch of rows. The stream is left open."""
    if format is Format.PARQUET:
        writer = _parquet(stream)
    elif format in (Format.JSON, Format.JSONL):
        writer = _json(stream, threads, as_array=format is Format.JSON)
    else:
        writer = _delimited(stream, {Format.CSV: ",", Format.TSV: "\t"}[format], threads, verbatim)
    with writer as write:
        yield lambda frame: write(_arrow(frame, format))


def _arrow(frame: pd.DataFrame, format: Format) -> pa.RecordBatch:
    """Numbers, booleans and text, null where missing. Arrow's own types stay if they can."""
    columns = []
    for _, series in frame.items():
        values = pa.array(series, from_pandas=True)
        if isinstance(values, pa.ChunkedArray):
            values = values.combine_chunks()
        stays = isinstance(series.dtype, pd.ArrowDtype) and (
            format is Format.PARQUET
            or (is_nested(values) and format in (Format.JSON, Format.JSONL))
        )
        if not stays and pa.types.is_dictionary(values.type):
            values = values.dictionary_decode()
        is_kept = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean
        columns.append(values if stays or any(t(values.type) for t in is_kept) else as_text(values))
    return pa.record_batch(columns, names=list(map(str, frame.columns)))


def _formatted(
    batch: pa.RecordBatch, text: Callable[[pa.RecordBatch], bytes], threads: int
) -> Iterator[bytes]:
    """Turning numbers into text is the slow part of writing, so the cores share it."""
    parts = workers.slices(batch.num_rows, _SLICE_CELLS // max(batch.num_columns, 1))
    return workers.stream(lambda part: text(batch[part]), parts, threads)


def _concatenated(*parts: pa.Array | str, missing: str = "") -> pa.Array:
    return pc.binary_join_element_wise(
        *parts, "", null_handling="replace", null_replacement=missing
    )


@contextmanager
def _delimited(
    stream: BinaryIO, delimiter: str, threads: int, verbatim: bool
) -> Iterator[Callable[[pa.RecordBatch], None]]:
    # Arrow's own writer quotes either all text or none.
    guarded: list[int] = []
    has_header = False

    def cells(values: pa.Array) -> pa.Array:
        if not pa.types.is_string(values.type):
            return values.cast(pa.string())
        characters = joined(values)
        if not verbatim and any(sign in characters for sign in b"=+-@\t\r"):
            formulas = matches(values, r"(?s)[=+\-@\t\r].*")
            if formulas.any():
                formulas = formulas & ~matches(values, f"[-+]|{ANY_NUMBER}")
                guarded.append(int(formulas.sum()))
                values = pc.if_else(formulas, _concatenated("'", values), values)
        if any(special in characters for special in f'"\r\n{delimiter}'.encode()):
            enclosed = _concatenated('"', pc.replace_substring(values, '"', '""'), '"')
            needs_quotes = pc.match_substring_regex(values, f'["\r\n{delimiter}]')
            values = pc.if_else(needs_quotes, enclosed, values)
        return values

    def lines(rows: pa.RecordBatch) -> bytes:
        parts = [part for values in rows.columns for part in (cells(values), delimiter)]
        # A lone empty cell would be a blank line, which most readers skip.
        missing = '""' if rows.num_columns == 1 else ""
        return joined(_concatenated(*parts[:-1], "\n", missing=missing))

    def write(batch: pa.RecordBatch) -> None:
        nonlocal has_header
        if not has_header:
            names = cells(pa.array(batch.column_names, pa.string())).to_pylist()
            stream.write(f"{delimiter.join(names)}\n".encode())
            has_header = True
        stream.writelines(_formatted(batch, lines, threads))

    yield write
    if sum(guarded):
        notes.warn(
            f"put an apostrophe before {counted(sum(guarded), 'cell')} that a spreadsheet would "
            "run as a formula (--verbatim writes text as it is)"
        )


@contextmanager
def _json(
    stream: BinaryIO, threads: int, *, as_array: bool
) -> Iterator[Callable[[pa.RecordBatch], None]]:
    is_first = True

    def write(batch: pa.RecordBatch) -> None:
        nonlocal is_first
        keys = [json.dumps(name, ensure_ascii=False) for name in batch.column_names]
        before, after = (",\n{", "}") if as_array else ("{", "}\n")
        leads = [f"{',' if at else before}{key}:" for at, key in enumerate(keys)]

        def objects(rows: pa.RecordBatch) -> bytes:
            pairs = zip(leads, map(_json_values, rows.columns), strict=True)
            parts = [part for pair in pairs for part in pair]
            return joined(_concatenated(*parts, after, missing="null"))

        for text in _formatted(batch, objects, threads):
            stream.write(b"[" + text[1:] if as_array and is_first else text)
            is_first = False

    yield write
    if as_array:
        stream.write(b"[]\n" if is_first else b"\n]\n")


def _json_values(values: pa.Array) -> pa.Array:
    if is_nested(values):
        return pa.array(
            [json.dumps(v, ensure_ascii=False, default=str) for v in values.to_pylist()],
            pa.string(),
        )
    if pa.types.is_floating(values.type):
        return blanked(values.cast(pa.string()), as_mask(pc.is_inf(values)))
    if not pa.types.is_string(values.type):
        return values.cast(pa.string())
    characters = joined(values)
    for special in b'\\"' + bytes(range(32)):
        if special in characters:
            values = pc.replace_substring(values, chr(special), json.dumps(chr(special))[1:-1])
    return pc.binary_join_element_wise('"', values, '"', "")


@contextmanager
def _parquet(stream: BinaryIO) -> Iterator[Callable[[pa.RecordBatch], None]]:
    import pyarrow.parquet as pq  # slow to import

    with ExitStack() as stack:
        writer = None

        def write(batch: pa.RecordBatch) -> None:
            nonlocal writer
            writer = writer or stack.enter_context(pq.ParquetWriter(stream, batch.schema))
            try:
                writer.write_batch(batch.cast(writer.schema))
            except pa.ArrowInvalid as error:
                raise DataError(
                    f"A Parquet column has one type, and a later row does not fit it ({error}).\n"
                    "Write CSV or JSON instead."
                ) from error

        yield write
        if writer is None:
            pq.write_table(pa.table({}), stream)
