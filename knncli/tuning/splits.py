"""Ways to keep the rows that test a model apart from those it is fitted to."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from knncli.dataset.keys import Key
from knncli.dataset.queries import LabeledQueries
from knncli.dataset.rows import Rows
from knncli.dataset.target import Target
from knncli.engine.arrays import Floats, Ints, Mask
from knncli.engine.metric import Rule
from knncli.errors import DataError, UsageError
from knncli.predicting.predictor import Predictor
from knncli.searching.searcher import Searcher
from knncli.settings.tuning import TuningOptions
from knncli.wording import counted, quoted

FOLDS = 5
FEWEST_ROWS = 2 * FOLDS


@dataclass(frozen=True)
class Plan:
    options: TuningOptions
    validation: Iterable[LabeledQueries] | None
    fixed: Collection[str]  # the settings that were given, and are not to be chosen


@dataclass(frozen=True)
class Split:
    """Test rows, and the training rows that may be used to answer them."""

    all_rows: Rows
    all_targets: Target
    test: LabeledQueries
    training: Ints | None = None  # a subset, which is copied only while it is needed

    @property
    def rows(self) -> Rows:
        return self.all_rows if self.training is None else self.all_rows.take(self.training)

    @property
    def target(self) -> Target:
        return self.all_targets if self.training is None else self.all_targets.take(self.training)

    def sample(self, share: float) -> "Split":
        """With some of the test rows, chosen by their values."""
        order = self.test.as_rows(self.all_rows).shuffled(self.test.truth)
        return replace(self, test=self.test.take(order[: math.ceil(share * len(order))]))

    def predictor(self, whole: Predictor) -> Predictor:
        """From the one on all rows."""
        if self.training is None:
            return whole
        return Predictor(Searcher(self.rows, whole.settings), self.target)

    @property
    def most_neighbors(self) -> int:
        rows = len(self.all_rows if self.training is None else self.training)
        return rows - (self.test.own is not None)


def leave_one_out(rows: Rows, target: Target) -> LabeledQueries:
    if len(rows) < 2:
        raise DataError(
            "Leave-one-out needs at least two training rows.\nAdd rows, or give a test file."
        )
    queries = rows.as_queries(rows.matrix)
    own = np.arange(len(rows))
    return LabeledQueries(queries, target.values, rows.row_weights, own, own)


def in_folds(rows: Rows, target: Target, folds: int, seed: int) -> list[Split]:
    """Shuffled and stratified, or forward in time. The order of the file does not matter."""
    if folds > len(rows):
        raise UsageError(
            f"--folds is {folds}, but there are only {counted(len(rows), 'training row')}.\n"
            "Ask for fewer folds, or leave the option out."
        )
    order = np.random.default_rng(seed).permutation(rows.shuffled(target.values))
    everyone = replace(leave_one_out(rows, target), own=None)
    for key, times in zip(rows.keys, rows.key_codes, strict=True):
        if key.rule is Rule.BEFORE:
            return [
                Split(rows, target, everyone.take(order[is_tested[order]]), np.flatnonzero(earlier))
                for is_tested, earlier in _in_time(times, key, folds)
            ]
    if target.task == "classification":
        order = order[np.argsort(target.values[order], kind="stable")]
    fold = np.empty(len(rows), dtype=np.intp)
    fold[order] = np.arange(len(rows)) % folds
    if any(key.rule is Rule.DIFFERENT for key in rows.keys):
        # Rows that may not be each other's neighbors must not teach each other's rates either.
        group, groups = pd.factorize(_linked(rows)[order])
        if len(groups) >= folds:
            fold[order] = group % folds
    return [
        Split(rows, target, everyone.take(order[fold[order] == at]), np.flatnonzero(fold != at))
        for at in range(folds)
    ]


def some_folds(rows: Rows, target: Target, seed: int, enough: int, most: int) -> list[Split]:
    """Until `enough` rows are tested, with at most about `most` of them in one fold."""
    splits = in_folds(rows, target, FOLDS, seed)
    count = np.searchsorted(np.cumsum([len(split.test) for split in splits]), enough) + 1
    # Evenly, since the rows of a fold are in the order of their classes.
    return [
        replace(split, test=split.test.take(slice(None, None, len(split.test) // most + 1)))
        for split in splits[:count]
    ]


def _linked(rows: Rows) -> Ints:
    """A number that rows share if keys of "different" join them, directly or through other rows."""
    from scipy import sparse

    links = sparse.csr_array((len(rows), len(rows)))
    for key, codes in zip(rows.keys, rows.key_codes, strict=True):
        if key.rule is Rule.DIFFERENT:
            keyed = np.flatnonzero(codes != key.blank)
            _, first, group = np.unique(codes[keyed], return_index=True, return_inverse=True)
            ends = keyed, keyed[first][group]
            links += sparse.csr_array((np.ones(len(keyed)), ends), links.shape)
    linked: Ints = sparse.csgraph.connected_components(links, directed=False)[1]
    return linked


def _in_time(times: Floats, key: Key, folds: int) -> Iterator[tuple[Mask, Mask]]:
    """Periods in the later half of the rows, the last one first, each with the rows before it."""
    dated = np.sort(times[times != key.blank])
    if not len(dated) or dated[0] == dated[-1]:
        raise DataError(
            f"No row is before another in {quoted(key.name)}.\nLeave out --before, or add rows."
        )
    starts = dated[len(dated) * np.arange(folds, 2 * folds) // (2 * folds)]
    starts = np.unique(np.maximum(starts, dated[dated > dated[0]][0]))
    for start, stop in reversed(list(pairwise([*starts, key.blank]))):
        yield (start <= times) & (times < stop), times < start


def choose_splits(rows: Rows, target: Target, plan: Plan) -> tuple[list[Split], str]:
    """The splits that the plan asks for, and what to call them."""
    if (folds := plan.options.folds) is not None:
        splits = in_folds(rows, target, folds, plan.options.seed)
        if any(key.rule is Rule.BEFORE for key in rows.keys):
            tested = counted(sum(len(split.test) for split in splits), "later row")
            return splits, f"{tested} in {counted(len(splits), 'period')}"
        return splits, f"{folds}-fold cross-validation"
    if plan.validation is None:
        return [Split(rows, target, leave_one_out(rows, target))], "leave-one-out"
    (test,) = plan.validation
    if test.as_rows(rows).fingerprint(test.truth) == rows.fingerprint(target.values):
        raise UsageError(
            "The rows of --validation are the training rows, so each would be its own neighbor.\n"
            "Give other rows, or leave the option out."
        )
    return [Split(rows, target, test)], "the validation rows"
