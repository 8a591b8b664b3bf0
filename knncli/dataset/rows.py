"""The training rows in use, as numbers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np
import pandas as pd
from pandas.util import hash_array

from knncli.dataset.keys import Key
from knncli.engine.arrays import Array, Floats, Ints, Mask
from knncli.features import Feature
from knncli.features.fitting.curves import Curve
from knncli.features.layout import Layout
from knncli.features.levels import BLANK


@dataclass(frozen=True)
class Rows:
    layout: Layout
    keys: tuple[Key, ...]
    matrix: Floats  # the layout's columns, then one for each key
    feature_weights: Floats
    row_weights: Floats
    may_have_holes: bool
    curves: Mapping[str, Curve]  # by feature, for a learned scale

    def __len__(self) -> int:
        return len(self.matrix)

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.layout.features

    @property
    def key_codes(self) -> Floats:
        """Keys × rows."""
        return self.matrix[:, self.layout.columns :].T

    def take(self, rows: Ints) -> "Rows":
        return replace(self, matrix=self.matrix[rows], row_weights=self.row_weights[rows])

    def columns_of(self, features: Sequence[int], keys: Iterable[int]) -> Ints:
        """The matrix's columns, as they would lie with only these features and keys."""
        spans = [self.layout.spans[at] for at in features]
        order = Layout([self.features[at] for at in features]).order
        columns = [column for at in order for column in range(spans[at].start, spans[at].stop)]
        return np.array([*columns, *(self.layout.columns + at for at in keys)], dtype=np.intp)

    def part(self, rows: Ints, features: Sequence[int], keys: Sequence[int]) -> "Rows":
        return replace(
            self,
            layout=Layout([self.features[at] for at in features]),
            keys=tuple(self.keys[at] for at in keys),
            matrix=self.matrix[np.ix_(rows, self.columns_of(features, keys))],
            feature_weights=self.feature_weights[features],
            row_weights=self.row_weights[rows],
        )

    def apart_from(self, column: str) -> list[int]:
        """The features that have weight, and are not made of this source column."""
        weighted = np.flatnonzero(self.feature_weights).tolist()
        return [at for at in weighted if column not in self.features[at].columns]

    def have_any(self, features: Iterable[int]) -> Mask:
        """The rows that have a value for one of these."""
        found = np.zeros(len(self), dtype=bool)
        for at in features:
            cells, blank = self.matrix[:, self.layout.spans[at].start], self.features[at].blank
            found |= ~np.isnan(cells) & (cells != (np.nan if blank is None else blank))
            if found.all():
                break
        return found

    def with_feature_weights(self, weights: Floats) -> "Rows":
        return replace(self, feature_weights=weights)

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
        for at in np.flatnonzero(self.feature_weights):
            name = self.features[at].name.encode()
            for place, column in enumerate(self.matrix[:, self.layout.spans[at]].T):
                hashes += hash_array(column.view(np.uint64) + np.uint64(crc32(name, place)))
        return hashes

    def fingerprint(self, targets: Array) -> int:
        """One hash of all rows with their targets. Those of a table's parts add up, modulo 2^64."""
        return int(hash_array(self.fingerprints() + hash_array(targets + 0.0)).sum())

    def shuffled(self, targets: Array) -> Ints:
        """The rows in an order that depends on their values, and not on the file's order."""
        hashes = self.fingerprints() + hash_array(targets)
        # Rows that share a hash are numbered, by whatever else tells them apart.
        order = np.lexsort((self.row_weights, *self.key_codes))
        hashes = hashes[order]
        repeat = pd.Series(hashes).groupby(hashes).cumcount().to_numpy(np.uint64)
        return order[np.argsort(hash_array(hashes + repeat))]  # No two of these are equal.
