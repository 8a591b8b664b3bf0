"""Text whose quotes are in order, so that Arrow splits it as the csv module would."""

import codecs
import re
from array import array
from collections.abc import Sequence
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
    unfinished: bytes = b""  # a last row that ends inside a quoted cell
    # Where cells hold line breaks: the offset at which each row ends, and the lines up to there.
    ends: Ints | None = None
    line_counts: Ints | None = None

    def lines(self, first: int, rows: int) -> tuple[Sequence[int], int]:
        """The line on which each row starts, and the one after them all."""
        if self.line_counts is None:
            return range(first, first + rows), first + rows
        starts = array("q", (first + np.append(0, self.line_counts)).astype(np.int64).tobytes())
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


def regular_rows(chunk: bytes, delimiter: str, escape: str | None) -> RegularRows | None:
    """None unless each quoted cell starts at its delimiter and ends at the next."""
    if not delimiter.isascii() or (escape and escape.encode() in chunk):
        return None
    end = rf"\x{ord(delimiter):02x}\r\n"
    on_one_line = rf'"(?:[^"\r\n]|"")*"| *(?:[^ "{end}][^{end}]*)?'
    if b'"' not in chunk or contains(chunk, f"^(?:(?:{on_one_line})[{end}])*$"):
        return RegularRows(chunk)
    # With no quote outside a quoted cell, a line break is inside one after an odd number of them.
    inside = '"(?:[^"]|"")*'
    if not contains(chunk, f'^(?:(?:{inside}"|[^"{end}]*)[{end}])*(?:{inside})?$'):
        return None
    characters = np.frombuffer(chunk, np.uint8)
    if b"\r" in chunk and contains(chunk, r"\r(?:[^\n]|$)"):
        return None
    marks = np.flatnonzero((characters == ord("\n")) | (characters == ord('"')))
    is_quote = characters[marks] == ord('"')
    lines = np.flatnonzero(~np.logical_xor.accumulate(is_quote)[~is_quote])
    if not len(lines):
        return None
    ends = marks[~is_quote][lines] + 1
    return RegularRows(chunk[: ends[-1]], chunk[ends[-1] :], ends, lines + 1)


def contains(chunk: bytes, pattern: str) -> bool:
    """A search by RE2, which is many times faster than `re` over megabytes."""
    return bool(pc.match_substring_regex(pa.scalar(chunk), pattern).as_py())
