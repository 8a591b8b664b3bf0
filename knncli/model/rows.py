"""The training rows in use, as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np
import pandas as pd
from pandas.util import hash_array

from knncli.engine.arrays import Array, Floats, Ints
from knncli.model.columns import (
    BLANK,
    Feature,
    Key,
)
from knncli.model.target import Target


@dataclass(frozen=True)
class Rows:
    features: tuple[Feature, ...]
    keys: tuple[Key, ...]
    matrix: Floats  # a column for each feature, then one for each key
    target: Target | None
    weights: Floats
    may_have_holes: bool

    def __len__(self) -> int:
        return len(self.matrix)

    def take(self, rows: Ints) -> "Rows":
        target = self.target and self.target.take(rows)
        return replace(self, matrix=self.matrix[rows], target=target, weights=self.weights[rows])

    def weighted(self, weights: Sequence[float] | Floats) -> "Rows":
        pairs = zip(self.features, weights, strict=True)
        return replace(self, features=tuple(replace(f, weight=float(w)) for f, w in pairs))

    def as_queries(self, matrix: Floats) -> Floats:
        """Training rows in the form of queries, whose empty keys have another code."""
        if not self.keys:
            return matrix
        matrix = matrix.copy()
        keys = matrix[:, -len(self.keys) :]
        keys[keys == [key.blank for key in self.keys]] = BLANK
        return matrix

    def fingerprints(self) -> Array:
        """A hash of each row's features, whatever the order of the rows and of the columns."""
        hashes = np.zeros(len(self), dtype=np.uint64)
        for feature, column in zip(self.features, self.matrix.T, strict=False):
            if feature.weight:
                hashes += hash_array(
                    column.view(np.uint64) + np.uint64(crc32(feature.name.encode()))
                )
        return hashes

    def spread_out(self, most: int) -> Ints:
        """A sample of the rows that depends on their values, and not on the file's order."""
        assert self.target is not None
        hashes = self.fingerprints() + hash_array(self.target.values)
        repeat = pd.Series(hashes).groupby(hashes).cumcount().to_numpy(np.uint64)
        return np.argsort(hash_array(hashes + repeat))[:most]
