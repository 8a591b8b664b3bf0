"""Where the table is in a text file: its delimiter, header and columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, dropwhile, groupby, islice, pairwise

from knncli import notes
from knncli.cells.source import check_width, distinct, unnamed
from knncli.cells.subheader import SAMPLE_ROWS, Cells, is_subheader, is_value, note_subheader
from knncli.errors import DataError
from knncli.files.csv.header import (
    continues_header,
    count_known,
    first_record,
    header_rows,
    is_series,
    joined_names,
    looks_like_data,
)
from knncli.files.csv.lines import Lines, length_of_lines, split, start_of_last_lines
from knncli.files.csv.records import BrokenQuote, Record, extent, records
from knncli.files.csv.remarks import Remarks, first_rows
from knncli.settings import InputOptions, Settings
from knncli.wording import counted, listed, quoted

# In order of preference: commas also occur inside numbers and sentences.
_DELIMITERS = "\t;|,"
_SAMPLE_BYTES = 1 << 17
_MOST_TITLES = 20  # that an open pipe is waited on for


@dataclass(frozen=True)
class Layout:
    delimiter: str
    headers: list[Cells]  # the rows of names and units, as written
    positions: dict[str, int]  # of the columns that are kept
    width: int  # the cells in a typical row, with any empty ones at its end
    titles: int  # the lines of text above the table
    first_line: int  # of the data
    remarks: Remarks
    first_row: Cells | None  # if there is no header

    @cached_property
    def dropped(self) -> set[int]:
        """The positions that must stay empty."""
        return set(range(self.width)) - set(self.positions.values())


def find_layout(lines: Lines, options: InputOptions, expected: Collection[str]) -> Layout:
    """Look at the first lines, and leave them to be taken again."""
    lines.skip(options.skip_rows)
    lines.skip_blank()
    chunk = lines.peek_until(partial(_shows_a_query, options, expected), _SAMPLE_BYTES)
    head, escape = _head(chunk), options.escape
    if options.skip_footer and not expected and len(head) == len(chunk):
        head = head[: start_of_last_lines(head, options.skip_footer, options.delimiter or ",")]
    delimiter = options.delimiter or _delimiter(head, escape, no_header=options.no_header)
    sample = list(records(head, delimiter, escape, lines.number, strict=False))
    for record in sample:
        check_width(len(record.cells), lines.place(record.line))
    first, is_header = _first_record(sample, lines, options, expected)
    header, top = _header(sample, first, lines, options, expected) if is_header else ([], [])
    first = top[0] if top else first
    below = sample[sample.index(top[-1]) + 1 if top else sample.index(first) :]
    rows = first_rows(below)
    start = below[0].line if below else top[-1].last_line + 1
    above = head[: length_of_lines(head, start - lines.number)]
    if b'\\"' in above or any(r.last_line > r.line for r in sample if r.line < start):
        _check_quotes(above, delimiter, escape, lines)

    headers = [record.cells for record in top]
    if header and len(top) == 1:
        _check_is_header(header, rows, lines.place(first.line), expected)
    if _has_row_names(header, rows):
        # If the training file had no row names, stray delimiters may be the cause.
        say = notes.warn if expected and unnamed(0) not in expected else notes.note
        say(f"{lines.name}: the header is one name short, so each row starts with its name")
        header = ["", *header]
        headers[0] = ["", *headers[0]]
    if titles := sum(any(record.cells) for record in sample[: sample.index(first)]):
        notes.note(f"{lines.name}: skipped {counted(titles, lines.unit)} above the table")

    cells = header or first.cells
    if header:
        names = [unicodedata.normalize("NFC", n) or unnamed(at) for at, n in enumerate(header)]
        blank = {position for position, name in enumerate(header) if not name}
    else:
        names = [str(position + 1) for position in range(len(cells))]
        blank = set(range(max(map(extent, [cells, *rows])), len(cells)))
    names = distinct(names, lines.name)
    blank = {position for position in blank if names[position] not in expected}
    everything = records(chunk, delimiter, escape, lines.number, strict=False)
    data = (record.cells for record in everything if record.line >= start)
    if empty := _stay_empty(blank, chain(rows, data)):
        notes.note(f"{lines.name}: skipped {counted(len(empty), 'empty unnamed column')}")

    positions = {name: position for position, name in enumerate(names) if position not in empty}
    needed = max(positions.values()) + 1
    width = max(Counter(map(len, rows or [cells])).most_common(1)[0][0], needed)
    first_row = None if header else cells[:needed]
    remarks = Remarks(rows, needed)
    return Layout(delimiter, headers, positions, width, titles, start, remarks, first_row)


def _shows_a_query(options: InputOptions, expected: Collection[str], text: bytes) -> bool:
    """Whether a pipe's first lines reach past any titles and the header."""
    delimiter = options.delimiter or _delimiter(
        _head(text), options.escape, no_header=options.no_header
    )
    rows = [r.cells for r in records(text, delimiter, options.escape, strict=False) if any(r.cells)]
    header = next((at for at, cells in enumerate(rows) if count_known(cells, expected)), None)
    if header is None:
        # A title or a detail of an export has few cells, and a query or a wrong header has many.
        filled, columns = list(filter(None, rows[0] if rows else [])), len(expected) - 1
        is_wide = len(filled) > 1 and len(rows[0]) >= columns
        has_values = sum(map(is_value, filled)) >= min(columns, 2)
        return bool(rows) and (
            options.no_header or is_wide or has_values or len(rows) > _MOST_TITLES
        )
    below = rows[header + (options.header_rows or 1) :]
    may_be_units = len(below) == 1 and is_subheader(below[0], [["0"] * len(below[0])], queries=True)
    return bool(below) and not may_be_units


