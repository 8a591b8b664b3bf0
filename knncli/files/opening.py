"""Opens a table, whether it is a path or is already in memory."""

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from gzip import decompress
from pathlib import Path
from typing import Any
from zlib import error as ZlibError

from knncli.cells.frames import FrameSource, frame_source, without_subheader
from knncli.cells.source import Source
from knncli.errors import DataError
from knncli.files.csv.delimited import DelimitedReader
from knncli.files.csv.lines import Lines
from knncli.files.formats import Format, format_of, is_gzip, is_workbook
from knncli.settings import InputOptions


@contextmanager
def open_source(
    table: Any, options: InputOptions, role: str = "table", expected: Collection[str] = ()
) -> Iterator[Source]:
    """The path `-` is standard input. A table that has no path is called by its `role`.

    `expected` are the training table's column names. They mark the table as one of queries, and
    help to recognize its header.
    """
    if isinstance(table, Source):
        yield table
        return
    if not isinstance(table, str | os.PathLike):
        yield _from_frame(frame_source(table, f"the {role}", options), expected)
        return
    path = os.fspath(table)
    name = "standard input" if path == "-" else path
    try:
        with ExitStack() as stack:
            yield _file_source(path, name, options, expected, stack)
    except (OSError, EOFError, ZlibError) as error:
        reason = getattr(error, "strerror", None) or error
        raise DataError(f"cannot read {name}: {reason}.") from error


def _file_source(
    path: str, name: str, options: InputOptions, expected: Collection[str], stack: ExitStack
) -> Source:
    if path == "-" and sys.stdin is None:
        raise DataError("standard input is closed.")
    # The other formats' readers are slow to import.
    if path not in ("-", "") and Path(path).is_dir():
        from knncli.files.parquet import parquet_folder

        return parquet_folder(path, options)
    file = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))  # noqa: SIM115
    format, gzip = format_of(path), is_gzip(path)
    if format is Format.JSON:
        raise DataError(
            f"{path}: JSON cannot be read.\n"
            "If it has one object a line, end its name in .jsonl. If not, convert it to CSV."
        )
    if format is Format.PARQUET:
        from knncli.files.parquet import parquet_file

        return parquet_file(file, name, options, gzip=gzip)
    if is_workbook(path):
        from knncli.files.workbook import WorkbookReader

        content = decompress(file.read()) if gzip else file.read()
        return WorkbookReader(content, name, options, expected)
    if format is Format.JSONL:
        from knncli.files.jsonl import jsonl_source

        lines = Lines(file, name, options.encoding, gzip=gzip)
        return _from_frame(jsonl_source(lines, options), expected)
    lines = Lines(file, name, options.encoding, gzip=gzip, live=bool(expected))
    stack.callback(lines.close)
    return DelimitedReader(lines, options, expected)


def _from_frame(source: FrameSource, expected: Collection[str]) -> Source:
    """Each row of a query frame gets an answer."""
    return source if expected else without_subheader(source)
