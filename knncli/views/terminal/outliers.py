"""The table of `outliers`."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from rich.console import Console

from knncli.cells.subheader import is_value
from knncli.searching.searcher import Searcher
from knncli.views.reports.parts import Column, frame_table
from knncli.views.terminal.grid import Cell, Grid, line
from knncli.views.text import aligned, cell, outcome, percent, with_unit


def print_outliers(console: Console, frame: pd.DataFrame, searcher: Searcher) -> None:
    features = {feature.name: feature for feature in searcher.features}

    def value(name: Any, text: Any) -> str:
        if pd.isna(name) or features[name].type_name != "number":
            return "(blank)" if pd.isna(text) and not pd.isna(name) else cell(text)
        return with_unit(float(text) if pd.notna(text) else text, features[name].unit)

    names, has_target = frame["feature"], searcher.settings.target is not None
    parts: list[tuple[Column, Sequence[Cell]]] = [
        (Column("query", text=frame["query"].dtype.kind != "i"), list(map(cell, frame["query"])))
    ]
    if has_target:
        is_class = frame["prediction"].dtype.kind != "f"
        parts += [
            (Column(name, is_class, narrowest=10), list(map(outcome, frame[name])))
            for name in ("target", "prediction")
        ]
        parts.append((Column("surprise", style="bold"), aligned(frame["surprise"], 3)))
    parts += [
        (Column("score", style="" if has_target else "bold"), aligned(frame["score"], 3)),
        (Column("unusual"), list(map(percent, frame["unusual"]))),
        (Column("feature", text=True, style="cyan", narrowest=12), list(map(cell, names))),
        (Column("share"), list(map(percent, frame["share"]))),
    ]
    for name in ("value", "typical"):
        texts = list(map(value, names, frame[name]))
        parts.append((Column(name, text=not all(map(is_value, filter(None, texts)))), texts))
    extra_columns, extras = frame_table(frame.iloc[:, len(parts) :])
    for spared in ((), ("unusual",), ("unusual", "share")):
        columns, cells = zip(*(part for part in parts if part[0].header not in spared), strict=True)
        rows = [[*row, *extra] for *row, extra in zip(*cells, extras, strict=True)]
        if (grid := Grid([*columns, *extra_columns], rows, console.width)).natural <= console.width:
            break
    grid.print(console, rows)
    legend = (
        f"score is the mean distance to the {searcher.k} nearest rows. feature adds most to it, "
        "and typical is what those rows have there."
    )
    console.print(line((legend, "dim")))
