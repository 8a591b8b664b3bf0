"""A searcher and a target: the one place where neighbors become an answer."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from knncli.dataset.target import Target
from knncli.engine.arrays import Array, Floats, Ints
from knncli.engine.neighborhood import Neighborhood
from knncli.engine.rounding import antilogarithms
from knncli.engine.settle import CrowdRule
from knncli.errors import UsageError
from knncli.predicting.adjustment import Adjustment, fit_adjustment
from knncli.predicting.copies import with_copies_apart
from knncli.predicting.group_votes import GroupVotes
from knncli.predicting.interval import Calibration, calibrate, doubts
from knncli.predicting.vote import ClassVotes, Voters, average, count_votes
from knncli.searching.searcher import Points, Searcher
from knncli.searching.weighting import needs_row_beyond, neighbor_weights
from knncli.settings import flag
from knncli.settings.model import NeighborWeights
from knncli.wording import listed, quoted

Result = TypeVar("Result")

# The most training rows that intervals are calibrated on.
CALIBRATION_ROWS = 20_000


@dataclass(frozen=True)
class Vote:
    """The settings that can change without a new search."""

    k: int
    neighbor_weights: NeighborWeights
    adjust: bool
    sharpness: float = 1  # of the exponential kernel, as if distances were so many times longer


@dataclass(frozen=True)
class Answers:
    """One vote's answers to some queries that have neighbors."""

    voters: Voters
    votes: Floats
    prediction: Array  # a number, or a class's position
    spread: Floats | None = None  # of numbers, if it was asked for
    doubts: Floats | None = None  # of numbers, if an interval is wanted too
    classes: ClassVotes | None = None


@dataclass(frozen=True)
class Predictions:
    """An item for every query."""

    prediction: Array  # NaN or BLANK where there is no neighbor
    certainty: Floats  # the spread of a number, or the probability of a class
    found: Ints  # how many rows were near enough, and eligible
    probabilities: Floats  # queries × classes, if they were asked for
    doubts: Floats  # what the width of an interval goes by


