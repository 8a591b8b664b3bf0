"""scikit-learn estimators on top of `KNN`. Needs the extra `sklearn`."""

from collections.abc import Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    OneToOneFeatureMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from knncli.cells.frames import FrameSource, frame_source
from knncli.cells.source import Source
from knncli.cleaning.imputing.imputer import Imputer
from knncli.dataset.given import with_column
from knncli.dataset.roles import assign_roles
from knncli.dataset.training import Dataset
from knncli.engine.arrays import Array, Floats, Ints
from knncli.errors import DataError, UsageError
from knncli.functions.clean import filled_frame
from knncli.knn import KNN
from knncli.names import Names
from knncli.settings import Settings
from knncli.settings.cleaning import ImputeOptions
from knncli.settings.learned import Tables
from knncli.settings.model import MetricName, Missing, NeighborWeights, Scale, Task, Ties


@dataclass(eq=False, repr=False, kw_only=True)
class _Estimator(BaseEstimator):
    """Parameters are `KNN`'s, but no column is left out for looking like an identifier."""

    k: int | None = None
    metric: MetricName | None = None
    p: float | None = None
    weights: Mapping[str, float] | Sequence[float] | None = None
    scale: Scale = "standard"
    curves: Tables | None = None
    positions: Tables | None = None
    missing: Missing = "skip"
    ties: Ties = "share"
    neighbor_weights: NeighborWeights = "uniform"
    categorical: Sequence[str] | None = None
    types: Mapping[str, str] | None = None
    same: Sequence[str] | str | None = None
    different: str | None = None
    before: str | None = None
    max_distance: float | None = None
    row_weights: str | None = None
    threads: int | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "skip"
        return tags

    def _source(self, X: Any, settings: Settings, *, reset: bool = False) -> FrameSource:
        if hasattr(X, "columns") or np.ma.is_masked(X):
            source = frame_source(X, "X", settings)
            validate_data(self, X, reset=reset, skip_check_array=True)
            return source
        finite = "allow-nan" if self.missing == "skip" else True
        return frame_source(
            validate_data(self, X, reset=reset, ensure_all_finite=finite), "X", settings
        )

    def _training(self, X: Any, settings: Settings) -> tuple[FrameSource, list[str]]:
        """The source, and its features."""
        source = self._source(X, settings, reset=True)
        source.may_have_totals = False  # scikit-learn counts on every row.
        return source, assign_roles(Names(source.columns, source.name), settings).candidates

    def _like(self, X: Any, dataset: Dataset) -> FrameSource:
        """By name if both sides have names, and else by position, as scikit-learn warns."""
        source = self._source(X, dataset.settings)
        if source.array is None and not dataset.unnamed:
            return source
        return replace(source, columns=list(dataset.names)[: len(source.columns)])


@dataclass(eq=False, repr=False, kw_only=True)
class _Supervised(_Estimator):
    task: ClassVar[Task]

    def _fit(self, X: Any, y: Array, sample_weight: Any, **options: Any) -> Self:
        options |= self.get_params() | {"task": self.task}
        source: Source
        source, features = self._training(X, Settings.checked(options))
        if sample_weight is not None:
            if self.row_weights is not None:
                raise UsageError("row_weights and sample_weight do one thing.\nGive only one.")
            weights = np.asarray(sample_weight, dtype=float)
            weights = np.full(len(y), weights) if weights.ndim == 0 else weights
            source, options["row_weights"] = with_column(source, weights, "sample_weight")
        self.knn_ = KNN(**options, features=features).fit(source, y)
        return self

    def _queries(self, X: Any) -> Source:
        check_is_fitted(self)
        return self._like(X, self.knn_.dataset)

    def _predictions(self, X: Any) -> pd.DataFrame:
        queries = self._queries(X)
        return self.knn_.predict(queries)

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[Floats, Ints] | Ints:
        """Distances and 0-based rows. Without `X`, each training row's, itself set aside."""
        check_is_fitted(self)
        found = self.knn_.kneighbors(None if X is None else self._queries(X), n_neighbors)
        return found if return_distance else found[1]


@dataclass(eq=False, repr=False, kw_only=True)
class KNNClassifier(ClassifierMixin, _Supervised):
    task: ClassVar[Task] = "classification"

    balance: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        labels = _targets(y, dtype=None)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        return self._fit(X, codes, sample_weight, probabilities=True)

    def predict(self, X: Any) -> Array:
        codes = self._predictions(X)["prediction"]
        if codes.hasnans:
            raise DataError(
                f"Row {codes.isna().argmax() + 1} of X has no feature or no eligible neighbor, and "
                "so no class.\nDrop such rows, or use knncli.KNN, which leaves their predictions "
                "empty."
            )
        labels: Array = self.classes_[codes.to_numpy(int)]
        return labels

    def predict_proba(self, X: Any) -> Floats:
        answers = self._predictions(X)
        # A class whose every row was set aside has no column.
        columns = [f"probability_{code}" for code in range(len(self.classes_))]
        probabilities = answers.reindex(columns=columns, fill_value=0.0).to_numpy(copy=True)
        if not self.balance:
            # scikit-learn expects argmax to find the prediction, so the winner of a tied vote
            # is raised by one last digit.
            rows = np.flatnonzero(answers["prediction"].notna())
            winners = answers["prediction"].iloc[rows].to_numpy(int)
            tied = probabilities[rows].argmax(axis=1) != winners
            rows, winners = rows[tied], winners[tied]
            probabilities[rows, winners] = np.nextafter(probabilities[rows].max(axis=1), 2)
        return probabilities


@dataclass(eq=False, repr=False, kw_only=True)
class KNNRegressor(RegressorMixin, _Supervised):
    task: ClassVar[Task] = "regression"

    adjust: bool = False
    log_target: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, _targets(y, dtype=float), sample_weight)

    def predict(self, X: Any) -> Floats:
        return self._predictions(X)["prediction"].to_numpy(copy=True)


@dataclass(eq=False, repr=False, kw_only=True)
class KNNImputer(OneToOneFeatureMixin, TransformerMixin, _Estimator):
    """`knncli.impute`. A column's distance is learned when a cell of it is first filled."""

    learn: bool = True
    adjust: bool | None = None
    fill: Sequence[str] | str | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        options = self.get_params()
        own, settings = ImputeOptions.taken(options), Settings.checked(options)
        given = settings.differing(Settings(adjust=self.adjust is False))
        source, features = self._training(deepcopy(X), settings)
        self.imputer_ = Imputer(source, replace(settings, features=tuple(features)), own, given)
        return self

    def transform(self, X: Any) -> pd.DataFrame | Array:
        """A frame for a frame, since it may hold categories."""
        check_is_fitted(self)
        source = self._like(X, self.imputer_.dataset)
        data = X if source.array is None else source.array
        imputer = copy(self.imputer_)  # with counts of its own, and the same fillers
        frame = filled_frame(data, imputer, source, imputer.batches(source))
        return frame if source.array is None else frame.to_numpy(copy=True)


def _targets(y: Any, dtype: type | None) -> Array:
    if y is None:
        raise DataError("This estimator requires y to be passed, but the target y is None.")
    targets: Array = check_array(
        column_or_1d(y, warn=True), ensure_2d=False, dtype=dtype, input_name="y"
    )
    return targets
