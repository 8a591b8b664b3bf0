"""The other libraries at their best exact settings, and a Polars script around any one of them.

    python benchmarks/peers.py PEER P TRAIN QUERIES TARGET OUTPUT [DROPPED ...]

QUERIES may be "self", for leave-one-out. Each peer takes the training rows and Minkowski's p, and
returns a function from queries and k to row numbers.
"""

import os
import sys

import numpy as np

K = 10


def scikit_learn(rows, p):
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(p=p, n_jobs=-1).fit(rows)
    return lambda queries, k: search.kneighbors(queries, k)[1]


def scipy(rows, p):
    from scipy.spatial import cKDTree

    tree = cKDTree(rows, leafsize=32, balanced_tree=False, compact_nodes=False)
    return lambda queries, k: tree.query(queries, k, p=p, workers=-1)[1]


def pykdtree(rows, p):
    from pykdtree.kdtree import KDTree

    tree = KDTree(rows.astype(np.float32, order="C"), leafsize=32)
    return lambda queries, k: tree.query(queries.astype(np.float32, order="C"), k)[1]


def pynanoflann(rows, p):
    from pynanoflann import KDTree

    tree = KDTree(metric="l2" if p == 2 else "l1", leaf_size=32)
    tree.fit(rows.astype(np.float32, order="C"))
    return lambda queries, k: tree.kneighbors(
        queries.astype(np.float32, order="C"), k, os.cpu_count()
    )[1]


def faiss(rows, p):
    import faiss

    index = faiss.IndexFlat(rows.shape[1], faiss.METRIC_L2 if p == 2 else faiss.METRIC_L1)
    index.add(rows.astype(np.float32, order="C"))
    return lambda queries, k: index.search(queries.astype(np.float32, order="C"), k)[1]


def peers_for(p, columns):
    """pykdtree is Euclidean only, and takes at most 127 columns."""
    return [
        scikit_learn,
        scipy,
        pynanoflann,
        faiss,
        *([pykdtree] if p == 2 and columns < 128 else []),
    ]


def encoded(train, queries):
    """Median-filled, standardized numbers and one-hot categories, from Polars frames."""
    import polars as pl
    from polars import selectors

    both = (
        train
        if queries is train
        else pl.concat([train, queries[train.columns]], how="vertical_relaxed")
    )
    numbers = selectors.numeric()
    known = numbers.head(len(train))
    both = both.with_columns(
        (numbers.fill_null(known.median()) - known.mean()) / (known.std(0) + 1e-30)
    )
    if texts := both.select(~numbers).columns:
        both = both.to_dummies(texts)
    matrix = both.cast(pl.Float32).to_numpy(order="c")
    return matrix[: len(train)], matrix[-len(queries) :]


def read(path):
    import polars as pl

    return pl.read_csv(
        path, null_values="NA", infer_schema_length=10_000 if "gz" in str(path) else 100
    )


def main(peer, p, train_path, query_path, target, output, *dropped):
    import polars as pl

    train = read(train_path).drop(dropped).drop_nulls(target)
    truth, own = train.drop_in_place(target), query_path == "self"
    rows, queries = encoded(train, train if own else read(query_path))
    found = globals()[peer](rows, int(p))(queries, K + own)[:, own:]
    if truth.dtype.is_numeric():
        targets = truth.to_numpy()[found]
        answers = {"prediction": targets.mean(axis=1), "spread": targets.std(axis=1)}
    else:
        classes, codes = truth.unique().sort(), truth.rank("dense").to_numpy()[found] - 1
        shares = np.stack([(codes == code).mean(axis=1) for code in range(len(classes))])
        answers = {
            "prediction": classes[shares.argmax(axis=0)],
            **dict(zip(classes, shares, strict=True)),
        }
    pl.DataFrame(answers).with_row_index("query").write_csv(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
