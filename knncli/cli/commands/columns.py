from knncli.cli.command import Command
from knncli.cli.options import Options, Takes
from knncli.files.formats import Format
from knncli.settings import Settings


def columns(options: Options) -> None:
    """Show each column's role and type, and what to try."""
    from knncli.cli.output.results import open_output
    from knncli.functions import overview

    with open_output(options) as output:
        table = overview.columns(
            options.train, settings=options.settings, **options.given(Settings)
        )
        if output.format is not Format.TABLE:
            output.write([table], threads=1)
            return

        from knncli.views.terminal.columns import print_columns

        with output.console() as console:
            print_columns(console, table)


COMMAND = Command(
    columns,
    Takes.WEIGHTS | Takes.CSV,
    ("columns sales.csv -t price", "columns stores.csv --type place=geo:lat,long --format json"),
)
