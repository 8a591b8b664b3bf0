"""How far a query's neighbors are, beside how far those of the training rows are."""

from dataclasses import replace

import numpy as np

from knncli.engine.arrays import Floats
from knncli.engine.metric import TIE
from knncli.engine.neighborhood import Neighborhood
from knncli.predicting.predictor import Answers, Predictor

# The training rows whose distances a query's is ranked among.
RANKED_ROWS = 2000


def mean_distance(answers: Answers) -> Floats:
    near = answers.voters.near
    return near.total(answers.votes * near.distance) / near.total(answers.votes)


class Usual:
    """A fixed sample of the training rows, by leave-one-out."""

    def __init__(self, predictor: Predictor) -> None:
        searcher = predictor.searcher
        self.sample = searcher.rows.shuffled(predictor.target.values)[:RANKED_ROWS]
        distances = np.full(len(self.sample), np.nan)

        def record(near: Neighborhood, answers: Answers) -> None:
            distances[near.positions] = mean_distance(answers)

        tested = Predictor(searcher, predictor.target)
        tested.vote = replace(tested.vote, adjust=False)  # which would change no distance
        result = tested.predict(searcher.own_points(self.sample), self.sample, watch=record)
        self._distances = np.sort(distances[result.found > 0])
        self.certainties = result.certainty[result.found > 0]

    def unusual(self, distances: Floats) -> Floats:
        """The share of the sample whose distance is smaller."""
        smaller = np.searchsorted(self._distances, distances * (1 - TIE))
        return np.where(np.isnan(distances), np.nan, smaller / (len(self._distances) or np.nan))
