"""Every argument and flag, with its help and the commands that take it."""

from dataclasses import dataclass, field
from enum import Flag, auto
from functools import partial
from typing import Any, NamedTuple

from knncli.cli.lists import parsed
from knncli.files.formats import Format
from knncli.settings.fields import OptionGroup
from knncli.settings.input import Stray
from knncli.settings.model import Missing, NeighborWeights, Scale, Task, Ties
from knncli.settings.tuning import Score


class Takes(Flag):
    """What a command may take. An option that is not `only` for one of these is for all."""

    QUERY_FILE, OTHER_QUERIES, TEST, ONE_QUERY = auto(), auto(), auto(), auto()
    TUNING, IMPUTE, OUTLIERS = auto(), auto(), auto()
    SEARCH, SCORING = auto(), auto()
    WEIGHTS, K, INTERVAL, PROBABILITIES = auto(), auto(), auto(), auto()
    ADJUST, OTHER_VOTES = auto(), auto()
    SHOW, CONTRIBUTIONS, KEEP, CSV, WHY = auto(), auto(), auto(), auto(), auto()
    QUERIES, VOTE = QUERY_FILE | OTHER_QUERIES, ADJUST | OTHER_VOTES


ALL = Takes(0)
Texts = list[str] | None
# The help of options that a command which learns a distance settles, unless they are given.
CHOSEN = {
    "metric": "euclidean, manhattan, chebyshev or minkowski. Default: learned.",
    "scale": "standard, minmax, robust, rank or none. Default: learned.",
    "k": "How many neighbors. Default: learned.",
    "neighbor_weights": "uniform, distance, triangular, gaussian or exponential. Default: learned.",
}


class Declared(NamedTuple):
    panel: str  # of the help
    metavar: str
    help: str
    names: tuple[str, ...]
    only: Takes


def _argument(metavar: str, help: str, only: Takes = ALL) -> Any:
    """One that only some commands take may be left out."""
    metadata = {"declared": Declared("Arguments", metavar, help, (), only)}
    return field(default=None, metadata=metadata) if only else field(metadata=metadata)


def _flag(panel: str, metavar: str, help: str, *names: str, only: Takes = ALL) -> Any:
    """Without `names` it goes by its field, and a switch also has a form with --no-."""
    return field(default=None, metadata={"declared": Declared(panel, metavar, help, names, only)})


_queries = partial(_flag, "Queries", only=Takes.QUERIES)
_one_query = partial(_flag, "Queries", only=Takes.ONE_QUERY)
_filling = partial(_flag, "Filling", only=Takes.IMPUTE)
_tuning = partial(_flag, "Testing", only=Takes.TUNING)
_columns, _distance, _neighborhood, _prediction, _input, _output, _running = (
    partial(_flag, panel)
    for panel in ("Columns", "Distance", "Neighborhood", "Prediction", "Input", "Output", "Running")
)


