"""Exact k-nearest-neighbor search that shows what each feature contributed to each distance."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

from knncli.errors import DataError, KnnError, KnnWarning, UsageError

if TYPE_CHECKING:
    from knncli.functions.clean import impute, outliers
    from knncli.functions.overview import columns
    from knncli.functions.tune import evaluate, tune_k, tune_weights
    from knncli.knn import KNN

__all__ = [
    "KNN",
    "DataError",
    "KnnError",
    "KnnWarning",
    "UsageError",
    "columns",
    "evaluate",
    "impute",
    "outliers",
    "tune_k",
    "tune_weights",
]
__version__ = "0.2.0"

logging.getLogger(__name__).addHandler(logging.NullHandler())


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    # pandas takes a third of a second to import, which `--help` should not wait for.
    if name not in __all__:
        raise AttributeError(f"module 'knncli' has no attribute {name!r}")
    module = {"columns": "overview", "impute": "clean", "outliers": "clean"}.get(name, "tune")
    module = "knn" if name == "KNN" else f"functions.{module}"
    return getattr(import_module(f"knncli.{module}"), name)
