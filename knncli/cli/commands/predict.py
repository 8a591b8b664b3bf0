from knncli.cli.command import Command
from knncli.cli.options import Options, Takes
from knncli.cli.output.messages import ProgressBar, messages
from knncli.files.formats import Format

# A table on a terminal is laid out, and unless it was asked for, stops, after this many rows.
PAGE = 1000
# Probabilities held at once.
MOST_CELLS = 1 << 22


def predict(options: Options) -> None:
    """Predict a class or a number for each query."""
    from knncli.cli.answering import fit, pages, queries_of
    from knncli.cli.output.results import open_output
    from knncli.views.summary import understood

    with open_output(options) as output:
        knn = fit(options, needs_target=True)
        classes = list(map(str, knn.predictor.target.classes))
        queries = knn.stream(queries_of(options, knn))
        messages.begin(understood(knn.dataset, knn.searcher.k))
        with ProgressBar("Predicting", queries.fraction_done) as bar:
            if output.format is not Format.TABLE:
                size = MOST_CELLS // len(classes) if knn.settings.probabilities else MOST_CELLS
                output.write(map(knn.predict, pages(queries, size)), knn.searcher.threads, bar)
                return

            from knncli.views.terminal.predictions import print_predictions

            with output.console() as console:
                for page in pages(queries, PAGE, every=bool(output.asked)):
                    frame = knn.predict(page)
                    output.clear(bar)
                    print_predictions(console, frame, classes, knn.settings)


COMMAND = Command(
    predict,
    Takes.QUERIES
    | Takes.SEARCH
    | Takes.WEIGHTS
    | Takes.K
    | Takes.VOTE
    | Takes.PROBABILITIES
    | Takes.INTERVAL
    | Takes.WHY
    | Takes.KEEP
    | Takes.CSV,
    (
        "predict sales.csv sales_queries.csv -t price",
        "predict iris.csv --query 'petal_length=4.9,petal_width=1.6' -t species",
        "predict sales.csv - -t price --interval 0.9 --keep parcel -o priced.csv",
    ),
)
