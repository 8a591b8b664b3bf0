"""Runs short tasks on several cores. NumPy and the compiled kernels release the GIL."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import pairwise, starmap
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from knncli.engine.arrays import Ints

Task = TypeVar("Task")
Result = TypeVar("Result")

# Cells in a piece of work whose temporaries stay in a core's cache.
CACHED_CELLS = 1 << 16
# Until glibc has freed one large block, it hands each task's temporaries back to the system, and
# fetching them again takes a third of a small search. This block is never touched.
np.empty(16 << 20, dtype=np.uint8)


def usable_cores() -> int:
    """The fewest that the affinity mask, a CPU quota and OMP_NUM_THREADS allow."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1, *_quotas()]
    # This is how joblib tells a worker process its share. It may be a list, outermost first.
    with suppress(ValueError):
        limits.append(int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]))
    return min(limit for limit in limits if limit > 0)


@cache
def _quotas(root: Path = Path("/")) -> list[int]:
    """In whole cores, of this process's control group and of those above it.

    `joblib.cpu_count` would read the top one, but importing it takes 30 ms.
    """
    quotas = []
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers:  # cgroup v2
                files = ["cpu.max"]
            elif "cpu" in controllers.split(","):
                files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
            else:
                continue
            mount, group = root / "sys/fs/cgroup" / ("cpu" if controllers else ""), Path(path[1:])
            for folder in (group, *group.parents):
                with suppress(OSError, ValueError):  # No quota is "max", -1, or no file.
                    text = " ".join((mount / folder / file).read_text() for file in files)
                    quota, period = map(int, text.split())
                    quotas.append(math.ceil(quota / period))
    return quotas


def chunks(sizes: Ints | Sequence[int], size: int) -> list[slice]:
    """Runs of items whose sizes add up to about `size`."""
    chunk = np.cumsum(sizes, dtype=np.intp) // size
    return list(starmap(slice, pairwise([0, *np.flatnonzero(np.diff(chunk)) + 1, len(sizes)])))


def slices(count: int, size: int) -> list[slice]:
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def row_blocks(rows: int, columns: int) -> list[slice]:
    """Cuts a matrix into blocks of rows that fit in cache."""
    return slices(rows, max(CACHED_CELLS // max(columns, 1), 16))


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix=__name__)


if hasattr(os, "register_at_fork"):  # A forked child has none of its parent's threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def _is_worker() -> bool:
    """One that waited for its own pool could wait forever."""
    return threading.current_thread().name.startswith(__name__)


def interruptible(work: Callable[[], Result]) -> Result:
    """For long calls into a library, during which the main thread would not see Ctrl-C."""
    return work() if _is_worker() else _pool(2).submit(work).result()


def stream(work: Callable[[Task], Result], tasks: Sequence[Task], threads: int) -> Iterator[Result]:
    """The results in order. Few tasks run ahead, which bounds memory and keeps Ctrl-C prompt."""
    with serial_blas():
        if threads == 1 or len(tasks) <= 1 or _is_worker():
            yield from map(work, tasks)
            return
        running: deque[Future[Result]] = deque()
        try:
            for task in tasks:
                running.append(_pool(threads).submit(work, task))
                if len(running) > 4 * threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            for future in running:
                future.cancel()


def run(work: Callable[[Task], Result], tasks: Sequence[Task], threads: int) -> list[Result]:
    """All the results of many tiny tasks, which are handed to the threads in bundles."""
    bundles = [tasks[part] for part in slices(len(tasks), min(len(tasks) // (2 * threads), 16))]
    done = stream(lambda bundle: [work(task) for task in bundle], bundles, threads)
    return [result for bundle in done for result in bundle]


@cache
def _blas() -> Any:
    """None where the environment has limited it already, since looking for it takes 8 ms."""
    if all(os.environ.get(name) == "1" for name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")):
        return None
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


_blas_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_users = 0


@contextmanager
def serial_blas() -> Iterator[None]:
    """Stops BLAS from starting threads under ours.

    The limit is process-wide, so of overlapping callers the first sets it and the last lifts it.
    """
    global _blas_users
    with _blas_lock:
        if not _blas_users and _blas():
            _blas_limit.enter_context(_blas().limit(limits=1, user_api="blas"))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if not _blas_users:
                _blas_limit.close()