@dataclass(frozen=True)
class Options:
    """What was typed. None stands for an option that was not given."""

    train: str = _argument(
        "TRAIN", "The training file: CSV, TSV, .gz, .parquet, .jsonl or a workbook."
    )
    queries: str | None = _argument(
        "QUERIES", "The query file, or - for standard input.", Takes.QUERY_FILE
    )
    table: str | None = _argument(
        "TABLE", "The table to fill, or - for standard input. Default: TRAIN.", Takes.IMPUTE
    )
    test: str | None = _argument(
        "TEST", "Rows with known targets. Default: leave-one-out.", Takes.TEST
    )

    query: Texts = _queries("CELLS", "One query, such as 'x1=0,x2=0'. May be repeated.")
    leave_one_out: bool | None = _queries(
        "", "Ask about each training row, with that row set aside.", "--leave-one-out"
    )
    set: Texts = _queries("COL=VALUE", "Give every query this value. May be repeated.")
    row: Texts = _one_query(
        "NUMBERS", "The queries to explain, counted from 1. Default: the first."
    )
    row_id: Texts = _one_query("IDS", "The queries to explain, by their ids.")
    versus: str | None = _one_query(
        "ROW", "Why this training row (an id or number) is or is not a neighbor."
    )

    target: str | None = _columns(
        "COL",
        "The column to predict.",
        "--target",
        "-t",
    )
    task: Task | None = _columns(
        "TASK", "classification or regression. Default: judged from the target."
    )
    features: Texts = _columns("COLS", "The columns to measure by. Default: all but identifiers.")
    exclude: Texts = _columns("COLS", "Columns to leave out.")
    id: str | None = _columns("COL", "The column that names rows in the output.")
    categorical: Texts = _columns("COLS", "Columns whose values are only equal or unequal.")
    types: Texts = _columns(
        "COL=TYPE",
        "number, date, time, category, code, text, ordered:S,M,L, cyclic:24, "
        "geo:lat,long or vector:e*. May be repeated.",
        "--type",
    )

    metric: str | None = _distance(
        "NAME", "euclidean (default), manhattan, chebyshev or minkowski.", only=Takes.SEARCH
    )
    p: float | None = _distance("P", "Minkowski's power, at least 1.", "-p", only=Takes.SEARCH)
    weights: Texts = _distance(
        "LIST",
        "'age=4,income=0.5' (the others stay 1), or '4,1' in feature order.",
        "--weights",
        "-w",
        only=Takes.WEIGHTS,
    )
    scale: Scale | None = _distance(
        "NAME",
        "standard (default), minmax, robust, rank, none, or learned (from --settings).",
        only=Takes.SEARCH,
    )
    missing: Missing | None = _distance(
        "RULE", "Empty cells: skip (default) or error.", only=Takes.SEARCH
    )

    k: int | None = _neighborhood("N", "How many neighbors. Default: 5.", "-k", only=Takes.K)
    ties: Ties | None = _neighborhood(
        "RULE",
        "Rows tied for the last place: share (default) it, or the first wins.",
        only=Takes.SEARCH,
    )
    same: Texts = _neighborhood("COLS", "Only rows equal to the query in these columns.")
    different: str | None = _neighborhood("COL", "Only rows unequal to the query in this column.")
    before: str | None = _neighborhood(
        "COL", "Only rows earlier than the query in this date or number."
    )
    max_distance: float | None = _neighborhood(
        "D", "Only rows no farther than this.", only=Takes.SEARCH
    )

    neighbor_weights: NeighborWeights | None = _prediction(
        "NAME",
        "uniform (default), distance, triangular, gaussian or exponential.",
        only=Takes.SEARCH,
    )
    row_weights: str | None = _prediction(
        "COL", "How much each training row counts; 0 sets it aside."
    )
    balance: bool | None = _prediction(
        "", "Pick the class as if all were equally common.", only=Takes.VOTE
    )
    positive: str | None = _prediction(
        "LABEL",
        "The class that --threshold and gains are for. Default: the rarer of two.",
        only=Takes.VOTE,
    )
    threshold: float | None = _prediction(
        "T", "Predict that class where its probability is at least this.", only=Takes.VOTE
    )
    adjust: bool | None = _prediction(
        "", "Correct each neighbor's number for how it differs from the query.", only=Takes.ADJUST
    )
    log_target: bool | None = _prediction(
        "", "Average and adjust a positive target in logarithms.", only=Takes.VOTE
    )
    probabilities: bool | None = _prediction(
        "",
        "List each class's probability even above 10 classes.",
        "--probabilities",
        only=Takes.PROBABILITIES,
    )
    interval: float | None = _prediction(
        "LEVEL",
        "Add a range that holds this share of true values, such as 0.9.",
        only=Takes.INTERVAL,
    )

    fill: Texts = _filling(
        "COLS", "The columns to fill. Default: all but the target, ids and those of rules."
    )
    learn: bool | None = _filling(
        "", "Learn a distance and adjustments for each column (default), or take plain means."
    )
    donors: str | None = _filling("FILE", "Write each filled cell here, with its neighbors.")

    max_k: int | None = _tuning("N", "The largest k to try.")
    folds: int | None = _tuning(
        "N", "Test by cross-validation in this many folds.", only=Takes.SCORING
    )
    validation: str | None = _tuning("FILE", "Test on this file's rows.")
    score: Score | None = _tuning(
        "NAME",
        "brier (default), error_rate, balanced_error, log_loss or auc; rmse (default), mae or r2.",
    )
    seed: int | None = _tuning("N", "Seeds the shuffle. Default: 0.", only=Takes.SCORING)
    save: str | None = _tuning("FILE", "Write the chosen settings, for --settings.")
    plot: str | None = _tuning("FILE", "Draw the result as .png or .svg.", only=Takes.SCORING)
    by: str | None = _tuning("COL", "Also score each group of this column apart.", only=Takes.TEST)

    delimiter: str | None = _input(
        "CHAR", "One character, or tab. Default: judged from the file.", "--delimiter", "-d"
    )
    decimal: Texts = _input(
        "CHAR", "The decimal mark: '.', ',' or COL=MARK. Default: judged from the file."
    )
    encoding: str | None = _input("NAME", "Such as cp1252 or utf-16. Default: UTF-8.")
    no_header: bool | None = _input(
        "", "The first row is data; columns are named 1, 2, ...", "--no-header"
    )
    header_rows: int | None = _input("N", "Join this many rows into the names.")
    skip_rows: int | None = _input("N", "Lines to ignore above the header.")
    skip_footer: int | None = _input("N", "Lines to ignore at the end.")
    keep_totals: bool | None = _input(
        "", "Keep rows that sum up or average those above them.", "--keep-totals"
    )
    escape: str | None = _input("CHAR", "What stands before a quote inside quotes, such as '\\'.")
    sheet: str | None = _input("NAME", "The sheet of a workbook. Default: the first visible one.")
    stray: Stray | None = _input("RULE", "Text among numbers or dates: error (default) or blank.")
    na: Texts = _input("VALUES", "More values that mean missing; COL=VALUE is for one column.")
    date_format: str | None = _input("FORMAT", "A strptime format, such as %d/%m/%Y.")

    output: str | None = _output(
        "FILE", "Write to this file, in the format of its extension.", "--output", "-o"
    )
    format: Format | None = _output("NAME", "One of the command's own formats.")
    why: bool | None = _output(
        "", "Add how near the neighbors were, and a reason in one line.", "--why", only=Takes.WHY
    )
    top: int | None = _output(
        "N", "Only the most unusual rows, the highest first.", only=Takes.OUTLIERS
    )
    keep: Texts = _output("COLS", "Query columns to copy to the output.", only=Takes.KEEP)
    show: Texts = _output("COLS", "Training columns to show for each neighbor.", only=Takes.SHOW)
    no_contributions: bool | None = _output(
        "", "Leave out the features' contributions.", "--no-contributions", only=Takes.CONTRIBUTIONS
    )
    all: bool | None = _output(
        "", "Fold nothing: list every feature of every neighbor.", "--all", only=Takes.ONE_QUERY
    )
    verbatim: bool | None = _output(
        "",
        "Do not guard text that a spreadsheet would run as a formula.",
        "--verbatim",
        only=Takes.CSV,
    )
    quiet: bool | None = _output(
        "", "Keep only warnings and errors on standard error.", "--quiet", "-q"
    )

    settings: str | None = _running("FILE", "A file from --save. Options given here override it.")
    threads: int | None = _running("N", "Default: one for each core that it may use.")
    debug: bool | None = _running("", "Show the traceback of an error.", "--debug")

    def given(self, group: type[OptionGroup]) -> dict[str, Any]:
        """The group's options that were given, with their lists split."""
        found = {name: getattr(self, name, None) for name in group.options()}
        return {
            name: parsed(name, value) if isinstance(value, list) else value
            for name, value in found.items()
            if value is not None
        }
