from knncli.cli.command import Command
from knncli.cli.lists import parsed
from knncli.cli.options import Options, Takes
from knncli.cli.output.messages import messages
from knncli.errors import UsageError


def explain(options: Options) -> None:
    """Show how a query's answer came about."""
    from knncli.cli.answering import fit, queries_of
    from knncli.cli.output.results import open_output
    from knncli.views.summary import understood
    from knncli.views.terminal.explanation import print_explanations

    if options.row and options.row_id:
        raise UsageError("--row and --row-id both choose the queries.\nGive only one.")
    rows = [int(row) if row.isdecimal() else row for row in parsed("row", options.row or ["1"])]
    ids, everything = list(parsed("row_id", options.row_id or [])), bool(options.all)

    def page() -> str:
        from knncli.views.html.pages import explanation_page

        return explanation_page(found, everything=everything)

    with open_output(options) as output:
        knn = fit(options, needs_target=False)
        found = knn.explanations(queries_of(options, knn), rows, options.versus, ids or None)
        messages.begin(understood(knn.dataset, knn.searcher.k))
        output.report(
            lambda: [each.to_dict() for each in found] if found[1:] else found[0].to_dict(),
            page,
            lambda console: print_explanations(console, found, everything=everything),
        )


COMMAND = Command(
    explain,
    Takes.QUERIES
    | Takes.SEARCH
    | Takes.ONE_QUERY
    | Takes.WEIGHTS
    | Takes.K
    | Takes.VOTE
    | Takes.INTERVAL
    | Takes.SHOW,
    (
        "explain sales.csv sales_queries.csv -t price --row 3",
        "explain sales.csv sales_queries.csv -t price --adjust --row-id Q1,Q2 -o houses.html",
        "explain penguins.csv --leave-one-out -t species --row 74 --versus 12",
    ),
)
