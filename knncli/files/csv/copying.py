"""Copies delimited text with some cells replaced, and every other character as it was."""

import codecs
import re
from collections.abc import Mapping, Sequence
from typing import BinaryIO

from knncli.errors import DataError
from knncli.files.csv.delimited import DelimitedReader
from knncli.wording import quoted

_LINE_END = re.compile(r"\r\n?|\n")

# By column: the lines on which some rows start, and the text for each one's cell.
Replacements = Mapping[str, tuple[Sequence[int], Sequence[str]]]


class Copier:
    """It must be made before the reader gives the blocks whose cells are to be replaced."""

    def __init__(self, reader: DelimitedReader, stream: BinaryIO) -> None:
        self._reader, self._stream, self._lines = reader, stream, reader.transcribe()
        self._encoder = codecs.getincrementalencoder(self._lines.encoding)()
        # What has been read from the start of a line on, that line's number, and how much is out.
        self._text, self._line, self._written = "", 1, 0
        escape = reader.options.escape
        self._escape = "" if escape in (None, reader.delimiter, " ") else str(escape)
        delimiter, mark = re.escape(reader.delimiter), re.escape(self._escape)
        escaped = f'{mark}["{mark}{delimiter}]|' * bool(mark)
        self._cell = rf'(?:"(?:{escaped}""|[^"])*+")?+(?:{escaped}[^{delimiter}\r\n])*+'

    def write(self, last_line: int, replacements: Replacements) -> None:
        """Up to the end of the line on which the last row so far starts."""
        text = self._text + self._lines.transcribed()
        starts = [0, *(end.end() for end in _LINE_END.finditer(text)), len(text)]
        changes, positions = [], self._reader.positions(replacements)
        for name, (lines, cells) in replacements.items():
            before = f"(?: *+{self._cell}{re.escape(self._reader.delimiter)})"
            pattern = re.compile(f"\ufeff?{before}{{{positions[name]}}} *+({self._cell})")
            for line, cell in zip(lines, cells, strict=True):
                found = pattern.match(text, starts[line - self._line])
                assert found
                changes.append((*found.span(1), self._quoted(cell)))
        pieces, done = list[str](), self._written
        for start, stop, cell in sorted(changes):
            pieces += text[done:start], cell
            done = stop
        start, stop = starts[last_line - self._line :][:2]
        self._send("".join([*pieces, text[done:stop]]))
        self._text, self._line, self._written = text[start:], last_line, max(done, stop) - start

    def finish(self) -> None:
        self._send(self._text[self._written :] + self._lines.transcribed())

    def _quoted(self, cell: str) -> str:
        if self._escape:
            cell = cell.replace(self._escape, 2 * self._escape)
        if any(special in cell for special in ('"', "\r", "\n", self._reader.delimiter)):
            return '"' + cell.replace('"', (self._escape or '"') + '"') + '"'
        return cell

    def _send(self, text: str) -> None:
        try:
            self._stream.write(self._encoder.encode(text))
        except UnicodeEncodeError as error:
            raise DataError(
                f"A filled cell holds {quoted(error.object[error.start])}, which the encoding of "
                f"{self._reader.name} lacks.\nSave that file as UTF-8."
            ) from None
        self._stream.flush()
