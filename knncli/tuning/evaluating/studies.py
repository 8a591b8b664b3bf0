"""Scores that need all rows at once: the assessor's ratio study, and the gains table."""

import numpy as np
import pandas as pd

from knncli.engine.arrays import Floats, Mask
from knncli.features.fitting.statistics import weighted_medians
from knncli.tuning.scores import Outcomes

TOPS = (0.01, 0.05, 0.1, 0.2)


@np.errstate(all="ignore")
def ratio_study(found: Outcomes) -> dict[str, float]:
    """Of prediction ÷ truth. The last three are as the IAAO defines them."""
    ratios, weights = found.prediction / found.truth, found.weight / found.weight.sum()
    (median,) = weighted_medians(ratios, weights, np.array([0, len(ratios)]))
    study = {
        "mape": 100 * weights @ np.abs(ratios - 1),
        "median_ratio": median,
        "cod": 100 * weights @ np.abs(ratios - median) / median,
        "prd": weights @ ratios * (weights @ found.truth) / (weights @ found.prediction),
    }
    return {name: float(value) for name, value in study.items()}


@np.errstate(invalid="ignore", divide="ignore")
def gains(probabilities: Floats, hits: Mask, weights: Floats, tops: Floats) -> pd.DataFrame:
    """For the top shares of the rows by probability. Rows that tie at the cut share its places."""
    # Rounded, so that probabilities which are equal as fractions tie.
    levels, level = np.unique(-probabilities.round(12), return_inverse=True)
    flagged, caught = (
        np.cumsum([0, *np.bincount(level, each)]) / weights.sum()
        for each in (weights, weights * hits)
    )
    found = np.interp(tops, flagged, caught)
    cut = np.searchsorted(flagged[1:-1], tops - 1e-12)
    return pd.DataFrame(
        {
            "top": tops,
            "precision": found / tops,
            "recall": found / caught[-1],
            "lift": found / tops / caught[-1],
            "threshold": 0 - levels[cut],
            "flagged": flagged[cut + 1],
        }
    )
