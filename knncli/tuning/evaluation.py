"""evaluate: every score of a model, beside those of predicting from no feature."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from knncli.engine.arrays import Floats
from knncli.engine.neighborhood import Neighborhood
from knncli.model.knn import KNN
from knncli.model.model import Model
from knncli.model.sheet import Sheet
from knncli.model.vote import average, pulls
from knncli.tuning.leaks import warn_of_leaks
from knncli.tuning.scores import Tally, scores_of, tally
from knncli.tuning.sweep import Baseline, Progress, outcomes, require_rows, summed
from knncli.tuning.validation import Exam, leave_one_out, read_exams

OTHER_CLASSES = "(not in training)"


@dataclass(frozen=True)
class Evaluation:
    rows: int
    method: str
    scores: pd.DataFrame  # a column a score; the lines "model", "std_error" and "baseline"
    confusion: pd.Series  # the weight of each pair (true, predicted) that occurred
    interval: dict[str, float]  # its level, coverage and mean width; empty without one

    @property
    def recall(self) -> pd.Series:
        pairs = self.confusion.index
        right = self.confusion * (pairs.get_level_values(0) == pairs.get_level_values(1))
        return (
            right.groupby(level=0, sort=False).sum()
            / self.confusion.groupby(level=0, sort=False).sum()
        )

    def to_dict(self) -> dict[str, Any]:
        def line(name: str) -> dict[Any, float | None]:
            return {
                s: v if math.isfinite(v) else None
                for s, v in self.scores.to_dict("index")[name].items()
            }

        report: dict[str, Any] = {"rows": self.rows, **line("model"), **self.interval}
        report |= {"std_error": line("std_error"), "baseline": line("baseline")}
        if len(self.confusion):
            report["recall"] = self.recall.to_dict()
            report["confusion"] = {
                true: weights.droplevel(0).to_dict()
                for true, weights in self.confusion.groupby(level=0, sort=False)
            }
        return report


@dataclass(frozen=True)
class _Piece:
    tallies: dict[str, Tally]
    confusion: pd.Series
    covering: Floats  # total weight; weight inside the interval; weighted width


def evaluate_model(
    knn: KNN, test: Iterable[Sheet] | None, progress: Progress = lambda _: None
) -> Evaluation:
    model = knn.model
    target = model.target
    warn_of_leaks(model)
    exams = [leave_one_out(model.rows).exam] if test is None else read_exams(knn.training, test)
    tallies: dict[str, Tally] = {}
    confusion, covering, examined = [], np.zeros(3), 0
    for exam in exams:
        examined += len(exam)
        for piece in _examine(model, exam):
            tallies = summed([tallies, piece.tallies] if tallies else [piece.tallies])
            confusion.append(piece.confusion)
            covering += piece.covering
            if test is None:
                progress(tallies["model"].rows / examined)
    tallied = tallies["model"]
    require_rows(tallied, examined)

    names = [*map(str, target.classes), OTHER_CLASSES]
    pairs = pd.concat(confusion).groupby(level=0).sum()
    codes = np.divmod(pairs.index.to_numpy(int), len(names))
    pairs.index = pd.MultiIndex.from_arrays(
        [np.take(names, side) for side in codes], names=["true", "predicted"]
    )
    scores = pd.DataFrame(
        {
            score: [*tallied.estimate(score), tallies["baseline"].value(score)]
            for score in scores_of(target)
        },
        index=["model", "std_error", "baseline"],
    )
    level = model.settings.interval
    coverage, width = (covering[1:] / (covering[0] or 1)).tolist()
    interval = {"interval": level, "coverage": coverage, "width": width} if level else {}
    return Evaluation(
        tallied.rows, "leave-one-out" if test is None else "the test rows", scores, pairs, interval
    )


def _examine(model: Model, exam: Exam) -> Iterable[_Piece]:
    settings, target = model.settings, model.target
    points, classes = model.space.enter(exam.matrix), len(target.classes)
    adjustment = model.adjustment if settings.adjust else None
    calibration = model.calibration if settings.interval else None
    guess = Baseline(model)

    def score(near: Neighborhood) -> _Piece:
        near = near.answered()
        asked = exam.take(near.positions)
        voters = model.voters(points, near, model.k, adjustment)
        votes = pulls(voters.near, model.k, settings) * voters.weight
        results = {
            "model": outcomes(model, voters, votes, asked),
            "baseline": guess.outcomes(asked),
        }
        predicted, weight = results["model"].prediction, asked.weight
        confusion, covering = pd.Series(dtype=float), np.zeros(3)
        if classes:
            pairs = np.where(asked.truth < 0, classes, asked.truth) * (classes + 1) + predicted
            confusion = pd.Series(weight).groupby(pairs).sum()
        if calibration:
            margins = calibration.margins(average(voters, votes)[1])
            inside = np.abs(predicted - asked.truth) <= margins
            covering = np.array([weight.sum(), weight @ inside, 2 * weight @ margins])
        tallies = {
            name: tally(result, scores_of(target), classes) for name, result in results.items()
        }
        return _Piece(tallies, confusion, covering)

    return model.search(points, score, exam.own)
