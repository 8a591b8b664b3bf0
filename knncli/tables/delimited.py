"""Delimited text as blocks of cells.

Arrow splits a chunk in which every line is a well-formed row. It cannot say what line it is on,
and it passes over broken quotes, so any other chunk goes row by row through the csv module.
"""

import logging
import re
from array import array
from collections import Counter
from collections.abc import Collection, Container, Iterator
from contextlib import suppress
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from knncli.errors import DataError
from knncli.model.wording import counted
from knncli.tables.blocks import Block
from knncli.tables.layout import find_layout
from knncli.tables.lines import LONGEST_LINE, Lines, split
from knncli.tables.numbers import COMMA, POINT
from knncli.tables.options import InputOptions
from knncli.tables.records import BrokenQuote, Record, extent, records
from knncli.tables.text import joined, matches, missing_spellings

log = logging.getLogger(__name__)

_FEW = 5
_PADDING = ' \t"\ufeff'


class DelimitedReader:
    unit = "line"

    def __init__(self, lines: Lines, options: InputOptions, expected: Collection[str]) -> None:
        self._lines, self._na = lines, options.na
        self._layout = layout = find_layout(lines, options, expected)
        self.columns = list(layout.positions)
        self.decimal = COMMA if layout.delimiter == ";" else POINT
        self._needed = max(layout.positions.values()) + 1
        self._dropped = sorted(set(range(layout.width)) - set(layout.positions.values()))
        self._header = _comparable(layout.header)
        # The column in which a repeated header or an empty row is sure to show.
        self._sentinel = next((at for at, name in enumerate(layout.header) if name), 0)
        self._passes = 0
        self._skipped: Counter[str] = Counter()
        self._held: list[Record] = []  # rows whose fate depends on what follows them

    def fraction_read(self) -> float | None:
        return self._lines.fraction_read()

    def blocks(
        self, names: Collection[str], floats: Container[str], *, queries: bool
    ) -> Iterator[Block]:
        lines, self._held = self._lines, []
        if queries and not self._passes:
            lines.forget()
        else:
            lines.rewind()
        self._passes += 1
        lines.skip(self._layout.first_line - lines.number)
        positions = {name: self._layout.positions[name] for name in names}
        cut_short = False
        while chunk := lines.take(more=cut_short):
            block = None if self._held else self._split_regular(chunk, positions, floats)
            cut_short = False
            if block is None:
                block, cut_short = self._split_irregular(chunk, positions, queries)
            if block.lines:
                yield block
        last = self._block(self._release(queries, at_end=True), positions)
        if last.lines:
            yield last
        if self._skipped and self._passes == 1:
            skipped = ", ".join(counted(count, noun) for noun, count in self._skipped.items())
            log.info("%s: skipped %s", lines.name, skipped)

    def _split_regular(
        self, chunk: bytes, positions: dict[str, int], floats: Container[str]
    ) -> Block | None:
        """The chunk's rows, or None unless each of its lines is exactly one row of data."""
        delimiter = self._layout.delimiter
        if not delimiter.isascii() or (b'"' in chunk and not _is_well_quoted(chunk, delimiter)):
            return None
        as_text = dict.fromkeys([*positions.values(), *self._dropped, self._sentinel], pa.string())
        numeric = {at for name, at in positions.items() if name in floats} - {self._sentinel}
        table = numeric and self._parse(chunk, as_text | dict.fromkeys(numeric, pa.float64()))
        table = table or self._parse(chunk, as_text)
        if not table or self._has_other_rows(chunk, table):
            return None
        first = self._lines.number
        self._lines.number += table.num_rows
        cells = {name: table[str(at)].combine_chunks() for name, at in positions.items()}
        return Block(cells, range(first, self._lines.number))

    def _parse(self, chunk: bytes, types: dict[int, pa.DataType]) -> pa.Table | None:
        with suppress(pa.ArrowInvalid):
            return csv.read_csv(
                pa.BufferReader(chunk),
                csv.ReadOptions(column_names=list(map(str, range(self._layout.width)))),
                csv.ParseOptions(delimiter=self._layout.delimiter, ignore_empty_lines=False),
                csv.ConvertOptions(
                    column_types={str(position): type for position, type in types.items()},
                    include_columns=list(map(str, types)),
                    null_values=missing_spellings(self._na),
                    check_utf8=False,
                ),
            )
        return None

    def _has_other_rows(self, chunk: bytes, table: pa.Table) -> bool:
        """Whether there may be an empty row, a header, or a cell outside the columns."""
        if any(joined(table[str(at)].combine_chunks()).strip() for at in self._dropped):
            return True
        cells = pc.utf8_trim(table[str(self._sentinel)], _PADDING)
        if self._header and pc.any(pc.equal(pc.utf8_lower(cells), self._header[0])).as_py():
            return True
        if pc.min(pc.binary_length(cells)).as_py():
            return False
        empty_line = rb'[ \t"%s]*[\r\n]' % re.escape(self._layout.delimiter.encode())
        return bool(
            re.match(empty_line, chunk) or re.search(rb"(?:\n|\r(?!\n))" + empty_line, chunk)
        )

    def _split_irregular(
        self, chunk: bytes, positions: dict[str, int], queries: bool
    ) -> tuple[Block, bool]:
        """The chunk's rows, and whether its end was put back for being inside a quoted cell."""
        lines, first = self._lines, self._lines.number
        rows: list[Record] = []
        rest = b""
        try:
            for line, cells in records(chunk, self._layout.delimiter):
                rows += self._admit(Record(first + line, cells), queries)
            lines.number += len(chunk.splitlines())
        except BrokenQuote as broken:
            lines.number += broken.line
            rest = "".join(islice(split(chunk), broken.line, None)).encode()
            if not broken.still_open or lines.exhausted or len(rest) > LONGEST_LINE:
                self._check_widths(rows)
                raise DataError(
                    f"{lines.name}, line {lines.number}: a quote is not closed at the end of its "
                    'cell.\nClose it, and write any quote inside a quoted cell twice ("").'
                ) from None
            lines.put_back(rest)
        return self._block(rows, positions), bool(rest)

    def _admit(self, record: Record, queries: bool) -> list[Record]:
        """The rows that this record shows to be data."""
        cells = record.cells
        filled = len(cells) - cells.count("")
        if not filled and len(cells) <= 1 < self._needed:
            self._skipped["empty row"] += 1
        elif self._is_header(cells):
            # Joined files bring their titles along.
            titles = [row for row in self._held if _is_title(row.cells)]
            self._held = [row for row in self._held if not _is_title(row.cells)]
            self._skipped.update(["title line"] * len(titles) + ["repeated header"])
            return self._release(queries, at_end=True)
        elif len(self._held) < 100_000 and (
            not filled or (self._needed > 1 and (filled == 1 or cells[0].startswith("#")))
        ):
            self._held.append(record)
        else:
            return [*self._release(queries, at_end=False), record] if self._held else [record]
        return []

    def _release(self, queries: bool, *, at_end: bool) -> list[Record]:
        """The held rows, less the empty ones that do not stand for a query."""
        held, self._held = self._held, []
        rows = list(held) if queries else [row for row in held if any(row.cells)]
        while at_end and rows and not any(rows[-1].cells):
            rows.pop()
        self._skipped.update(["empty row"] * (len(held) - len(rows)))
        blank = [""] * self._needed
        return [row if any(row.cells) else row._replace(cells=blank) for row in rows]

    def _is_header(self, cells: list[str]) -> bool:
        return (
            bool(self._header)
            and any(cell.strip(_PADDING).lower() == self._header[0] for cell in cells[:2])
            and _comparable(cells) == self._header
        )

    def _block(self, rows: list[Record], positions: dict[str, int]) -> Block:
        self._check_widths(rows)
        columns = list(zip(*(row.cells for row in rows), strict=False)) or [()] * self._needed
        cells = {name: pa.array(columns[at], pa.string()) for name, at in positions.items()}
        return Block(cells, array("q", [row.line for row in rows]))

    def _check_widths(self, rows: list[Record]) -> None:
        needed, dropped = self._needed, [at for at in self._dropped if at < self._needed]
        ragged = [
            row
            for row in rows
            if len(row.cells) < needed
            or any(row.cells[needed:])
            or (dropped and any(row.cells[at] for at in dropped))
        ]
        if not ragged:
            return
        faults = [f"line {row.line}: {self._fault(row.cells)}" for row in ragged[:_FEW]]
        more = f"\n  and {len(ragged) - _FEW:,} more" if len(ragged) > _FEW else ""
        raise DataError(
            f"{self._lines.name}, " + "\n  also ".join(faults) + f"{more}\n"
            "Give each row one cell for each column, in quotes if it holds the delimiter "
            f"({self._layout.delimiter!r}). If the table itself was misjudged, "
            "pass --delimiter or --skip-rows."
        )

    def _fault(self, cells: list[str]) -> str:
        count = len(cells) if len(cells) < self._needed else max(extent(cells), self._needed)
        if count == self._needed:
            return "a cell is in a column that has no name and is empty in the rows above."
        return f"{counted(count, 'cell')}, but the table has {counted(self._needed, 'column')}."


def _comparable(header: list[str]) -> list[str]:
    return [name for cell in header if (name := cell.strip(_PADDING).lower())]


def _is_title(cells: list[str]) -> bool:
    return bool(cells) and bool(re.match(r"#|.*[^\W\d]", cells[0]))


def _is_well_quoted(chunk: bytes, delimiter: str) -> bool:
    """Whether each quoted cell starts at its delimiter, ends at the next, and is on one line."""
    end = rf"\x{ord(delimiter):02x}\r\n"
    cell = rf'"(?:[^"\r\n]|"")*"| *(?:[^ "{end}][^{end}]*)?'
    return bool(matches(pa.array([chunk], pa.binary()), f"(?:(?:{cell})[{end}])*")[0])
