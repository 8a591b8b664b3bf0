"""The process: its signals, standard streams and environment, set before the slow imports."""

import gc
import io
import os
import re
import signal
import sys
import threading
from contextlib import suppress
from typing import NoReturn


def main() -> NoReturn:
    received = _exit_on_signals()
    status = 0
    try:
        _prepare_streams()
        _prepare_libraries()
        from knncli.cli.app import run

        run()
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else 1
    except Exception:
        if not received:  # An interrupted import may fail with an error of its own.
            raise
    if received:
        os._exit(128 + received[0])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    # All files are closed. A normal exit would wait for worker threads and tear down pandas.
    os._exit(status)


def _exit_on_signals() -> list[int]:
    """By an exception, so that temporary files are removed. Signals go on the list as they come."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        # A library may print the exception, or swallow it: so say no more, and try again.
        sys.stderr = io.StringIO()
        threading.Timer(0.4, os.kill, (os.getpid(), number)).start()
        sys.exit(128 + number)

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):  # Windows has no SIGHUP, and nohup ignores it.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    return received


def _prepare_streams() -> None:
    # The next file to be opened would take a closed stream's number, and get what is sent there.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)
    sys.stderr = sys.stderr or io.StringIO()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _prepare_libraries() -> None:
    # Our own threads use every core, and idle BLAS threads would spin beside them.
    for name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    # Arrow's own allocator reserves a gigabyte of addresses, which a `ulimit -v` counts.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    for name in ("COLUMNS", "LINES"):  # Rich takes any digits for a size, even 0.
        if not re.fullmatch("[1-9][0-9]{0,5}", os.environ.get(name, "")):
            os.environ.pop(name, None)
    # Imports make many objects and no garbage: collecting less often saves a tenth of a small job.
    gc.set_threshold(500_000)


if __name__ == "__main__":
    main()
