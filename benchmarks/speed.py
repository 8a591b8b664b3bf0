"""Times knncli beside its peers, and prints ratios as Markdown.

    python benchmarks/speed.py [--real FOLDER] [--text FOLDER] [--seed N] [SECTION ...]

docs/performance.md says what the folders hold.
"""

import argparse
import tempfile
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from cliffs import cliffs, open_pipe
from datasets import real_sets, synthetic
from feature_types import feature_types, matching
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import (
    KNNCLI,
    PEER_SCRIPT,
    Table,
    command_seconds,
    contenders,
    peak_megabytes,
    seconds,
    write_csv,
)

import knncli

K = peers.K
SIZES = [
    (1_000_000, 3, 200_000),
    (300_000, 8, 30_000),
    (200_000, 24, 10_000),
    (1_000_000, 48, 3_000),
    (100_000, 128, 5_000),
]
EVERYDAY = [
    (500, 8, 20),
    (10_000, 8, 1000),
    (100_000, 8, 1),
    (100_000, 4, 10_000),
    (900_000, 4, 1),
    (1_000_000, 3, 1000),
]
SHAPES = [(kind, *size, p) for size in SIZES for kind in ("clustered", "noise") for p in (2, 1)]
SHAPE_HEADERS = "data", "rows × columns", "queries", "metric"
RACE_HEADERS = "knncli", "fastest peer", "ratio"


def labels(kind, rows, columns, queries, p):
    return kind, f"{rows:,} × {columns}", f"{queries:,}", "Euclidean" if p == 2 else "Manhattan"


@cache
def contenders_on(shape, seed):
    return contenders(*synthetic(*shape[:4], seed), shape[4])


def nearest(rows, queries, p=2, strategy="auto"):
    model = knncli.KNN(k=K, p=p, scale="none").fit(rows)
    model.searcher.index.strategy = strategy
    return model.kneighbors(queries)


def peer_seconds(peer, rows, queries, p):
    return seconds(lambda: peer(rows, p)(queries, K))


