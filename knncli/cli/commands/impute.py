from knncli.cli.command import Command
from knncli.cli.options import CHOSEN, Options, Takes
from knncli.cli.output.messages import ProgressBar, messages
from knncli.settings import Settings
from knncli.settings.cleaning import ImputeOptions
from knncli.settings.model import DEFAULT_K


def impute(options: Options) -> None:
    """Fill a table's empty cells from each row's neighbors."""
    from knncli.cli.output.filled import write_filled
    from knncli.cli.output.results import open_output
    from knncli.functions.clean import imputing
    from knncli.views.summary import filling_lines, understood

    given = options.given(Settings) | options.given(ImputeOptions) | {"settings": options.settings}
    tables, verbatim = (options.train, options.table), bool(options.verbatim)
    with (
        open_output(options) as output,
        imputing(*tables, given, options.donors, verbatim=verbatim) as (imputer, source, batches),
    ):
        k = imputer.dataset.settings.k or (None if imputer.plan else DEFAULT_K)
        messages.begin(understood(imputer.dataset, k, learns=bool(imputer.plan)))
        with ProgressBar("Filling", None if options.table is None else source.fraction_read) as bar:
            imputer.progress = bar.update
            write_filled(output, imputer, source, batches, bar)
            report = imputer.report()
        for line in filling_lines(report, imputer.dataset.types):
            messages.note(line)


COMMAND = Command(
    impute,
    Takes.IMPUTE | Takes.SEARCH | Takes.WEIGHTS | Takes.K | Takes.ADJUST | Takes.CSV,
    (
        "impute penguins.csv -o filled.csv",
        "impute penguins.csv penguins_queries.csv -t species --no-learn --donors donors.csv",
    ),
    {
        "target": "A column that is neither used nor filled.",
        **CHOSEN,
        "k": "How many neighbors. Default: learned, or else 5.",
    },
)
