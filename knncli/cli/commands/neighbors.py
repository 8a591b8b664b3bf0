from knncli.cli.command import Command
from knncli.cli.options import Options, Takes
from knncli.cli.output.messages import ProgressBar, messages
from knncli.files.formats import Format

# Tables on a terminal, unless they were asked for, stop after this many queries.
PAGE = 100


def neighbors(options: Options) -> None:
    """List each query's neighbors, and each feature's part."""
    from knncli.cli.answering import fit, pages, queries_of
    from knncli.cli.output.results import open_output
    from knncli.views.summary import understood

    with open_output(options) as output:
        knn = fit(options, needs_target=False)
        queries = knn.stream(queries_of(options, knn))
        messages.begin(understood(knn.dataset, knn.searcher.k))
        with ProgressBar("Searching", queries.fraction_done) as bar:
            if output.format is not Format.TABLE:
                frames = (frame for batch in queries for frame in knn.iter_neighbors(batch))
                output.write(frames, knn.searcher.threads, bar)
                return

            from knncli.views.terminal.neighbors import print_legend, print_neighbors

            with output.console() as console:
                for page in pages(queries, PAGE, every=bool(output.asked)):
                    for found in knn.neighbors_by_query(page):
                        output.clear(bar)
                        print_neighbors(console, found, knn.dataset.settings)
                print_legend(console, knn.searcher)


COMMAND = Command(
    neighbors,
    Takes.QUERIES
    | Takes.SEARCH
    | Takes.WEIGHTS
    | Takes.K
    | Takes.KEEP
    | Takes.SHOW
    | Takes.CONTRIBUTIONS
    | Takes.CSV,
    (
        "neighbors sales.csv sales_queries.csv -t price -k 3 --show sold",
        "neighbors penguins.csv --leave-one-out -k 1 --format jsonl",
    ),
)
