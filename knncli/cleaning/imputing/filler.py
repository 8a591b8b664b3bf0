"""Predicts one column from the other features, by the rows that have it."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from knncli.cells.stored import shown
from knncli.cleaning.imputing.values import Values
from knncli.dataset.queries import LabeledQueries, Queries
from knncli.dataset.rows import Rows
from knncli.dataset.target import Target
from knncli.dataset.training import Dataset
from knncli.engine.arrays import Array, Floats, Ints
from knncli.engine.metric import TIE
from knncli.engine.neighborhood import Neighborhood
from knncli.engine.workers import CACHED_CELLS, chunks, usable_cores
from knncli.predicting.copies import with_copies_apart
from knncli.predicting.predictor import Predictor, Vote
from knncli.searching.listing import listing
from knncli.searching.searcher import Points, Searcher
from knncli.settings import Settings
from knncli.settings.model import DEFAULT_K
from knncli.tuning.contest import Contest
from knncli.tuning.holdout import Holdout
from knncli.tuning.learning.model import Distance
from knncli.tuning.scores import chosen_score
from knncli.tuning.splits import FEWEST_ROWS, Plan, leave_one_out, some_folds
from knncli.wording import as_record

# Known cells that a model is tested on, where there are so many.
TESTED_ROWS = 500


class Accuracy(NamedTuple):
    """On known cells that the distance was not learned from."""

    error: float  # the mean one, or the share of wrong classes
    baseline: str | None  # "median" or "mode"
    baseline_error: float


UNTESTED = Accuracy(math.nan, None, math.nan)


class _Model:
    def __init__(self, rows: Rows, axes: list[Target], settings: Settings, vote: Vote) -> None:
        self.searcher = Searcher(rows, replace(settings, k=min(vote.k, len(rows))))
        self._predictors = [Predictor(self.searcher, axis) for axis in axes]
        for predictor in self._predictors:
            predictor.vote = replace(vote, k=self.searcher.k)

    def enter(self, queries: Queries | LabeledQueries) -> Points:
        """An empty category is one more unknown, and no reason to prefer rows that lack it too."""
        layout, matrix = self.searcher.rows.layout, queries.matrix.copy()
        for feature, column in zip(layout.features, layout.starts, strict=True):
            if feature.blank is not None:
                matrix[matrix[:, column] == feature.blank, column] = np.nan
        return self.searcher.enter(replace(queries, matrix=matrix))

    def predict(self, points: Points, own: Ints | None = None) -> list[Array]:
        return [predictor.predict(points, own).prediction for predictor in self._predictors]


class Filler:
    def __init__(
        self, dataset: Dataset, name: str, donors: Ints, values: Values, plan: Plan | None
    ) -> None:
        """`donors` are positions among the rows in use. With a plan, a distance is learned."""
        self._dataset, self._donors, self.values = dataset, donors, values
        self._features = dataset.rows.apart_from(name)
        self._keys = [at for at, key in enumerate(dataset.rows.keys) if key.name != name]
        settings = dataset.settings
        self._settings = _for_target(settings, values.target)
        self._vote = Vote(settings.k or DEFAULT_K, settings.neighbor_weights, self._settings.adjust)
        self._learned: tuple[Distance, Settings, Vote] | None = None
        self._models: dict[bool, _Model] = {}
        self._accuracy: Accuracy | None = None
        if plan and len(donors) >= FEWEST_ROWS:
            self._learn(plan)

    def _rows(self) -> Rows:
        """Copied anew each time, since a copy for each column would be large."""
        return self._dataset.rows.part(self._donors, self._features, self._keys)

    def _learn(self, plan: Plan) -> None:
        target, values = self.values.learned_for, self.values
        rows = with_copies_apart(self._rows(), target.values, quiet=True)
        enough = min(TESTED_ROWS, len(rows) // 3)  # Each further fold takes as long again.
        splits = some_folds(rows, target, plan.options.seed, enough, 2 * TESTED_ROWS)
        score = chosen_score(target, None)
        settings = _for_target(self._settings, target)
        holdout = Holdout(splits, [score], score, settings.threads or usable_cores())
        contest = Contest(holdout, settings, plan, lambda _: None)
        lines = contest.run()
        name = contest.winner(lines)
        candidate, vote = lines[name].candidate, lines[name].vote
        self._learned = contest.on_all_rows(name, candidate), candidate.settings, vote
        trials = []
        for split, distance in zip(splits, candidate.distances, strict=True):
            assert split.training is not None
            axes = [axis.take(split.training) for axis in values.axes]
            model = _Model(distance.on(split.rows), axes, candidate.settings, vote)
            trials.append((model, split.test))
        self._accuracy = self._tested(trials)

    def _tested(self, trials: Iterable[tuple[_Model, LabeledQueries]]) -> Accuracy:
        values, guesses, truths = self.values, [], []
        for model, test in trials:
            guesses.append(values.combined(model.predict(model.enter(test), test.own)))
            truths.append(values.target.values[test.numbers])
        guess, truth = np.concatenate(guesses), np.concatenate(truths)
        answered, (name, baseline) = ~np.isnan(guess), values.baseline
        guess, truth = guess[answered], truth[answered]
        ours, theirs = (
            float(values.errors(each, truth).mean()) if len(truth) else math.nan
            for each in (guess, baseline)
        )
        return Accuracy(ours, name, theirs)

    def accuracy(self) -> Accuracy:
        if self._accuracy is None and len(self._donors) > 1:
            target = self.values.target
            rows = with_copies_apart(self._rows(), target.values, quiet=True)
            test = leave_one_out(rows, target).take(rows.shuffled(target.values)[:TESTED_ROWS])
            model = _Model(rows, self.values.axes, self._settings, self._vote)
            self._accuracy = self._tested([(model, test)])
        return self._accuracy or UNTESTED

    def _model(self, *, learned: bool) -> _Model:
        if learned not in self._models:
            rows, settings, vote = self._rows(), self._settings, self._vote
            if learned and self._learned:
                distance, settings, vote = self._learned
                rows = distance.on(rows)
            self._models[learned] = _Model(rows, self.values.axes, settings, vote)
        return self._models[learned]

    def release(self) -> None:
        """Frees the copies of the rows. What was learned stays."""
        self._models = {}

    def fill(self, queries: Queries, *, named: bool) -> tuple[Floats, Array]:
        """A value for each query, and if they are to be `named`, its donors."""
        columns = self._dataset.rows.columns_of(self._features, self._keys)
        queries = replace(queries, matrix=queries.matrix[:, columns])
        values, donors = np.full(len(queries), np.nan), np.empty(len(queries), dtype=object)
        # A row may have none of the features that learning kept, and still have others.
        for learned in (True, False) if self._learned else (False,):
            if len(pending := np.flatnonzero(np.isnan(values))):
                model = self._model(learned=learned)
                points = model.enter(queries.take(pending))
                values[pending] = self.values.combined(model.predict(points))
                if named:
                    donors[pending] = self._named(model.searcher, points, with_votes=not learned)
        return values, donors

    def _named(self, searcher: Searcher, points: Points, *, with_votes: bool) -> Array:
        """Nearest first. Where votes are unequal, each follows its row."""
        dataset, names = self._dataset, np.empty(len(points), dtype=object)

        def record(whole: Neighborhood) -> None:
            for part in chunks(whole.found, CACHED_CELLS):
                listed = listing(searcher, whole.select(part).answered())
                listed = listed.take(listed.vote > 0)
                labels = dataset.labels[dataset.positions[self._donors[listed.near.row]]]
                texts = list(map(shown, labels))
                spans = starmap(slice, pairwise(listed.near.starts))
                for at, span in zip(listed.near.positions, spans, strict=True):
                    items, votes = texts[span], listed.vote[span]
                    if with_votes and np.ptp(votes) > TIE:
                        items = [f"{i} ({vote:.9g})" for i, vote in zip(items, votes, strict=True)]
                    names[at] = as_record(items)

        for _ in searcher.search(points, record):
            pass
        return names


def _for_target(settings: Settings, target: Target) -> Settings:
    """Only numbers can be adjusted."""
    return settings if target.task == "regression" else replace(settings, adjust=False)
