"""Refuses what is plainly wrong before any file is read."""

import os

from knncli.cli.options import Options
from knncli.errors import UsageError
from knncli.files.destinations import refuse_overwrite
from knncli.files.formats import Format, format_of, names_other_format


def check(options: Options, *, takes_queries: bool, has_page: bool) -> None:
    sources = options.queries is not None, bool(options.query), bool(options.leave_one_out)
    if takes_queries and sum(sources) != 1:
        raise UsageError(
            "Give the queries in exactly one way:\n"
            "a file, - for standard input, --query 'x1=0,x2=0' or --leave-one-out."
        )
    tables = options.train, options.queries, options.table, options.test, options.validation
    inputs = [path for path in (*tables, options.settings) if path]
    if inputs.count("-") > 1:
        raise UsageError("Standard input can be read only once.\nPass one of the tables as a file.")
    if not options.format and names_other_format(options.output or ""):
        raise UsageError(
            f"-o cannot write {options.output}.\n"
            f"End the name in .csv, .tsv, .json, .jsonl, .parquet{', .html' * has_page} or .txt. "
            ".gz may follow."
        )
    if (donors := options.donors) and (
        donors == "-" or names_other_format(donors) or format_of(donors) is Format.HTML
    ):
        raise UsageError(f"--donors cannot write {donors}.\nGive a name such as donors.csv.")
    if not has_page and (options.format or format_of(options.output or "")) is Format.HTML:
        raise UsageError(
            "Only explain, evaluate, tune-k and tune-weights write HTML.\nChoose another format."
        )
    outputs = [
        path for path in (options.output, options.save, options.plot, options.donors) if path
    ]
    for path in outputs:
        refuse_overwrite(path, inputs)
    files = [os.path.realpath(path) for path in outputs if not path.startswith("/dev/")]
    if len(set(files)) < len(files):
        raise UsageError(
            "Two of -o, --save, --plot and --donors name the same file.\nGive each its own."
        )
