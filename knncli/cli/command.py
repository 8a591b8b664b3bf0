"""What makes a command: a function, the options that it takes, and examples for its help."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, get_args, get_origin

import click

from knncli.cli.options import Declared, Options, Takes
from knncli.files.formats import Format


@dataclass(frozen=True)
class Command:
    run: Callable[[Options], None]  # Its docstring is the help.
    takes: Takes  # beyond the options that every command has
    examples: tuple[str, ...]
    # By option, where the usual help would mislead.
    helps: Mapping[str, str] = field(default_factory=dict)

    @property
    def takes_queries(self) -> bool:
        return Takes.QUERIES in self.takes

    @property
    def has_page(self) -> bool:
        return bool(self.takes & (Takes.ONE_QUERY | Takes.SCORING))

    def to_click(self, name: str, callback: Callable[..., None]) -> click.Command:
        formats = "table, csv, tsv, json, jsonl or parquet."
        if self.has_page:
            formats = f"html, {formats}" if Takes.CSV in self.takes else "table, json or html."
        helps, parameters = {"format": formats, **self.helps}, []
        for each in fields(Options):
            if (declared := each.metadata["declared"]).only in self.takes:
                declared = declared._replace(help=helps.get(each.name, declared.help))
                parameters.append(_parameter(each.name, each.type, declared))
        return _GroupedHelp(
            name,
            callback=callback,
            params=parameters,
            help=self.run.__doc__,
            epilog=examples_text(self.examples),
        )


def examples_text(commands: Sequence[str]) -> str:
    return "\n".join(["\b", "Examples:", *(f"  knncli {command}" for command in commands)])


def _parameter(name: str, annotation: Any, declared: Declared) -> click.Parameter:
    if declared.panel == "Arguments":
        return click.Argument([name], required=not declared.only, metavar=declared.metavar)
    kind, flag = get_args(annotation)[0], f"--{name.replace('_', '-')}"
    names = declared.names or [f"{flag}/--no-{flag[2:]}" if kind is bool else flag]
    if kind is bool:
        return click.Option([*names, name], is_flag=True, default=None, help=declared.help)
    is_list, choices = get_origin(kind) is list, get_args(kind)
    choices = tuple(map(str, Format)) if kind is Format else choices

    def plain(_context: click.Context, _option: click.Parameter, value: Any) -> Any:
        if is_list:
            return list(value) or None
        return Format(value) if value and kind is Format else value

    return click.Option(
        [*names, name],
        type=str if is_list else click.Choice(choices) if choices else kind,
        multiple=is_list,
        metavar=declared.metavar,
        help=declared.help,
        callback=plain,
    )


class _GroupedHelp(click.Command):
    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        declarations = {each.name: each.metadata["declared"] for each in fields(Options)}
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(context):
            declared = declarations.get(str(parameter.name))
            if declared and declared.panel == "Arguments":
                groups.setdefault(declared.panel, []).append((declared.metavar, declared.help))
            elif record := parameter.get_help_record(context):
                groups.setdefault(declared.panel if declared else "Running", []).append(record)
        for group, records in groups.items():
            with formatter.section(group):
                formatter.write_dl(records)

    def collect_usage_pieces(self, context: click.Context) -> list[str]:
        arguments = (each for each in self.params if isinstance(each, click.Argument))
        return [
            *(str(a.metavar) if a.required else f"[{a.metavar}]" for a in arguments),
            "[OPTIONS]",
        ]
