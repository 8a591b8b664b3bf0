"""What `tune-k` and `tune-weights` share: their test rows, and the files they may write."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import BinaryIO

from knncli.cli.lists import as_words
from knncli.cli.options import Options
from knncli.cli.output.messages import messages
from knncli.cli.output.pictures import Draw, open_picture
from knncli.cli.output.results import Output, open_output
from knncli.files.destinations import replacing
from knncli.functions.tune import prepare
from knncli.knn import KNN
from knncli.settings import Settings
from knncli.settings.tuning import TuningOptions
from knncli.settings_file import to_toml
from knncli.tuning.splits import Plan
from knncli.views.summary import understood

NOTABLE_OPTIMISM = 1.03


@dataclass(frozen=True)
class TuningRun:
    options: Options
    knn: KNN
    plan: Plan
    output: Output
    saved: BinaryIO | None
    picture: Callable[[Draw], None]

    def finish(self, settings: Settings, draw: Draw) -> None:
        self.picture(draw)
        if self.saved:
            self.saved.write(to_toml(settings).encode())
        save, words = self.options.save, ["knncli", "predict", self.options.train, "QUERIES"]
        if settings.scale == "learned" and not save:
            messages.note(
                "Curves live in a settings file. To use these, run this with --save FILE."
            )
            return
        words += ["--settings", save] if save else _flags(settings, self.knn.settings)
        if not save and settings.held_out and settings.held_out["optimism"] > NOTABLE_OPTIMISM:
            messages.note("For --interval, use --save FILE: these options give too narrow a one.")
        messages.note(f"To use it: {shlex.join(words)}")


def _flags(settings: Settings, asked: Settings) -> list[str]:
    """The options that were given or chosen, without what the data settles anyway."""
    chosen = settings.differing(Settings(metric="euclidean"))
    for name in ("task", "id", "features", "exclude", "categorical", "types"):
        chosen[name] = getattr(asked, name)
    weights = {name: weight for name, weight in settings.named_weights.items() if weight}
    if len(settings.named_weights) - len(weights) > 3:
        chosen |= {"features": tuple(weights), "weights": tuple(weights.values()), "exclude": ()}
        chosen["categorical"] = tuple(name for name in asked.categorical if name in weights)
        chosen["types"] = {name: type for name, type in asked.types.items() if name in weights}
    else:
        chosen["weights"] = tuple(
            f"{n}={w:.15g}" for n, w in settings.named_weights.items() if w != 1
        )
    saved = (name for name in chosen if Settings.options()[name].saved and hasattr(Options, name))
    return [word for name in saved for word in as_words(name, chosen[name])]


@contextmanager
def tuning_run(options: Options, *, choosing: str) -> Iterator[TuningRun]:
    with ExitStack() as stack:
        picture = stack.enter_context(open_picture(options.plot))
        saved = stack.enter_context(replacing(options.save)) if options.save else None
        output = stack.enter_context(open_output(options))
        given = options.given(Settings) | options.given(TuningOptions)
        given |= {"settings": options.settings, "validation": options.validation}
        knn, plan = prepare(options.train, None, given, choosing)
        messages.begin(understood(knn.dataset, None, learns=choosing == "weights"))
        yield TuningRun(options, knn, plan, output, saved, picture)
