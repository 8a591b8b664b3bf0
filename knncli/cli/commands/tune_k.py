from knncli.cli.command import Command
from knncli.cli.options import Options, Takes
from knncli.cli.output.messages import ProgressBar, messages


def tune_k(options: Options) -> None:
    """Score every k by leave-one-out, and pick the best."""
    from knncli.cli.tuning import tuning_run
    from knncli.tuning.choose_k import choose_k
    from knncli.views.reports.choice_of_k import k_report
    from knncli.views.text import number

    with tuning_run(options, choosing="k") as run:
        with ProgressBar("Scoring") as bar:
            found = choose_k(run.knn.dataset, run.knn.predictor, run.plan, bar.update)
        if run.output.wants_report:
            run.output.show(lambda _: k_report(found))
        else:
            run.output.write([found.table], threads=1)
        best = found.table[found.table["best"]].iloc[0]
        messages.note(
            f"Best k is {best['k']}, with {found.score} {number(best[found.score])} ± "
            f"{number(best['std_error'], 2)} "
            f"({found.method}). The baseline, with no feature, is {number(found.baseline)}."
        )
        run.finish(
            found.settings,
            lambda plots: plots.plot_k(found.table, found.score, found.baseline, found.method),
        )


COMMAND = Command(
    tune_k,
    Takes.TUNING | Takes.SCORING | Takes.SEARCH | Takes.WEIGHTS | Takes.VOTE | Takes.CSV,
    (
        "tune-k sales.csv -t price --plot k.png",
        "tune-k sales.csv -t price --different parcel --score mae --save sales.toml",
    ),
)
