"""Tuning and evaluation from Python. Keywords are the options of the commands of the same name."""

from typing import Any

import pandas as pd

from knncli.model.knn import KNN, with_target
from knncli.model.queries import query_sheet
from knncli.model.settings import Settings
from knncli.model.sheet import Sheet
from knncli.tuning.choose_k import choose_k
from knncli.tuning.choose_weights import choose_weights
from knncli.tuning.evaluation import evaluate_model

_TUNING_OPTIONS = ("max_k", "folds", "score", "seed")


def tune_k(
    table: Any, /, target: Any = None, *, validation: Any = None, **options: Any
) -> pd.DataFrame:
    """The score at each k. `attrs["options"]` holds `KNN`'s keywords for the best one.

    `validation` is a table that has the target's column, or a pair of features and target.
    """
    tuning = {name: options.pop(name) for name in _TUNING_OPTIONS if name in options}
    knn = KNN(**options).without("k").fit(table, target)
    found = choose_k(knn, validation=_labeled(knn, validation), **tuning)
    found.table.attrs = {"options": _keywords(found.settings), "baseline": found.baseline}
    return found.table


def tune_weights(
    table: Any, /, target: Any = None, *, validation: Any = None, **options: Any
) -> pd.DataFrame:
    """Each feature's weight. `attrs` holds `KNN`'s keywords as "options", and held-out "errors"."""
    tuning = {name: options.pop(name) for name in _TUNING_OPTIONS if name in options}
    knn = KNN(**options).without("weights").fit(table, target)
    found = choose_weights(knn, validation=_labeled(knn, validation), **tuning)
    found.table.attrs = {
        "options": _keywords(found.settings),
        "errors": found.errors.to_dict("index"),
    }
    return found.table


def evaluate(table: Any, /, target: Any = None, test: Any = None, **options: Any) -> pd.DataFrame:
    """Every score, on `test` or else by leave-one-out. `attrs` holds the whole JSON report.

    `test` is a table that has the target's column, or a pair of features and target.
    """
    knn = KNN(**options).fit(table, target)
    found = evaluate_model(knn, _labeled(knn, test))
    scores = found.scores.copy()
    scores.insert(0, "rows", found.rows)
    scores.attrs.update(found.to_dict().items())
    return scores


def _labeled(knn: KNN, table: Any) -> list[Sheet] | None:
    if table is None:
        return None
    features, target = table if isinstance(table, tuple) else (table, None)
    return [with_target(query_sheet(knn.training, features), target, knn.model.target.name)[0]]


def _keywords(settings: Settings) -> dict[str, Any]:
    default = Settings()
    return {
        name: value for name, value in vars(settings).items() if value != getattr(default, name)
    }
