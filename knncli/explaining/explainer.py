"""Works out one query's `Explanation`."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from knncli.cells.stored import shown
from knncli.dataset.queries import Asked, Queries
from knncli.dataset.training import Dataset
from knncli.engine.arrays import Floats, Ints
from knncli.engine.metric import TIE
from knncli.engine.neighborhood import Neighborhood
from knncli.errors import UsageError
from knncli.explaining.break_even import break_evens
from knncli.explaining.explanation import (
    Alternative,
    Exclusion,
    Explanation,
    Measured,
    Versus,
    Worth,
)
from knncli.features.fitting.curves import Curve
from knncli.predicting.predictor import Predictor
from knncli.predicting.reasons import Reasons
from knncli.predicting.results import predictions
from knncli.searching.listing import listing
from knncli.searching.searcher import Points, Searcher
from knncli.wording import quoted


def explain(
    dataset: Dataset,
    searcher: Searcher,
    predictor: Predictor | None,
    reasons: Reasons | None,
    query: Queries,
    versus: object = None,
) -> Explanation:
    """`query` holds one row."""
    space, metric, settings = searcher.space, searcher.metric, searcher.settings
    point, starts = searcher.enter(query), space.layout.starts
    listed = listing(searcher, searcher.neighborhood(point, query.own, beyond=True))
    runner_up, listed = listed.near.row[listed.share == 0][:1], listed.neighbors()
    answer = predictions(predictor, query, reasons).to_dict("records")[0] if predictor else {}
    adjustment = predictor.adjustment(query.own) if predictor and settings.adjust else None
    class_shares = {}
    if predictor and settings.balance:
        shares = predictor.class_weights / predictor.class_weights.sum()
        class_shares = dict(zip(predictor.target.classes, shares, strict=True))

    explainer = _Explainer(dataset, searcher, query, point)
    features = searcher.features
    return Explanation(
        settings=settings,
        k=searcher.k,
        query=query.labels[0],
        features=features,
        weights=metric.weights,
        values=explainer.values,
        places=explainer.places(query.matrix[:, space.columns])[:, 0],
        left_out=np.isnan(point.cells[0, starts]),
        unseen=np.array([feature.name in query.unseen for feature in features]),
        far=np.array([feature.name in query.far for feature in features]),
        scales=explainer.scales,
        fills=[fill for (fill,) in explainer.decode(explainer.fills)],
        answer={str(key): value for key, value in answer.items()},
        truth=None
        if query.own is None or query.own[0] < 0
        else explainer.measure(query.own).targets[0],
        rows=explainer.measure(np.append(listed.near.row, runner_up)),
        ranks=listed.rank,
        shares=listed.share,
        votes=listed.vote,
        adjustments=adjustment.parts(point.cells, listed.near).T if adjustment else None,
        worths=list(map(explainer.worth, range(len(features)), adjustment.curves(query.own)))
        if adjustment
        else [],
        class_shares=class_shares,
        positive=None
        if predictor is None or predictor.positive is None
        else predictor.target.classes[predictor.positive],
        training_rows=len(dataset.rows),
        set_aside=len(dataset.used) - len(dataset.rows),
        eligible=explainer.eligible() if explainer.passes else None,
        exclusions=explainer.exclusions(listed.near),
        alternatives=explainer.alternatives(listed.near.row, answer.get("prediction")),
        versus=None if versus is None else explainer.versus(versus, listed.near.row, runner_up),
    )


class _Explainer:
    """Measures one query against every training row, to say what the search passed over."""

    def __init__(self, dataset: Dataset, searcher: Searcher, query: Queries, point: Points) -> None:
        self.dataset, self.searcher, self.query, self.point = dataset, searcher, query, point
        metric, rows, space = point.metric, searcher.index.rows, searcher.space
        sizes = zip(space.layout.starts, searcher.features, strict=True)
        self.scales = metric.scales / [1 if at in space.curves else f.unit_size for at, f in sizes]
        decoded = zip(
            searcher.features, self.decode(query.matrix[:, space.columns], query.asked), strict=True
        )
        self.values = [
            query.unseen[feature.name].iloc[0] if feature.name in query.unseen else value
            for feature, (value,) in decoded
        ]
        everyone = np.arange(len(rows))
        self.distances = metric.between(point.cells, np.zeros_like(everyone), rows, everyone)
        stand_ins = np.concatenate(
            [*(term.stand_ins for term in metric.terms), [np.nan] * len(metric.rules)]
        )
        self.fills = space.leave(stand_ins[None])
        self.others = everyone != (-1 if query.own is None else query.own[0])
        self.passes = {
            f"{key.flag} {key.name}": key.rule.allows(point.cells[0, at], rows[:, at])
            for at, key in enumerate(dataset.rows.keys, start=metric.columns)
        }
        if (limit := searcher.settings.max_distance) is not None:
            self.passes[f"--max-distance {limit:g}"] = self.distances <= limit * (1 + TIE)

    def labels(self, rows: Ints) -> list[Any]:
        return self.dataset.labels[self.dataset.positions[rows]].tolist()

    def decode(self, matrix: Floats, asked: Asked | None = None) -> list[list[Any]]:
        layout = self.searcher.space.layout
        return [
            (asked or {}).get(f.name, f).decode(matrix[:, s])
            for f, s in zip(layout.features, layout.spans, strict=True)
        ]

    def places(self, matrix: Floats) -> Floats:
        """Features × rows, with NaN for a feature that has no learned curve or positions."""
        space, curves = self.searcher.space, self.dataset.rows.curves
        places = np.full((len(space.layout.features), len(matrix)), np.nan)
        for at, (feature, column) in enumerate(
            zip(space.layout.features, space.layout.starts, strict=True)
        ):
            if curve := curves.get(feature.name):
                places[at] = feature.heights(curve, matrix[:, column])
        return places

    def worth(self, at: int, curve: Curve | None) -> Worth | None:
        feature, space = self.searcher.features[at], self.searcher.space
        if curve is None or not feature.learns or not len(curve.values):
            return None
        rate = math.nan
        if feature.learns == "curves" and len(curve.values) > 1:
            slopes = np.diff(curve.heights) / np.diff(curve.values)
            asked = self.query.matrix[0, space.columns[space.layout.starts[at]]]
            is_within = curve.values[0] <= asked <= curve.values[-1]
            if np.ptp(slopes) <= 1e-6 * np.abs(slopes).max():
                curve = Curve(curve.values[[0, -1]], curve.heights[[0, -1]])
                rate = slopes[0] * feature.unit_size if is_within else math.nan
        return Worth(feature.decode(curve.values[:, None]), curve.heights, rate)

    def measure(self, rows: Ints) -> Measured:
        dataset, searcher, target = self.dataset, self.searcher, self.dataset.target
        differences = self.point.metric.differences(self.point.cells, searcher.index.rows[rows])
        cells = dataset.rows.matrix[rows][:, searcher.space.columns]
        values = self.decode(cells)
        descriptions = [
            [
                ""
                if asked is None or value is None or math.isinf(scale)
                else feature.describe(asked, value, gap * scale)
                for value, gap in zip(offered, gaps, strict=True)
            ]
            for feature, asked, offered, gaps, scale in zip(
                searcher.features, self.values, values, differences, self.scales, strict=True
            )
        ]
        return Measured(
            self.labels(rows),
            [None] * len(rows) if target is None else target.decode(target.values[rows]).tolist(),
            values,
            self.places(np.where(np.isnan(cells), self.fills, cells)),
            descriptions,
            differences,
            searcher.metric.contributions(differences),
            self.distances[rows],
            dataset.extras[list(dataset.settings.show)].iloc[dataset.positions[rows]],
        )

    def eligible(self) -> int:
        return int(np.logical_and.reduce([self.others, *self.passes.values()]).sum())

    def exclusions(self, near: Neighborhood) -> list[Exclusion]:
        # With too few neighbors any row would have been one, so the nearest k are counted.
        nearest = np.sort(self.distances[self.others])[: self.searcher.k]
        reach = max(near.distance.max(initial=0), nearest.max(initial=0))
        exclusions = []
        for rule, passes in self.passes.items():
            rows = np.flatnonzero(self.others & ~passes & (self.distances <= reach))
            if len(rows):
                row = rows[self.distances[rows].argmin()]
                exclusions.append(
                    Exclusion(rule, len(rows), self.labels(np.array([row]))[0], self.distances[row])
                )
        return exclusions

    def alternatives(self, neighbors: Ints, prediction: Any) -> list[Alternative]:
        """Other weights and scales, where they would change the neighbors or the prediction."""
        rows, settings, target = self.dataset.rows, self.searcher.settings, self.dataset.target
        changes = {}
        if np.ptp(rows.feature_weights):
            changes["equal weights"] = (
                rows.with_feature_weights(np.ones(len(rows.features))),
                settings,
            )
        if settings.scale != "none":
            changes["--scale none"] = rows, replace(settings, scale="none")
        alternatives = []
        for change, model in changes.items():
            searcher, own, answer = Searcher(*model), self.query.own, None
            point = searcher.enter(self.query)
            found = listing(searcher, searcher.neighborhood(point, own)).neighbors().near.row
            if target is not None:
                predicted = Predictor(searcher, target).predict(point, own).prediction
                (answer,) = target.decode(predicted).tolist()
            if set(found) != set(neighbors) or not _same(answer, prediction):
                alternatives.append(Alternative(change, self.labels(found), answer))
        return alternatives

    def versus(self, name: object, neighbors: Ints, runner_up: Ints) -> Versus:
        row = self._find(shown(name).strip())
        is_neighbor = row in neighbors
        rivals = np.append(runner_up, neighbors[neighbors != row]) if is_neighbor else neighbors
        if not len(rivals):
            raise UsageError(
                f"--versus {name}: the query has no other eligible row to compare it with.\n"
                "Loosen the rules, or leave out --versus."
            )
        pair = self.measure(np.array([row, rivals[0]]))
        barred_by = [rule for rule, passes in self.passes.items() if not passes[row]]
        barred_by += [] if self.others[row] else ["--leave-one-out"]
        return Versus(
            pair, is_neighbor, barred_by, break_evens(self.searcher.metric, pair.differences)
        )

    def _find(self, name: str) -> int:
        """An id comes before a row number, since ids are what the tables show."""
        dataset = self.dataset
        matches = np.flatnonzero(dataset.labels.astype("str") == name)
        # A frame's own whole-number labels would be mistaken for row numbers.
        by_label = not dataset.settings.id and dataset.labels.equals(dataset.index)
        by_number = not (by_label and dataset.labels.dtype.kind in "iu")
        number = int(name) if by_number and name.isdecimal() and len(name) < 19 else 0
        if len(matches) > 1:
            raise UsageError(
                f"--versus {name}: {len(matches)} rows have this id.\n"
                f"Choose another --id, and give the row by that."
            )
        if not len(matches) and not 1 <= number <= len(dataset.labels):
            ids = f", or a value of {quoted(dataset.settings.id)}" if dataset.settings.id else ""
            given = (
                f"a number from 1 to {len(dataset.labels)}{ids}"
                if by_number
                else "one of its index labels"
            )
            raise UsageError(f"--versus {name}: {dataset.name} has no such row.\nGive {given}.")
        position = matches[0] if len(matches) else number - 1
        if not dataset.used[position]:
            raise UsageError(
                f"--versus {name}: that row was set aside, for having no target, no feature or a "
                "row weight of zero.\nChoose another row."
            )
        return int(np.searchsorted(dataset.positions, position))


def _same(one: Any, other: Any) -> bool:
    if pd.isna(one) or pd.isna(other):
        return bool(pd.isna(one) and pd.isna(other))
    return math.isclose(one, other) if isinstance(one, float) else bool(one == other)
