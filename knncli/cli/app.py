"""The `knncli` program, and the one exit for errors."""

import os
import re
import sys
import traceback
from functools import partial
from typing import Any

import click

from knncli import __version__
from knncli.cli.checks import check
from knncli.cli.command import Command, examples_text
from knncli.cli.commands import (
    columns,
    evaluate,
    explain,
    impute,
    neighbors,
    outliers,
    predict,
    tune_k,
    tune_weights,
)
from knncli.cli.options import Options
from knncli.cli.output.messages import messages, say
from knncli.errors import KnnError
from knncli.files.destinations import writing_to

CLOSED_PIPE = 141
# How a lack of memory shows when a thread starts or a library loads.
_STARVED = re.compile("start new thread|launch worker thread|load shared object|failed to map")
COMMANDS = {
    "columns": columns.COMMAND,
    "predict": predict.COMMAND,
    "neighbors": neighbors.COMMAND,
    "explain": explain.COMMAND,
    "tune-k": tune_k.COMMAND,
    "tune-weights": tune_weights.COMMAND,
    "evaluate": evaluate.COMMAND,
    "impute": impute.COMMAND,
    "outliers": outliers.COMMAND,
}


class _Commands(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        """Built only when it is asked for."""
        command = COMMANDS.get(name)
        return command.to_click(name, partial(_invoke, command)) if command else None


def _invoke(command: Command, /, **given: Any) -> None:
    click.get_current_context().exit(_status_of(command, Options(**given)))


@click.group(
    "knncli",
    cls=_Commands,
    commands=dict.fromkeys(COMMANDS, click.Command(None)),  # for "Did you mean"
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=examples_text([command.examples[0] for command in COMMANDS.values()]),
)
@click.version_option(__version__, message="knncli %(version)s", help="Show the version.")
def app() -> None:
    """Exact nearest neighbors for CSV files, with what each feature added to each distance."""


def _status_of(command: Command, options: Options) -> int:
    is_typed = "-" in (options.queries, options.table) and os.isatty(0)
    try:
        with messages.shown(quiet=bool(options.quiet), is_typed=is_typed):
            check(options, takes_queries=command.takes_queries, has_page=command.has_page)
            command.run(options)
    except BrokenPipeError:
        return CLOSED_PIPE
    except Exception as error:
        if options.debug:
            traceback.print_exc()
        say(_described(error), "error")
        return error.exit_status if isinstance(error, KnnError) else 1
    return 0


def _described(error: Exception) -> str:
    if isinstance(error, KnnError):
        return error.message
    if isinstance(error, MemoryError) or _STARVED.search(str(error)):
        return (
            "Out of memory. The training rows must fit in it, at up to 32 bytes a cell.\n"
            "Use fewer rows, fewer --features or a smaller -k."
        )
    if isinstance(error, OSError) and error.errno:
        return f"The operating system stopped the run: {error}.\nRun it with --debug to see where."
    return (
        f"knncli has a fault ({type(error).__name__}: {error}).\n"
        "Run it with --debug, and report what that shows."
    )


def run() -> None:
    try:
        with writing_to("standard output"):  # for the help and the version
            app(prog_name="knncli")
    except KnnError as error:
        say(error.message, "error")
        sys.exit(error.exit_status)
