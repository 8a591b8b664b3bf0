import pytest

IRIS = "predict iris.csv iris_queries.csv -t species"
NUMBERS = " / ".join(f"{row}.25,{row}.5" for row in range(30))


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("predict absent.csv --leave-one-out -t y", 1, ["absent.csv", "No such file"]),
        ("predict empty.csv --leave-one-out -t y", 1, ["empty.csv", "empty"]),
        (
            "predict iris.csv iris_queries.csv -t specie",
            2,
            ['Did you mean "species"', "sepal_length, sepal_width"],
        ),
        ("predict iris.csv iris_queries.csv", 2, ["-t"]),
        ("predict iris.csv -t species", 2, ["--query", "--leave-one-out"]),
        (f"{IRIS} --leave-one-out", 2, ["exactly one way"]),
        ("predict - - -t y", 2, ["only once"]),
        (
            "predict stray.csv --leave-one-out -t y",
            1,
            ['stray.csv, line 32, column "x"', "about 40k", "--na"],
        ),
        ("predict stray.csv --leave-one-out -t x", 1, ['line 32, column "x"']),
        ("predict iris.csv --query petal_width=wide -t species", 1, ["--query", "wide"]),
        ("predict iris.csv --query petal=1 -t species", 2, ['no column "petal"']),
        ("predict iris.csv --query 1,2 -t species", 2, ["name=value"]),
        (
            "predict iris.csv textbook_queries.csv -t species",
            1,
            ['textbook_queries.csv has no column "sepal_length"'],
        ),
        (f"{IRIS} --task regression", 1, ['line 2, column "species"']),
        (f"{IRIS} -w 1,2", 2, ["2 numbers for 4 features"]),
        (f"{IRIS} -w petal_width=-1", 2, ["petal_width", "negative"]),
        (f"{IRIS} -w petal_width=nan", 2, ["finite"]),
        (f"{IRIS} -w petal_width=x", 2, ["not a weight"]),
        (f"{IRIS} -w petal_width=1,2", 2, ["mixes"]),
        (f"{IRIS} -w 0,0,0,0", 2, ["all zero"]),
        (f"{IRIS} -w species=2", 2, ["is the target"]),
        (f"{IRIS} -w colour=2", 2, ['no column "colour"']),
        (f"{IRIS} -k 151", 2, ["only 150 training rows"]),
        (f"{IRIS} -k 0", 2, ["at least 1"]),
        (f"{IRIS} -p 0.5", 2, ["at least 1"]),
        (f"{IRIS} -p 3 --metric manhattan", 2, ["contradicts"]),
        (f"{IRIS} --keep colour", 2, ['no column "colour"']),
        (f"{IRIS} -o out.xlsx", 2, [".parquet"]),
        (f"{IRIS} -o iris.csv", 2, ["would be overwritten"]),
        (f"{IRIS} -o absent/out.csv", 1, ["folder does not exist"]),
        (
            "predict penguins.csv --leave-one-out -t species --missing error",
            1,
            ['line 5, column "bill_length_mm"'],
        ),
        (
            "predict penguins.csv --leave-one-out -t species --before island",
            2,
            ["dates or numbers"],
        ),
        ("explain iris.csv iris_queries.csv -t species --row 4", 2, ["3 queries"]),
        ("explain sales.csv sales_queries.csv -t price --row-id Q9", 2, ["sale_id"]),
        ("explain iris.csv iris_queries.csv -t species --versus 151", 2, ["1 to 150"]),
        ("tune-k iris.csv -t species --score rmse", 2, ["brier"]),
        ("tune-k iris.csv -t species --score auc", 2, ["3 classes"]),
        ("tune-k iris.csv -t species --folds 3 --validation iris.csv", 2, ["only one"]),
        ("tune-k iris.csv -t species --plot k.gif", 2, [".png"]),
        ("tune-weights textbook.csv -t response", 1, ["at least 10"]),
        ("evaluate iris.csv iris_queries.csv -t species", 1, ['no column "species"']),
    ],
)
def test_bad_input_gets_one_message_and_its_exit_status(
    knncli, write, tmp_path, command, status, words
):
    (tmp_path / "empty.csv").touch()
    write("stray.csv", f"x,y / {NUMBERS} / about 40k,1")
    done = knncli(command)
    assert (done.status, done.out, done.err.count("error: ")) == (status, "", 1)
    assert "Traceback" not in done.err
    for word in words:
        assert word in done.err


def test_debug_adds_the_traceback(knncli):
    assert "Traceback" in knncli(f"{IRIS} -k 151 --debug").err


def test_running_out_of_memory_is_a_message(knncli, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr("knncli.engine.index.find_groups", exhausted)
    done = knncli(IRIS)
    assert (done.status, done.err.startswith("error: Out of memory")) == (1, True)
