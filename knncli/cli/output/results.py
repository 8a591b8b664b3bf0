"""Where results go, and in what format."""

import io
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO

import pandas as pd

from knncli import notes
from knncli.cli.options import Options
from knncli.cli.output.messages import ProgressBar, messages
from knncli.errors import DataError, UsageError
from knncli.files.destinations import named, output_file
from knncli.files.formats import Format, format_of
from knncli.files.writing import frame_writer

if TYPE_CHECKING:
    from rich.console import Console

    from knncli.views.reports.parts import Report

# The width of a table or report that goes to a file or a pipe, unless COLUMNS is set.
FILE_WIDTH = 100
# Below this, tables would be cut to nothing.
NARROWEST = 40
_STANDARD_OUTPUT = None, "-", "/dev/stdout"


class Output:
    def __init__(self, stream: BinaryIO, options: Options) -> None:
        self.stream, self._options = stream, options
        self.on_screen = stream.isatty()
        self.asked = options.format or format_of(options.output or "")
        self.format = self.asked or (Format.TABLE if self.on_screen else Format.CSV)
        if self.on_screen and self.format is Format.PARQUET:
            raise UsageError("Parquet cannot be shown on a terminal.\nPass -o FILE.parquet.")

    def clear(self, bar: ProgressBar | None) -> None:
        """Takes the progress bar off the screen before results go there."""
        if bar and self.on_screen:
            bar.close()

    def write(
        self, frames: Iterable[pd.DataFrame], threads: int, bar: ProgressBar | None = None
    ) -> None:
        with frame_writer(
            self.stream, self.format, threads, verbatim=bool(self._options.verbatim)
        ) as write:
            for frame in frames:
                self.clear(bar)
                write(frame)
                self.stream.flush()  # The next query may wait for this answer.
        self.stream.flush()  # before any note that follows it

    @contextmanager
    def console(self) -> Iterator["Console"]:
        from rich.console import Console

        class StrictConsole(Console):
            def on_broken_pipe(self) -> None:  # Rich would exit with status 1.
                raise BrokenPipeError

        file = io.TextIOWrapper(self.stream, "utf-8", newline="\n", write_through=True)
        width = None if self.on_screen or "COLUMNS" in os.environ else FILE_WIDTH
        # FORCE_COLOR is meant for standard output, on its way to a pager or a log.
        is_plain = self._options.output not in _STANDARD_OUTPUT and not self.on_screen
        try:
            console = StrictConsole(
                file=file,
                width=width,
                force_terminal=False if is_plain else None,
                markup=False,
                highlight=False,
                emoji=False,
            )
            if console.width < NARROWEST:
                console.width = NARROWEST
            yield console
        finally:
            file.detach()

    @property
    def wants_report(self) -> bool:
        """For a command that writes rows otherwise."""
        return self.format in (Format.TABLE, Format.HTML)

    def show(self, describe: Callable[[int], "Report"], as_json: Callable[[], Any] = dict) -> None:
        """`describe` is given the room for a table, in characters."""

        def page() -> str:
            from knncli.views.html.pages import report_page

            return report_page(describe(FILE_WIDTH), messages.summary)

        def draw(console: "Console") -> None:
            from knncli.views.terminal.report import print_report

            print_report(console, describe(console.width))

        self.report(as_json, page, draw)

    def report(
        self, as_json: Callable[[], Any], page: Callable[[], str], show: Callable[["Console"], None]
    ) -> None:
        if self.format is Format.HTML:
            self.stream.write(page().encode())
            return
        if self.format in (Format.JSON, Format.JSONL):
            indent = 2 if self.format is Format.JSON else None
            self.stream.write(
                f"{json.dumps(as_json(), ensure_ascii=False, indent=indent)}\n".encode()
            )
            return
        if self.asked not in (None, Format.TABLE):
            notes.warn(
                f"This command writes a report, HTML or JSON, not {self.asked}. This is the report."
            )
        with self.console() as console:
            show(console)


@contextmanager
def open_output(options: Options) -> Iterator[Output]:
    """Opened before the work, so that a path which cannot be written fails at once."""
    if sys.stdout is None and options.output in _STANDARD_OUTPUT:
        raise DataError("cannot write standard output: it is closed.\nPass -o FILE.")
    with ExitStack() as stack:
        if options.output is None or options.output == "-":
            stream = stack.enter_context(named(sys.stdout.buffer, "standard output"))
        else:
            stream = stack.enter_context(output_file(options.output))
        yield Output(stream, options)
        stream.flush()
