from knncli.cli.command import Command
from knncli.cli.options import Options, Takes
from knncli.cli.output.messages import ProgressBar, messages
from knncli.files.formats import Format
from knncli.settings import Settings
from knncli.settings.cleaning import OutlierOptions

# A table on a terminal, unless it was asked for, has this many rows.
PAGE = 20


def outliers(options: Options) -> None:
    """Find the rows least like the others, and say why."""
    from knncli.cli.output.results import open_output
    from knncli.functions.clean import outlier_finder
    from knncli.views.summary import understood

    top = OutlierOptions.checked(options.given(OutlierOptions)).top
    with open_output(options) as output:
        given = options.given(Settings) | {"settings": options.settings}
        finder = outlier_finder(options.train, given)
        queries = finder.stream(options.queries)
        messages.begin(understood(finder.dataset, finder.searcher.k))
        with ProgressBar("Scoring", queries.fraction_done) as bar:
            frames = map(finder.scores, queries)
            if output.format is not Format.TABLE:
                ordered = [finder.ranked(frames, top)] if top else frames
                output.write(ordered, finder.searcher.threads, bar)
                return
            is_cut = not (top or output.asked)
            frame = finder.ranked(frames, PAGE + 1 if is_cut else top)
        from knncli.views.terminal.outliers import print_outliers

        with output.console() as console:
            print_outliers(console, frame[:PAGE] if is_cut else frame, finder.searcher)
        if is_cut and len(frame) > PAGE:
            messages.note(f"These are the top {PAGE}. For more, pass --top N or -o FILE.")


COMMAND = Command(
    outliers,
    Takes.QUERY_FILE
    | Takes.OUTLIERS
    | Takes.SEARCH
    | Takes.WEIGHTS
    | Takes.K
    | Takes.ADJUST
    | Takes.KEEP
    | Takes.CSV,
    (
        "outliers payments.csv --exclude status --top 10",
        "outliers penguins.csv -t species --top 5",
        "outliers sales.csv sales_queries.csv --exclude price -o scores.csv",
    ),
    {
        "target": "Labels or numbers to check against the neighbors'.",
        "k": "How many neighbors. Default: 20.",
    },
)
