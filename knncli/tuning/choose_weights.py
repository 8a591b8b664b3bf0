"""tune-weights: learns a distance, picks the settings left open, and tests the result.

Distances are learned on part of the rows and tested on the rest. The simplest candidate that is not
clearly beaten is then learned once more on all rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from knncli import notes
from knncli.dataset.learned import as_options
from knncli.dataset.rows import Rows
from knncli.dataset.target import Target
from knncli.dataset.training import Dataset
from knncli.engine.arrays import Floats
from knncli.errors import DataError
from knncli.predicting.copies import with_copies_apart
from knncli.predicting.predictor import Predictor
from knncli.settings import Settings
from knncli.settings.learned import HeldOut
from knncli.settings.tuning import Score
from knncli.tuning.contest import EQUAL, Contest
from knncli.tuning.held_out import fingerprint
from knncli.tuning.holdout import Candidate, Holdout, Scored
from knncli.tuning.leaks import warn_of_dates, warn_of_leaks
from knncli.tuning.learning.model import Distance, rounded
from knncli.tuning.profiles import Profile, profiles
from knncli.tuning.scores import chosen_score, shown_scores
from knncli.tuning.splits import (
    FEWEST_ROWS,
    Plan,
    Split,
    choose_splits,
    leave_one_out,
    some_folds,
)
from knncli.tuning.sweep import Progress, require_rows

# On a large table, folds are tested until this many rows have been scored, and a fold is cut short.
ENOUGH_ROWS, MOST_ROWS = 2000, 5000


@dataclass(frozen=True)
class WeightTuning:
    table: pd.DataFrame
    score: Score
    # A column a score, and std_error; a line for "no feature", and one for each candidate.
    errors: pd.DataFrame
    winner: str  # one of those lines
    tested: int
    settings: Settings  # resolved, with all that was chosen
    rows: Rows  # with the weights and curves
    target: Target

    @cached_property
    def profiles(self) -> list[Profile]:
        """The largest share first."""
        found = profiles(self.rows, self.target, self.settings)
        return [found[name] for name in self.table["feature"] if name in found]


def choose_weights(
    dataset: Dataset, predictor: Predictor, plan: Plan, progress: Progress = lambda _: None
) -> WeightTuning:
    """The dataset must have equal weights."""
    rows, target = dataset.rows, predictor.target
    score = chosen_score(target, plan.options.score)
    if len(rows) < FEWEST_ROWS:
        raise DataError(
            f"Learning weights needs at least {FEWEST_ROWS} training rows, and there are "
            f"{len(rows)}.\n"
            "Add rows, or set the weights yourself with -w."
        )
    if plan.validation is None:
        warn_of_dates(predictor)
        rows = with_copies_apart(rows, target.values)
    splits = _splits(rows, target, plan)
    warn_of_leaks(predictor)
    if predictor.settings.max_distance is not None:
        notes.warn(
            "The models are compared without --max-distance, so that all answer the same rows. "
            "Learned weights change every distance, so check that the limit still suits."
        )
    holdout = Holdout(splits, shown_scores(target, score), score, predictor.searcher.threads)
    contest = Contest(holdout, predictor.settings, plan, progress)
    lines = contest.run()
    require_rows(lines[EQUAL].baseline, sum(len(split.test) for split in splits))

    name = contest.winner(lines)
    winner = lines[name]
    distance, vote, optimism = contest.on_all_rows(name, winner.candidate), winner.vote, 1.0
    if name != EQUAL and target.task == "regression":
        optimism = _optimism(holdout, winner, distance, validated=plan.validation is not None)
    weights = rounded(distance.weights * vote.sharpness**winner.candidate.settings.power)
    rows, names = (
        replace(distance, weights=weights).on(dataset.rows),
        [f.name for f in rows.features],
    )
    chosen: dict[str, Any] = {
        "k": vote.k,
        "neighbor_weights": vote.neighbor_weights,
        "adjust": vote.adjust,
        "weights": dict(zip(names, weights.tolist(), strict=True)),
        **as_options(rows.features, rows.curves),
    }
    settings = dataset.resolved(replace(winner.candidate.settings, **chosen))
    if name != EQUAL:
        held_out = HeldOut(
            rows=len(rows),
            fingerprint=fingerprint(rows, target, replace(settings, max_distance=None)),
            score=score,
            value=float(f"{winner.fair.value(score):.5g}"),
            optimism=round(optimism, 3),
        )
        settings = replace(settings, held_out=held_out)
    table = pd.DataFrame({"feature": names, "weight": weights, "share": _shares(rows, settings)})
    tallies = {"no feature": winner.baseline} | {name: line.fair for name, line in lines.items()}
    errors = [
        {**{shown: t.value(shown) for shown in holdout.shown}, "std_error": t.estimate(score)[1]}
        for t in tallies.values()
    ]
    return WeightTuning(
        table.sort_values("share", ascending=False, kind="stable", ignore_index=True),
        score,
        pd.DataFrame(errors, index=list(tallies)),
        name,
        winner.baseline.rows,
        settings,
        rows,
        target,
    )


def _splits(rows: Rows, target: Target, plan: Plan) -> list[Split]:
    if plan.options.folds is not None or plan.validation is not None:
        return choose_splits(rows, target, plan)[0]
    return some_folds(rows, target, plan.options.seed, ENOUGH_ROWS, MOST_ROWS)


def _optimism(holdout: Holdout, winner: Scored, final: Distance, *, validated: bool) -> float:
    """The mean error on rows that a distance was not learned from ÷ that on rows that it was."""
    if validated:
        rows, target = holdout.splits[0].rows, holdout.splits[0].target
        rows = with_copies_apart(rows, target.values, quiet=True)
        own = leave_one_out(rows, target).take(rows.shuffled(target.values)[:MOST_ROWS])
        holdout = replace(holdout, splits=[Split(rows, target, own)])
    seen = Candidate(winner.candidate.settings, [final] * len(holdout.splits), [winner.vote])
    flattered = holdout.scored(seen).chosen.value("mae")
    return max(winner.chosen.value("mae") / flattered, 1.0) if flattered > 0 else 1.0


def _shares(rows: Rows, settings: Settings) -> Floats:
    """Of the weights, where a category's positions count as more weight."""
    sizes = rows.feature_weights.copy()
    for at, feature in enumerate(rows.features):
        if feature.name in settings.positions:
            curve, codes = rows.curves[feature.name], rows.matrix[:, rows.layout.starts[at]]
            sizes[at] *= 1 + feature.heights(curve, codes).std().round(3) ** settings.power
    shares: Floats = sizes / sizes.sum()
    return shares
