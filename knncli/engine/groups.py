"""Finds identical rows, so that each set of them is searched once."""

from dataclasses import dataclass

import numpy as np

from knncli.engine.arrays import Array, Floats, Ints, run_starts
from knncli.engine.workers import row_blocks, run

SAMPLE_FROM, STRETCH = 50_000, 16


@dataclass(frozen=True)
class Groups:
    """Sets of identical rows. A group goes by the number of its leader, its earliest row."""

    leaders: Ints
    members: Ints  # every row, group after group, in file order within each
    # These three have an item for each row:
    leader: Ints
    size: Ints
    start: Ints  # of the row's group, in `members`

    @property
    def any_repeats(self) -> bool:
        return len(self.leaders) < len(self.members)


def find_groups(rows: Floats, threads: int) -> Groups:
    count = len(rows)
    everyone = np.arange(count)
    singles = Groups(everyone, everyone, everyone, np.broadcast_to(np.intp(1), count), everyone)
    halves = rows.view(np.uint32)
    if count > SAMPLE_FROM:
        # One row from each stretch. If those never repeat, any groups are too small to slow a
        # search down, and their rows can simply tie.
        sample = np.arange(0, count - STRETCH, STRETCH)
        sample += np.random.default_rng(0).integers(STRETCH, size=len(sample))
        if run_starts(np.sort(_hashes(halves.take(sample, axis=0), threads))).all():
            return singles

    hashes = _hashes(halves, threads)
    # With the row's number in the low bits, one plain sort orders by hash and then by row.
    bits = np.uint64(count.bit_length())
    hashes >>= bits
    hashes <<= bits
    hashes |= everyone.view(np.uint64)
    hashes.sort()
    first = run_starts(hashes >> bits)
    if not first.all():
        members = (hashes & np.uint64((1 << int(bits)) - 1)).view(np.intp)
        # Rows that only share a hash are parted again. At worst that splits a group in two.
        suspects = np.flatnonzero(~first)
        for part in row_blocks(len(suspects), halves.shape[1]):
            at = suspects[part]
            first[at] = (halves[members[at]] != halves[members[at - 1]]).any(axis=1)
    if first.all():
        return singles

    starts = np.flatnonzero(first)
    group = np.empty(count, dtype=np.intp)
    group[members] = np.cumsum(first) - 1
    leader = members[starts][group]
    sizes = np.diff(starts, append=count)
    return Groups(np.flatnonzero(leader == everyone), members, leader, sizes[group], starts[group])


def _hashes(halves: Array, threads: int) -> Array:
    factors = np.random.default_rng(0).integers(2**64, size=halves.shape[1], dtype=np.uint64)
    parts = row_blocks(*halves.shape)
    return np.concatenate(
        run(lambda part: halves[part].astype(np.uint64) @ factors, parts, threads)
    )
