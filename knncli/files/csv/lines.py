"""A file or pipe as chunks of whole lines in UTF-8."""

import codecs
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from gzip import GzipFile
from itertools import islice
from typing import IO

from knncli.errors import DataError
from knncli.files.destinations import named
from knncli.files.streams import arrived, is_rewindable

CHUNK_BYTES = 8 << 20
LONGEST_LINE = 16 << 20
# Seconds of silence after which a pipe's lines are handed on. The first ones settle the layout.
FIRST_PAUSE, PAUSE = 0.05, 0.001

_NOT_TEXT = {
    b"PK\x03\x04": "is a workbook or another zip archive. "
    "Pass a file whose name ends in .xlsx or .ods, or unzip it.",
    b"\xd0\xcf\x11\xe0": "is an Excel workbook. Pass a file whose name ends in .xls.",
    b"\x1f\x8b": "is compressed. Decompress it, or pass a file whose name ends in .gz.",
    b"PAR1\x15": "is a Parquet file. Pass a file whose name ends in .parquet.",
}
# By the names that `codecs` gives them.
_ENCODINGS = {
    "utf-8": "the default",
    "cp1252": 'Excel\'s "CSV"',
    "utf-16": '"Unicode Text"',
    "utf-16-le": "the same with no byte-order mark",
    "cp932": "Japanese",
    "gb18030": "Chinese",
    "cp949": "Korean",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
}


