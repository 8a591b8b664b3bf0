"""The table that `impute` writes."""

import sys
from collections.abc import Iterable

import numpy as np

from knncli.cells.source import Source
from knncli.cleaning.imputing.imputer import Batch, Imputer
from knncli.cleaning.imputing.patching import patched_block, plain_numbers, replacements
from knncli.cli.output.messages import ProgressBar, messages
from knncli.cli.output.results import Output
from knncli.files.csv.copying import Copier
from knncli.files.csv.delimited import DelimitedReader
from knncli.files.formats import Format, format_of, is_workbook
from knncli.wording import counted

# A terminal, unless a table was asked for, shows this many of the rows that were filled.
PAGE = 30


def write_filled(
    output: Output, imputer: Imputer, source: Source, batches: Iterable[Batch], bar: ProgressBar
) -> None:
    if output.format is Format.TABLE:
        _show(output, source, batches, bar)
    elif isinstance(source, DelimitedReader) and _is_copy(source, output):
        copier = Copier(source, output.stream)
        for batch in (batch for batch in batches if batch.block.lines):
            output.clear(bar)
            copier.write(batch.block.lines[-1], replacements(batch))
        copier.finish()
    else:
        is_text = output.format in (Format.CSV, Format.TSV)
        numbers = {} if is_text else plain_numbers(imputer, source)
        output.write((patched_block(b, source, numbers) for b in batches), imputer.threads, bar)


def _is_copy(source: DelimitedReader, output: Output) -> bool:
    """A file keeps its delimiter, unless the change is from tabs or to tabs."""
    if output.format is Format.TSV:
        return source.delimiter == "\t"
    changes = output.asked and source.delimiter == "\t" and format_of(source.name) is not Format.CSV
    return output.format is Format.CSV and not changes and not is_workbook(source.name)


def _show(output: Output, source: Source, batches: Iterable[Batch], bar: ProgressBar) -> None:
    from knncli.views.terminal.filled import print_filled

    most, shown, more = sys.maxsize if output.asked else PAGE, 0, 0
    with output.console() as console:
        for batch in batches:
            labels = {
                r: n for f in batch.fills for r, n in zip(f.rows.tolist(), f.labels, strict=True)
            }
            rows = sorted(labels)[: most - shown]
            shown, more = shown + len(rows), more + len(labels) - len(rows)
            if rows:
                output.clear(bar)
                frame = patched_block(batch, source, {}).iloc[rows]
                filled = {fill.column: np.isin(rows, fill.rows) for fill in batch.fills}
                print_filled(console, frame, [labels[row] for row in rows], filled)
    if shown:
        rest = f"{counted(more, 'more row')} had cells filled. " * bool(more)
        messages.note(f"{rest}For the whole table, pass -o FILE.")
