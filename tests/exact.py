"""The definitions, written the slow and obvious way in exact fractions, to test against."""

from collections import Counter
from fractions import Fraction
from statistics import median, pvariance

import pandas as pd
from hypothesis import strategies as st


@st.composite
def tie_heavy_tables(draw, most_rows=40):
    """Training rows and queries of few distinct values, with categories and holes."""
    numbers = st.sampled_from([0.0, 1.0, 2.0, 3.0, 1.0, 2.0, None])
    kinds = draw(st.lists(st.booleans(), min_size=1, max_size=3))

    def rows(words, count):
        cells = [st.sampled_from(words) if is_text else numbers for is_text in kinds]
        return draw(st.lists(st.tuples(*cells), min_size=1, max_size=count))

    # The first row is whole, so that every column has a type. Repeats make crowds.
    train = [
        tuple("a" if is_text else 1.0 for is_text in kinds),
        *rows(["a", "b", "c", None], most_rows),
    ]
    train += [train[-1]] * draw(st.sampled_from([0, 0, 25]))
    train = [row for row in train if any(cell is not None for cell in row)]
    names = [f"f{at}" for at in range(len(kinds))]
    types = {
        name: "category" if is_text else float for name, is_text in zip(names, kinds, strict=True)
    }
    tables = train, rows(["a", "b", "z", None], 5)
    return tuple(pd.DataFrame(table, columns=names).astype(types) for table in tables)


def squared_distances(train, query, weights, scaled):
    """Euclidean, from a query given as a mapping. None if it has no feature."""
    if all(pd.isna(query[name]) for name in train):
        return None
    totals = [Fraction(0)] * len(train)
    for name, weight in zip(train, weights, strict=True):
        cells, asked = [None if pd.isna(c) else c for c in train[name]], query[name]
        asked = None if pd.isna(asked) else asked
        if train[name].dtype == "category":
            skipped = (asked is None and None not in cells) or (scaled and len(set(cells)) == 1)
            terms = [0 if skipped else int(cell != asked) for cell in cells]
        else:
            present = [Fraction(cell) for cell in cells if cell is not None]
            variance = pvariance(present)
            if asked is None or (scaled and not variance):
                continue
            hole = (Fraction(asked) - median(present)) ** 2 + variance / 4
            terms = [hole if c is None else (Fraction(asked) - Fraction(c)) ** 2 for c in cells]
            terms = [term / variance for term in terms] if scaled else terms
        totals = [total + weight * term for total, term in zip(totals, terms, strict=True)]
    return dict(enumerate(totals))


def shares(distances, k, ties):
    """Each neighbor's share of a place."""
    order = sorted(distances, key=lambda row: (distances[row], row))
    if ties == "first" or len(order) <= k:
        return dict.fromkeys(order[:k], Fraction(1))
    last = distances[order[k - 1]]
    nearer = [row for row in order if distances[row] < last]
    tied = [row for row in order if distances[row] == last]
    return dict.fromkeys(nearer, Fraction(1)) | dict.fromkeys(
        tied, Fraction(k - len(nearer), len(tied))
    )


def winner(places, distances, labels, ties):
    votes = Counter()
    for row, share in places.items():
        votes[labels[row]] += share

    def standing(label):
        nearest = min(distances[row] for row in places if labels[row] == label)
        return (
            (-votes[label], label)
            if ties == "first"
            else (-votes[label], nearest, -labels.count(label), label)
        )

    best = min(votes, key=standing)
    return best, votes[best] / sum(votes.values())
