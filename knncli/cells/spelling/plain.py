"""The fast way through a column of nothing but plain numbers, whose text is not kept."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knncli.cells.spelling.numbers import COMMA, POINT, has_fractions, is_code, marked_missing
from knncli.cells.text import blanked, is_missing_word, joined, tidy
from knncli.engine.arrays import Floats

_NUMERALS = b"0123456789.,+-eE"
_PROBE = 64


class PlainNumbers:
    """A column that grows block by block, for as long as its cells are plain numbers."""

    def __init__(self, na: tuple[str, ...], *, may_be_codes: bool) -> None:
        self.mark: str | None = None  # the one mark that the cells hold, taken as the decimal mark
        self.evidence: str | None = None  # the same, once it cannot be a thousands separator
        self._na, self._may_be_codes = na, may_be_codes
        # Joining pieces would double the peak. Room that is never written to takes no memory.
        self._room, self._count = np.empty(0), 0

    def values(self) -> Floats:
        return marked_missing(self._room[: self._count], self._na)

    def ends_in_fractions(self) -> bool:
        return has_fractions(self._room[: self._count][-_PROBE:])

    def extend(self, cells: pa.Array, expected: int) -> bool:
        """Take a block's cells, of about `expected` in all. False if they need a closer look."""
        if not pa.types.is_floating(cells.type):
            cells = cells.cast(pa.string())
            # A cast is slow to fail, since it goes on to the last cell.
            if len(cells) > 10 * _PROBE and self._parse(cells[:_PROBE]) is None:
                return False
            values = self._parse(cells)
        else:
            values = np.asarray(cells)
        if values is None:
            return False
        start, self._count = self._count, self._count + len(values)
        if self._count > len(self._room):
            held, self._room = self._room[:start], np.empty(max(expected, self._count + start // 2))
            self._room[:start] = held
        self._room[start : self._count] = values
        return True

    def _parse(self, text: pa.Array) -> Floats | None:
        characters = joined(text)
        if self._na or characters.translate(None, _NUMERALS) or _has_empty_cell(text):
            text = tidy(text, self._na)
            text = blanked(text, is_missing_word(text))
            characters = joined(text)
        marks = [mark for mark in (POINT, COMMA) if mark.encode() in characters]
        if len({*marks, self.mark} - {None}) > 1:
            return None
        if marks == [COMMA]:
            text = pc.replace_substring(text, COMMA, POINT)
        try:
            values: Floats = np.asarray(text.cast(pa.float64()))
        except pa.ArrowInvalid:
            return None
        if marks:
            self.mark = marks[0]
            if not self.evidence and _has_sure_fraction(text, values):
                self.evidence = self.mark
        elif self._may_be_codes and not self.mark and is_code(text):
            return None
        return values


def _has_empty_cell(text: pa.Array) -> bool:
    return not np.asarray(pc.binary_length(text)).all()


def _has_sure_fraction(text: pa.Array, values: Floats) -> bool:
    """Whether some cell has a point that, unlike the one in 1.234, cannot mark thousands."""
    point = np.asarray(pc.find_substring(text, POINT))
    decimals = np.asarray(pc.binary_length(text)) - point - 1
    size = np.abs(values)
    return bool(((point >= 0) & ((decimals != 3) | (size < 1) | (size >= 1000))).any())
