"""tune-k: the score at each k."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from knncli import notes
from knncli.dataset.training import Dataset
from knncli.predicting.predictor import Predictor, Vote
from knncli.settings import Settings
from knncli.settings.tuning import Score
from knncli.tuning.held_out import warn_of_flattery
from knncli.tuning.leaks import warn_of_dates, warn_of_leaks
from knncli.tuning.scores import Tally, chosen_score, shown_scores
from knncli.tuning.splits import Plan, Split, choose_splits
from knncli.tuning.sweep import Progress, Tallies, best, require_rows, summed, sweep

EVERY_K_UP_TO = 50
# Each further search tries these many times the last k, for as long as larger k does better.
STEPS = (1.25, 1.6, 2)
# Doubling k doubles the work, so it must have gained this many standard errors to be done again.
WORTHWHILE = 0.05
LARGEST_K = 3200
# A k that would need more neighbors than this in all is scored on a sample of the rows.
MOST_NEIGHBORS, SAMPLED_ROWS = 4_000_000, 4000


@dataclass(frozen=True)
class _Estimate(Tally):
    """A sample's tally, moved by as much as that sample misses all the rows by at a smaller k."""

    sampled: Tally
    whole: Tally

    def estimate(self, score: Score) -> tuple[float, float]:
        value, error = self.whole.estimate(score)
        return value + super().estimate(score)[0] - self.sampled.value(score), error


@dataclass(frozen=True)
class KTuning:
    table: pd.DataFrame
    score: Score
    baseline: float
    method: str
    rows: int
    settings: Settings  # resolved, with the best k


def choose_k(
    dataset: Dataset, predictor: Predictor, plan: Plan, progress: Progress = lambda _: None
) -> KTuning:
    settings, target = replace(predictor.settings, k=None), predictor.target
    score = chosen_score(target, plan.options.score)
    shown = shown_scores(target, score)
    warn_of_leaks(predictor)
    if plan.validation is None:
        warn_of_dates(predictor)
        warn_of_flattery(settings)
        predictor = predictor.for_own_rows()
    splits, method = choose_splits(predictor.searcher.rows, target, plan)
    limit = min(split.most_neighbors for split in splits)
    tested = sum(len(split.test) for split in splits)

    def pieces(splits: list[Split], ks: list[int]) -> Iterator[Tallies]:
        votes = [Vote(k, settings.neighbor_weights, settings.adjust) for k in ks]
        done, count = 0, sum(len(split.test) for split in splits)
        for split in splits:
            for (piece,) in sweep(split.predictor(predictor), split.test, votes, shown):
                done += piece[None].rows
                progress(done / max(count, 1))
                yield piece

    def scored(splits: list[Split], ks: list[int]) -> tuple[dict[int, Tally], Tally]:
        tallies = summed(pieces(splits, ks))
        baseline = tallies.pop(None)
        by_k = {vote.k: tallied for vote, tallied in tallies.items() if vote}
        return {k: by_k[k] for k in ks}, baseline

    last_whole = min(plan.options.max_k or EVERY_K_UP_TO, limit)
    by_k, baseline = scored(splits, list(range(1, last_whole + 1)))
    require_rows(baseline, tested)
    samples: list[Split] = []
    while not plan.options.max_k and (ks := larger_ks(by_k, score, limit)):
        if tested <= SAMPLED_ROWS or tested * ks[-1] <= MOST_NEIGHBORS:
            by_k, last_whole = by_k | scored(splits, ks)[0], ks[-1]
            continue
        samples = samples or [split.sample(SAMPLED_ROWS / tested) for split in splits]
        found = scored(samples, [last_whole, *ks])[0]
        sampled, whole = found[last_whole], by_k[last_whole]
        by_k |= {k: _Estimate(**vars(found[k]), sampled=sampled, whole=whole) for k in ks}
    if samples:
        notes.note(f"Scores beyond k={last_whole} are estimated from {SAMPLED_ROWS:,} of the rows.")

    chosen = best(by_k, score)
    if chosen == max(by_k) < limit:
        notes.warn(f"The best k, {chosen}, is the last one tried. A larger --max-k may do better.")
    table = pd.DataFrame(
        {"k": list(by_k)} | {name: [t.value(name) for t in by_k.values()] for name in shown}
    )
    table["std_error"] = [tallied.estimate(score)[1] for tallied in by_k.values()]
    table["best"] = table["k"] == chosen
    resolved = dataset.resolved(replace(settings, k=chosen))
    return KTuning(table, score, baseline.value(score), method, baseline.rows, resolved)


def larger_ks(by_k: dict[int, Tally], score: Score, limit: int) -> list[int]:
    """The next values to try, if the score is still improving near the last one."""
    last = max(by_k)
    early = {k: tallied for k, tallied in by_k.items() if 2 * k <= last}
    if not early:
        return []
    top, earlier_top = best(by_k, score), early[best(early, score)]
    gain = earlier_top.badness(score) - by_k[top].badness(score)
    if top < 0.75 * last or not gain > WORTHWHILE * by_k[top].estimate(score)[1]:
        return []
    return sorted(
        {min(round(last * step), limit, LARGEST_K) for step in STEPS} - {*range(last + 1)}
    )
