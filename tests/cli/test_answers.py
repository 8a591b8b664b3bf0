"""Right answers from the commands, on the cases that other kNN tools get wrong."""

import pytest

HEADER = "x,y / "


def test_large_offsets_lose_no_digits(knncli, write):
    write("t.csv", HEADER + "1700000000,u / 1700000003,v / 1700000010,w")
    found = knncli("neighbors t.csv --query x=1700000002 -t y --scale none -k 3").table
    assert list(found["distance"]) == [1, 2, 8]


def test_a_long_tie_votes_whole_and_not_by_its_first_rows(knncli, write):
    write("t.csv", HEADER + " / ".join(["1,no"] * 10 + ["1,yes"] * 90))
    answer = knncli("predict t.csv --query x=1 -t y").table.iloc[0]
    assert (answer["prediction"], answer["confidence"]) == ("yes", pytest.approx(0.9))
    assert knncli("predict t.csv --query x=1 -t y --ties first").table["prediction"].item() == "no"


def test_sums_in_another_order_still_tie(knncli, write):
    write("t.csv", "a,b,c,y / .1,.2,.3,u / .3,.2,.1,v / 5,5,5,w")
    found = knncli(
        "neighbors t.csv --query a=0,b=0,c=0 -t y --scale none --metric manhattan -k 1"
    ).table
    assert found[["rank", "target", "vote"]].to_numpy().tolist() == [[1, "u", 0.5], [1, "v", 0.5]]


@pytest.mark.parametrize(
    ("rows", "options", "answers"),
    [
        ("5,a / 1,b / 90,a", "--query x=0 -k 2", ["b"]),
        ("5,a / 1,b / 90,a", "--query x=0 -k 2 --ties first", ["a"]),
        ("1,b / -1,a / 90,b", "--query x=0 -k 2", ["b"]),
        ("1,10 / 2,9", "--query x=0 -k 2 --ties first --task classification", ["9"]),
        ("1,1.5 / 2,2.5 / 3,3.5", "--query x=1 -k 3 --neighbor-weights distance", ["1.5"]),
        ("1,u / 1,v / 9,w / 8,w", "--leave-one-out -k 1", ["v", "u", "w", "w"]),
        ("1e-15,u / 2e-15,v / 3e-15,w", "--query x=2.9e-15 -k 1", ["w"]),
        ("1,NA / 2,01 / 3,1 / 4,EU", "--query x=1 --query x=2 --query x=3 -k 1", ["NA", "01", "1"]),
        ("1,1 / 2,2 / 3,3+", "--query x=3 --query x=1 -k 1", ["3+", "1"]),
        ("1,1.0 / 2,NA / 3,1 / 9,0", "--query x=2 -k 2", ["1"]),
        ("1,09:00 / 2,10:30", "--query x=1 -k 1", ["09:00"]),
        ("1,2026-01 / 2,2026-02", "--query x=1 -k 1", ["2026-01"]),
        ("1,TRUE / 2,FALSE", "--query x=1 -k 1", ["TRUE"]),
        ("1,a / 2, / 5,b", "--leave-one-out -k 1", ["b", "a", "a"]),
    ],
)
def test_prediction(knncli, write, rows, options, answers):
    write("t.csv", HEADER + rows)
    found = knncli(f"predict t.csv -t y {options}").text_table
    assert list(found["prediction"]) == answers
    assert (found != "").all(axis=None)


def test_a_constant_column_beside_a_real_feature_contributes_nothing(knncli, write):
    write(
        "t.csv", "c,x,y / " + " / ".join(f"14.62,{row * 7 % 1000},{row}.5" for row in range(1000))
    )
    assert set(knncli("neighbors t.csv --query c=99,x=3 -t y").table["contribution_c"]) == {0}


def test_queries_never_move_the_scale(knncli, write):
    write("t.csv", "a,b,y / 0,0,u / 10,1,v")
    write("q.csv", "a,b / 1,0.6 / 1000,0")
    assert knncli("predict t.csv q.csv -t y --scale minmax -k 1").table["prediction"][0] == "u"


def test_the_spelling_and_order_of_the_query_file_change_nothing(knncli, write):
    write("t.csv", "size,area,sold,y / 1.5,n,2020-01-13,u / 2.5,s,2020-02-01,v / 9,n,2021-03-01,w")
    write("clean.csv", "size,area,sold / 2.25,s,2020-01-25")
    write("odd.csv", "Export / Sold ;note;AREA; Size / 25/01/2020;extra; S ;2,25")
    clean = knncli("neighbors t.csv clean.csv -t y").out
    assert knncli("neighbors t.csv odd.csv -t y").out == clean
    assert (
        knncli("neighbors t.csv - -t y", stdin="size,area,sold\n2.25,s,2020-01-25\n").out == clean
    )
    assert knncli("neighbors t.csv -t y --query sold=2020-01-25,area=s,size=2.25").out == clean


@pytest.mark.parametrize(
    ("rules", "price"),
    [
        ("", 10.5),
        ("--different parcel", 20.5),
        ("--different parcel --same area", 30.5),
        ("--different parcel --same area --before sold", 40.5),
    ],
)
def test_each_rule_moves_the_comparable(knncli, write, rules, price):
    rows = "100,n,2020-01-05,7,10.5 / 101,s,2020-02-01,8,20.5 / "
    rows += "110,n,2021-06-01,9,30.5 / 130,n,2019-03-01,6,40.5"
    write("t.csv", "size,area,sold,parcel,price / " + rows)
    write("q.csv", "size,area,sold,parcel / 100,n,2021-01-01,7")
    assert (
        knncli(f"predict t.csv q.csv -t price --features size -k 1 {rules}")
        .table["prediction"]
        .item()
        == price
    )


def test_codes_too_long_for_a_double_stay_distinct(knncli, write):
    write("t.csv", "x,card,y / 1,900000000000000001,u / 2,900000000000000002,v")
    found = knncli("predict t.csv --query x=1,card=900000000000000002 -t y --same card -k 1")
    assert found.table["prediction"].item() == "v"


def test_versus_gives_the_break_even_weights(knncli):
    command = "explain textbook.csv textbook_queries.csv -t response -k 1 -w 4,1 --scale none"
    command += " --format json --versus"
    versus = knncli(command, "B").json["versus"]
    assert versus == {
        "neighbor": "B",
        "distance": 4,
        "against": "A",
        "break_even": {"x1": pytest.approx(4 / 3), "x2": 3},
    }
    assert knncli(command, 1).json["versus"]["against"] == "C"


def test_empty_cells_are_handled_and_counted(knncli, write):
    write("t.csv", "a,pool,kind,y / 1,,p,u / 2,big,q,v / ,,,w / 3,big,p,")
    write("q.csv", "a,pool,kind / 2,, / ,, / ,big,new")
    done = knncli("neighbors t.csv q.csv -t y -k 2 --scale none")
    assert done.table.filter(regex="query|neighbor|contrib").to_numpy().tolist() == [
        [1, 1, 1, 0, 0],
        [1, 2, 0, 1, 0],
        [3, 2, 0, 0, 1],
        [3, 1, 0, 1, 1],
    ]
    for note in (
        '1 training row with no "y"',
        "1 training row with no feature",
        "1 query had no feature",
        '1 query had a value of "kind"',
    ):
        assert note in done.err
    assert list(knncli("predict t.csv q.csv -t y").text_table["prediction"] == "") == [
        False,
        True,
        False,
    ]
