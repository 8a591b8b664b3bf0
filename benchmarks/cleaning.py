"""Measures impute and outliers beside scikit-learn, and prints Markdown.

    python benchmarks/cleaning.py --real FOLDER --outliers FOLDER [--seed N] [SECTION ...]

docs/cleaning.md says what the folders hold.
"""

import argparse
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from datasets import real_sets, synthetic
from sklearn.ensemble import IsolationForest, RandomForestRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from timing import KNNCLI, Table, measured, timed

import knncli

ROWS, BLANKED = 3000, 0.1
FILLED = "abalone", "california", "concrete", "king_county", "letter", "protein", "wine_quality"
SPOILED = "abalone", "california", "concrete", "miami", "penguins", "wine"
KNN_IMPUTER = """
import sys, pandas as pd
from sklearn.impute import KNNImputer
imputer = KNNImputer().set_output(transform="pandas")
imputer.fit_transform(pd.read_csv(sys.argv[1])).to_csv(sys.argv[2], index=False)
"""


def numbers_of(data):
    frame = pd.read_csv(data.path).drop(columns=data.drop)
    return frame.select_dtypes("number").dropna().astype(float)


def blanked(truth, seed):
    return truth.mask(np.random.default_rng(seed).random(truth.shape) < BLANKED)


def error(filled, truth, holed):
    """Each column's RMSE in its standard deviations, averaged over the columns."""
    misses = ((np.asarray(filled, dtype=float) - truth) / truth.std()).where(holed.isna())
    return np.sqrt((misses**2).mean()).mean()


def imputation(run):
    table = Table(
        "impute beside IterativeImputer with a forest",
        *("table", "rows × columns", "error", "the forest's", "ratio", "without learning", "time"),
    )
    ratios = []
    for data in real_sets(run.real, run.sets or FILLED):
        truth = numbers_of(data)
        truth = truth.sample(min(len(truth), ROWS), random_state=run.seed)
        holed = blanked(truth, run.seed)
        forest = RandomForestRegressor(50, n_jobs=-1, random_state=run.seed)
        peer = IterativeImputer(forest, max_iter=3, random_state=run.seed)
        ours, our_time = timed(partial(knncli.impute, holed))
        theirs, their_time = timed(partial(peer.fit_transform, holed))
        errors = [error(f, truth, holed) for f in (ours, theirs, knncli.impute(holed, learn=False))]
        ratios.append((errors[0] / errors[1], errors[2] / errors[1], our_time / their_time))
        table.row(
            data.name,
            "{:,} × {}".format(*truth.shape),
            *(f"{figure:.3f}" for figure in errors[:2]),
            *(f"{ratio:.2f}" for ratio in ratios[-1]),
        )
    means = np.exp(np.log(ratios).mean(axis=0))
    table.row("geometric mean", "", "", "", *(f"{mean:.2f}" for mean in means))


def large_imputation(run):
    table = Table(
        "impute --no-learn on 100,000 × 10, from CSV to CSV", "", "time", "peak memory", "error"
    )
    truth = pd.DataFrame(synthetic("clustered", 100_000, 10, 0, run.seed)[0]).round(4)
    holed, source, output = (
        blanked(truth, run.seed),
        run.scratch / "in.csv",
        run.scratch / "out.csv",
    )
    holed.add_prefix("x").to_csv(source, index=False)
    for name, words in {
        "knncli": [*KNNCLI, "impute", source, "--no-learn", "-o", output],
        "KNNImputer": [sys.executable, "-c", KNN_IMPUTER, source, output],
    }.items():
        time, memory = measured(words)
        wrong = error(pd.read_csv(output), truth, holed)
        table.row(name, f"{time:.1f} s", f"{memory:,.0f} MB", f"{wrong:.3f}")


def detection(run):
    names = "knncli", "--scale robust", "5th neighbor", "LOF", "isolation forest"
    table, areas = Table("AUC of outlier scores", "table", *names), []
    for data in real_sets(run.outliers):
        frame = pd.read_csv(data.path)
        truth = frame.pop(data.target)
        scaled = ((frame - frame.mean()) / frame.std()).to_numpy()
        scores = (
            knncli.outliers(frame)["score"],
            knncli.outliers(frame, scale="robust")["score"],
            NearestNeighbors().fit(scaled).kneighbors()[0][:, -1],
            -LocalOutlierFactor().fit(scaled).negative_outlier_factor_,
            -IsolationForest(random_state=run.seed).fit(scaled).score_samples(scaled),
        )
        areas.append([roc_auc_score(truth, score) for score in scores])
        table.row(data.name, *(f"{area:.3f}" for area in areas[-1]))
    table.row("mean", *(f"{area:.3f}" for area in np.mean(areas, axis=0)))


def planted(run):
    table, random = Table("Planted faults", "fault", "found"), np.random.default_rng(run.seed)
    for data in real_sets(run.real, SPOILED):
        frame, hits = numbers_of(data), 0
        for row, column in random.permutation(np.argwhere(frame.to_numpy()))[:20]:
            spoiled = frame.copy()
            spoiled.iloc[row, column] *= 100
            first = knncli.outliers(spoiled, top=1)
            hits += (first.index[0], first["feature"].iloc[0]) == (
                frame.index[row],
                frame.columns[column],
            )
        table.row(f"{data.name}: a cell × 100 is first, with its feature", f"{hits} of 20")
    (data,) = real_sets(run.real, ["letter"])
    frame = pd.read_csv(data.path)
    codes, classes = pd.factorize(frame[data.target])
    flipped = random.choice(len(frame), len(frame) // 50, replace=False)
    codes[flipped] += random.integers(1, len(classes), len(flipped))
    frame[data.target] = classes[codes % len(classes)]
    top = knncli.outliers(frame, target=data.target, top=len(frame) * 3 // 100)
    table.row(
        "letter: 2% flipped labels are in the top 3%", f"{np.isin(flipped, top.index).mean():.1%}"
    )


def large_detection(run):
    table = Table("outliers on 1,000,000 × 8, in Python", "data", "knncli", "peer", "ratio")
    rows, _ = synthetic("clustered", 1_000_000, 8, 0, run.seed)
    theirs = timed(partial(LocalOutlierFactor(n_jobs=-1).fit, rows))[1]
    table.race(["clustered"], timed(partial(knncli.outliers, rows))[1], {"LOF": theirs})


def main():
    sections = imputation, large_imputation, detection, planted, large_detection
    by_name = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(by_name))
    parser.add_argument("--real", type=Path, required=True)
    parser.add_argument("--outliers", type=Path, required=True)
    parser.add_argument("--sets", nargs="*", help="the real tables to fill")
    parser.add_argument("--seed", type=int, default=0)
    run = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    with tempfile.TemporaryDirectory() as scratch:
        run.scratch = Path(scratch)
        for section in [by_name[name] for name in run.sections] or sections:
            section(run)


if __name__ == "__main__":
    main()
