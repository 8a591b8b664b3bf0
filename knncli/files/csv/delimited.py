"""Delimited text as blocks of cells.

Arrow splits text that is nothing but well-formed rows. It cannot say what line it is on, and it
passes over broken quotes, so any other stretch goes row by row through the csv module.
"""

from array import array
from collections.abc import Collection, Container, Iterator
from contextlib import suppress
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from knncli import notes
from knncli.cells.source import Block, Source
from knncli.cells.spelling.numbers import COMMA, POINT
from knncli.cells.subheader import is_value
from knncli.cells.text import joined, missing_spellings
from knncli.engine import workers
from knncli.files.csv.layout import find_layout
from knncli.files.csv.lines import (
    CHUNK_BYTES,
    LONGEST_LINE,
    Lines,
    count_lines,
    last_line_end,
    length_of_lines,
    start_of_last_lines,
)
from knncli.files.csv.records import BrokenQuote, Record, records
from knncli.files.csv.regular import RegularRows, contains, regular_rows
from knncli.files.csv.rows import PADDING, RowFilter
from knncli.settings import InputOptions
from knncli.wording import counted

_STRETCH_BYTES = 1 << 18
_BLOCK_BYTES = 1 << 20
# Arrow indexes the missing words anew for each column, in 30 kB. Wider tables are read as text.
_MOST_FLOATS = 1000


