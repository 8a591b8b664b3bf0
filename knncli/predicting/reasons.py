"""`--why`: how near each query's neighbors were, and a line on why they were the ones.

Everything is worked out for many queries at once, so that it costs little beside the search.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from knncli.dataset.queries import Queries
from knncli.engine.arrays import Array, Floats, Ints, unroll
from knncli.engine.metric import TIE
from knncli.engine.neighborhood import Neighborhood
from knncli.engine.rounding import significant
from knncli.engine.workers import row_blocks
from knncli.features.number import with_commas
from knncli.predicting.predictor import Answers, Predictor
from knncli.predicting.unusual import Usual, mean_distance
from knncli.searching.searcher import Points

NEAREST, FEATURES = 2, 3
# Training rows that stand for a typical one.
TYPICAL_ROWS = 16
# A feature is named if it brings the neighbors this much nearer, beside the one that does most,
LEAST_GAIN = 0.2
# and if they differ from the query in it by at most this share of what a typical row does.
ALIKE = 0.5


@dataclass(frozen=True)
class Evidence:
    """An item for every query."""

    voters: Ints
    agreeing: Ints  # those of the predicted class
    share: Floats  # of the vote, for that class
    distance: Floats
    nearest: Ints  # queries × NEAREST rows, with -1 for none
    alike: Ints  # queries × FEATURES, likewise

    @classmethod
    def empty(cls, count: int) -> "Evidence":
        voters, agreeing = np.zeros((2, count), dtype=np.intp)
        nearest, alike = (np.full((count, width), -1) for width in (NEAREST, FEATURES))
        share, distance = np.full((2, count), np.nan)
        return cls(voters, agreeing, share, distance, nearest, alike)


class Reasons:
    def __init__(self, predictor: Predictor, labels: pd.Index) -> None:
        """`labels` are those of the training rows in use."""
        self._predictor, self._searcher, self._labels = predictor, predictor.searcher, labels
        self._usual = Usual(predictor.for_own_rows(quiet=True))
        self._typical = self._searcher.index.rows[self._usual.sample[:TYPICAL_ROWS]]

    def record(
        self, evidence: Evidence, points: Points, near: Neighborhood, answers: Answers
    ) -> None:
        """For `Predictor.predict` to call with each part of the queries."""
        at, voted = near.positions, answers.votes > 0
        voters, votes = answers.voters.take(voted), answers.votes[voted]
        evidence.distance[at], evidence.voters[at] = mean_distance(answers), voters.near.found
        if answers.classes:
            agrees = voters.target == answers.prediction[voters.near.query]
            evidence.agreeing[at] = voters.near.total(voters.near.count * agrees)
            evidence.share[at] = answers.classes.of(answers.prediction)

        listed = near.take(near.distance <= near.kth_distance(NEAREST)[near.query] * (1 + TIE))
        listed = listed.unfold(self._searcher.index.groups, most=NEAREST)
        listed = listed.take(listed.tie_order())
        place = unroll(np.diff(listed.starts))[1]
        named = place < np.minimum(evidence.voters[at], NEAREST)[listed.query]
        evidence.nearest[at[listed.query[named]], place[named]] = listed.row[named]
        evidence.alike[at] = self._alike(points, voters.near, votes)

    @np.errstate(over="ignore", invalid="ignore")
    def _alike(self, points: Points, near: Neighborhood, votes: Floats) -> Ints:
        """The features in which the neighbors are most unlike a typical row, and like the query."""
        metric, asked = points.metric, points.cells[near.positions]
        theirs, typical = np.zeros((2, metric.features, len(near)))
        pairs = asked, near.query, self._searcher.index.rows, near.row
        shares = votes / near.total(votes)[near.query]
        weighted = np.empty((metric.features, len(votes)))
        for part, differences in metric.paired_differences(*pairs):
            weighted[:, part] = differences * shares[part]
        if len(near):
            theirs = np.add.reduceat(weighted, near.starts[:-1], axis=1)
        for block in row_blocks(len(near), metric.columns):
            queries = np.asfortranarray(asked[block])
            for row in self._typical:
                typical[:, block] += metric.differences(
                    queries, np.broadcast_to(row, queries.shape)
                )
        typical /= len(self._typical)
        gains = np.nan_to_num((typical - theirs) * metric.stretches[:, None]) * (
            theirs <= ALIKE * typical
        )
        chosen, least = np.full((len(near), FEATURES), -1), LEAST_GAIN * gains.max(axis=0)
        for place in range(FEATURES):
            best = gains.argmax(axis=0), np.arange(len(near))
            chosen[:, place] = np.where(gains[best] > least, best[0], -1)
            gains[best] = 0
        return chosen

    def columns(self, evidence: Evidence, queries: Queries, prediction: Array) -> dict[str, Any]:
        nearest = _listed([self._named(rows) for rows in evidence.nearest.T], ", ")
        parts = [
            self._vote(evidence, prediction),
            _joined("nearest ", nearest),
            _joined("alike in ", self._features(evidence.alike, queries)),
        ]
        reason = pc.if_else(evidence.voters > 0, _listed(parts, "; "), None)
        return {
            "neighbors": evidence.voters,
            "distance": evidence.distance,
            "unusual": self._usual.unusual(evidence.distance),
            "reason": pd.array(reason, dtype="str"),
        }

    def _named(self, rows: Ints) -> pa.Array:
        labels = self._labels[rows]
        texts = (
            _texts(labels.to_numpy())
            if labels.dtype.kind == "i"
            else pa.array(labels.astype("str"))
        )
        return pc.if_else(rows < 0, None, texts.cast(pa.string()))

    def _vote(self, evidence: Evidence, prediction: Array) -> pa.Array:
        predictor, voters = self._predictor, _texts(evidence.voters)
        target, weights = predictor.target, self._searcher.rows.row_weights
        if target.task == "regression":
            mean = np.average(target.values, weights=weights)
            verb = pc.if_else(evidence.voters == 1, " neighbor gives ", " neighbors give ")
            start = _joined(voters, verb, with_commas(_as_shown(prediction)))
            if target.values.min() < 0 or not mean:
                return _joined(
                    start,
                    f" (the overall mean is {with_commas(_as_shown(np.array([mean])))[0]})",
                )
            ratio = _texts(significant(prediction / mean, 2))
            return _joined(start, " (", ratio, "× the overall mean)")
        winner = np.maximum(prediction, 0)
        base_rates = predictor.class_weights / predictor.class_weights.sum()
        ratio = _texts(significant(evidence.share / base_rates[winner], 2))
        verb = pc.if_else(evidence.agreeing == 1, " is ", " are ")
        label = target.levels.texts.cast(pa.string()).take(winner)
        return _joined(
            _texts(evidence.agreeing), " of ", voters, verb, label, " (", ratio, "× the base rate)"
        )

    def _features(self, alike: Ints, queries: Queries) -> pa.Array:
        space, order = self._searcher.space, np.argsort(alike.ravel(), kind="stable")
        cuts = np.searchsorted(alike.ravel()[order], np.arange(len(space.layout.features) + 1))
        pieces = [pa.nulls(cuts[0], pa.string())]
        for at in np.flatnonzero(np.diff(cuts)):
            feature, rows = space.layout.features[at], order[cuts[at] : cuts[at + 1]] // FEATURES
            cells = queries.matrix[rows[:, None], space.columns[space.layout.spans[at]]]
            values = queries.asked.get(feature.name, feature).as_texts(cells)
            pieces.append(pc.coalesce(_joined(f"{feature.name} ", values), feature.name))
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        phrases = pa.concat_arrays(pieces)
        first, second, third = (phrases.take(places[at::FEATURES]) for at in range(FEATURES))
        return pc.coalesce(
            _joined(first, ", ", second, " and ", third), _listed([first, second], " and ")
        )


def _as_shown(values: Floats) -> Floats:
    """Rounded as the headline of `explain` is."""
    return np.where(np.abs(values) >= 1e4, np.rint(values), significant(values, 5))


def _texts(numbers: Array) -> pa.Array:
    return pa.array(numbers).cast(pa.string())


def _joined(*parts: pa.Array | str) -> pa.Array:
    """Null wherever one of the parts is."""
    return pc.binary_join_element_wise(*parts, "")


def _listed(items: list[pa.Array], separator: str) -> pa.Array:
    """Null wherever the first item is."""
    rest = (_joined(separator, item).fill_null("") for item in items[1:])
    return _joined(items[0], *rest)
