"""Text whose quotes are in order, so that Arrow splits it as the csv module would."""

import codecs
import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knncli.engine.arrays import Ints

# Arrow drops a byte-order mark from the start of a piece, so none may start with one.
_PIECE_END = re.compile(rb"(?:\r\n?+|\n)(?!\xef\xbb\xbf)")


class RegularRows(NamedTuple):
    text: bytes
    unfinished: bytes = b""  # blank lines, or a last row that ends inside a quoted cell
    # Where rows and lines are not one to one: the offset at which each row ends, and the line on
    # which it starts, from 0. The line after them all comes last.
    ends: Ints | None = None
    first_lines: Ints | None = None
    blank_lines: int = 0

    def lines(self, first: int, rows: int) -> tuple[Sequence[int], int]:
        """The line on which each row starts, and the one after them all."""
        if self.first_lines is None:
            return range(first, first + rows), first + rows
        starts = array("q", (first + self.first_lines).astype(np.int64).tobytes())
        return starts[:-1], starts[-1]

    def pieces(self, size: int) -> list[pa.Buffer]:
        """Runs of whole rows, of about `size` bytes."""
        text, places = self.text, range(size, len(self.text) - size // 2, size)
        if self.ends is None:
            cuts = [end.end() for at in places if (end := _PIECE_END.search(text, at))]
        else:
            cuts = self.ends[np.searchsorted(self.ends, places)].tolist()
            cuts = [at for at in cuts if not text.startswith(codecs.BOM_UTF8, at)]
        bounds = pairwise(sorted({0, *cuts, len(text)}))
        return [pa.py_buffer(text)[start:stop] for start, stop in bounds]


def regular_rows(chunk: bytes, delimiter: str, escape: str | None) -> Iterator[RegularRows]:
    """If each quoted cell starts at its delimiter and ends at the next: ways to see it as rows."""
    if not delimiter.isascii() or (escape and escape.encode() in chunk):
        return
    end, has_quotes = rf"\x{ord(delimiter):02x}\r\n", b'"' in chunk
    on_one_line = rf'"(?:[^"\r\n]|"")*"| *(?:[^ "{end}][^{end}]*)?'
    if is_one_a_line := not has_quotes or contains(chunk, f"^(?:(?:{on_one_line})[{end}])*$"):
        yield RegularRows(chunk)
    inside = '"(?:[^"]|"")*'
    if not has_quotes or contains(chunk, f'^(?:(?:{inside}"|[^"{end}]*)[{end}])*(?:{inside})?$'):
        found = _counted(chunk)
        if found and (found.blank_lines or not is_one_a_line):
            yield found


def _counted(chunk: bytes) -> RegularRows | None:
    """No quote is outside a quoted cell, so a line break is in one after an odd number of them."""
    characters = np.frombuffer(chunk, np.uint8)
    is_end, is_return = characters == ord("\n"), characters == ord("\r")
    is_return[:-1] &= ~is_end[1:]
    marks = np.flatnonzero(is_end | is_return | (characters == ord('"')))
    is_quote = characters[marks] == ord('"')
    last_lines = np.flatnonzero(~np.logical_xor.accumulate(is_quote)[~is_quote])
    bounds, lines = np.append(0, marks[~is_quote][last_lines] + 1), np.append(0, last_lines + 1)
    firsts = characters[bounds[:-1]]
    if not len(rows := np.flatnonzero((firsts != ord("\n")) & (firsts != ord("\r")))):
        return None
    ends, count = bounds[rows + 1], int(rows[-1]) + 1
    first_lines = np.append(lines[rows], lines[count])
    return RegularRows(chunk[: ends[-1]], chunk[ends[-1] :], ends, first_lines, count - len(rows))


def contains(chunk: bytes, pattern: str) -> bool:
    """A search by RE2, which is many times faster than `re` over megabytes."""
    return bool(pc.match_substring_regex(pa.scalar(chunk), pattern).as_py())
