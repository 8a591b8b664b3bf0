"""The candidates of tune-weights, from simple to rich, each with its held-out score."""

import itertools
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import replace

import numpy as np

from knncli.engine.workers import stream
from knncli.predicting.predictor import Vote
from knncli.settings.model import Settings
from knncli.tuning.holdout import Candidate, Holdout, Scored
from knncli.tuning.learning.learner import ROUNDS, Learner
from knncli.tuning.learning.model import Distance, rounded
from knncli.tuning.splits import Plan, Split
from knncli.tuning.sweep import Progress

EQUAL, WEIGHTS, CURVES = "equal weights", "learned weights", "learned curves"
KS = (1, 3, 6, 12, 25, 50, 100, 200)
# For the exponential kernel, which is the one that a distance is learned for.
SOFT_KS, SHARPNESSES = (8, 20, 60, 200), (0.5, 0.7, 2, 1.4, 1)
# A long search is slow, so a learned distance is tried up to this many times equal weights' best k.
K_GROWTH = 8
# Standard errors by which logarithms must win, as they help equal weights more than learned ones.
LOG_MARGIN = 1
# It takes this many rows in one split to tell whether Euclidean does better than Manhattan.
TELLING_ROWS = 800


class Contest:
    def __init__(
        self, holdout: Holdout, settings: Settings, plan: Plan, progress: Progress
    ) -> None:
        self._holdout, self._settings, self._progress = holdout, settings, progress
        self._fixed, self._seed = plan.fixed, plan.options.seed
        self._is_validated = plan.validation is not None
        first = holdout.splits[0]
        self._rows, self._target = first.all_rows, first.all_targets
        self._equal = Distance(np.ones(len(self._rows.features)), {})
        most = min(split.most_neighbors for split in holdout.splits)
        self._largest_k = min(most, plan.options.max_k or max(KS))
        self._rounds, self._is_over = itertools.count(1), False
        # Where a limit is given in units of distance, the weights keep a mean of 1.
        self._is_soft = (
            self._open("neighbor_weights") and settings.max_distance is None and settings.power <= 2
        ) or (settings.neighbor_weights == "exponential" and settings.power <= 2)

    def run(self) -> dict[str, Scored]:
        holdout, splits = self._holdout, self._holdout.splits
        equal = self._with_equal_weights()
        self._largest_k = min(self._largest_k, max(K_GROWTH * equal.vote.k, 60))
        settings = equal.candidate.settings
        if self._open("adjust") and self._target.task == "regression":
            settings = replace(settings, adjust=True)
        spaces = [settings]
        if (
            self._open("p")
            and settings.metric in (None, "minkowski")
            and settings.max_distance is None
        ):
            spaces = [replace(settings, metric="manhattan"), replace(settings, metric="euclidean")]
            spaces = spaces[: 1 + (len(splits[0].test) >= TELLING_ROWS)]

        found, known = [], {}
        if spaces[1:]:
            pilots = self._learn([(space, splits[0]) for space in spaces])
            trials = [self._candidates(s, [f]) for s, f in zip(spaces, pilots, strict=True)]
            richest = [*trials[0]][-1]
            scored = [holdout.scored(candidates[richest]) for candidates in trials]
            better = int(holdout.simplest(scored) is scored[1])
            spaces, found = [spaces[better]], [pilots[better]]
            known = {} if splits[1:] else {richest: scored[better]}
        found += self._learn([(spaces[0], split) for split in splits[len(found) :]])
        learned = self._candidates(spaces[0], found).items()
        return {EQUAL: equal} | {name: known.get(name) or holdout.scored(c) for name, c in learned}

    def winner(self, lines: dict[str, Scored]) -> str:
        simplest = self._holdout.simplest(list(lines.values()))
        return next(name for name, line in lines.items() if line is simplest)

    def on_all_rows(self, name: str, candidate: Candidate) -> Distance:
        if name == EQUAL or self._is_validated:
            return candidate.distances[0]
        everything = replace(self._holdout.splits[0], training=None)
        settings = replace(candidate.settings, scale=self._settings.scale)
        return self._learn([(settings, everything)], curves=name == CURVES)[0][-1]

    def _open(self, option: str) -> bool:
        return option not in self._fixed

    def _with_equal_weights(self) -> Scored:
        settings, holdout, values = self._settings, self._holdout, self._target.values
        numeric = self._target.task == "regression"
        adjusts = (True, False) if numeric and self._open("adjust") else (settings.adjust,)
        distances = [self._equal] * len(holdout.splits)
        plain = holdout.scored(Candidate(settings, distances, self._votes(adjusts, soft=False)))
        # Logarithms help where the large values are the ones that stand out.
        is_skewed = numeric and values.min() > 0 and values.mean() > np.median(values)
        if not (is_skewed and self._open("log_target")):
            return plain
        votes = [replace(plain.vote, adjust=adjust) for adjust in adjusts]
        logged = Candidate(replace(settings, log_target=True), distances, votes)
        return holdout.simplest([plain, holdout.scored(logged)], LOG_MARGIN)

    def _votes(self, adjusts: Sequence[bool], *, soft: bool) -> list[Vote]:
        """Where scores tie the last wins, so the plainer choices come later."""
        settings = self._settings
        ks = {min(k, self._largest_k) for k in (SOFT_KS if soft else KS)}
        kernel = "triangular" if self._open("neighbor_weights") else settings.neighbor_weights
        return [
            Vote(k, "exponential" if soft else kernel, adjust, sharpness)
            for adjust in adjusts
            for sharpness in (SHARPNESSES if soft else (1,))
            for k in ([settings.k] if settings.k else sorted(ks))
            if sharpness <= 1 or k <= 60 or settings.k  # A narrow kernel reaches no farther.
        ]

    def _candidates(self, settings: Settings, found: list[list[Distance]]) -> dict[str, Candidate]:
        votes = self._votes((settings.adjust,), soft=self._is_soft)
        candidates = {WEIGHTS: Candidate(settings, [each[0] for each in found], votes)}
        if any(each[1:] for each in found):
            curved = replace(settings, scale="learned")
            candidates[CURVES] = Candidate(curved, [each[-1] for each in found], votes)
        return candidates

    def _learn(
        self, jobs: list[tuple[Settings, Split]], *, curves: bool = True
    ) -> list[list[Distance]]:
        """For each job: the weights and, where they can be had, the curves."""

        def learn(job: tuple[Settings, Split]) -> list[Distance]:
            settings, split = job
            learner = Learner(split.rows, split.target, settings, self._seed, self._count_round)
            found = [
                learner.weights(),
                learner.curves() if curves and self._open("scale") else None,
            ]
            return [each if self._is_soft else _with_mean_one(each) for each in found if each]

        try:
            return list(stream(learn, jobs, self._holdout.threads))
        except BaseException:
            self._is_over = True
            raise

    def _count_round(self) -> None:
        if self._is_over:  # Ctrl-C reaches only the main thread.
            raise CancelledError
        self._progress(min(next(self._rounds) / (2 * ROUNDS * (len(self._holdout.splits) + 2)), 1))


def _with_mean_one(distance: Distance) -> Distance:
    weights = distance.weights
    return replace(distance, weights=rounded(weights / weights[weights > 0].mean()))