def search(run):
    table = Table("KNN.fit and kneighbors", *SHAPE_HEADERS, *RACE_HEADERS)
    for shape in SHAPES:
        (rows, queries), p = synthetic(*shape[:4], run.seed), shape[4]
        distances, found = nearest(rows, queries, p)
        for at in range(0, len(queries), len(queries) // 20):
            truth = cdist(queries[[at]], rows, "minkowski", p=p)[0]
            np.testing.assert_allclose(distances[at], np.sort(truth)[:K], rtol=1e-12)
            np.testing.assert_allclose(distances[at], truth[found[at]], rtol=1e-12)
        theirs = {
            peer.__name__: peer_seconds(peer, rows, queries, p)
            for peer in contenders_on(shape, run.seed)
        }
        table.race(labels(*shape), seconds(partial(nearest, rows, queries, p)), theirs)
    table.close()


def numpy_only(run):
    table = Table("The NumPy screen alone", *SHAPE_HEADERS, "knncli", "peer", "ratio")
    shape = "noise", 200_000, 24, 10_000, 2
    rows, queries = synthetic(*shape[:4], run.seed)
    theirs = {"scikit_learn": peer_seconds(peers.scikit_learn, rows, queries, 2)}
    table.race(labels(*shape), seconds(partial(nearest, rows, queries, 2, "numpy")), theirs)


def files(run, rows, queries):
    return write_csv(run.scratch / "train.csv", rows, target=True), write_csv(
        run.scratch / "queries.csv", queries
    )


def predict(run, *words):
    return [*KNNCLI, "predict", *words, "-k", K, "-q", "-o", run.scratch / "out.csv"]


def script_seconds(run, racers, p, paths, target="y", dropped=(), repeats=3):
    words = p, *paths, target, run.scratch / "out.csv", *dropped
    return {
        peer.__name__: command_seconds([*PEER_SCRIPT, peer.__name__, *words], repeats)
        for peer in racers
    }


def command(run):
    table = Table("predict, from CSV to CSV", *SHAPE_HEADERS, *RACE_HEADERS)
    for shape in SHAPES:
        paths, p = files(run, *synthetic(*shape[:4], run.seed)), shape[4]
        theirs = script_seconds(run, contenders_on(shape, run.seed), p, paths)
        ours = command_seconds(predict(run, *paths, "-t", "y", "-p", p))
        table.race(labels(*shape), ours, theirs)
    table.close()


def everyday(run):
    table = Table("Everyday jobs: predict, from start to exit", "table", "queries", *RACE_HEADERS)
    quick_to_start = peers.pykdtree, peers.faiss
    for rows, columns, queries in EVERYDAY:
        paths = files(run, *synthetic("clustered", rows, columns, queries, run.seed))
        theirs = script_seconds(run, quick_to_start, 2, paths, repeats=5)
        ours = command_seconds(predict(run, *paths, "-t", "y"), 5)
        table.race([f"{rows:,} × {columns}", f"{queries:,}"], ours, theirs)
    for data in (
        real_sets(run.real, ("penguins", "ames", "california", "adult")) if run.real else ()
    ):
        frame = peers.read(data.path).drop(data.drop)
        paths = run.scratch / "train.csv", run.scratch / "queries.csv"
        count = min(len(frame) // 5, 1000)
        frame[count:].write_csv(paths[0])
        frame[:count].write_csv(paths[1])
        width = peers.encoded(frame, frame)[0].shape[1]
        racers = [peer for peer in quick_to_start if peer in peers.peers_for(2, width)]
        theirs = script_seconds(run, racers, 2, paths, data.target, repeats=5)
        ours = command_seconds(predict(run, *paths, "-t", data.target), 5)
        table.race([data.name, f"{count:,}"], ours, theirs)
    table.close()


def scaling(run):
    table = Table(
        "Growth of predict",
        "rows × columns",
        "queries",
        "time",
        "peak memory above start-up",
        "÷ the float64 matrix",
    )
    start_up = peak_megabytes(predict(run, *files(run, *synthetic("noise", 50, 3, 5)), "-t", "y"))
    for rows, columns, queries in [
        (100_000, 4, 500_000),
        (100_000, 4, 5_000_000),
        (300_000, 24, 5_000),
        (3_000_000, 24, 5_000),
    ]:
        words = predict(
            run, *files(run, *synthetic("clustered", rows, columns, queries, run.seed)), "-t", "y"
        )
        memory = peak_megabytes(words) - start_up
        matrices = f"{memory / (rows * columns * 8 / 2**20):.1f}×" if queries < rows else ""
        table.row(
            f"{rows:,} × {columns}",
            f"{queries:,}",
            f"{command_seconds(words):.2f} s",
            f"{memory:.0f} MB",
            matrices,
        )
    rows, queries = synthetic("clustered", 100_000, 4, 500_000, run.seed)
    words = predict(run, *files(run, rows[np.arange(len(rows)) % 32], queries), "-t", "y")
    table.row(
        "100,000 × 4, 32 distinct",
        "500,000",
        f"{command_seconds(words):.2f} s",
        f"{peak_megabytes(words) - start_up:.0f} MB",
        "",
    )
    print(f"\nStart-up takes {start_up:.0f} MB.")


def options(run):
    table = Table(
        "Other calls, on 200,000 × 8 clustered rows with 100,000 queries",
        "call",
        "time",
        "÷ the first",
    )
    rows, queries = synthetic("clustered", 200_000, 8, 100_000, run.seed)
    frames = pd.DataFrame(rows), pd.DataFrame(queries)
    target, paths = rows.sum(axis=1), files(run, rows, queries)

    def call(method="predict", tables=(rows, queries), **settings):
        return seconds(
            lambda: getattr(knncli.KNN(**{"k": K, **settings}).fit(tables[0], target), method)(
                tables[1]
            )
        )

    calls = {
        "predict": call(),
        "predict on DataFrames": call(tables=frames),
        "neighbors": call("neighbors"),
    }
    for name, values in {
        "k": (1, 200),
        "scale": ("minmax", "robust", "rank"),
        "neighbor_weights": ("distance", "gaussian"),
        "metric": ("chebyshev",),
        "adjust": (True,),
        "why": (True,),
        "interval": (0.9,),
    }.items():
        calls |= {f"predict, {name}={value}": call(**{name: value}) for value in values}
    for name, kind in [
        ("predict", "csv"),
        *(("neighbors", kind) for kind in ("csv", "json", "parquet")),
    ]:
        words = [*KNNCLI, name, *paths, "-t", "y", "-k", K, "-o", run.scratch / f"out.{kind}"]
        calls[f"the command {name}, to {kind}"] = command_seconds(words)
    for name, time in calls.items():
        table.row(name, f"{time:.2f} s", f"{time / calls['predict']:.1f}")


def real_predict(run, data, *words):
    dropped = ["--exclude", ",".join(data.drop)] if data.drop else []
    return predict(run, data.path, "--leave-one-out", "-t", data.target, *dropped, *words)


def mixed(run):
    table = Table("Leave-one-out predict on real tables", "table", *RACE_HEADERS)
    for data in real_sets(run.real, ("adult", "flights", "car_claims", "ames")):
        frame = peers.read(data.path).drop_nulls(data.target).drop(*data.drop, data.target)
        racers = contenders(*peers.encoded(frame, frame), 2)
        theirs = script_seconds(run, racers, 2, (data.path, "self"), data.target, data.drop)
        table.race([data.name], command_seconds(real_predict(run, data)), theirs)
    table.close()


def tune_k(run):
    table = Table("tune-k up to k=50, in one process", "table", "knncli", "peer", "ratio")
    for data in real_sets(run.real, ("letter", "optdigits")):
        features = pd.read_csv(data.path)
        classes = features.pop(data.target)
        pipeline = make_pipeline(StandardScaler(), KNeighborsClassifier())
        grid = GridSearchCV(
            pipeline, {"kneighborsclassifier__n_neighbors": range(1, 51)}, n_jobs=-1
        )
        ours = seconds(partial(knncli.tune_k, features, classes, max_k=50, task=data.task))
        table.race(
            [data.name], ours, {"GridSearchCV": seconds(partial(grid.fit, features, classes))}
        )


def rules(run):
    table = Table("Rules, in leave-one-out predict on flights", "rule", "time", "÷ no rule")
    (data,) = real_sets(run.real, ["flights"])
    frame = pd.read_csv(data.path)
    group = np.random.default_rng(run.seed).integers(10_000, size=len(frame))
    frame.assign(of_10=group % 10, of_10000=group).to_csv(run.scratch / "flights.csv", index=False)
    data = replace(data, path=run.scratch / "flights.csv", drop=[*data.drop, "of_10", "of_10000"])
    plain = command_seconds(real_predict(run, data))
    table.row("none", f"{plain:.2f} s", "1.0")
    for rule in (
        "--same origin",
        "--same dest",
        "--different tailnum",
        "--before time_hour",
        "--same of_10",
        "--same of_10000",
    ):
        time = command_seconds(real_predict(run, data, *rule.split()))
        table.row(f"`{rule}`", f"{time:.2f} s", f"{time / plain:.1f}")


def main():
    generated, real = (
        [search, numpy_only, command, everyday, scaling, options, feature_types, cliffs, open_pipe],
        [mixed, tune_k, rules],
    )
    sections = {section.__name__: section for section in [*generated, *real, matching]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(sections))
    parser.add_argument("--real", type=Path)
    parser.add_argument("--text", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    run = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run.scratch = Path(scratch)
        usual = generated + real * bool(run.real) + [matching] * bool(run.text)
        for section in [sections[name] for name in run.sections] or usual:
            section(run)


if __name__ == "__main__":
    main()
