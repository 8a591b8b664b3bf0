from knncli.cli.command import Command
from knncli.cli.options import CHOSEN, Options, Takes
from knncli.cli.output.messages import ProgressBar, messages


def tune_weights(options: Options) -> None:
    """Learn a distance, and pick the other settings."""
    from knncli.cli.tuning import tuning_run
    from knncli.tuning.choose_weights import choose_weights
    from knncli.tuning.contest import EQUAL
    from knncli.views.reports.learning import learning_report
    from knncli.views.summary import scale_name
    from knncli.views.text import number

    with tuning_run(options, choosing="weights") as run:
        with ProgressBar("Learning") as bar:
            found = choose_weights(run.knn.dataset, run.knn.predictor, run.plan, bar.update)
        if run.output.wants_report:
            run.output.show(lambda _: learning_report(found))
        else:
            run.output.write([found.table], threads=1)
            errors = ", ".join(
                f"{number(e)} with {name}" for name, e in found.errors[found.score].items()
            )
            margin = number(found.errors["std_error"][found.winner], 2)
            messages.note(
                f"{found.score} on {found.tested:,} held-out rows: {errors} (± {margin})."
            )
        if found.winner == EQUAL:
            messages.note(
                "The learned weights did not do clearly better, so the weights stay equal."
            )
        chosen = found.settings
        messages.note(
            f"Settings: k={chosen.k} · {chosen.metric_name} · {scale_name(chosen)} · "
            f"{chosen.neighbor_weights} votes{' · adjusted' * chosen.adjust}"
            f"{' · log target' * chosen.log_target}"
        )
        run.finish(chosen, lambda plots: plots.plot_learned(found))


COMMAND = Command(
    tune_weights,
    Takes.TUNING | Takes.SCORING | Takes.SEARCH | Takes.K | Takes.VOTE | Takes.CSV,
    (
        "tune-weights sales.csv -t price --save sales.toml",
        "tune-weights sales.csv -t price -k 5 --no-adjust --before sold",
    ),
    CHOSEN,
)
