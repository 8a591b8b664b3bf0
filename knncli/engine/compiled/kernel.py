"""Compiles kernels on first use, through a cache whose failures cost time and never the run."""

import logging
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event

log = logging.getLogger(__name__)

# Kernels allocate nothing, so reference counting (`_nrt`) would only slow their inner loops.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# Numba watches only the file that defines a kernel, not the files of what it calls.
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))

# For a function that only kernels call.
inlined: Callable[[Callable[..., Any]], Any] = numba.njit(
    forceinline=True, no_cpython_wrapper=True, **_OPTIONS
)

# The same, for a loop whose sum may be taken in any order so that it can be vectorized.
inlined_sum: Callable[[Callable[..., Any]], Any] = numba.njit(
    forceinline=True, no_cpython_wrapper=True, fastmath={"reassoc", "contract"}, **_OPTIONS
)


class Kernel:
    """A function that Python calls and Numba compiles."""

    _lock = threading.Lock()

    def __init__(self, function: Callable[..., None], name: str = "") -> None:
        function.__qualname__ = f"{name or function.__name__}_{_SOURCES:08x}"
        self._function = function
        self._compiled = numba.njit(**_OPTIONS)(function)
        self._ready: set[Any] = set()
        with suppress(RuntimeError):  # There is no folder to write a cache in.
            self._compiled.enable_caching()

    def __call__(self, points: Any, *arguments: Any) -> None:
        """The precision of `points` is all that varies between calls."""
        if points.dtype not in self._ready:
            with self._lock, event.install_listener("numba:compile", _Announcer()):
                self._compile(tuple(map(numba.typeof, (points, *arguments))))
                self._ready.add(points.dtype)
        self._compiled(points, *arguments)

    def _compile(self, signature: tuple[Any, ...]) -> None:
        try:
            self._compiled.compile(signature)
        except Exception:  # A damaged cache can raise anything that unpickling can.
            try:
                self._compiled.recompile()  # This empties the cache.
                self._compiled.compile(signature)
            except OSError:
                self._compiled = numba.njit(**_OPTIONS)(self._function)
                self._compiled.compile(signature)


class _Announcer(event.Listener):
    def on_start(self, _: Any) -> None:
        _announce()

    def on_end(self, _: Any) -> None:
        pass


@cache
def _announce() -> None:
    log.info("Compiling the search for this processor. It takes a few seconds, and is then cached.")
