import csv
import io
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from knncli import KNN, UsageError, impute
from knncli.cli.app import app


def holed(seed, rows=40):
    """Few distinct values, so that there are ties, and means that end in a half."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "a": random.integers(5, size=rows) * 1.0,
            "b": random.integers(30, size=rows) / 10,
            "kind": random.choice(["x", "y", "z"], rows),
        }
    )
    return frame.mask(random.random(frame.shape) < 0.2)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.booleans())
def test_the_order_of_the_rows_changes_nothing(seed, adjust):
    frame = holed(seed)
    shuffled = impute(frame.sample(frac=1, random_state=seed), learn=False, adjust=adjust)
    pd.testing.assert_frame_equal(shuffled.sort_index(), impute(frame, learn=False, adjust=adjust))


def test_nor_does_it_when_a_distance_is_learned():
    frame = holed(1, 120)
    pd.testing.assert_frame_equal(impute(frame[::-1]).sort_index(), impute(frame))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("options", [{}, {"ties": "first"}, {"neighbor_weights": "distance"}])
def test_the_donors_give_each_value_again(seed, options, tmp_path):
    frame = holed(seed)
    filled = impute(frame, learn=False, donors=tmp_path / "donors.csv", **options)
    donors = pd.read_csv(tmp_path / "donors.csv", dtype=str)
    assert len(donors) == (frame.isna() & filled.notna()).sum(axis=None) > 0
    for row, column, value, neighbors in donors.to_numpy():
        rows, votes = zip(*re.findall(r"(\d+)(?: \((.+?)\))?", neighbors), strict=True)
        votes = pd.Series([float(vote or 1 / len(rows)) for vote in votes])
        cells = frame[column][list(map(int, rows))].to_numpy()
        if column == "kind":
            assert votes[cells == value].sum() == pytest.approx(votes.groupby(cells).sum().max())
            assert filled[column][int(row)] == value
        else:
            assert abs(votes @ cells - float(value)) <= {"a": 0.5, "b": 0.05}[column] + 1e-6
            assert filled[column][int(row)] == float(value)


@settings(max_examples=25)
@given(
    st.lists(st.text('ab ,;"\n=é0', min_size=1, max_size=5), min_size=6, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_known_cells_come_back_as_they_were_written(
    tmp_path_factory, remarks, delimiter, ending, quoting
):
    def text(last):
        sizes = ["007.50", "+1.50", " 2.50", "3.50", "4.50", last]
        rows = zip(remarks, ["1", "90", "80", "70", "60", "2"], sizes, strict=True)
        file = io.StringIO()
        writer = csv.writer(file, delimiter=delimiter, lineterminator=ending, quoting=quoting)
        writer.writerows([("remark", "x", "size"), *rows])
        return file.getvalue()

    path = tmp_path_factory.mktemp("t") / "t.csv"
    path.write_bytes(text("").encode())
    words = ["impute", str(path), "--no-learn", "-k", "1", "--exclude", "remark", "-d", delimiter]
    written = CliRunner().invoke(app, words).stdout_bytes.decode()
    assert written == text("NEW").replace('"NEW"', "NEW").replace("NEW", "7.50")


@pytest.mark.parametrize("as_table", [False, True])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_all_that_surrounds_the_rows_stays(knncli, tmp_path, small_chunks, encoding, as_table):
    rows = "".join(f'{n};"é\r\n{n % 2}";{n},5\r\n' for n in range(10, 50))
    text = f"Export\r\n\r\nx;note;y\r\n{rows}# a comment\r\n11;é;{{}}\r\n\r\nSource: us"
    (tmp_path / "t.csv").write_bytes(text.format("").encode(encoding))
    done = knncli(
        f"impute t.csv {'t.csv' * as_table} -k 1 --no-learn --features x -o out.csv --encoding",
        encoding.removesuffix("-sig"),
    )
    assert done.status == 0, done.err
    assert (tmp_path / "out.csv").read_bytes() == text.format("11,5").encode(encoding)


@pytest.mark.parametrize(
    ("first", "second", "mean"),
    [
        ("1.50", "2.25", "1.88"),
        ("1.0", "3.0", "2.0"),
        ("0.5", "3.5", "2.0"),
        ("1", "3.5", "2.2"),
        ("1,5", "2,9", "2,2"),
        ("$1,000.00", "$2,500.00", "$1,750.00"),
        ("1.000,50 €", "2.000,50 €", "1.500,50 €"),
        ("(4.00)", "2.00", "(1.00)"),
        ("-$4", "-$2", "-$3"),
        ("01.5", "04.5", "03.0"),
        ("1.2e-15", "3.4e-15", "2.3e-15"),
        ("2020-01-31", "2020-03-31", "2020-02-29"),
        ("Sept 3 2020", "Sept 9 2020", "Sept 6 2020"),
        ("8GB", "16GB", "12GB"),
        ("10 m2", "20 m2", "15 m2"),
        ("10%", "20%", "15%"),
        ("2020-01-01", "2020-01-04", "2020-01-03"),
        ("13/01/2020", "05/02/2020", "25/01/2020"),
        ("1/30/20", "2/5/20", "2/2/20"),
        ("30 Jan 2020", "5 Feb 2020", "2 Feb 2020"),
        ("Jan-18", "May-18", "Mar-18"),
        ("2020-01", "2020-05", "2020-03"),
        ("20140502T000000", "20140506T000000", "20140504T000000"),
        ("2020-01-01T22:10:00+02:00", "2020-01-02T03:30:00+02:00", "2020-01-02T00:50:00+02:00"),
        ("2020-01-01 10:00:01.500", "2020-01-01 10:00:02.250", "2020-01-01 10:00:01.875"),
        ("9:15", "11:45", "10:30"),
        ("11:00 AM", "2:30 PM", "12:45 PM"),
        ("59:50", "25:20", "42:35"),
    ],
)
def test_a_filled_cell_has_its_columns_style(knncli, write, first, second, mean):
    write("t.csv", f"x;y / 1;{first} / 3;{second} / 2;")
    assert knncli("impute t.csv --no-learn").out.splitlines()[-1] == f"2;{mean}"


def test_a_table_keeps_its_own_style_and_order_beside_the_training_files(knncli, write):
    write("train.csv", "x,y,day / 1,1.25,2020-01-20 / 3,2.25,2020-01-22")
    table = "DAY;extra;Y;x\n30.01.2020;007;9,50;5\n;=1+1;;2\n"
    assert knncli("impute train.csv - --no-learn", stdin=table).out == table.replace(
        ";=1+1;", "21.01.2020;=1+1;1,75"
    )


def test_a_value_is_what_predict_gives_from_the_rows_that_have_it():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=list("abc"))
    frame = frame.mask(np.random.default_rng(1).random(frame.shape) < 0.15)
    filled = impute(frame, weights={"a": 3}, k=4)
    for name in "bc":
        model = KNN(weights={"a": 3}, k=4, adjust=True).fit(frame, name)
        expected = model.predict(frame[frame[name].isna()])["prediction"]
        np.testing.assert_allclose(filled[name][expected.index], expected, rtol=1e-10)


def test_learning_ignores_noise_and_still_fills_a_row_that_has_only_noise():
    random = np.random.default_rng(0)
    truth = pd.DataFrame(random.normal(size=(300, 6)), columns=list("abcdef"))
    truth["y"] = np.sin(3 * truth["a"])
    frame = truth.assign(y=truth["y"].mask(truth.index < 40), a=truth["a"].mask(truth.index == 0))
    learned, plain = (impute(frame, fill="y", learn=learn) for learn in (True, False))
    errors = [(each["y"] - truth["y"])[1:40].abs().mean() for each in (learned, plain)]
    assert errors[0] < errors[1] / 4
    assert not learned["y"].hasnans
    report = learned.attrs["columns"]["y"]
    assert report["filled"] == 40 and report["error"] < report["baseline_error"] / 4


@pytest.mark.parametrize(
    ("types", "cells", "filled"),
    [
        ("y=cyclic:24", ("23", "3"), "3"),
        ("y=cyclic:24", ("23:30", "00:30"), "00:00"),
        ("y=ordered:S,M,L", ("M", "m"), "M"),
        ("y=category", ("007", "007"), "007"),
        ("place=geo:x,y", ("179.5", "-178.5"), "-178.5"),
    ],
)
def test_a_type_decides_how_values_combine(knncli, write, types, cells, filled):
    write("t.csv", f"z,x,y / 1,5,{cells[0]} / 3,5,{cells[1]} / 2,5,")
    assert knncli("impute t.csv --no-learn --type", types).out.splitlines()[-1] == f"2,5,{filled}"


def test_hours_are_averaged_round_the_clock():
    frame = pd.DataFrame({"x": [1, 3, 50, 2], "hour": [22, 4, 0, None]})
    assert impute(frame, k=2, learn=False, types={"hour": "cyclic:24"})["hour"][3] == 1


def test_targets_ids_and_rules_fill_nothing_and_are_filled_only_if_named(knncli, write):
    write("t.csv", "id,x,y,shop,t / a,1,10,N,p / b,9,90,N, / c,2,50,S,q / ,2,,N,q / e,1,10,,p")
    command = "impute t.csv -t t --same shop -k 1 --no-learn"
    assert knncli(command).out.splitlines()[2:] == [
        *("b,9,90,N,", "c,2,50,S,q", ",2,10,N,q", "e,1,10,,p")
    ]
    assert knncli(command, "--fill", "T,shop").out.splitlines()[2:] == [
        *("b,9,90,N,q", "c,2,50,S,q", ",2,,N,q", "e,1,10,N,p")
    ]


def test_cells_that_cannot_be_filled_stay_empty_and_are_counted(knncli, write):
    write("t.csv", "id,x,y,none,shop / a,1,10,,N / b,2,,,S / c,,,,N / d,3,,,N")
    done = knncli("impute t.csv --same shop")
    assert done.out.splitlines()[2:] == ["b,2,,,S", "c,,,,N", "d,3,10,,N"]
    assert '2 cells of "y" stayed empty' in done.err
    assert 'warning: Left 4 cells of "none" empty: no training row has a value' in done.err


def test_missing_words_and_blanked_strays_are_filled(knncli, write):
    write("t.csv", "x,y / " + " / ".join(f"{n},{n}0" for n in range(1, 9)) + " / 1,NA / 8,about 80")
    assert "about 80" in knncli("impute t.csv").err
    assert knncli("impute t.csv --stray blank -k 1 --no-learn").out.endswith("1,10\n8,80\n")


def test_a_name_is_not_copied_from_a_neighbor_unless_asked():
    frame = pd.DataFrame(
        {"x": np.arange(40) / 4, "name": [f"n{n}" for n in range(30)] + [None] * 10}
    )
    assert impute(frame, learn=False)["name"].isna().sum() == 10
    assert not impute(frame, learn=False, fill="name")["name"].hasnans


def test_no_output_replaces_an_input(knncli, write, tmp_path):
    write("t.csv", "x,y / 1,2 / 3,")
    for words in ("-o t.csv", "--donors t.csv", "-o o.csv --donors o.csv"):
        assert knncli(f"impute iris.csv t.csv {words}").status == 2
    with pytest.raises(UsageError, match="overwritten"):
        impute(tmp_path / "t.csv", donors=tmp_path / "t.csv")


TYPED = pd.DataFrame(
    {
        "x": [1, 3, 2],
        "count": pd.array([2, 4, None], "Int64"),
        "size": np.array([0.1, 0.3, np.nan], np.float32),
        "day": pd.to_datetime(["2020-01-01", "2020-01-05", None]).tz_localize("Asia/Tokyo"),
        "wait": pd.to_timedelta(["1h", "2h", None]),
        "grade": pd.Categorical([7, 7, None]),
        "flag": pd.array([True, True, None], "boolean"),
        "price": ["$1", "$3", None],
    },
    index=list("pqr"),
)
LAST = [2, 3, np.float32(0.2), TYPED["day"].mean(), pd.Timedelta("90min"), 7, True, "$2"]


def test_a_frame_keeps_its_index_and_dtypes_and_is_not_changed():
    frame = TYPED.copy()
    filled = impute(frame)
    assert filled.loc["r"].tolist() == LAST
    pd.testing.assert_frame_equal(filled[:2], TYPED[:2])
    pd.testing.assert_frame_equal(frame, TYPED)


@pytest.mark.parametrize("empty", [None, np.nan, pd.NaT])
def test_a_column_with_no_value_takes_the_training_rows_type(empty):
    row = pd.DataFrame([dict.fromkeys(TYPED, empty) | {"x": 2}])
    filled = impute(TYPED.drop(columns="grade"), row.drop(columns="grade"))
    assert filled.iloc[0].tolist() == [2, 3, 0.2, *LAST[3:5], *LAST[6:]]


def test_json_lines_keep_their_lists_and_texts(knncli, write):
    rows = ['{"x":1,"s":"5","t":[1],"y":1.5}', '{"x":2,"s":"6","t":[2],"y":null}']
    write("t.jsonl", " / ".join(rows))
    written = knncli("impute t.jsonl --exclude t --format jsonl").out
    assert written.splitlines() == [rows[0], rows[1].replace("null", "1.5")]


def test_the_label_of_a_total_is_not_lost_in_json(knncli, write):
    write("t.csv", "a,b / 1,10 / 2,20 / 3, / 4,40 / Total,70")
    assert knncli("impute t.csv --format json").json[-1] == {"a": "Total", "b": 70}


def test_parquet_keeps_its_types(knncli):
    table = pa.table(TYPED.reset_index(drop=True).assign(grade=pd.Categorical(["7", "7", None])))
    pq.write_table(table, "t.parquet")
    assert knncli("impute t.parquet -o out.parquet").status == 0
    assert pq.read_table("out.parquet").schema.types == pq.read_table("t.parquet").schema.types
    assert list(pq.read_table("out.parquet").to_pylist()[2].values()) == [*LAST[:5], "7", *LAST[6:]]


def test_paths_arrays_and_other_frames_give_the_same_values(saved):
    rows = [[1, 1.5], [3, 2.5], [2, np.nan]]
    path = saved("a,b\n1,1.5\n3,2.5\n2,\n")
    pd.testing.assert_frame_equal(impute(path), pd.read_csv(path).fillna(2))
    for table in (np.array(rows), pl.read_csv(path)):
        assert impute(table).to_numpy().tolist() == [[1, 1.5], [3, 2.5], [2, 2]]


def test_json_has_numbers_and_keeps_codes_as_text(knncli, write):
    write("t.csv", "x,zip,y / 1,02134,1.5 / 3,02134,2.5 / 2,,")
    assert knncli("impute t.csv --format json").json[2] == {"x": 2, "zip": "02134", "y": 2}


def test_a_terminal_marks_the_filled_cells_within_its_width(knncli):
    lines = knncli("impute penguins.csv --no-learn --format table").out.splitlines()
    assert sum(line.count("*") for line in lines[:-1]) == 19
    assert max(map(len, lines)) <= 80
    narrow = knncli("impute penguins.csv --no-learn --format table", columns=40).out.splitlines()
    assert len(narrow) == 1 + 19 and narrow[1].split()[:2] == ["4", "bill_length_mm"]
