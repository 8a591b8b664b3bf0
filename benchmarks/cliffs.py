"""Jobs that could fall off a cliff, each beside its ordinary twin."""

import shlex
from functools import partial
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np
import pandas as pd
from datasets import real_sets, synthetic
from timing import KNNCLI, Table, command_seconds, seconds, timed, write_csv

import knncli


def cliffs(run):
    table = Table("Hard jobs beside their ordinary twins", "job", "time", "the twin's", "ratio")

    def command(*words):
        return command_seconds([*KNNCLI, *words, "-q", "-o", run.scratch / "out.json"])

    def row(job, hard, ordinary):
        table.row(job, f"{hard:.2f} s", f"{ordinary:.2f} s", f"{hard / ordinary:.1f}×")

    def real(name):
        (data,) = real_sets(run.real, [name])
        return data.path, "-t", data.target, *["--exclude", ",".join(data.drop)] * bool(data.drop)

    if run.real:
        claims, adult = real("car_claims"), real("adult")
        job = "`tune-k` on car_claims, beside `evaluate`"
        row(job, command("tune-k", *claims), command("evaluate", *claims))
        plain = command("evaluate", *adult)
        for option in ("--metric chebyshev", "-p 1.5"):
            hard = command("evaluate", *adult, *option.split())
            row(f"`evaluate {option}` on adult, beside Euclidean", hard, plain)

    rows, queries = synthetic("clustered", 50_000, 8, 1000, run.seed)
    numeric = "evaluate", write_csv(run.scratch / "train.csv", rows, target=True), "-t", "y"
    plain = command(*numeric)
    for p in (1.5, 1.7):
        row(f"`evaluate -p {p}` on 50,000 × 8, beside Euclidean", command(*numeric, "-p", p), plain)

    def categories(count):
        random = np.random.default_rng(run.seed)
        codes = pd.DataFrame(random.integers(count // 4, size=(count, 2)), columns=["a", "b"])
        frame = ("v" + codes.astype(str)).assign(y=random.normal(size=count))
        frame.to_csv(run.scratch / "train.csv", index=False)
        return command("evaluate", run.scratch / "train.csv", "-t", "y")

    job = "two categories with a value for every four rows: 40,000 rows beside 4,000"
    row(job, categories(40_000), categories(4000))

    for kind, rows in {
        "clustered": synthetic("clustered", 201_000, 8, 0, run.seed)[0],
        "uniform": np.random.default_rng(run.seed).random((201_000, 8)),
    }.items():
        train, queries = write_csv(run.scratch / "train.csv", rows[1000:], target=True), rows[:1000]
        times = [
            command("predict", train, write_csv(run.scratch / "queries.csv", points), "-t", "y")
            for points in (np.where(np.arange(8) == 2, 999_999_999, queries), queries)
        ]
        row(f"1,000 queries with 999999999 in a column, on 200,000 × 8 {kind} rows", *times)

    rows, queries = synthetic("clustered", 200_000, 8, 100_000, run.seed)
    times = [
        seconds(lambda k=k: knncli.KNN(k=k).fit(rows, rows.sum(axis=1)).predict(queries))
        for k in (200, 10)
    ]
    row("k=200 beside k=10, in Python, on 200,000 × 8 with 100,000 queries", *times)

    def remarks(gap, ending="\n"):
        frame = pd.DataFrame(np.tile(rows[:, :3], (5, 1)).round(4), columns=["a", "b", "y"])
        frame.assign(remark=f"fine,{gap}thank you").to_csv(
            run.scratch / "train.csv", index=False, lineterminator=ending
        )
        return command("predict", run.scratch / "train.csv", "--query", "a=1,b=1", "-t", "y")

    plain = remarks(" ")
    row("1,000,000 cells with line breaks, beside the same without", remarks("\n"), plain)
    row(
        "1,000,000 rows with blank lines between, beside the same without",
        remarks(" ", "\n\n"),
        plain,
    )


def open_pipe(run):
    table = Table("Queries on standard input, with 500,000 × 8 training rows", "job", "time")
    rows, queries = synthetic("clustered", 500_000, 8, 500_000, run.seed)
    train = write_csv(run.scratch / "train.csv", rows, target=True)
    path = write_csv(run.scratch / "queries.csv", queries)
    header, *lines = Path(path).read_text().splitlines(keepends=True)[:301]
    predict = [*KNNCLI, "predict", train, "-t", "y", "-q"]
    one = write_csv(run.scratch / "one.csv", queries[:1])
    table.row("a fresh run for one query", f"{command_seconds([*predict, one]) * 1000:.0f} ms")

    with Popen([*predict, "-"], stdin=PIPE, stdout=PIPE, text=True, bufsize=1) as server:

        def ask(line):
            server.stdin.write(line)
            return server.stdout.readline()

        ask(header + lines[0])
        server.stdout.readline()
        times = [timed(partial(ask, line))[1] for line in lines[1:]]
    table.row("one query on an open pipe, the mean of 299", f"{np.mean(times) * 1000:.1f} ms")
    piped = f"cat {shlex.quote(path)} | {shlex.join(predict)} -"
    table.row("500,000 queries from a file", f"{command_seconds([*predict, path]):.2f} s")
    table.row("the same through a full pipe", f"{command_seconds(['sh', '-c', piped]):.2f} s")
