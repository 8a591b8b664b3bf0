"""Chooses the screen for a job, and keeps the ones that it has built."""

import math
import threading
from typing import Literal

import numpy as np

from knncli import notes
from knncli.engine.arrays import Floats, Ints
from knncli.engine.metric import Metric
from knncli.engine.screening.block_screen import BlockScreen
from knncli.engine.screening.projection import Screen, project
from knncli.engine.terms import Codes, Texts
from knncli.engine.workers import serial_blas

Strategy = Literal["auto", "numpy", "compiled"]

# Seconds: loading the cached kernels, and a margin so that no small job ever compiles them.
COMPILED_START_UP = 0.12


class StartUp:
    """Whether to load the kernels. A process does that once, so its jobs share the cost."""

    def __init__(self) -> None:
        self._unpaid = COMPILED_START_UP
        self._failed = False
        self._lock = threading.Lock()

    def is_repaid(self, saving: float) -> bool:
        """Adds the seconds that a job would save to those of the jobs before it."""
        with self._lock:
            self._unpaid -= saving
            return self._unpaid < 0 and not self._failed

    def fail(self, error: Exception) -> None:
        with self._lock:
            known, self._failed = self._failed, True
        if not known:
            reason = str(error).strip().partition("\n")[0].rstrip(".")
            notes.warn(
                f"The compiled search cannot run here ({type(error).__name__}: {reason}).\n"
                "NumPy gives the same answers instead, more slowly on large tables."
            )


start_up = StartUp()


class Screens:
    def __init__(self, metric: Metric, rows: Floats, leaders: Ints, threads: int) -> None:
        self._metric, self._rows, self._leaders, self._threads = metric, rows, leaders, threads
        # By whether they are compiled, in double precision, and free to rotate their axes.
        self._built: dict[tuple[bool, bool, bool], Screen] = {}
        self._lock = threading.Lock()
        self._counted = 0.0  # the saving that `start_up` has been told of

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        # Screens are quicker to build again than to send.
        return Screens, (self._metric, self._rows, self._leaders, self._threads)

    def get(
        self,
        strategy: Strategy,
        width: int,
        queries: int,
        *,
        precise: bool,
        holed: bool,
        marking: bool = False,
    ) -> Screen:
        """`queries` is how many the screen can expect, and `holed` whether they lack cells."""
        compiled = strategy != "numpy" and not any(
            isinstance(term, Texts) for term in self._metric.terms
        )
        with self._lock, serial_blas():
            if compiled and strategy == "auto" and (True, precise, False) not in self._built:
                compiled = self._repays_start_up(self._saving(width, queries, precise))
            try:
                # A query's hole has no place on rotated axes.
                screen = self._screen(compiled, precise, compiled and not (holed or marking))
                screen.prepare(marking=marking)
                return screen
            except Exception as error:
                # Numba and llvmlite fail in many ways. Whoever insists on them sees the error.
                if not compiled or strategy != "auto" or isinstance(error, MemoryError):
                    raise
                start_up.fail(error)
            return self._screen(False, precise, False)

    def _screen(self, compiled: bool, precise: bool, rotate: bool) -> Screen:
        key = compiled, precise, rotate
        if key not in self._built:
            self._built[key] = self._build(*key)
        return self._built[key]

    def _build(self, compiled: bool, precise: bool, rotate: bool) -> Screen:
        projection = project(self._metric, self._rows, np.float64 if precise else np.float32)
        source = self._rows, self._leaders, self._threads
        # A tree needs a column to split.
        if not compiled or not projection.columns:
            return BlockScreen(projection, *source)

        from knncli.engine.compiled.tree_screen import TreeScreen

        if rotate and (rotated := projection.rotated(self._rows)).rotation is not None:
            return TreeScreen(rotated, *source)
        unrotated = True, precise, False
        if unrotated not in self._built:
            self._built[unrotated] = TreeScreen(projection, *source)
        return self._built[unrotated]

    def _repays_start_up(self, saving: float) -> bool:
        # Each batch of a job states the whole job's saving again.
        further = max(saving - self._counted, 0)
        self._counted += further
        return saving > 0 and start_up.is_repaid(further)

    def _saving(self, width: int, queries: int, precise: bool) -> float:
        """The seconds that the compiled screen would save, as timed on a 3 GHz core."""
        metric, rows = self._metric, len(self._leaders)
        categories = sum(term.columns for term in metric.terms if isinstance(term, Codes))
        if metric.screen_p == 2 and not precise:
            pair = 0.6 + 0.02 * min(metric.columns, 200) + 0.15 * categories
        else:
            cell = (0.55 if metric.screen_p in (1, 2, math.inf) else 3) * (1 + precise)
            pair = 0.4 + cell * metric.columns + 0.3 * categories
        pair += 1.5 * len(metric.rules)
        building = 5e6 + rows * (100 + 8 * metric.columns)
        nanoseconds = queries * (rows * pair + 150 * width * math.log(width)) - building
        return nanoseconds * 1e-9 / self._threads