class Lines:
    def __init__(
        self,
        file: IO[bytes],
        name: str,
        encoding: str,
        *,
        gzip: bool,
        unit: str = "line",
        live: bool = False,
    ) -> None:
        """If `live`, a pipe gives the lines that have arrived, and does not wait for a chunk."""
        self.name, self.unit = name, unit
        self._file, self._gzip, self.encoding = file, gzip, codecs.lookup(encoding).name
        self._start = file.tell() if is_rewindable(file) else None
        self.is_live = live and self._start is None and not gzip
        self._copy: IO[bytes] | None = None
        # What has been taken from a pipe, for as long as it may have to be read again.
        self._taken: list[bytes] | None = [] if self._start is None else None
        self._restart(transcribe=True)

    def _restart(self, *, transcribe: bool) -> None:
        # The text that has been read and not yet handed over, while a copy may be wanted.
        self._transcript: list[bytes] | None = [] if transcribe else None
        self.number = 1  # of the next line; whoever takes lines counts them
        self._ahead: list[bytes] = []  # read for `peek`, and to follow what is pending
        self._at_end = False
        self._stream = GzipFile(fileobj=self._file, mode="rb") if self._gzip else self._file
        self._decoder = codecs.getincrementaldecoder(self.encoding)()
        self._pending, self._is_first = b"", True

    @property
    def exhausted(self) -> bool:
        """Whether nothing is left but what was put back."""
        return self._at_end and not self._ahead

    def place(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"

    def rewind(self, *, transcribe: bool = False) -> None:
        """Go back to the first line. A pipe is copied to a temporary file for this."""
        if self._taken is not None:
            self._copy = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            with named(self._copy, f"a copy of {self.name} in {tempfile.gettempdir()}") as copy:
                copy.writelines(self._taken)
                shutil.copyfileobj(self._stream, copy)
            self._copy = io.BufferedReader(self._copy)
            self._file, self._start, self._gzip, self._taken = self._copy, 0, False, None
            self.is_live = False
        self._file.seek(self._start or 0)
        self._restart(transcribe=transcribe)

    def forget(self, *, transcribe: bool) -> None:
        """Promise not to rewind."""
        self._taken, self._transcript = None, self._transcript if transcribe else None

    def transcribed(self) -> str:
        """What has been read since the last call."""
        text, self._transcript = b"".join(self._transcript or ()), []
        return text.decode()

    def close(self) -> None:
        if self._copy:
            self._copy.close()

    def fraction_read(self) -> float | None:
        if self._start is None:
            return None
        try:
            waiting = 0 if self._gzip else len(self._pending) + sum(map(len, self._ahead))
            share = (self._file.tell() - waiting) / os.fstat(self._file.fileno()).st_size
            return (
                min(share, 1.0) if share > 0 and (not waiting or self.encoding == "utf-8") else None
            )
        except (OSError, ValueError, ZeroDivisionError):
            return None

    def take(self, *, more: bool = False) -> bytes:
        """Some whole lines, or none at the end. `more` asks for more than was put back."""
        chunk, end = self._pending, 0 if more else last_line_end(self._pending)
        while not end and not self.exhausted:
            self._pending = chunk = chunk + (self._ahead.pop(0) if self._ahead else self._read())
            end = last_line_end(chunk)
            if len(chunk) > LONGEST_LINE + 1 and not last_line_end(chunk[: LONGEST_LINE + 2]):
                raise DataError(
                    f"{self.place(self.number)}: the line is longer than the limit of "
                    f"{LONGEST_LINE >> 20} MiB. Check that the file is CSV."
                )
        if self.exhausted:
            self._pending = b""
            return chunk if chunk.endswith((b"\n", b"\r")) or not chunk else chunk + b"\n"
        self._pending = chunk[end:]
        return chunk[:end]

    def peek(self, size: int = sys.maxsize) -> bytes:
        """The lines in at least the next `size` bytes, which are left to be taken."""
        while not self._at_end and len(self._pending) + sum(map(len, self._ahead)) < size:
            self._ahead.append(self._read())
        text = b"".join(filter(None, [self._pending, *self._ahead]))
        return text if self._at_end else text[: last_line_end(text)]

    def peek_until(self, is_enough: Callable[[bytes], bool], size: int) -> bytes:
        """As `peek`, but from a live pipe, only until the lines so far are enough."""
        if not self.is_live:
            return self.peek(size)
        while not (self._at_end or len(text := self.peek(0)) >= size or is_enough(text)):
            self._ahead.append(self._read())
        return self.peek(0)

    def put_back(self, lines: bytes) -> None:
        self._pending = lines + self._pending

    def skip(self, count: int) -> None:
        while count and (chunk := self.take()):
            length = length_of_lines(chunk, count)
            skipped = count_lines(chunk[:length])
            self.put_back(chunk[length:])
            self.number += skipped
            count -= skipped

    def skip_blank(self) -> None:
        while chunk := self.take():
            blank = chunk[: len(chunk) - len(chunk.lstrip())]
            length = max(blank.rfind(b"\n"), blank.rfind(b"\r")) + 1
            self.number += count_lines(blank[:length])
            if length < len(chunk):
                self.put_back(chunk[length:])
                return

    def _read(self) -> bytes:
        if self.is_live:
            raw, self._at_end = arrived(
                self._file, CHUNK_BYTES, FIRST_PAUSE if self._is_first else PAUSE
            )
        else:
            raw = self._stream.read(CHUNK_BYTES)
            self._at_end = len(raw) < CHUNK_BYTES
            if not self._at_end:  # ending on a line end usually saves copying the chunk to cut it
                raw += self._stream.readline(CHUNK_BYTES // 8)
        if self._taken is not None:
            self._taken.append(raw)
        is_first, self._is_first = self._is_first, False
        for signature, complaint in _NOT_TEXT.items():
            if is_first and raw.startswith(signature):
                raise DataError(f"{self.name} {complaint}")
        if self.encoding != "utf-8" or not raw.isascii() or self._decoder.getstate()[0]:
            try:
                raw = self._decoder.decode(raw, final=self._at_end).encode()
            except UnicodeError as error:
                raise self._undecodable(error) from None
        self._is_first = is_first and not raw  # A pipe may bring half a byte-order mark.
        if self._transcript is not None:
            self._transcript.append(raw)
        return raw.removeprefix(codecs.BOM_UTF8) if is_first else raw

    def _undecodable(self, error: UnicodeError) -> DataError:
        line = self.number + sum(text.count(b"\n") for text in (self._pending, *self._ahead))
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].decode(error.encoding, "ignore").count("\n")
        others = [f"{name} ({use})" for name, use in _ENCODINGS.items() if name != self.encoding]
        return DataError(
            f"{self.place(line)}: the text is not {self.encoding.upper()}.\n"
            f"Name its encoding: most likely --encoding {others[0]} or --encoding {others[1]}. "
            f"Others are {', '.join(others[2:])}."
        )


def split(chunk: bytes) -> io.TextIOWrapper:
    """A chunk's lines, each with its own line end."""
    return io.TextIOWrapper(io.BytesIO(chunk), "utf-8", newline="")


def count_lines(chunk: bytes) -> int:
    returns = chunk.count(b"\r")
    return chunk.count(b"\n") + (returns and returns - chunk.count(b"\r\n"))


def length_of_lines(chunk: bytes, count: int) -> int:
    """The bytes that a chunk's first lines take up."""
    start = 0
    # So many bytes hold no more than so many lines, and counting is quicker than splitting.
    while count > 1000 and (length := last_line_end(chunk[start : start + count])):
        count -= count_lines(chunk[start : start + length])
        start += length
    return start + len("".join(islice(split(chunk[start:]), min(count, len(chunk)))).encode())


def start_of_last_lines(chunk: bytes, count: int, delimiter: str) -> int:
    """Empty rows at the very end go with them, and are not counted."""
    filled = chunk.rstrip(b' \t\r\n"' + delimiter.encode())
    return length_of_lines(chunk, max(count_lines(filled) + 1 - count, 0)) if filled else 0


def last_line_end(chunk: bytes) -> int:
    # A final CR may be the first half of CRLF.
    return chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
