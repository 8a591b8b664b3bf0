"""Values that are given beside a table: a target, row weights, or those of `--set`."""

from collections.abc import Collection, Container, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from knncli.cells.conversion import Wanted, read_table
from knncli.cells.frames import FrameSource, block_cells, frame_source, unmasked
from knncli.cells.source import Block, Source
from knncli.cells.table import ColumnType, require_readable
from knncli.errors import DataError
from knncli.names import folded
from knncli.wording import counted


class _Wrapper(Source):
    """Another source, but for some columns."""

    def __init__(self, source: Source) -> None:
        self._source = source
        for shared in Source.__annotations__:
            setattr(self, shared, getattr(source, shared))

    def fraction_read(self) -> float | None:
        return self._source.fraction_read()


class WithColumn(_Wrapper):
    """A source with one more column, or with another in place of the one of that name."""

    def __init__(self, source: Source, column: FrameSource) -> None:
        super().__init__(source)
        self._column, self._name = column, column.columns[0]
        self.columns = list(dict.fromkeys([*source.columns, self._name]))

    def blocks(
        self, names: Collection[str], floats: Container[str], *, queries: bool
    ) -> Iterator[Block]:
        cells, rows = block_cells(self._column.cells[0]), 0
        for block in self._source.blocks(set(names) - {self._name}, floats, queries=queries):
            rows += len(block.lines)
            if rows <= len(cells):
                added = {self._name: cells[rows - len(block.lines) : rows]}
                yield Block(block.cells | added, block.lines)
        if rows != len(cells):
            raise DataError(
                f"{self._column.name} has {counted(len(cells), 'value')}, and {self.name} has "
                f"{counted(rows, 'row')}.\nGive one value for each row."
            )

    def original(self, name: str) -> Any:
        return (self._column if name == self._name else self._source).original(name)


class WithConstants(_Wrapper):
    """A source in which some columns, whether it has them or not, hold one value throughout."""

    def __init__(
        self, source: Source, values: Mapping[str, Any], types: Mapping[str, ColumnType]
    ) -> None:
        super().__init__(source)
        self._values = frame_source(dict(values), "--set", source.options)
        self._values.unit = None
        wanted = Wanted({name: types[name] for name in values if name in types})
        require_readable(list(read_table(self._values, wanted, queries=True).columns.values()))
        replaced = set(map(folded, values))
        self.columns = [*(name for name in source.columns if folded(name) not in replaced), *values]

    def blocks(
        self, names: Collection[str], floats: Container[str], *, queries: bool
    ) -> Iterator[Block]:
        given = next(self._values.blocks(self._values.columns, (), queries=True)).cells
        for block in self._source.blocks(set(names) - set(given), floats, queries=queries):
            first = np.zeros(len(block.lines), dtype=np.intp)
            yield Block(
                block.cells | {name: given[name].take(first) for name in given}, block.lines
            )

    def original(self, name: str) -> Any:
        return None if name in self._values.columns else self._source.original(name)


class Recorded(_Wrapper):
    """A source that holds on to its last block, with every column as it came."""

    def blocks(
        self, names: Collection[str], floats: Container[str], *, queries: bool
    ) -> Iterator[Block]:
        self.last = Block(dict.fromkeys(self.columns, pa.array([], pa.string())), [])
        for block in self._source.blocks(self.columns, (), queries=queries):
            self.last = block
            yield block

    def original(self, name: str) -> Any:
        return self._source.original(name)


def with_column(
    source: Source, values: Any, role: str, name: str | None = None, *, overwrite: bool = False
) -> tuple[Source, str]:
    """The source with the values among its columns, and their name there."""
    if hasattr(values, "__dask_graph__"):
        values = values.compute()
    if hasattr(values, "columns") and len(values.columns) == 1:
        values = values[values.columns[0]]
    name = str(name or getattr(values, "name", None) or role).strip()
    if (
        hasattr(values, "__arrow_c_stream__")
        and not hasattr(values, "columns")
        and not isinstance(values, pd.Series)
    ):
        values = frame_source(
            pa.table({name: pa.chunked_array(values)}), role, source.options
        ).cells[0]
    if not isinstance(getattr(values, "dtype", None), pd.api.extensions.ExtensionDtype):
        values = unmasked(values)
        if values.ndim == 0 or values.size != len(values):
            raise DataError(f"The {role} has shape {values.shape}.\nGive one value for each row.")
        values = values.ravel()
    if isinstance(source, FrameSource) and len(values) == source.rows_above + len(source.lines):
        values = values[source.rows_above :]

    def named(name: str) -> FrameSource:
        return frame_source({name: pd.Series(values).array}, f"The {role}", source.options)

    for taken in source.columns:
        # With the same name and values it is the same column, which must not also be a feature.
        if folded(taken) == folded(name) and (overwrite or _are_equal(source, named(taken))):
            return WithColumn(source, named(taken)), taken
    while name in source.columns:
        name += "_"
    return WithColumn(source, named(name)), name


def _are_equal(source: Source, column: FrameSource) -> bool:
    name = column.columns[0]
    ours, theirs = (
        pd.Series(np.asarray(read_table(one, Wanted({name: None}))[name].values, dtype=object))
        for one in (source, column)
    )
    return len(ours) == len(theirs) and bool(
        ((ours == theirs) | (ours.isna() & theirs.isna())).all()
    )
