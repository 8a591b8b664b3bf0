"""The `knncli` program, and the one exit for errors."""

import re
import sys
import traceback
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand

from knncli import __version__
from knncli.cli.checks import check
from knncli.cli.command import Command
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


def _examples(commands: Sequence[str]) -> str:
    return "\n".join(["\b", "Examples:", *(f"  knncli {command}" for command in commands)])


app = typer.Typer(
    name="knncli",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=_examples([command.examples[0] for command in COMMANDS.values()]),
)


class GroupedHelp(TyperCommand):
    def format_options(self, context: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(context):
            if isinstance(parameter, TyperArgument):
                groups.setdefault("Arguments", []).append(
                    (str(parameter.metavar), str(parameter.help))
                )
            elif record := parameter.get_help_record(context):
                groups.setdefault(
                    getattr(parameter, "rich_help_panel", None) or "Running", []
                ).append(record)
        for group, records in groups.items():
            with formatter.section(group):
                formatter.write_dl(records)

    def collect_usage_pieces(self, context: Any) -> list[str]:
        pieces = [piece.strip("{}") for piece in super().collect_usage_pieces(context)]
        return [*pieces[1:], pieces[0]]


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"knncli {__version__}")
        raise typer.Exit


@app.callback()
def _knncli(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Exact nearest neighbors for CSV files, with what each feature added to each distance."""


def _register(name: str, command: Command) -> None:
    def invoke(**given: Any) -> None:
        raise typer.Exit(_status_of(command, Options(**given)))

    signature = invoke.__signature__ = command.signature()  # type: ignore[attr-defined]
    invoke.__annotations__ = {name: p.annotation for name, p in signature.parameters.items()}
    app.command(
        name, cls=GroupedHelp, help=command.run.__doc__, epilog=_examples(command.examples)
    )(invoke)


for _name, _command in COMMANDS.items():
    _register(_name, _command)


def _status_of(command: Command, options: Options) -> int:
    try:
        with messages.shown(quiet=bool(options.quiet)):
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