class DelimitedReader(Source):
    has_header_line = True

    def __init__(self, lines: Lines, options: InputOptions, expected: Collection[str]) -> None:
        self._lines, self._missing = lines, missing_spellings(options.na)
        self._threads = options.threads or workers.usable_cores()
        self._layout = layout = find_layout(lines, options, expected)
        self.columns, self.first_row = list(layout.positions), layout.first_row
        self.name, self.unit, self.options = lines.name, lines.unit, options
        self.decimal = COMMA if layout.delimiter == ";" else POINT
        # The column in which a repeated header or an empty row is sure to show.
        named = (at for header in layout.headers for at, name in enumerate(header) if name)
        self._sentinel = next(named, 0)
        self.delimiter, self._is_unread, self._transcribe = layout.delimiter, True, False

    def fraction_read(self) -> float | None:
        return self._lines.fraction_read()

    def transcribe(self) -> Lines:
        """Has the text of the blocks to come kept, with all that is above and between them."""
        self._transcribe = True
        return self._lines

    def blocks(
        self, names: Collection[str], floats: Container[str], *, queries: bool
    ) -> Iterator[Block]:
        lines, is_first_pass, self._is_unread = self._lines, self._is_unread, False
        if queries and is_first_pass:
            lines.forget(transcribe=self._transcribe)
        else:
            lines.rewind(transcribe=self._transcribe)
        lines.skip(self._layout.first_line - lines.number)
        self._wanted = self.positions(names)
        self._rows = RowFilter(lines, self._layout, queries=queries)
        unfinished, footer = b"", self.options.skip_footer
        # A short first block shows which columns can be read as numbers, which is far quicker.
        short = 0 if footer or queries or len(names) > _MOST_FLOATS else _STRETCH_BYTES
        while chunk := lines.take(more=bool(unfinished or footer)):
            is_last = lines.exhausted
            if cut := len(chunk) > 4 * short and last_line_end(chunk[:short]):
                lines.put_back(chunk[cut:])
                chunk, is_last = chunk[:cut], False
            short = 0
            if footer and not (chunk := self._less_footer(chunk, queries=queries)):
                continue
            found = self._split_regular(chunk, floats, is_last=is_last)
            block, unfinished = found or self._split_in_stretches(chunk, is_last=is_last)
            lines.put_back(unfinished)
            if block.lines:
                yield block
            if lines.is_live and (rows := self._rows.without_waiting()):
                yield self._block(rows)
        if rows := self._rows.end_table():
            last_line = lines.number + footer - 1 if footer else self._rows.last_line
            yield self._block(rows, last_line)
        if is_first_pass:
            self._rows.report()

    def positions(self, names: Collection[str]) -> dict[str, int]:
        """By `columns` as they now are: queries without a header are given the training names."""
        positions = dict(zip(self.columns, self._layout.positions.values(), strict=True))
        return {name: positions[name] for name in names}

    def _less_footer(self, chunk: bytes, *, queries: bool) -> bytes:
        """Any chunk's last lines may be the file's, so they wait for the next one."""
        count, delimiter = self.options.skip_footer, self._layout.delimiter
        cut = start_of_last_lines(chunk, count, delimiter)
        if not self._lines.exhausted:
            self._lines.put_back(chunk[cut:])
            return chunk[:cut]
        if queries:  # The option may be meant for the training file, so only notes go.
            footer, remarks = chunk[cut:], self._layout.remarks
            found = list(records(footer, delimiter, self.options.escape, strict=False))
            filled = [record for record in found if any(record.cells)]
            rows = [record for record in filled if not remarks.is_note(record.cells)]
            kept = rows[-1].last_line if rows else 0
            if footer.count(b'"') % 2:  # It starts inside a quoted cell.
                kept = count_lines(footer)
            if kept:
                notes.note(
                    f"{self.name}: --skip-footer leaves {counted(len(rows) or 1, 'row')} "
                    "that may be queries"
                )
            cut += length_of_lines(footer, kept)
            count = sum(record.line > kept for record in filled)
        if count:
            self._rows.skipped[f"closing {self.unit}"] += count
        return chunk[:cut]

    def _split_regular(
        self, chunk: bytes, floats: Container[str] = (), *, is_last: bool
    ) -> tuple[Block, bytes] | None:
        """As `_split_in_stretches`, or None unless the chunk is nothing but rows of data."""
        if self._rows.is_settled:
            for rows in regular_rows(chunk, self._layout.delimiter, self.options.escape):
                if not (rows.unfinished and is_last) and (block := self._by_arrow(rows, floats)):
                    return block, rows.unfinished
        return None

    def _by_arrow(self, found: RegularRows, floats: Container[str]) -> Block | None:
        if found.blank_lines and not self._rows.may_skip_blank_lines(self._last_cells(found)):
            return None
        watched = {0, self._sentinel}
        positions = [*self._wanted.values(), *self._layout.dropped, *watched]
        as_text = dict.fromkeys(positions, pa.string())
        numeric = {at for name, at in self._wanted.items() if name in floats}
        if self._rows.header and is_value(self._rows.header[0]):  # A repeated one would pass.
            numeric -= watched
        as_floats = as_text | dict.fromkeys(numeric, pa.float64())
        table = 0 < len(numeric) <= _MOST_FLOATS and self._parse(found, as_floats)
        table = table or self._parse(found, as_text)
        if not table or self._may_have_other_rows(found, table):
            return None
        lines, self._lines.number = found.lines(self._lines.number, table.num_rows)
        cells = {name: table[str(at)].combine_chunks() for name, at in self._wanted.items()}
        if found.blank_lines:
            self._rows.skipped["empty row"] += found.blank_lines
        return Block(cells, lines)

    def _last_cells(self, found: RegularRows) -> list[str]:
        assert found.ends is not None
        last = found.text[found.ends[-2] if len(found.ends) > 1 else 0 :]
        return [*records(last, self._layout.delimiter, self.options.escape)][-1].cells

    def _parse(self, rows: RegularRows, types: dict[int, pa.DataType]) -> pa.Table | None:
        width, chunk = self._layout.width, rows.text
        # Arrow pays for each column of each of its blocks, so a wide table gets larger ones.
        block_size = max(_BLOCK_BYTES, min(width << 13, CHUNK_BYTES // 2 + (1 << 18)))
        texts = list(types.values()).count(pa.string())
        options = (
            csv.ReadOptions(
                column_names=list(map(str, range(width))), block_size=block_size, use_threads=False
            ),
            csv.ParseOptions(
                delimiter=self._layout.delimiter,
                ignore_empty_lines=rows.ends is not None,
                newlines_in_values=rows.ends is not None,
            ),
            csv.ConvertOptions(
                column_types={str(position): type for position, type in types.items()},
                include_columns=list(map(str, types)),
                null_values=self._missing if texts < len(types) else [],  # text has no use for them
                check_utf8=False,
            ),
            _memory_pool(texts * len(chunk)),
        )

        def parse(piece: pa.Buffer) -> pa.Table:
            return csv.read_csv(pa.BufferReader(piece), *options)

        pieces = rows.pieces(max(len(chunk) // self._threads, block_size))
        with suppress(pa.ArrowInvalid):
            return pa.concat_tables(workers.stream(parse, pieces, self._threads))
        return None

    def _may_have_other_rows(self, rows: RegularRows, table: pa.Table) -> bool:
        """Whether there may be a cell outside the columns, a comment, a header, or an empty row."""
        if table["0"].type == pa.string() and any(
            b"#" in joined(part) for part in table["0"].chunks
        ):
            firsts = pc.utf8_ltrim_whitespace(table["0"])
            if pc.any(pc.starts_with(firsts, self._layout.remarks.comment_mark)).as_py():
                return True
        if any(joined(table[str(at)].combine_chunks()).strip() for at in self._layout.dropped):
            return True
        cells, header = table[str(self._sentinel)], self._rows.header
        if cells.type == pa.string():
            cells = pc.utf8_trim(cells, PADDING)
            if header and pc.any(pc.equal(pc.utf8_lower(cells), header[0])).as_py():
                return True
            if pc.min(pc.binary_length(cells)).as_py():
                return False
        elif not cells.null_count:
            return False
        filler = rf'[ \t"\x{ord(self._layout.delimiter):02x}]'
        blank = r"|(?:^|\n)[\r\n]|\r\r" if rows.ends is None else ""
        return contains(rows.text, rf"(?:^|[\r\n]){filler}+[\r\n]{blank}")

    def _split_in_stretches(self, chunk: bytes, *, is_last: bool) -> tuple[Block, bytes]:
        """The chunk's rows, and its end if that must wait for more, as inside a quoted cell."""
        blocks, unfinished, start = [], b"", 0
        while start < len(chunk):
            size = max(_STRETCH_BYTES, 2 * len(unfinished))
            end = start + (last_line_end(chunk[start : start + size]) or len(chunk))
            stretch, start = unfinished + chunk[start:end], end
            ends_file = is_last and end >= len(chunk)
            found = self._split_regular(stretch, is_last=ends_file)
            block, unfinished = found or self._split_by_row(stretch, is_last=ends_file)
            blocks.append(block)
        cells = {name: pa.concat_arrays([b.cells[name] for b in blocks]) for name in self._wanted}
        return Block(cells, array("q", chain.from_iterable(b.lines for b in blocks))), unfinished

    def _split_by_row(self, stretch: bytes, *, is_last: bool) -> tuple[Block, bytes]:
        lines, rows, unfinished = self._lines, [], b""
        try:
            for record in records(
                stretch, self._layout.delimiter, self.options.escape, lines.number
            ):
                rows += self._rows.admit(record)
            lines.number += count_lines(stretch)
        except BrokenQuote as broken:
            unfinished = stretch[length_of_lines(stretch, broken.line - lines.number) :]
            lines.number = broken.line
            if not broken.still_open or is_last or len(unfinished) > LONGEST_LINE:
                self._rows.check(rows)
                raise broken.error(lines.name) from None
        return self._block(rows), unfinished

    def _block(self, rows: list[Record], last_line: int | None = None) -> Block:
        self._rows.check(rows, last_line)
        columns = list(zip(*(row.cells for row in rows), strict=False))
        cells = {
            name: pa.array(columns[position] if rows else [], pa.string())
            for name, position in self._wanted.items()
        }
        return Block(cells, [row.line for row in rows])


def _memory_pool(reserved: int) -> pa.MemoryPool:
    """For each text column, Arrow reserves room for the whole block, and then gives it back.

    glibc fails to reuse that room, so the addresses add up, and a `ulimit -v` counts them.
    mimalloc does reuse it, but takes a gigabyte of addresses to start with.
    """
    if reserved > 1 << 30 and "mimalloc" in pa.supported_memory_backends():
        return pa.mimalloc_memory_pool()
    return pa.default_memory_pool()