class Predictor:
    def __init__(self, searcher: Searcher, target: Target) -> None:
        self.searcher, self.target, self.settings = searcher, target, searcher.settings
        task = target.require_task()
        others = (
            ("balance", "probabilities", "positive", "threshold")
            if task == "regression"
            else ("adjust", "log_target", "interval")
        )
        for option in others:
            if getattr(self.settings, option):
                raise UsageError(
                    f"{flag(option)} does not apply to {task}.\nLeave it out, or change --task."
                )
        self.vote = Vote(searcher.k, self.settings.neighbor_weights, self.settings.adjust)
        self.positive = self._positive() if task == "classification" else None
        # What is averaged and adjusted.
        self.values = np.log(target.values) if self.settings.log_target else target.values

    def _positive(self) -> int | None:
        """The class that `--threshold` and the gains are about: of two, the rarer by default."""
        label, target = self.settings.positive, self.target
        if label is None and len(target.classes) == 2:
            return int(self.class_weights[1] <= self.class_weights[0])
        if label is None and self.settings.threshold is None:
            return None
        (code,) = target.levels.codes(pd.Series([label or ""]))
        if code < 0:
            problem = (
                "--threshold needs --positive"
                if label is None
                else f"--positive {quoted(label)} is not a class"
            )
            raise UsageError(f"{problem}.\nName one of: {listed(target.classes)}.")
        return int(code)

    def search(
        self,
        points: Points,
        own: Ints | None,
        votes: Sequence[Vote],
        digest: Callable[[Neighborhood, Iterator[tuple[Vote, Answers]]], Result],
        *,
        spread: bool,
        by_row: bool = False,
    ) -> Iterator[Result]:
        """One search serves all the votes. `digest` gets some of the queries, and their answers.

        Unless it needs them `by_row`, a crowd of tied rows votes from its totals.
        """
        # Fitting the curves is a search of its own, which must not start on a worker thread.
        adjustment = self.adjustment(own) if any(vote.adjust for vote in votes) else None
        ordered = sorted(votes, key=lambda vote: -vote.k)

        def answers(near: Neighborhood) -> Iterator[tuple[Vote, Answers]]:
            everyone = self._group_votes.voters(near, ordered[0].k, first=ties == "first")
            for adjust in {vote.adjust for vote in votes}:
                voters, held = everyone, ordered[0].k
                if adjustment and adjust:
                    moves = adjustment.totals(points.cells, voters.near)
                    voters = replace(voters, target=voters.target + moves, moves=moves)
                for vote in (vote for vote in ordered if vote.adjust == adjust):
                    if vote.k <= 0.8 * held:
                        voters, held = voters.nearest(vote.k), vote.k
                    weights = neighbor_weights(
                        voters.near, vote.k, vote.neighbor_weights, ties, vote.sharpness
                    )
                    yield vote, self._answers(voters, weights * voters.weight, vote.k, spread)

        def answered(near: Neighborhood) -> Result:
            near = near.answered()
            return digest(near, answers(near))

        ties, beyond = self.settings.ties, any(needs_row_beyond(v.neighbor_weights) for v in votes)
        is_uniform = all(vote.neighbor_weights == "uniform" for vote in votes)
        rule: CrowdRule = "all" if by_row or adjustment else "sum" if is_uniform else "sum if equal"
        rule = "earliest" if ties == "first" else rule
        return self.searcher.search(points, answered, own, k=ordered[0].k, beyond=beyond, ties=rule)

    def _answers(self, voters: Voters, votes: Floats, k: int, spread: bool) -> Answers:
        if self.target.task == "regression":
            means, spreads = average(voters, votes, spread=spread)
            doubted = None
            if spreads is not None and self.settings.interval:
                doubted = doubts(voters, votes, spreads, k, self._variance)
            if not self.settings.log_target:
                return Answers(voters, votes, np.clip(means, *self.limits), spreads, doubted)
            means = np.clip(antilogarithms(means), *self.limits)
            return Answers(
                voters, votes, means, None if spreads is None else spreads * means, doubted
            )
        classes = count_votes(voters, votes, self.class_weights, self.settings, self.positive)
        return Answers(voters, votes, classes.winner, classes=classes)

    def predict(
        self,
        points: Points,
        own: Ints | None = None,
        *,
        probabilities: bool = False,
        watch: Callable[[Neighborhood, Answers], None] | None = None,
    ) -> Predictions:
        """`watch` is given each part of the queries, on a worker thread."""
        count = len(points)
        result = Predictions(
            np.full(count, self.target.blank),
            np.full(count, np.nan),
            np.zeros(count, dtype=np.intp),
            np.zeros((count, len(self.target.classes) * probabilities)),
            np.full((count, 2 * bool(self.settings.interval)), np.nan),
        )

        def record(near: Neighborhood, by_vote: Iterator[tuple[Vote, Answers]]) -> None:
            at, (_, answers) = near.positions, next(by_vote)
            result.prediction[at], result.found[at] = answers.prediction, near.found
            if watch:
                watch(near, answers)
            classes = answers.classes
            result.certainty[at] = classes.of(classes.winner) if classes else answers.spread
            if answers.doubts is not None:
                result.doubts[at] = answers.doubts
            if classes and probabilities:
                result.probabilities[at[classes.query], classes.label] = classes.probability

        for _ in self.search(points, own, [self.vote], record, spread=True, by_row=bool(watch)):
            pass
        result.probabilities[result.found == 0] = np.nan
        return result

    @cached_property
    def class_weights(self) -> Floats:
        row_weights = self.searcher.rows.row_weights
        return np.bincount(self.target.values, row_weights, len(self.target.classes)).astype(float)

    @cached_property
    def limits(self) -> tuple[float, float]:
        """Beyond these, an adjusted answer may be impossible, as a negative price is."""
        return float(self.target.values.min()), float(self.target.values.max())

    @cached_property
    def _variance(self) -> float:
        return float(self.values.var())

    def for_own_rows(self, *, quiet: bool = False) -> "Predictor":
        """The one to score on the training rows, which finds no row's copies."""
        rows = with_copies_apart(self.searcher.rows, self.target.values, quiet=quiet)
        if rows is self.searcher.rows:
            return self
        return Predictor(Searcher(rows, self.settings), self.target)

    @cached_property
    def _group_votes(self) -> GroupVotes:
        target = replace(self.target, values=self.values)
        return GroupVotes(self.searcher.index.groups, target, self.searcher.rows.row_weights)

    def adjustment(self, own: Ints | None = None) -> Adjustment:
        """For queries that are these training rows, or for others."""
        return self._adjustment if own is None else self._adjustment_in_folds

    @cached_property
    def _adjustment(self) -> Adjustment:
        return fit_adjustment(self.searcher, self.values, in_folds=False)

    @cached_property
    def _adjustment_in_folds(self) -> Adjustment:
        return fit_adjustment(self.searcher, self.values, in_folds=True)

    @cached_property
    def calibration(self) -> Calibration:
        tested = self.for_own_rows()
        rows = tested.searcher.rows
        own = rows.shuffled(self.target.values)[:CALIBRATION_ROWS]
        result = tested.predict(tested.searcher.own_points(own), own)
        known = self.target.values[own], result.prediction, result.doubts, rows.row_weights[own]
        answered = (part[result.found > 0] for part in known)
        return calibrate(self.settings, self.limits, *answered)
