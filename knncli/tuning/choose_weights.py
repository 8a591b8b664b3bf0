"""tune-weights: learns the weights, picks the settings left open, and tests the result.

Weights are learned on part of the rows and tested on the rest. The winning recipe is then run
once more on all rows.
"""

import itertools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from knncli.engine.arrays import Floats
from knncli.engine.workers import stream
from knncli.errors import DataError
from knncli.model.knn import KNN
from knncli.model.model import Model
from knncli.model.settings import NeighborWeights, Score, Settings
from knncli.tuning.leaks import warn_of_leaks
from knncli.tuning.learning import learn_weights
from knncli.tuning.scores import Tally, chosen_score, scores_of
from knncli.tuning.sweep import Progress, Vote, best, require_rows, summed, sweep
from knncli.tuning.validation import Plan, Trial, choose_trials, in_folds

FOLDS = 5
FEWEST_ROWS = 2 * FOLDS
# Folds are tested until they hold this many rows between them: to pick the metric and scale, and
# then to judge the result.
HEAT_ROWS, FINAL_ROWS = 400, 2000
KS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 70, 100, 140, 200)


@dataclass(frozen=True)
class WeightTuning:
    table: pd.DataFrame
    score: Score
    # A column a score, and std_error; the lines "no feature", "equal weights", "learned weights".
    errors: pd.DataFrame
    learned: bool  # or whether equal weights were kept
    rows: int
    settings: Settings  # resolved, with all that was chosen


@dataclass(frozen=True)
class _Recipe:
    """A metric and scale, with the weights to use in each trial."""

    settings: Settings
    weights: Sequence[Floats]


def choose_weights(knn: KNN, plan: Plan, progress: Progress = lambda _: None) -> WeightTuning:
    """`knn` must have been fitted with equal weights. The options that it was given stay fixed."""
    rows, settings, target = knn.model.rows, knn.model.settings, knn.model.target
    score, seed = chosen_score(target, plan.score), plan.seed
    if len(rows) < FEWEST_ROWS:
        raise DataError(
            f"Learning weights needs at least {FEWEST_ROWS} training rows, and there are "
            f"{len(rows)}.\n"
            "Add rows, or set the weights yourself with -w."
        )
    if plan.folds is None and plan.validation is None:
        trials = _enough(in_folds(rows, FOLDS, seed), FINAL_ROWS)
    else:
        trials = choose_trials(knn.training, plan)[0]
    warn_of_leaks(knn.model)
    fixed = {name for name, value in knn.options.items() if value is not None}
    judge = _Judge(trials, list(dict.fromkeys([*scores_of(target)[:2], score])), score)
    heat = replace(judge, trials=_enough(trials, HEAT_ROWS))
    limit = min(min(trial.most_neighbors for trial in trials), plan.max_k or max(KS))
    votes = _votes(settings, fixed, limit, numeric=target.task == "regression")
    quick = [
        vote
        for vote in votes
        if vote.k in (1, 3, 6, 12, 25, 50) and vote.neighbor_weights == votes[0].neighbor_weights
    ]

    equal = [np.ones(len(rows.features))] * len(trials)
    even = []
    spaces = _spaces(settings, fixed)
    for done, space in enumerate(spaces, start=1):
        even.append((heat.badness(_Recipe(space, equal), quick or votes), done, space))
        progress(0.15 * done / len(spaces))
    ranked = [space for *_, space in sorted(even)]
    # Weights can undo any linear scale, so each p is learned on the best of those and on ranks.
    starts = list(
        {(space.power, space.scale == "rank"): space for space in reversed(ranked)}.values()
    )

    def learn(job: tuple[Settings, Trial]) -> Floats:
        return learn_weights(job[1].rows, replace(job[0], threads=1), seed)

    def learn_all(
        spaces: list[Settings], trials: list[Trial], start: float, end: float
    ) -> list[Floats]:
        jobs, found = list(itertools.product(spaces, trials)), []
        for weights in stream(learn, jobs, knn.model.threads):
            found.append(weights)
            progress(start + (end - start) * len(found) / len(jobs))
        return found

    found = learn_all(starts, heat.trials, 0.15, 0.55)
    heats = len(heat.trials)
    recipes = [_Recipe(space, found[at * heats :][:heats]) for at, space in enumerate(starts)]
    after = min(recipes, key=lambda recipe: heat.badness(recipe, quick or votes))
    after = replace(
        after, weights=[*after.weights, *learn_all([after.settings], trials[heats:], 0.6, 0.8)]
    )
    before = _Recipe(ranked[0], equal)
    verdicts = judge.verdict(before, votes), judge.verdict(after, votes)
    require_rows(verdicts[0].baseline, sum(len(trial.exam) for trial in trials))
    progress(0.9)

    to_beat = min(verdicts[0].best.badness(score), verdicts[0].baseline.badness(score))
    learned = verdicts[1].best.badness(score) + _noise(verdicts[1].best, score, 0.25) < to_beat
    recipe, vote = (after, verdicts[1].vote) if learned else (before, verdicts[0].vote)
    weights = learn_weights(rows, recipe.settings, seed) if learned else equal[0]
    weights = np.array([float(f"{weight:.3g}") for weight in weights])
    names = [feature.name for feature in rows.features]
    table = pd.DataFrame({"feature": names, "weight": weights, "share": weights / weights.sum()})
    lines = {
        "no feature": verdicts[0].baseline,
        "equal weights": verdicts[0].fair,
        "learned weights": verdicts[1].fair,
    }
    errors = pd.DataFrame(
        [
            {**{name: t.value(name) for name in judge.shown}, "std_error": t.estimate(score)[1]}
            for t in lines.values()
        ],
        index=list(lines),
    )
    chosen: dict[str, Any] = {
        **vars(vote),
        "weights": dict(zip(names, weights.tolist(), strict=True)),
    }
    return WeightTuning(
        table.sort_values("weight", ascending=False, kind="stable", ignore_index=True),
        score,
        errors,
        learned,
        verdicts[0].baseline.rows,
        knn.training.resolved(replace(recipe.settings, **chosen)),
    )


