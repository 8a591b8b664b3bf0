"""outliers: how far each row is from its neighbors, and in which feature."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from knncli.cells.frames import block_cells
from knncli.cells.stored import as_text
from knncli.dataset.queries import Queries, add_extras
from knncli.dataset.querying.batches import query_batches
from knncli.dataset.target import Target, require_target
from knncli.dataset.training import Dataset
from knncli.engine.arrays import Array, Floats, Ints, run_starts
from knncli.engine.neighborhood import Neighborhood
from knncli.engine.rounding import significant
from knncli.features.fitting.statistics import deviation, weighted_medians
from knncli.features.levels import BLANK, UNSEEN
from knncli.predicting.predictor import Answers, Predictor
from knncli.predicting.unusual import Usual, mean_distance
from knncli.searching.searcher import Points, Searcher
from knncli.searching.stream import Stream

OUTLIER_K = 20
# Neighbors may all agree, so a spread counts as at least this share of the usual one.
LEAST_SPREAD = 0.1


@dataclass(frozen=True)
class _Findings:
    """An item for every query."""

    score: Floats
    feature: Ints  # -1 where no feature differs
    share: Floats
    middle: Floats  # the neighbors' median, where the feature has one
    example: Ints  # or else a neighbor that has their commonest value
    credit: Floats  # the probability of the query's own class


class Outliers:
    def __init__(self, dataset: Dataset) -> None:
        rows, settings = dataset.rows, dataset.settings
        k = settings.k or max(min(OUTLIER_K, len(rows) - 1), 1)
        self.dataset, self.searcher = dataset, Searcher(rows, replace(settings, k=k))
        if settings.adjust or settings.log_target:
            require_target(dataset.target)
        # Without a target, a constant one gives the same neighbors their votes.
        target = dataset.target or Target("", "regression", np.zeros(len(rows)))
        self._predictor = Predictor(self.searcher, target)
        layout = self.searcher.space.layout
        self._first_columns = self.searcher.space.columns[layout.starts]
        self._has_median = np.array([feature.has_median for feature in layout.features])

    @cached_property
    def _usual(self) -> Usual:
        return Usual(self._predictor)

    def stream(self, queries: Any) -> Stream[Queries]:
        return Stream(self.searcher.index, query_batches(self.dataset, queries, with_targets=True))

    def ranked(self, frames: Iterable[pd.DataFrame], top: int | None) -> pd.DataFrame:
        """The most surprising rows first, and then those with the highest scores."""
        keys = ["score", "surprise"] if self.dataset.target else ["score"]
        kept: list[pd.DataFrame] = []

        def leading(frame: pd.DataFrame) -> pd.DataFrame:
            # Rounded, so that scores which differ by rounding stay in the rows' order.
            order = np.lexsort([-significant(frame[key].to_numpy(), 10) for key in keys])
            return frame.iloc[order[:top]]

        for frame in frames:
            kept = [leading(pd.concat([*kept, frame]))] if top else [*kept, frame]
        return leading(pd.concat(kept))

    def scores(self, queries: Queries) -> pd.DataFrame:
        count, points, usual = len(queries), self.searcher.enter(queries), self._usual
        score, share, middle, credit = np.full((4, count), np.nan)
        feature, example = np.full((2, count), -1)
        found = _Findings(score, feature, share, middle, example, credit)
        watch = partial(self._record, found, points, queries.truth)
        result = self._predictor.predict(points, queries.own, watch=watch)
        self.searcher.note_shortfalls(points, result.found, queries.own)

        names = pd.array([feature.name for feature in self.searcher.features], dtype="str")
        value, typical = self._values(found, queries)
        columns = {
            "query": queries.labels,
            "score": score,
            "unusual": usual.unusual(score),
            "feature": names.take(feature, allow_fill=True),
            "share": share,
            "value": value,
            "typical": typical,
        }
        if target := self.dataset.target:
            truth = np.full(count, target.blank) if queries.truth is None else queries.truth
            columns["target"] = _targets(target, truth, queries.unseen.get(target.name))
            columns["prediction"] = target.decode(result.prediction)
            if target.task == "regression":
                spreads = np.maximum(result.certainty, self._least_spread)
                columns["surprise"] = np.abs(truth - result.prediction) / spreads
            else:
                columns["surprise"] = np.where(truth == BLANK, np.nan, 1 - credit).round(12)
        add_extras(columns, queries.kept, slice(None), "query_")
        return pd.DataFrame(columns, copy=False).set_axis(queries.index)

    @cached_property
    def _least_spread(self) -> float:
        spreads = self._usual.certainties
        usual = spreads.mean() if spreads.any() else deviation(self._predictor.target.values)
        return float(LEAST_SPREAD * usual) or 1.0

    def _record(
        self,
        found: _Findings,
        points: Points,
        truth: Array | None,
        near: Neighborhood,
        answers: Answers,
    ) -> None:
        if not len(at := near.positions):
            return
        found.score[at] = mean_distance(answers)
        if answers.classes and truth is not None:
            found.credit[at] = answers.classes.of(truth[at])
        voted = answers.votes > 0
        near, votes = answers.voters.near.take(voted), answers.votes[voted]
        shares = _shares(points, self.searcher.index.rows, near, votes)
        # Rounded, so that the first of equal features is named, whatever the order of the rows.
        largest = shares.round(10).argmax(axis=0)
        found.share[at] = shares[largest, np.arange(len(at))]
        found.feature[at] = np.where(np.isnan(found.share[at]), -1, largest)

        cells = self.dataset.rows.matrix[near.row, self._first_columns[largest][near.query]]
        has_median = self._has_median[largest]
        if has_median.any():
            found.middle[at] = weighted_medians(cells, votes, near.starts)
        if not has_median.all():
            others = ~has_median[near.query]
            queries, rows = _commonest(near.take(others), cells[others], votes[others])
            found.example[at[queries]] = rows

    def _values(self, found: _Findings, queries: Queries) -> list[Any]:
        """The query's and the neighbors', as text, since each row may name another feature."""
        space, matrix = self.searcher.space, self.dataset.rows.matrix
        order = np.argsort(found.feature, kind="stable")
        cuts = np.searchsorted(found.feature[order], np.arange(len(space.layout.features) + 1))
        values, typical = ([pa.nulls(cuts[0], pa.string())] for _ in range(2))
        for at in np.flatnonzero(np.diff(cuts)):
            feature, rows = space.layout.features[at], order[cuts[at] : cuts[at + 1]]
            columns = space.columns[space.layout.spans[at]]
            cells = queries.matrix[rows[:, None], columns]
            texts = queries.asked.get(feature.name, feature).in_full(cells)
            if feature.name in queries.unseen:
                written = as_text(block_cells(queries.unseen[feature.name].iloc[rows]))
                texts = pc.coalesce(texts, written)
            values.append(texts)
            theirs = found.middle[rows, None]
            if not feature.has_median:
                theirs = matrix[found.example[rows, None], columns]
            typical.append(feature.in_full(theirs))
        places = np.argsort(order)
        return [
            pd.array(pa.concat_arrays(texts).take(places), "str") for texts in (values, typical)
        ]


def _targets(target: Target, truth: Array, cells: pd.Series | None) -> Any:
    """`cells` has the classes that no training row has."""
    known = pd.Series(target.decode(truth if target.task == "regression" else truth.clip(BLANK)))
    if cells is not None:
        with suppress(ValueError, TypeError):  # The column has no room for a word among numbers.
            new = cells.astype("str")[truth == UNSEEN].astype(known.dtype)
            known[truth == UNSEEN] = new.array
    return known.array


@np.errstate(invalid="ignore", divide="ignore")
def _shares(points: Points, rows: Floats, near: Neighborhood, votes: Floats) -> Floats:
    """Of the neighbors' summed contributions, as features × queries. NaN where all are zero."""
    metric, parts = points.metric, np.empty((points.metric.features, len(votes)))
    # Beside the farthest neighbor's distance, no power overflows.
    farthest = near.distance[near.starts[1:] - 1][near.query]
    pairs = points.cells, near.positions[near.query], rows, near.row
    for part, differences in metric.paired_differences(*pairs):
        differences /= farthest[part]
        np.multiply(metric.contributions(differences), votes[part], out=parts[:, part])
    totals = np.add.reduceat(parts, near.starts[:-1], axis=1)
    shares: Floats = totals / totals.cumsum(axis=0)[-1]
    return shares


def _commonest(near: Neighborhood, cells: Floats, votes: Floats) -> tuple[Ints, Ints]:
    """The queries, and for each a row whose value has most votes. Of equals, the nearest wins."""
    order = np.lexsort((cells, near.query))
    near, cells = near.take(order), cells[order]
    firsts = np.flatnonzero(run_starts(near.query) | run_starts(cells))
    totals = significant(np.add.reduceat(votes[order], firsts), 10) * ~np.isnan(cells[firsts])
    ranked = firsts[
        np.lexsort((significant(near.distance[firsts], 10), -totals, near.query[firsts]))
    ]
    winners = ranked[run_starts(near.query[ranked])]
    return near.query[winners], near.row[winners]
