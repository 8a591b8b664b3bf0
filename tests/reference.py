"""Prints docs/options.md, from the program's own help."""

import re

from click.testing import CliRunner

from knncli.cli.app import COMMANDS, app

HEAD = """# Options

This page is generated from `--help` by `make reference`.

An option means the same in every command. A list (`COLS`, `LIST`, `VALUES`, `CELLS`) is one CSV
record, so an item that holds a comma goes in quotes: `--exclude '"size, m2",lot'`. A list option
may be repeated. Column names match exactly, or else but for case, spaces and underscores.
The command line overrides `--settings`, which overrides the defaults.
"""


def reference():
    parts = [HEAD]
    for name in ["", *COMMANDS]:
        text = CliRunner().invoke(app, [*name.split(), "--help"], terminal_width=100).stdout
        text = re.sub(r" +\n", "\n", text)
        parts.append(f"## {name or 'knncli'}\n\n```text\n{text}```\n")
    return "\n".join(parts)


if __name__ == "__main__":
    print(reference(), end="")
