"""Rich tables that fit the screen by shortening text, and never a number."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import pandas as pd
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from knncli.views.text import cell, number

Cell = str | Text
NARROWEST_TEXT = 7


@dataclass(frozen=True)
class Column:
    header: str
    text: bool = False  # left-aligned, and shortened if need be
    style: str = ""


def line(*parts: str | Text | tuple[str, str]) -> Text:
    """Styled text. Nothing in it is read as markup."""
    return Text.assemble(*parts)


def _length(content: Cell) -> int:
    return max(map(cell_len, str(content).split("\n")))


class Grid:
    """Column widths for some rows, so that several tables of them line up."""

    def __init__(
        self, columns: Sequence[Column], rows: Iterable[Sequence[Cell]], width: int
    ) -> None:
        self.columns = columns
        cells = zip([column.header for column in columns], *rows, strict=True)
        self.widths = [max(1, *map(_length, contents)) for contents in cells]
        self.natural = sum(self.widths) + len(columns)  # with nothing shortened
        self.gap = 2 if sum(self.widths) + 2 * len(columns) <= width else 1
        self.spare = width - sum(self.widths) - self.gap * len(columns)
        texts = [at for at, column in enumerate(columns) if column.text]
        for _ in range(-self.spare if texts else 0):
            widest = max(texts, key=self.widths.__getitem__)
            if self.widths[widest] <= NARROWEST_TEXT:
                break
            self.widths[widest] -= 1

    @property
    def width(self) -> int:
        return sum(self.widths) + self.gap * len(self.widths)

    @property
    def tightest(self) -> int:
        return sum(self.widths) + len(self.widths)

    def print(
        self,
        console: Console,
        rows: Iterable[Sequence[Cell]],
        styles: Iterable[str] = (),
        *,
        header: bool = True,
    ) -> None:
        table = Table(
            box=None,
            padding=(0, 0, 0, self.gap),
            show_header=header,
            header_style="dim",
            width=self.width,
        )
        for column, width in zip(self.columns, self.widths, strict=True):
            table.add_column(
                Text(column.header),
                justify="left" if column.text else "right",
                style=column.style,
                width=width,
                no_wrap=True,
            )
        styles = iter(styles)
        for row in rows:
            table.add_row(
                *(Text(c) if isinstance(c, str) else c for c in row), style=next(styles, "")
            )
        # A table that is still too wide wraps in the terminal rather than lose its last columns.
        options = console.options.update(width=max(console.width, self.width))
        for segments in console.render_lines(table, options, pad=False):
            text = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            text.rstrip()
            console.print(text, soft_wrap=True)


def print_grid(
    console: Console,
    columns: Sequence[Column],
    rows: Sequence[Sequence[Cell]],
    styles: Iterable[str] = (),
) -> None:
    Grid(columns, rows, console.width).print(console, rows, styles)


def frame_cells(
    frame: pd.DataFrame,
    computed: Callable[[Iterable[float]], list[str]] = lambda values: list(map(number, values)),
) -> tuple[list[Column], list[list[Cell]]]:
    """Any DataFrame's columns and rows."""
    columns = [
        Column(cell(name), text=values.dtype.kind not in "iuf") for name, values in frame.items()
    ]
    cells = [
        computed(values) if values.dtype.kind == "f" else list(map(cell, values.tolist()))
        for _, values in frame.items()
    ]
    return columns, [[column[at] for column in cells] for at in range(len(frame))]
