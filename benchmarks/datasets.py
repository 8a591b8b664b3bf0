"""The data that the benchmarks run on."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class RealSet:
    name: str
    path: Path
    target: str
    task: str
    drop: list[str]


def real_sets(folder, names=()):
    with (folder / "index.tsv").open(encoding="utf-8") as index:
        return [
            RealSet(
                line["name"],
                folder / f"{line['name']}.csv.gz",
                line["target"],
                line["task"],
                [column for column in line["drop"].split(",") if column],
            )
            for line in csv.DictReader(index, delimiter="\t")
            if not names or line["name"] in names
        ]


def synthetic(kind, rows, columns, queries, seed=0):
    """Training rows and queries: Gaussian noise, or 20 clusters in a subspace with noise added."""
    random = np.random.default_rng(seed)
    points = random.standard_normal((rows + queries, columns))
    if kind == "clustered":
        hidden = min(columns, 5 if columns <= 8 else 8 if columns <= 32 else 16)
        centers = 3 * random.standard_normal((20, hidden))
        latent = centers[random.integers(20, size=len(points))]
        latent += random.standard_normal(latent.shape)
        points *= 0.3
        points += latent @ (random.standard_normal((hidden, columns)) / np.sqrt(hidden))
    return points[:rows], points[rows:]
