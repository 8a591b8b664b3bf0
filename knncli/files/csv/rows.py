"""Telling rows of data from what else turns up below the header."""

import re
from collections import Counter

from knncli import notes
from knncli.cells.source import itemized
from knncli.errors import DataError
from knncli.files.csv.layout import Layout
from knncli.files.csv.lines import Lines
from knncli.files.csv.records import ESCAPE_ADVICE, Record, extent
from knncli.wording import counted

PADDING = ' \t"\ufeff'  # a joined file's header may bring its byte-order mark
_MOST_HELD = 1000
_MOST_NOTES = 100


class RowFilter:
    """Drops empty rows, remarks, and repeated headers with their titles. Refuses ragged rows."""

    def __init__(self, lines: Lines, layout: Layout, *, queries: bool) -> None:
        self.header, *self._subheaders = [*map(_comparable, layout.headers)] or [[]]
        self.skipped: Counter[str] = Counter()
        self.last_line = 0  # of the rows that were held
        self._name, self._unit = lines.name, lines.unit
        self._layout, self._remarks, self._queries = layout, layout.remarks, queries
        self._needed = layout.remarks.needed
        self._empty = [""] * self._needed
        self._held: list[Record] = []  # rows whose fate depends on what follows them
        self._gap: int | None = None  # the first empty row since the last one of data
        self._to_repeat: list[list[str]] = []  # the rest of a repeated header
        self._first_overlong: int | None = None

    @property
    def is_settled(self) -> bool:
        """Whether the next row's fate is independent of those so far."""
        return not (self._held or self._gap or self._to_repeat)

    def may_skip_blank_lines(self, last: list[str]) -> bool:
        """Above a row with these cells. One may begin a closing block, or be a query."""
        is_data = not (self._remarks.may_be_note(last) or self._is_title(last))
        return is_data and not (self._queries and self._needed == 1)

    def admit(self, record: Record) -> list[Record]:
        """The rows that this record shows to be data."""
        cells = record.cells
        if not any(cells):
            self._gap = self._gap or record.line
            if self._queries and (len(cells) > 1 or self._needed == 1):
                self._held.append(record._replace(cells=self._empty))
            else:
                self.skipped["empty row"] += record.rows
            return []
        if self._to_repeat and self._to_repeat.pop(0) == _comparable(cells):
            return []
        if self._is_header(cells):
            self._drop_titles()
            self.skipped["repeated header"] += 1
            self._to_repeat = self._subheaders.copy()
            return self.end_table()
        is_doubtful = (
            self._is_title(cells)
            or self._remarks.is_ragged(cells)
            or (self._gap and self._remarks.may_be_note(cells))
        )
        if not is_doubtful and not self._held:
            self._gap = None
            return [record]
        self._held.append(record)
        self.last_line = record.last_line
        return [] if is_doubtful and len(self._held) < _MOST_HELD else self._release()

    def without_waiting(self) -> list[Record]:
        """The held rows, if the last is a query or a fault whatever follows it on an open pipe."""
        if not self._held or not any(cells := self._held[-1].cells):
            return []
        remarks, may_be_title = self._remarks, self._is_title(cells)
        if remarks.is_ragged(cells):
            is_open = may_be_title or bool(self._gap and remarks.may_be_note(cells))
        else:
            is_open = bool(self._gap and remarks.is_note(cells))
            is_open |= may_be_title and bool(self._layout.titles) and not any(cells[1:])
        return [] if is_open or remarks.is_comment(cells) else self._release()

    def end_table(self) -> list[Record]:
        """The held rows, less a closing block and the empty ones that no query follows."""
        self._drop_comments()
        gap, remarks = self._gap or 0, self._remarks
        closing = [row for row in self._held if row.line > gap and any(row.cells)]
        if (
            gap > self._layout.first_line
            and len(closing) <= _MOST_NOTES
            and all(remarks.may_be_note(row.cells) for row in closing)
            and any(remarks.is_note(row.cells) for row in closing)
        ):
            self._drop(closing, f"closing {self._unit}")
        while self._held and not any(self._held[-1].cells):
            self.skipped["empty row"] += self._held.pop().rows
        return self._release()

    def check(self, rows: list[Record], last_line: int | None = None) -> None:
        """`last_line` is the file's, if these rows end it."""
        layout = self._layout
        suspects = [row for row in rows if len(row.cells) != self._needed or layout.dropped]
        if faults := [(row, fault) for row in suspects if (fault := self._fault(row.cells))]:
            lines = (f"{self._unit} {row.line}: {fault}" for row, fault in faults)
            raise DataError(
                f"{self._name}, {itemized(lines, len(faults))}\n"
                + self._advice(faults[0][0], last_line)
            )
        usual = max(layout.width, *map(len, layout.headers), 0)
        overlong = (row.line for row in suspects if len(row.cells) > usual)
        self._first_overlong = self._first_overlong or next(overlong, None)

    def report(self) -> None:
        if self.skipped:
            skipped = ", ".join(counted(count, noun) for noun, count in self.skipped.items())
            notes.note(f"{self._name}: skipped {skipped}")
        if self._first_overlong:
            notes.warn(
                f"{self._name}, line {self._first_overlong}: unlike most rows, this one ends in "
                "an extra delimiter. Check that its cells have not shifted."
            )

    def _advice(self, row: Record, last_line: int | None) -> str:
        if any(cell.endswith("\\") for cell in row.cells):
            return ESCAPE_ADVICE
        advice = (
            "Give each row one cell for each column, in quotes if it holds the delimiter "
            f"({self._layout.delimiter!r}). "
        )
        if last_line is None or row.line == self._layout.first_line:
            return advice + "If the table itself was misjudged, pass --delimiter or --skip-rows."
        # For the queries' sake, the option would take rows from the training file.
        fix = "delete it" if self._queries else f"pass --skip-footer {last_line - row.line + 1}"
        return advice + f"The file may have been cut off. If its end is no data, {fix}."

    def _release(self) -> list[Record]:
        self._drop_comments()
        rows, self._held, self._gap = self._held, [], None
        return [Record(row.line + at, row.cells) for row in rows for at in range(row.rows)]

    def _drop(self, rows: list[Record], noun: str) -> None:
        if lines := {row.line for row in rows}:
            self._held = [row for row in self._held if row.line not in lines]
            self.skipped[noun] += len(lines)

    def _drop_comments(self) -> None:
        self._drop([row for row in self._held if self._remarks.is_comment(row.cells)], "comment")

    def _drop_titles(self) -> None:
        """A title padded with delimiters could be data, so only as many go as the top had."""
        titles = [row for row in reversed(self._held) if self._is_title(row.cells)]
        short = [row for row in titles if len(row.cells) < self._needed]
        self._drop(titles[: self._layout.titles] + short, "title line")

    def _fault(self, cells: list[str]) -> str | None:
        needed = self._needed
        if self._remarks.is_ragged(cells):
            count = len(cells) if len(cells) < needed else extent(cells)
            return f"{counted(count, 'cell')}, but the table has {counted(needed, 'column')}."
        if any(cells[position] for position in self._layout.dropped if position < needed):
            return "a cell is in a column that has no name and is empty in the rows above."
        return None

    def _is_header(self, cells: list[str]) -> bool:
        first = next(filter(None, cells)).strip(PADDING).lower()
        may_be = bool(self.header) and first in ("", self.header[0])
        return may_be and _comparable(cells) == self.header

    def _is_title(self, cells: list[str]) -> bool:
        is_alone = self._needed > 1 and not any(cells[1:])
        return cells[0].startswith("#") or (is_alone and bool(re.search(r"[^\W\d]", cells[0])))


def _comparable(header: list[str]) -> list[str]:
    return [name for cell in header if (name := cell.strip(PADDING).lower())]
