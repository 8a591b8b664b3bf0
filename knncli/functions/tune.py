"""Tuning and evaluation from Python. Keywords are the options of the commands of the same name."""

from typing import Any

import pandas as pd

from knncli.dataset.target import require_target
from knncli.errors import UsageError
from knncli.knn import KNN
from knncli.settings import Settings
from knncli.settings.tuning import TuningOptions
from knncli.tuning.choose_k import choose_k
from knncli.tuning.choose_weights import choose_weights
from knncli.tuning.evaluating.evaluation import evaluate_model
from knncli.tuning.splits import Plan


def tune_k(table: Any, /, target: Any = None, **options: Any) -> pd.DataFrame:
    """The score at each k. `attrs` holds `KNN`'s keywords for the best as "options"."""
    knn, plan = prepare(table, target, options, choosing="k")
    found = choose_k(knn.dataset, knn.predictor, plan)
    found.table.attrs = {"options": _keywords(found.settings, target), "baseline": found.baseline}
    return found.table


def tune_weights(table: Any, /, target: Any = None, **options: Any) -> pd.DataFrame:
    """Each feature's weight. `attrs` holds `KNN`'s keywords as "options", and held-out "errors"."""
    knn, plan = prepare(table, target, options, choosing="weights")
    found = choose_weights(knn.dataset, knn.predictor, plan)
    errors = found.errors.to_dict("index")
    found.table.attrs = {"options": _keywords(found.settings, target), "errors": errors}
    return found.table


def evaluate(table: Any, /, target: Any = None, test: Any = None, **options: Any) -> pd.DataFrame:
    """Every score: on `test`, in `folds`, or by leave-one-out. `attrs` holds the JSON report.

    `test`, like `validation` in tuning, has the target's column or is a pair (features, target).
    """
    knn, plan = prepare(table, target, options | {"validation": test}, choosing=None)
    found = evaluate_model(knn.dataset, knn.predictor, plan)
    scores = found.scores.copy()
    scores.insert(0, "rows", found.rows)
    scores.attrs.update(found.to_dict().items())
    return scores


def prepare(
    table: Any, target: Any, options: dict[str, Any], choosing: str | None
) -> tuple[KNN, Plan]:
    """The model, fitted without the option that is to be chosen, and how to test it."""
    tuning = TuningOptions.taken(options)
    validation = options.pop("validation", None)
    if tuning.folds is not None and validation is not None:
        other = "--validation" if choosing else "a test table"
        raise UsageError(f"--folds and {other} are two ways to do one thing.\nGive only one.")
    options = KNN(**options).options | ({choosing: None} if choosing else {})
    if choosing == "weights":
        options |= dict.fromkeys(["curves", "positions", "held_out"])
        if options.get("scale") == "learned":
            del options["scale"]
    knn = KNN(**options)
    if target is None:
        require_target(knn.settings.target)
    knn.fit(table, target)
    fixed = {name for name, value in knn.options.items() if value is not None}
    require_target(knn.dataset.target).require_task()
    return knn, Plan(
        tuning, None if validation is None else knn.labeled(validation, whole=bool(choosing)), fixed
    )


def _keywords(settings: Settings, target: Any) -> dict[str, Any]:
    """A target that was given as values has to be given again, so its name is left out."""
    named = target is None or isinstance(target, str | int)
    return settings.differing(Settings(target=None if named else settings.target))
