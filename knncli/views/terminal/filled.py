"""The table of `impute`: the rows in which cells were filled."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console

from knncli.cells.subheader import is_value
from knncli.engine.arrays import Mask
from knncli.views.reports.parts import Column
from knncli.views.terminal.grid import Cell, Grid, line, print_grid
from knncli.views.text import cell
from knncli.wording import listed


def print_filled(
    console: Console, frame: pd.DataFrame, labels: Sequence[Any], filled: Mapping[str, Mask]
) -> None:
    """Where the screen is too narrow, columns with no filled cell go. If that is not enough, cells
    are listed one a line.
    """
    parts: dict[str, tuple[Column, list[Cell]]] = {}
    for name, values in frame.items():
        texts = [cell(value).strip() for value in values.tolist()]
        is_text = not all(is_value(text) for text in texts if text)
        marks = filled.get(str(name), np.zeros(len(frame), dtype=bool))
        cells: list[Cell] = [
            line((f"*{text}", "bold green")) if is_new else text
            for text, is_new in zip(texts, marks, strict=True)
        ]
        parts[str(name)] = Column(cell(name), is_text, narrowest=12), cells

    def laid_out(names: list[str]) -> tuple[Grid, list[Sequence[Cell]]]:
        columns, cells = zip(first, *(parts[name] for name in names), strict=True)
        rows: list[Sequence[Cell]] = list(zip(*cells, strict=True))
        return Grid(columns, rows, console.width), rows

    first = Column("row", style="dim"), list(map(cell, labels))
    needed = [name for name in parts if name in filled and filled[name].any()]
    if laid_out(needed)[0].width > console.width:
        columns = [first[0], Column("column", text=True), Column("filled with", text=True)]
        pairs = ((at, name) for at in range(len(frame)) for name in needed if filled[name][at])
        listed_cells = [
            [first[1][at], cell(name), cell(frame[name].iloc[at])] for at, name in pairs
        ]
        print_grid(console, columns, listed_cells)
        return
    names = needed.copy()
    for name in [name for name in parts if name not in needed][: console.width // 3]:
        if laid_out([*names, name])[0].width <= console.width:
            names.append(name)
    grid, rows = laid_out([name for name in parts if name in names])
    grid.print(console, rows)
    hidden = [cell(name) for name in parts if name not in names]
    legend = "* was filled." + f" Not shown: {listed(hidden, 6)}." * bool(hidden)
    console.print(line((legend, "dim")))