def _first_record(
    sample: list[Record], lines: Lines, options: InputOptions, expected: Collection[str]
) -> tuple[Record, bool]:
    """The table's first record, and whether it is a header."""
    first = first_record(sample, no_header=options.no_header)
    if first is None:
        skips = {"--skip-rows": options.skip_rows, "--skip-footer": options.skip_footer}
        given = " and ".join(f"{flag} {count}" for flag, count in skips.items() if count)
        raise DataError(f"{lines.name} is empty{given and ' after '}{given}.")
    _check_is_text(first.cells, lines.place(first.line), lines.encoding)
    if options.no_header:  # It may be meant for another file of the run.
        target = [options.target or ""] if isinstance(options, Settings) else []
        names = [name for name in expected or target if name and not name.isdecimal()]
        return first, bool(count_known(first.cells, names))
    if not expected or count_known(first.cells, expected):
        return first, True
    rows = [record.cells for record in sample[1:] if any(record.cells)]
    stacked = header_rows(sample, first, options.header_rows or 1)
    is_known = count_known(joined_names([record.cells for record in stacked]), expected)
    # Whether a line without a known name is a query is for the training table to say.
    return first, bool(is_known) or first is not sample[0] or is_series(first.cells, rows)


def _header(
    sample: list[Record],
    first: Record,
    lines: Lines,
    options: InputOptions,
    expected: Collection[str],
) -> tuple[Cells, list[Record]]:
    """The names, and the rows that they and any units take up."""
    if options.header_rows and options.header_rows > 1:
        top = header_rows(sample, first, options.header_rows)
        names = joined_names([record.cells for record in top])
        # The option may be meant for the training file, and the queries have a plain header.
        if not expected or count_known(names, expected) > count_known(first.cells, expected):
            notes.note(f"{lines.name}: joined {counted(len(top), 'row')} into the names")
            return names, top
    below = list(dropwhile(lambda record: not any(record.cells), sample[sample.index(first) + 1 :]))
    if not below or options.header_rows == 1:
        return first.cells, [first]
    # Joined files repeat the second row under each header.
    again = {row.line for above, row in pairwise(below) if above.cells == first.cells}
    second, rows = below[0], first_rows([row for row in below[1:] if row.line not in again])
    if not expected and continues_header(first.cells, second.cells, rows):
        raise DataError(
            f"{lines.place(second.line)}: the names seem to go on in this row "
            f"({listed(map(quoted, filter(None, second.cells)), 4)}).\n"
            "Pass --header-rows 2 to join the two rows, or --header-rows 1 if this one is data."
        )
    is_as_wide = extent(second.cells) <= len(first.cells) <= len(second.cells)
    if is_as_wide and is_subheader(second.cells, rows, queries=bool(expected)):
        note_subheader(lines.name, second.cells)
        return first.cells, [first, second]
    return first.cells, [first]


