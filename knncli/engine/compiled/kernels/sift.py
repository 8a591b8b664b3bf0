"""The sieve's part of the search. `compiled.sieve` has the reasoning."""

import numpy as np

from knncli.engine.arrays import Ints
from knncli.engine.compiled import LANES
from knncli.engine.compiled.kernels.compiler import inlined
from knncli.engine.compiled.kernels.lanes import (
    after,
    at_most,
    byte_maxima,
    byte_products,
    load,
    lowest_bit,
    spread,
    spread_twins,
)
from knncli.engine.compiled.sieve import OPEN, Sieve
from knncli.engine.compiled.tree_screen import Scratch


@inlined
def sieve_limit(queries: Sieve, query: int, cutoff: float, p: float) -> int:
    """The largest value that a row which beats the cutoff can have, or OPEN for no sieving."""
    if not len(queries.words):
        return OPEN
    reach = (np.sqrt(cutoff) if p == 2 else cutoff) / queries.step
    if reach < 6 * queries.errors[query]:  # Too blunt to be worth the time.
        return OPEN
    reach += queries.errors[query]
    limit = (reach * reach / 2 if p == 2 else reach) + 2
    return int(limit) if limit < OPEN else OPEN


@inlined
def _passing(rows: Sieve, block: int, queries: Sieve, query: int, limit: int, p: float) -> int:
    """A bit for each row of the block that may beat the query's cutoff."""
    pairs = queries.words.shape[1]
    total = load(rows.terms, block * LANES) + spread(queries.terms, query)
    pair = 0
    while pair < pairs:
        offered = load(rows.words, (block * pairs + pair) * LANES)
        asked = spread_twins(queries.words, query * pairs + pair)
        total = (
            total - byte_products(asked, offered) if p == 2 else total + byte_maxima(offered, asked)
        )
        pair = after(pair)
    lanes: int = at_most(total, limit)
    return lanes


@inlined
def sift(
    lanes: int,
    first: int,
    homes: Ints,
    queries: Sieve,
    rows: Sieve,
    block: int,
    scratch: Scratch,
    p: float,
) -> int:
    """Of the queries that reached a leaf, those that have to scan it."""
    remaining = 0
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        limit = scratch.limits[lane]
        passed = -1 if limit == OPEN else _passing(rows, block, queries, first + lane, limit, p)
        scratch.passed[lane] = passed
        remaining |= ((passed != 0) & (homes[first + lane] != block)) << lane
    return remaining
