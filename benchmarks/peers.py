"""The other libraries at their best exact settings, and a pandas script around any one of them.

    python benchmarks/peers.py PEER P TRAIN QUERIES TARGET OUTPUT [DROPPED ...]

QUERIES may be "self", for leave-one-out. Each peer takes the training rows and Minkowski's p, and
returns a function from queries and k to row numbers.
"""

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


def faiss(rows, p):
    import faiss

    index = faiss.IndexFlat(rows.shape[1], faiss.METRIC_L2 if p == 2 else faiss.METRIC_L1)
    index.add(rows.astype(np.float32, order="C"))
    return lambda queries, k: index.search(queries.astype(np.float32, order="C"), k)[1]


def peers_for(p, columns):
    """pykdtree is Euclidean only, and takes at most 127 columns."""
    return [scikit_learn, scipy, faiss, *([pykdtree] if p == 2 and columns < 128 else [])]


def encoded(train, queries):
    """Median-filled, standardized numbers and one-hot categories."""
    import pandas as pd

    numbers = train.select_dtypes("number")
    if numbers.shape == train.shape and not numbers.isna().any(axis=None):
        rows = numbers.to_numpy(float)
        center, scale = rows.mean(axis=0), rows.std(axis=0) + 1e-300
        return (rows - center) / scale, (queries[numbers.columns].to_numpy(float) - center) / scale
    both = train if queries is train else pd.concat([train, queries])
    scaled = (both[numbers.columns].fillna(numbers.median()) - numbers.mean()) / numbers.std(ddof=0)
    matrix = pd.get_dummies(both.assign(**scaled)).to_numpy(float)
    return matrix[: len(train)], matrix[-len(queries) :]


def main(peer, p, train_path, query_path, target, output, *dropped):
    import pandas as pd

    train = pd.read_csv(train_path).drop(columns=list(dropped)).dropna(subset=target)
    truth, own = train.pop(target), query_path == "self"
    rows, queries = encoded(train, train if own else pd.read_csv(query_path))
    found = globals()[peer](rows, int(p))(queries, K + own)[:, own:]
    if truth.dtype.kind in "if":
        targets = truth.to_numpy()[found]
        answers = {"prediction": targets.mean(axis=1), "spread": targets.std(axis=1)}
    else:
        codes, classes = pd.factorize(truth)
        shares = np.stack([(codes[found] == code).mean(axis=1) for code in range(len(classes))])
        answers = {
            "prediction": classes[shares.argmax(axis=0)],
            **dict(zip(classes, shares, strict=True)),
        }
    pd.DataFrame(answers).to_csv(output, index_label="query")


if __name__ == "__main__":
    main(*sys.argv[1:])
