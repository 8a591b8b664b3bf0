"""What an open file really is. Windows calls a pipe seekable, and NUL a terminal."""

import io
import os
import select
import stat
import time
from typing import IO, Any

_PIPE_BYTES = 1 << 20


def is_rewindable(file: IO[bytes]) -> bool:
    try:
        return stat.S_ISREG(os.fstat(file.fileno()).st_mode) and file.seekable()
    except io.UnsupportedOperation:  # It is in memory.
        return file.seekable()


def is_terminal(file: IO[bytes]) -> bool:
    try:
        os.get_terminal_size(file.fileno())
    except (OSError, ValueError):
        return False
    return True


def arrived(pipe: Any, most: int, pause: float) -> tuple[bytes, bool]:
    """Waits for some bytes, and takes more until the pipe pauses. Also says whether it has closed.

    A steady trickle is cut off after a hundred pauses' time.
    """
    parts = [pipe.read1(min(most, _PIPE_BYTES))]
    size, deadline = len(parts[0]), time.monotonic() + 100 * pause
    while parts[-1] and size < most and time.monotonic() < deadline and _has_more(pipe, pause):
        parts.append(pipe.read1(_PIPE_BYTES))
        size += len(parts[-1])
    return b"".join(parts), not parts[-1]


def _has_more(pipe: Any, pause: float) -> bool:
    try:
        return bool(select.select([pipe], [], [], pause)[0])
    except (OSError, ValueError):  # Windows cannot wait on a pipe.
        return False
