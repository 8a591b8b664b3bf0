"""Clocks, and the table that ratios are printed in."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import peers
import pyarrow as pa
from pyarrow import csv

KNNCLI = [sys.executable, "-m", "knncli"]
PEER_SCRIPT = [sys.executable, peers.__file__]
# Starts a command from a small process: a child inherits the peak memory of its parent.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def seconds(work, repeats=3):
    """The best of a few runs, and of fewer if they are long. The first may compile kernels."""
    times = []
    while len(times) < repeats and sum(times[1:]) < 4 and sum(times) < 20:
        time.sleep(0.1)  # OpenMP's idle threads spin for a while.
        times.append(timed(work)[1])
    return min(times)


def command_seconds(words, repeats=3):
    words = list(map(str, words))
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return seconds(lambda: subprocess.run(words, check=True, **quiet), repeats)


def timed(work):
    """The result of one run, and its seconds."""
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def measured(words):
    """The seconds and the peak megabytes of one run of a command."""
    words = [sys.executable, "-c", _MEASURE, *map(str, words)]
    peak, taken = timed(lambda: subprocess.check_output(words, stderr=subprocess.DEVNULL))
    return taken, int(peak) / (2**20 if sys.platform == "darwin" else 2**10)


def peak_megabytes(words):
    return measured(words)[1]


def contenders(rows, queries, p):
    """The peers that a trial on some of the queries does not rule out as the fastest."""
    some, estimates = queries[:: 1 if len(queries) < 200 else min(40, len(queries) // 100)], {}
    for peer in peers.peers_for(p, rows.shape[1]):
        peer(rows[:50], p)(some[:1], 1)  # the import
        start = time.perf_counter()
        search = peer(rows, p)
        built = time.perf_counter()
        search(some, peers.K)
        estimates[peer] = built - start + (time.perf_counter() - built) * len(queries) / len(some)
    # FAISS gains the most from a large batch, so it gets the widest benefit of the doubt.
    least = min(estimates.values())
    return [
        peer
        for peer, guess in estimates.items()
        if guess < (8 if peer is peers.faiss else 2) * least
    ]


def write_csv(path: Path, points, target=False):
    columns = {f"x{at}": column.round(5) for at, column in enumerate(points.T)}
    if target:
        columns["y"] = points.sum(axis=1).round(3)
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_header="none"))
    return os.fspath(path)


def ratio(value):
    return f"{value:.{2 if value < 1 else 1}f}×"


class Table:
    """Prints Markdown a row at a time."""

    def __init__(self, title, *headers):
        print(f"\n### {title}\n\n| {' | '.join(headers)} |\n|{'---|' * len(headers)}")
        self._ratios = []

    def row(self, *cells):
        print(f"| {' | '.join(map(str, cells))} |", flush=True)

    def race(self, labels, ours, theirs):
        """`theirs` gives each peer's seconds."""
        name = min(theirs, key=theirs.get)
        self._ratios.append(theirs[name] / ours)
        self.row(*labels, f"{ours:.2f} s", f"{theirs[name]:.2f} s {name}", ratio(self._ratios[-1]))

    def close(self):
        mean = np.exp(np.log(self._ratios).mean())
        print(f"\nGeometric mean {ratio(mean)}, least {ratio(min(self._ratios))}.")