def _head(chunk: bytes) -> bytes:
    """Enough lines to judge by: fewer if they are long, and more if many are comments."""
    head, rows, size = [], 0, 0
    for line in islice(split(chunk), 100 * SAMPLE_ROWS):
        head.append(line)
        rows += bool(line.strip(" \r\n" + _DELIMITERS)) and not line.startswith("#")
        size += len(line)
        if rows >= SAMPLE_ROWS or (rows >= 10 and size > _SAMPLE_BYTES):
            break
    return "".join(head).encode()


def _delimiter(head: bytes, escape: str | None, *, no_header: bool) -> str:
    """The delimiter that splits the longest run of lines, and then most evenly."""
    lines = [line for line in head.splitlines() if line.strip()]
    is_one_column = len(lines) > 1 and not re.search(rb"[\t;|,]", lines[0]) and not no_header
    if is_one_column and all(re.fullmatch(rb"-?[\d.]+(,\d+)?", line) for line in lines[1:]):
        return ";" if b"," in head else ","  # a name above numbers with decimal commas

    def merit(delimiter: str) -> tuple[int, int]:
        if delimiter.encode() not in head:
            return 0, 0
        rows = [r.cells for r in records(head, delimiter, escape, strict=False) if any(r.cells)]
        widths = [len(row) for row in [r for r in rows if not r[0].startswith("#")] or rows]
        runs = [len(list(run)) for splits, run in groupby(widths, lambda n: n > 1) if splits]
        if not runs or (widths[0] == 1 and (sum(runs) < 2 or 4 * sum(runs) < len(widths))):
            return 0, 0
        return max(runs), max(Counter(width for width in widths if width > 1).values())

    merits = {delimiter: merit(delimiter) for delimiter in _DELIMITERS}
    best = max(merits, key=merits.__getitem__)
    return best if any(merits[best]) else ","


def _check_is_text(cells: Cells, place: str, encoding: str) -> None:
    if any("\0" in cell for cell in cells):
        wider = "If it is UTF-32, pass --encoding utf-32."
        advice = "If it is UTF-16, pass --encoding utf-16, or without a byte-order mark, utf-16-le."
        raise DataError(
            f"{place}: there are NUL bytes, so this is not CSV in the encoding used.\n"
            + {"utf-16": wider, "utf-32": "Save it as CSV."}.get(encoding[:6], advice)
        )


def _check_is_header(
    header: Cells, rows: list[Cells], place: str, expected: Collection[str]
) -> None:
    if looks_like_data(header, rows, expected):
        advice = (
            "If the file has no header, pass --no-header, and the columns are named 1, 2, ... "
            "If these are names, put a letter before them."
        )
        raise DataError(
            f"{place}: the header looks like data ({listed(map(quoted, header), 4)}).\n"
            + ("Put the training table's names above the queries." if expected else advice)
        )


def _check_quotes(top: bytes, delimiter: str, escape: str | None, lines: Lines) -> None:
    """A title or name may hold a line break, but not by swallowing the rows below it."""
    try:
        list(records(top, delimiter, escape, lines.number))
    except BrokenQuote as broken:
        raise broken.error(lines.name) from None


def _has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """Whether, as R writes it, every row starts with a distinct name that the header omits."""
    rows = [row for row in rows if row != header]
    return (
        bool(header)
        and all(len(row) == len(header) + 1 for row in rows)
        and any(row[-1] for row in rows)  # or else it is a trailing delimiter
        and len({row[0] for row in rows}) == len(rows)
    )


def _stay_empty(positions: set[int], rows: Iterator[list[str]]) -> set[int]:
    while positions and (row := next(rows, None)) is not None:
        positions = {at for at in positions if at >= len(row) or not row[at]}
    return positions
