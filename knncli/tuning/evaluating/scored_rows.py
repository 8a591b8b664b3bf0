"""Each test row's prediction beside its true answer."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from knncli import notes
from knncli.dataset.queries import LabeledQueries
from knncli.dataset.training import Dataset
from knncli.engine.arrays import Floats, Ints
from knncli.engine.neighborhood import Neighborhood
from knncli.predicting.predictor import Answers, Predictor, Vote
from knncli.tuning.leaks import warn_of_dates
from knncli.tuning.scores import Outcomes
from knncli.tuning.splits import Plan, choose_splits
from knncli.tuning.sweep import Baseline, Progress, outcomes


@dataclass(frozen=True)
class ScoredRows:
    method: str
    tested: int  # with those that had no neighbor
    are_training_rows: bool
    # The rest have an item for each row that was scored.
    model: Outcomes
    baseline: Outcomes
    # `row`, counted from 1 in its table; `label`; `by`; and where they apply, `positive` for that
    # class's probability, and `low` and `high`.
    details: pd.DataFrame


@dataclass(frozen=True)
class _Piece:
    model: Outcomes
    baseline: Outcomes
    details: dict[str, Floats | Ints]  # `number` is the row's in its batch, or among those in use


def score_rows(
    dataset: Dataset, predictor: Predictor, plan: Plan, progress: Progress
) -> ScoredRows:
    if plan.validation is not None:
        return _on_test_rows(predictor, plan.validation)
    warn_of_dates(predictor)
    predictor = predictor.for_own_rows()
    splits, method = choose_splits(predictor.searcher.rows, predictor.target, plan)
    pieces, done, tested = [], 0, sum(len(split.test) for split in splits)
    for split in splits:
        for piece in _pieces(split.predictor(predictor), split.test, predictor.positive):
            pieces.append(piece)
            progress((done := done + len(piece.model.truth)) / tested)
    details = _details(pieces)
    positions = dataset.positions[details["number"]]
    details["row"], details["label"] = positions + 1, dataset.labels[positions]
    if by := dataset.settings.by:
        details["by"] = dataset.extras[dataset.names.require(by, "--by")].array[positions]
    return ScoredRows(method, tested, True, *_outcomes(pieces), details)


def _on_test_rows(predictor: Predictor, batches: Iterable[LabeledQueries]) -> ScoredRows:
    rows, pieces, frames = predictor.searcher.rows, [], []
    above = tested = fingerprint = 0
    for batch in batches:
        assert batch.table is not None
        found = list(_pieces(predictor, batch, predictor.positive))
        details = _details(found)
        numbers = details["number"].to_numpy()
        details["row"], details["label"] = above + numbers + 1, batch.table.labels[numbers]
        if predictor.settings.by:
            details["by"] = batch.table.kept.iloc[:, -1].array[numbers]
        pieces += found
        frames.append(details)
        above, tested = above + len(batch.table), tested + len(batch)
        if tested <= len(rows):
            fingerprint += batch.as_rows(rows).fingerprint(batch.truth)
    are_training = tested == len(rows) and fingerprint % 2**64 == rows.fingerprint(
        predictor.target.values
    )
    if are_training:
        notes.warn(
            "The test rows are the training rows, so each is its own neighbor, and these scores "
            "are far too good. Leave out the test file, to score by leave-one-out."
        )
    details = pd.concat(frames, ignore_index=True)
    return ScoredRows("the test rows", tested, are_training, *_outcomes(pieces), details)


def _pieces(predictor: Predictor, test: LabeledQueries, positive: int | None) -> Iterator[_Piece]:
    baseline = Baseline(predictor)
    calibration = predictor.calibration if predictor.settings.interval else None

    def score(near: Neighborhood, by_vote: Iterator[tuple[Vote, Answers]]) -> _Piece:
        asked, (_, answers) = test.take(near.positions), next(by_vote)
        details: dict[str, Floats | Ints] = {"number": asked.numbers}
        if answers.classes and positive is not None:
            details["positive"] = answers.classes.of(np.full(len(asked), positive))
        if calibration and answers.doubts is not None:
            details["low"], details["high"] = calibration.interval(
                answers.prediction, answers.doubts
            )
        return _Piece(outcomes(answers, asked), baseline.outcomes(asked), details)

    points = predictor.searcher.enter(test)
    return predictor.search(points, test.own, [predictor.vote], score, spread=bool(calibration))


def _details(pieces: list[_Piece]) -> pd.DataFrame:
    names = pieces[0].details
    return pd.DataFrame({n: np.concatenate([piece.details[n] for piece in pieces]) for n in names})


def _outcomes(pieces: list[_Piece]) -> tuple[Outcomes, Outcomes]:
    def joined(parts: list[Outcomes]) -> Outcomes:
        return Outcomes(
            *(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Outcomes))
        )

    return joined([piece.model for piece in pieces]), joined([piece.baseline for piece in pieces])
