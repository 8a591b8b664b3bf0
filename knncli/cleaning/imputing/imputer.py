"""Fills a table's empty cells, a batch at a time."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from knncli import notes
from knncli.cells.frames import block_cells
from knncli.cells.source import Block, Source
from knncli.cells.spelling.date_styles import moment_writer
from knncli.cells.spelling.numbers import COMMA, POINT
from knncli.cells.spelling.styles import Writer, examples, number_writer
from knncli.cells.stored import as_text, stored_type
from knncli.cells.table import CellType, Column, Table, require_readable
from knncli.cleaning.imputing.filler import UNTESTED, Accuracy, Filler
from knncli.cleaning.imputing.training import read_training
from knncli.cleaning.imputing.values import Classes, Values
from knncli.dataset.given import Recorded
from knncli.dataset.queries import Queries, encode_queries
from knncli.dataset.querying.matching import query_tables
from knncli.engine.arrays import Array, Floats, Ints
from knncli.engine.workers import stream, usable_cores
from knncli.errors import DataError
from knncli.names import Names
from knncli.settings import InputOptions, Settings
from knncli.settings.cleaning import ImputeOptions
from knncli.settings.tuning import TuningOptions
from knncli.tuning.splits import Plan
from knncli.tuning.sweep import Progress
from knncli.wording import quoted

# Cells of the training rows' copies, one for each column, that may be kept between batches.
MOST_KEPT_CELLS = 1 << 25


@dataclass(frozen=True)
class Fill:
    """The cells that one column gets."""

    column: str  # as the table's source names it
    rows: Ints  # in the source's block
    labels: pd.Index
    texts: Array
    amounts: Floats | None  # the same as numbers, or for dates and times, as seconds
    neighbors: Array  # each one's donors as text, if they were asked for
    natural: pa.DataType  # the type that the training rows suggest

    def within(self, start: int, stop: int) -> "Fill":
        """For a block of these rows."""
        part = slice(*np.searchsorted(self.rows, [start, stop]))
        amounts = None if self.amounts is None else self.amounts[part]
        rest = self.labels[part], self.texts[part], amounts, self.neighbors[part], self.natural
        return Fill(self.column, self.rows[part] - start, *rest)


@dataclass(frozen=True)
class Batch:
    block: Block  # with every column, as it came
    fills: list[Fill]  # in the order of the columns


class Imputer:
    def __init__(
        self,
        source: Source,
        settings: Settings,
        options: ImputeOptions,
        given: Collection[str],
        *,
        names_donors: bool = False,
    ) -> None:
        """The settings that were `given` are not learned."""
        if "adjust" not in given:
            settings = replace(settings, adjust=options.learn)
        self.training = read_training(source, settings, options.fill)
        self.dataset, self._is_named = self.training.dataset, bool(options.fill)
        learns = options.learn and not settings.weights and settings.scale != "learned"
        self.plan = Plan(TuningOptions(), None, given) if learns else None
        self.threads = settings.threads or usable_cores()
        self.progress: Progress | None = None
        self._names_donors = names_donors
        self._fillers: dict[str, Filler | None] = {}
        self._empty, self._filled = Counter[str](), Counter[str]()

    def own_batches(self, source: Source) -> Iterator[Batch]:
        """Of the training table, whose source is read once more."""
        fills = self._fills(self.training.table, self.training.queries, source, {}, keep=False)
        start = source.rows_above
        for block in source.blocks(source.columns, (), queries=False):
            stop = start + len(block.lines)
            yield Batch(block, [fill.within(start, stop) for fill in fills])
            start = stop
        self._note_unfilled()

    def batches(self, source: Source) -> Iterator[Batch]:
        """Of another table, which has the training table's names."""
        training, recorded = self.training, Recorded(source)
        for name in training.columns if self._is_named else ():
            Names(source.columns, source.name).require(name, "--fill", DataError)
        keep = len(training.columns) * self.dataset.rows.matrix.size <= MOST_KEPT_CELLS
        also, writers = [*training.columns, *training.left_alone], dict[str, Writer]()
        self._empty, self._filled = Counter(), Counter()
        for table in query_tables(self.dataset, recorded, also=also):
            fills = self._fills(
                table, encode_queries(self.dataset, table), source, writers, keep=keep
            )
            yield Batch(recorded.last, fills)
        self._note_unfilled()

    def _fills(
        self,
        table: Table,
        queries: Queries,
        source: Source,
        writers: dict[str, Writer],
        *,
        keep: bool,
    ) -> list[Fill]:
        """`writers` has the style of each column that an earlier batch has shown."""
        training = self.training
        empty = {
            name: np.flatnonzero(training.empty(table, queries, name))
            for name in (*training.columns, *training.left_alone)
            if name in table.columns
        }
        require_readable(table[name] for name in training.columns if name in empty)
        self._empty.update({name: len(rows) for name, rows in empty.items()})
        names = [name for name in training.columns if len(empty.get(name, ()))]

        def fill(name: str) -> Fill | None:
            if name not in self._fillers:
                self._fillers[name] = self._filler(name)
            if not (filler := self._fillers[name]):
                return None
            values, neighbors = filler.fill(queries.take(empty[name]), named=self._names_donors)
            if not keep:
                filler.release()
            found = ~np.isnan(values)
            rows, values = empty[name][found], values[found]
            self._filled[name] += len(rows)
            distinct, which = np.unique(values, return_inverse=True)
            write = writers.get(name) or self._writer(table, name, filler.values, source)
            if not table[name].missing.all():
                writers[name] = write
            texts = np.array(write(distinct), dtype=object)
            return Fill(
                table[name].name,
                rows if table.source_rows is None else table.source_rows[rows],
                queries.labels[rows],
                texts[which],
                None if isinstance(filler.values, Classes) else values,
                neighbors[found],
                _natural_type(training.table[name], filler.values),
            )

        fills = []
        # Learning keeps one core busy, and a search all of them.
        threads = self.threads if self.plan else 1
        for done, found in enumerate(stream(fill, names, threads), start=1):
            fills += [found] if found else []
            if self.progress:
                self.progress(done / len(names))
        return sorted(fills, key=lambda fill: source.columns.index(fill.column))

    def _filler(self, name: str) -> Filler | None:
        if not len(donors := self.training.donors(name)):
            return None
        return Filler(self.dataset, name, donors, self.training.values(name, donors), self.plan)

    def _writer(self, table: Table, name: str, values: Values, source: Source) -> Writer:
        """In the style of the batch's column, or if that is empty, of the training rows'."""
        if isinstance(values, Classes):
            return lambda codes: values.target.classes[codes.astype(int)].tolist()
        trained = self.training.table[name]
        column = trained if table[name].missing.all() else table[name]
        spellings = [c.type.spelling for c in (table[name], *table.columns.values(), trained)]
        mark = next((mark for mark in spellings if mark in (POINT, COMMA)), source.decimal)
        return column_writer(column, source.options.for_column(name).mark or mark, source.options)

    def _note_unfilled(self) -> None:
        for name, reason in self.training.left_alone.items():
            text = f"Left {{}} of {quoted(name)} alone, since {reason}. "
            notes.count(self._empty[name], "empty cell", text + "To fill them, name it in --fill.")
        for name in self.training.columns:
            text = f"{{}} of {quoted(name)} stayed empty, with no eligible row or nothing to go by."
            if self._empty[name] and self.training.table[name].missing.all():
                text = f"Left {{}} of {quoted(name)} empty: no training row has a value there."
            notes.count(self._empty[name] - self._filled[name], "cell", text, warning=True)

    def report(self) -> pd.DataFrame:
        """A row for each column that had empty cells."""
        names = [name for name in self.training.columns if self._empty[name]]

        def line(name: str) -> tuple[Any, ...]:
            filler = self._fillers[name]
            accuracy = filler.accuracy() if filler and self._filled[name] else UNTESTED
            return name, self._filled[name], self._empty[name] - self._filled[name], *accuracy

        columns = ["column", "filled", "left", *Accuracy._fields]
        return pd.DataFrame(list(map(line, names)), columns=columns)


def _natural_type(column: Column, values: Values) -> pa.DataType:
    if isinstance(values, Classes) or column.type.unit:
        cells = block_cells(column.cells[:1])
        return pa.string() if stored_type(cells) in (None, CellType.TEXT) else pa.array(cells).type
    moments = {
        CellType.DATE: pa.timestamp("us", column.type.zone),
        CellType.TIME: pa.duration("us"),
    }
    return moments.get(column.type.cells, pa.float64())


def column_writer(column: Column, mark: str, options: InputOptions) -> Writer:
    """`mark` is the decimal mark to write."""
    known = {}
    if column.cells.dtype == "str":
        known = examples(as_text(block_cells(column.cells)), column.numbers())
    if column.type.cells is CellType.NUMBER:
        return number_writer(known, column.type.spelling or mark, mark)
    return moment_writer(known, column.type, options)
