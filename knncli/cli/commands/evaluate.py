from knncli.cli.command import Command
from knncli.cli.options import Options, Takes
from knncli.cli.output.messages import ProgressBar, messages


def evaluate(options: Options) -> None:
    """Score the predictions on a test file, or by leave-one-out."""
    from knncli.cli.output.pictures import open_picture
    from knncli.cli.output.results import open_output
    from knncli.cli.suggestions import explaining
    from knncli.functions.tune import prepare
    from knncli.searching.stream import Stream
    from knncli.settings import Settings
    from knncli.tuning.evaluating.evaluation import evaluate_model
    from knncli.tuning.evaluating.regions import regions
    from knncli.views.reports.evaluation import evaluation_report
    from knncli.views.summary import understood

    with open_picture(options.plot) as picture, open_output(options) as output:
        given = options.given(Settings) | {"folds": options.folds, "seed": options.seed}
        given |= {"settings": options.settings, "validation": options.test}
        knn, plan = prepare(options.train, None, given, choosing=None)
        predictor, test = knn.predictor, plan.validation
        messages.begin(understood(knn.dataset, knn.searcher.k))
        with ProgressBar(
            "Scoring", test.fraction_done if isinstance(test, Stream) else None
        ) as bar:
            found = evaluate_model(knn.dataset, predictor, plan, bar.update)
        output.show(
            lambda width: evaluation_report(found, width, explaining(options)), found.to_dict
        )
        picture(lambda plots: plots.plot_evaluation(found, regions(predictor)))


COMMAND = Command(
    evaluate,
    Takes.TEST
    | Takes.SCORING
    | Takes.SEARCH
    | Takes.WEIGHTS
    | Takes.K
    | Takes.VOTE
    | Takes.INTERVAL,
    (
        "evaluate penguins.csv -t species -k 7",
        "evaluate diabetes.csv diabetes_queries.csv -t progression --format json",
        "evaluate sales.csv -t price --adjust --by district -o scores.html",
    ),
)
