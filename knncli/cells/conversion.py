"""A source's blocks of cells as tables."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from knncli import notes
from knncli.cells.gathering import Blocks, Gathered, Wanted
from knncli.cells.lists import list_column
from knncli.cells.markers import without_markers
from knncli.cells.source import Block, Source
from knncli.cells.spelling.reader import TextReader
from knncli.cells.stored import as_text, is_boolean, stored_values
from knncli.cells.table import TEXT, CellType, Column, Table
from knncli.cells.text import tidy
from knncli.cells.totals import Totals
from knncli.engine.arrays import Ints
from knncli.errors import DataError
from knncli.wording import counted, listed, quoted, shell_type

__all__ = ["Wanted", "read_batches", "read_table"]

Lines = list[Sequence[int]]  # where each row starts, for each block


def read_table(source: Source, wanted: Wanted, *, queries: bool = False) -> Table:
    """All the rows at once."""
    converter = _Converter(source, wanted, queries=queries)
    table = converter.table(lambda names: source.blocks(names, converter.floats, queries=False))
    pa.default_memory_pool().release_unused()
    return table


def read_batches(source: Source, wanted: Wanted) -> Iterator[Table]:
    """Queries in constant memory, as at least one table."""
    converter = _Converter(source, wanted, queries=True)
    names, block = {*wanted.types, *wanted.written}, None
    for block in source.blocks(names, converter.floats, queries=True):
        yield converter.table(lambda _, block=block: [block])  # type: ignore[misc]
    if block is None:
        empty = Block(dict.fromkeys(names, pa.array([], pa.string())), [])
        yield converter.table(lambda _: [empty])


class _Converter:
    def __init__(self, source: Source, wanted: Wanted, *, queries: bool) -> None:
        self.floats: set[str] = set()  # the columns that the source may give as numbers
        self._source, self._wanted, self._queries = source, wanted, queries
        self._text = TextReader(source, wanted.labels, queries=queries)
        # A frame of queries gets an answer for each of its rows.
        has_totals = source.may_have_totals and (source.is_file or not queries)
        has_totals &= source.array is None and not source.options.keep_totals
        # A spare answer costs less than a lost one, but a spare test row would spoil a score.
        self._totals = Totals(bare_only=queries and not wanted.scored) if has_totals else None
        self._rows_read = self._rows_kept = 0

    def table(self, blocks: Blocks) -> Table:
        """The next rows of the source."""
        source, unread = self._source, self._text.copy()
        columns, lines = self._columns(blocks, None)
        first, kept, rows = self._rows_read, None, sum(map(len, lines))
        self._rows_read += rows
        if totals := self._find_totals(list(columns.values()), lines, rows):
            # Their labels may have made text of a column, so the rest are read afresh.
            self._text, kept = unread, np.delete(np.arange(rows), totals)
            columns, _ = self._columns(partial(_only, blocks, kept), first + kept)
            rows = len(kept)
        self._text.report()
        if source.array is None:
            columns = without_markers(columns, self._wanted.types, source, queries=self._queries)

        index: pd.Index = pd.RangeIndex(self._rows_kept, self._rows_kept + rows)
        self._rows_kept += rows
        labels = index + 1
        if source.index is not None:
            index = source.index if kept is None else source.index[kept]
            labels = index.to_flat_index()
        if source.rows_above:
            kept = (np.arange(rows) if kept is None else kept) + source.rows_above
        return Table(source.name, columns, index, labels, source.array, kept)

    def _find_totals(self, columns: list[Column], lines: Lines, rows: int) -> list[int]:
        if not self._totals:
            return []

        def places(rows: list[int]) -> str:
            return listed((f"{self._source.unit} {_line(lines, row)}" for row in rows), 4)

        name, totals = self._source.name, self._totals.find(columns, rows)
        if totals:
            (notes.warn if self._queries else notes.note)(
                f"{name}: skipped {counted(len(totals), 'row')} of sums or means "
                f"({places(totals)}). If they are data, pass --keep-totals."
            )
        if self._totals.doubtful and not self._queries:
            notes.warn(
                f"{name}: rows that are called a total, but do not add up, were kept as data "
                f"({places(self._totals.doubtful)}). Delete them, or pass --keep-totals."
            )
        return totals

    def _columns(self, blocks: Blocks, positions: Ints | None) -> tuple[dict[str, Column], Lines]:
        """`positions` are the rows' in the source, if they are not simply the next."""
        source, options = self._source, self._source.options
        fraction = (lambda: None) if self._queries else source.fraction_read
        gathered = Gathered(blocks, self._wanted, options, self.floats, fraction)
        if not gathered.lines:
            raise DataError(f"{source.name} has column names but no rows.")
        rows, place = sum(map(len, gathered.lines)), partial(_place, source, gathered.lines)

        columns = {}
        for name, pieces in gathered.stored.items():
            known = gathered.types[name]
            assert known is not None
            na = options.for_column(name).na
            if known.cells is CellType.LIST:
                columns[name] = list_column(name, pieces, known.length, place, na)
                continue
            values = stored_values(pieces, known, na)
            columns[name] = Column(name, *values, place, is_boolean=is_boolean(pieces[0]))
            if known.unit == "%" and source.has_header_line:
                _require_no_fractions_of_one(columns[name])
        columns |= self._text.columns(gathered, place, columns.values())
        for name, nested in gathered.nested.items():
            problem = DataError(
                f"{source.name}, column {quoted(name)}: values of type {nested} are not numbers, "
                f"dates or text.\nLeave the column out with --exclude, or for embeddings, pass "
                f"{shell_type(name, 'vector')}."
            )
            empty = pd.Categorical(np.full(rows, np.nan))
            columns[name] = Column(name, TEXT, empty, place, problem=problem)
        these = slice(self._rows_read, self._rows_read + rows) if positions is None else positions
        for name, pieces in gathered.written.items():
            written = self._written(name, pieces, these)
            column = columns.get(name) or Column(name, TEXT, written, place)
            columns[name] = replace(column, written=written)
        return {
            name: columns[name] for name in (*gathered.types, *gathered.written)
        }, gathered.lines

    def _written(self, name: str, pieces: list[Any], rows: slice | Ints) -> Any:
        if (original := self._source.original(name)) is not None:
            return original[rows].copy()
        na = self._source.options.for_column(name).na
        return pd.array(
            pa.chunked_array([tidy(as_text(cells), na) for cells in pieces]), dtype="str"
        )


def _only(blocks: Blocks, rows: Ints, names: Collection[str]) -> Iterable[Block]:
    start = 0
    for block in blocks(names):
        first, last = np.searchsorted(rows, [start, start + len(block.lines)])
        here, start = rows[first:last] - start, start + len(block.lines)
        lines = np.asarray(block.lines)[here].tolist()
        yield Block({name: cells.take(here) for name, cells in block.cells.items()}, lines)


def _place(source: Source, lines: Lines, position: int) -> str:
    if source.unit is None:
        return source.name
    return f"{source.name}, {source.unit} {_line(lines, position)}"


def _line(lines: Lines, position: int) -> int:
    starts = [0, *accumulate(map(len, lines))]
    block = bisect_right(starts, position) - 1
    return lines[block][position - starts[block]]


def _require_no_fractions_of_one(column: Column) -> None:
    """A workbook stores a cell that shows 50% as 0.5, and does not say that it has."""
    if np.fmax.reduce(np.abs(column.values)) <= 1:
        raise column.error(
            np.abs(column.values) > 0,
            "{} may be a cell that shows a hundred times as much, and the column is in %.\n"
            "Save the sheet as CSV, which keeps the % sign.",
        )
