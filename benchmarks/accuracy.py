"""Test error after `tune_weights`, beside scikit-learn's tuned kNN and its random forest.

    python benchmarks/accuracy.py FOLDER [NAME ...]

FOLDER holds NAME.csv.gz files and an index.tsv with the columns name, target, task and drop.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from datasets import real_sets
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold, train_test_split
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import knncli

MOST_ROWS = 20_000
GRID = {"n_neighbors": [1, 3, 5, 9, 15, 25, 45], "p": [1, 2], "weights": ["uniform", "distance"]}


def splits(frame, target):
    """Small sets get more splits, since each has few test rows."""
    for seed in range(10 if len(frame) < 1000 else 3 if len(frame) < 4000 else 1):
        sample = frame.dropna(subset=target).sample(frac=1, random_state=seed).head(MOST_ROWS)
        yield train_test_split(sample, test_size=0.3, random_state=seed)


def error(task, predicted, truth):
    predicted, truth = np.asarray(predicted), np.asarray(truth)
    if task == "regression":
        return float(np.sqrt(np.mean((predicted - truth) ** 2)))
    return float(np.mean(predicted != truth))


def peer_errors(train, test, target, task):
    encoder = make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    known = encoder.fit_transform(train.drop(columns=target))
    unknown = encoder.transform(test.drop(columns=target))
    numeric = task == "regression"
    tuned = GridSearchCV(
        (KNeighborsRegressor if numeric else KNeighborsClassifier)(),
        GRID,
        scoring="neg_root_mean_squared_error" if numeric else "accuracy",
        cv=KFold(5),
        n_jobs=-1,
    )
    forest = (RandomForestRegressor if numeric else RandomForestClassifier)(
        random_state=0, n_jobs=-1
    )
    return {
        name: error(task, peer.fit(known, train[target]).predict(unknown), test[target])
        for name, peer in {"tuned kNN": tuned, "forest": forest}.items()
    }


def own_errors(train, test, target, task):
    start = time.perf_counter()
    weights = knncli.tune_weights(train, target, task=task)
    seconds = time.perf_counter() - start
    interval = 0.9 if task == "regression" else None
    answers = knncli.KNN(**weights.attrs["options"], interval=interval).fit(train).predict(test)
    return {
        "knncli": error(task, answers["prediction"], test[target]),
        "coverage": test[target].between(answers["low"], answers["high"]).mean()
        if interval
        else np.nan,
        "columns for 90%": (weights["share"].cumsum() < 0.9).sum() + 1,
        "seconds": seconds,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    arguments = parser.parse_args()
    lines = {}
    for data in real_sets(arguments.folder, arguments.names):
        frame = pd.read_csv(data.path).drop(columns=data.drop)
        runs = [
            own_errors(*split, data.target, data.task) | peer_errors(*split, data.target, data.task)
            for split in splits(frame, data.target)
        ]
        line = pd.DataFrame(runs).mean()
        line["÷ kNN"], line["÷ forest"] = line["knncli"] / line[["tuned kNN", "forest"]]
        lines[data.name] = {"rows": len(frame), **line}
        print(data.name, line.round(4).to_dict(), flush=True)
    table = pd.DataFrame.from_dict(lines, orient="index")
    print(table.to_string(float_format="{:.4g}".format))
    large = table.loc[table["rows"] >= 1000, ["÷ kNN", "÷ forest"]]
    print(
        "Geometric mean over sets of 1,000 rows or more:",
        np.exp(np.log(large).mean()).round(3).to_dict(),
    )


if __name__ == "__main__":
    main()
