"""A sheet of a workbook as blocks of cells. Its table is found as if it were saved as text."""

import csv
import io
from collections.abc import Collection, Container, Iterator
from dataclasses import replace
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from knncli import notes
from knncli.cells.source import Block
from knncli.errors import DataError
from knncli.files.csv.delimited import DelimitedReader
from knncli.files.csv.lines import Lines
from knncli.files.values import as_column, written
from knncli.names import Names
from knncli.settings import InputOptions
from knncli.wording import listed, quoted


class WorkbookReader(DelimitedReader):
    def __init__(
        self, content: bytes, name: str, options: InputOptions, expected: Collection[str]
    ) -> None:
        try:
            book = CalamineWorkbook.from_filelike(io.BytesIO(content))
            chosen = _sheet_name(book, name, options.sheet, bool(expected))
            sheet = book.get_sheet_by_name(chosen, load_merged_cells=False)
            above: list[list[Any]] = [[]] * (sheet.start or (0, 0))[0]
            self._values = above + sheet.to_python()
        except CalamineError as error:
            raise DataError(
                f"cannot read {name} as a workbook: {error}.\n"
                "Save it again, without a password. If it is really text, end its name in .csv."
            ) from error
        text = io.StringIO()
        # With no line break inside a cell, each line's number is its row's.
        csv.writer(text).writerows(
            [" ".join(written(value).splitlines()) for value in row] for row in self._values
        )
        lines = Lines(io.BytesIO(text.getvalue().encode()), name, "utf-8", gzip=False, unit="row")
        super().__init__(lines, replace(options, delimiter=",", escape=None), expected)

    def blocks(
        self, names: Collection[str], floats: Container[str], *, queries: bool
    ) -> Iterator[Block]:
        """One block, so that each column has one type."""
        numbers = [n for block in super().blocks((), (), queries=queries) for n in block.lines]
        if rows := [self._values[number - 1] for number in numbers]:
            cells = {
                name: as_column(
                    [row[at] if row else "" for row in rows], self.options.for_column(name).mark
                )
                for name, at in self.positions(names).items()
            }
            yield Block(cells, numbers)


def _sheet_name(book: CalamineWorkbook, file: str, wanted: str | None, is_query: bool) -> str:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if not names:
        raise DataError(f"{file} has no sheet of cells.")
    if wanted is not None and (found := Names(names, file).find(wanted)):
        return found
    # The option may be meant for the training file.
    if wanted is not None and not (is_query and len(names) == 1):
        raise DataError(
            f"{file} has no sheet {quoted(wanted)}.\n"
            f"Pass one of these to --sheet: {listed(map(quoted, names), 40)}."
        )
    first = next((s.name for s in sheets if s.visible == SheetVisibleEnum.Visible), names[0])
    if others := [quoted(name) for name in names if name != first]:
        notes.note(f"{file}: read the sheet {quoted(first)}; --sheet can name {listed(others)}")
    elif wanted is not None:
        notes.note(f"{file}: read its only sheet, {quoted(first)}")
    return first