def _noise(tallied: Tally, score: Score, at_least: float = 0) -> float:
    """The gap in score that counts as chance.

    Both sides are scored on the same rows, so it is a fraction of the standard error: half on 150
    rows, and less on more, where picking the best of many is less of a lottery.
    """
    return max(6 / math.sqrt(tallied.rows + 1), at_least) * tallied.estimate(score)[1]


def _enough(trials: list[Trial], rows: int) -> list[Trial]:
    return trials[: np.searchsorted(np.cumsum([len(trial.exam) for trial in trials]), rows) + 1]


def _spaces(settings: Settings, fixed: Collection[str]) -> list[Settings]:
    open_metric = "p" not in fixed and settings.metric in (None, "minkowski")
    metrics = ("euclidean", "manhattan") if open_metric else (settings.metric,)
    scales = (settings.scale,) if "scale" in fixed else ("standard", "minmax", "rank")
    return [replace(settings, metric=metric, scale=scale) for metric in metrics for scale in scales]  # type: ignore[arg-type]


def _votes(settings: Settings, fixed: Collection[str], limit: int, *, numeric: bool) -> list[Vote]:
    """Where scores tie the last wins, so the plainer choices come later."""
    ks = [settings.k] if settings.k else sorted({min(k, limit) for k in KS})
    kernels: Sequence[NeighborWeights] = get_args(NeighborWeights)[::-1]
    adjusts = (True, False) if numeric and "adjust" not in fixed else (settings.adjust,)
    return [
        Vote(k, kernel, adjust)
        for adjust in adjusts
        for kernel in ((settings.neighbor_weights,) if "neighbor_weights" in fixed else kernels)
        for k in ks
    ]


@dataclass(frozen=True)
class _Verdict:
    vote: Vote
    best: Tally  # that vote's score, which is flattered by having been picked
    fair: Tally  # each half of the test rows under the vote that the other half picks
    baseline: Tally


@dataclass(frozen=True)
class _Judge:
    trials: list[Trial]
    shown: list[Score]
    score: Score

    def badness(self, recipe: _Recipe, votes: list[Vote]) -> float:
        (tallies,) = self._tallies(recipe, votes, parts=1)
        return min(tallies[vote].badness(self.score) for vote in votes)

    def verdict(self, recipe: _Recipe, votes: list[Vote]) -> _Verdict:
        one, other = self._tallies(recipe, votes, parts=2)
        both = summed([one, other])
        picks = [self._pick(tallies, votes) for tallies in (one, other, both)]
        return _Verdict(picks[2], both[picks[2]], one[picks[1]] + other[picks[0]], both[None])

    def _pick(self, tallies: dict[Vote | None, Tally], votes: list[Vote]) -> Vote:
        """The best vote, with its k raised for as long as the loss is small beside the noise."""
        top = best({vote: tallies[vote] for vote in votes}, self.score)
        limit = tallies[top].badness(self.score) + _noise(tallies[top], self.score)
        alike = (vote for vote in votes if replace(vote, k=top.k) == top)
        close = (vote for vote in alike if tallies[vote].badness(self.score) <= limit)
        return max(close, key=lambda vote: vote.k, default=top)

    def _tallies(
        self, recipe: _Recipe, votes: list[Vote], parts: int
    ) -> list[dict[Vote | None, Tally]]:
        pieces: list[list[dict[Vote | None, Tally]]] = [[] for _ in range(parts)]
        for trial, weights in zip(self.trials, recipe.weights, strict=False):
            model = Model(trial.rows.weighted(weights), replace(recipe.settings, k=None))
            for part in range(parts):
                exam = trial.exam.take(slice(part, None, parts))
                pieces[part].append(summed(sweep(model, exam, votes, self.shown)))
        return [summed(part) for part in pieces]
