"""The Python interface, on which the commands are thin shells."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from knncli.dataset.given import with_column
from knncli.dataset.queries import LabeledQueries, Queries
from knncli.dataset.querying.batches import find_queries, labeled_batches, query_batches
from knncli.dataset.target import require_target
from knncli.dataset.training import Dataset, read_dataset
from knncli.engine.arrays import Floats, Ints
from knncli.errors import UsageError
from knncli.files.opening import open_source
from knncli.predicting.predictor import Predictor
from knncli.predicting.reasons import Reasons
from knncli.predicting.results import predictions
from knncli.searching.listing import nearest_table
from knncli.searching.searcher import Searcher, require_rows_for
from knncli.searching.stream import Stream
from knncli.settings import Settings
from knncli.settings.fields import is_collection, several, whole_number

# What `predict` does not need is imported where it is used, since a small job is mostly imports.
if TYPE_CHECKING:
    from knncli.explaining.explanation import Explanation
    from knncli.explaining.neighbors import QueryNeighbors
    from knncli.views.notebook import ExplanationReport


class KNN:
    """Exact nearest neighbors that can say why each was chosen.

    Keywords are the command-line options, with underscores: `KNN(k=5, weights={"age": 4})`.
    `settings` names a settings file. A table is a path, a frame or a two-dimensional array, and one
    query may be a dict. Where `queries` is left out or a slice, the training rows are the queries,
    each with itself set aside. A fitted model can be pickled, and called from several threads.
    """

    def __init__(self, *, settings: str | Path | None = None, **options: Any) -> None:
        if settings is not None:
            from knncli.settings_file import with_settings_file

            options = with_settings_file(settings, options)
        self.options = options
        self.settings = Settings.checked(self.options)
        self._fitted: tuple[Dataset, Searcher] | None = None
        self._predictor: Predictor | None = None
        self._reasons: Reasons | None = None

    def __repr__(self) -> str:
        return f"KNN({', '.join(f'{name}={value!r}' for name, value in self.options.items())})"

    def fit(self, features: Any, target: Any = None) -> Self:
        """`target` is a value for each row, or the name of one of the columns."""
        name = self.settings.target
        with open_source(features, self.settings, "training table") as source:
            if isinstance(target, str | int):
                name = str(target)
            elif target is not None:
                source, name = with_column(source, target, "target", name)
            dataset = read_dataset(source, replace(self.settings, target=name))
        self._fitted = dataset, Searcher(dataset.rows, dataset.settings)
        self._predictor = self._reasons = None
        return self

    @property
    def features(self) -> dict[str, float]:
        """The columns that were taken as features, with their weights."""
        rows = self.dataset.rows
        return dict(
            zip((f.name for f in rows.features), rows.feature_weights.tolist(), strict=True)
        )

    def predict(self, queries: Any = None) -> pd.DataFrame:
        """A row for each query, under the queries' own index."""
        predictor, reasons = self.predictor, self.reasons if self.settings.why else None
        frames = [
            predictions(predictor, batch, reasons) for batch in self.stream(queries, whole=True)
        ]
        return pd.concat(frames) if frames[1:] else frames[0]

    def neighbors(self, queries: Any = None) -> pd.DataFrame:
        """A row for each neighbor of each query, with every feature's contribution."""
        return pd.concat(list(self.iter_neighbors(queries)))

    def iter_neighbors(self, queries: Any = None) -> Iterator[pd.DataFrame]:
        """`neighbors` in pieces of a few megabytes."""
        from knncli.explaining.neighbors import neighbor_frames

        batches = self.stream(queries)
        return (f for batch in batches for f in neighbor_frames(self.dataset, self.searcher, batch))

    def kneighbors(self, queries: Any = None, k: int | None = None) -> tuple[Floats, Ints]:
        """Distances and 0-based training rows, k for each query, the earliest rows winning ties.

        Where a query has fewer eligible rows, the rest are infinity and -1.
        """
        searcher, dataset = self.searcher, self.dataset
        k = searcher.k if k is None else require_rows_for(whole_number(1)("-k", k), dataset.rows)
        numbers = None if dataset.used.all() else dataset.positions
        if dataset.source_rows is not None:
            numbers = dataset.source_rows[dataset.positions]
        parts = [
            nearest_table(
                searcher.index, searcher.request(searcher.enter(batch), batch.own, k), numbers
            )
            for batch in self.stream(queries, whole=True)
        ]
        if not parts[1:]:
            return parts[0]
        return np.vstack([part[0] for part in parts]), np.vstack([part[1] for part in parts])

    def explain(
        self, queries: Any = None, row: Any = 1, versus: object = None, row_id: object = None
    ) -> Any:
        """The query at `row`, counted from 1, as `explain --format json` gives it.

        A list of rows, or of ids, gives a list.
        """
        found = [each.to_dict() for each in self.explanations(queries, row, versus, row_id)]
        return found if is_collection(row if row_id is None else row_id) else found[0]

    def explanation(
        self, queries: Any = None, row: Any = 1, versus: object = None, row_id: object = None
    ) -> "ExplanationReport":
        """What `explain` shows: a page in a notebook, and the terminal's report under `print`."""
        from knncli.views.notebook import ExplanationReport

        return ExplanationReport(self.explanations(queries, row, versus, row_id))

    # What follows is for the commands and the other public functions.

    @property
    def dataset(self) -> Dataset:
        return self._parts[0]

    @property
    def searcher(self) -> Searcher:
        return self._parts[1]

    @property
    def _parts(self) -> tuple[Dataset, Searcher]:
        if self._fitted is None:
            raise UsageError(
                "This KNN has no training rows yet.\nCall fit(features, target) first."
            )
        return self._fitted

    @property
    def predictor(self) -> Predictor:
        if self._predictor is None:
            self._predictor = Predictor(self.searcher, require_target(self.dataset.target))
        return self._predictor

    @property
    def reasons(self) -> Reasons:
        if self._reasons is None:
            self._reasons = Reasons(self.predictor, self.dataset.labels[self.dataset.positions])
        return self._reasons

    def explanations(
        self, queries: Any, row: Any, versus: object, row_id: Any
    ) -> list["Explanation"]:
        from knncli.explaining.explainer import explain

        rows = several(whole_number(1))("--row", row)
        ids = [] if row_id is None else list(row_id) if is_collection(row_id) else [row_id]
        if not (rows if row_id is None else ids):
            raise UsageError("No query is named.\nGive a row, such as 1, or an id.")
        predictor, reasons = (self.predictor, self.reasons) if self.dataset.target else (None, None)
        return [
            explain(self.dataset, self.searcher, predictor, reasons, query, versus)
            for query in find_queries(self.dataset, queries, rows, ids)
        ]

    def stream(self, queries: Any, *, whole: bool = False) -> Stream[Queries]:
        """Batches for the methods above. With `whole`, leave-one-out is a single batch."""
        return Stream(self.searcher.index, query_batches(self.dataset, queries, whole=whole))

    def labeled(self, table: Any, *, whole: bool = False) -> Stream[LabeledQueries]:
        """From a table that has the target's column, or a pair (features, target)."""
        return Stream(self.searcher.index, labeled_batches(self.dataset, table, whole=whole))

    def neighbors_by_query(self, batch: Queries) -> Iterator["QueryNeighbors"]:
        from knncli.explaining.neighbors import neighbors_by_query

        target = self.dataset.target
        predictor = self.predictor if target and target.task else None
        return neighbors_by_query(self.dataset, self.searcher, predictor, batch)
