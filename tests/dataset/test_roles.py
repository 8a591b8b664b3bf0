"""Which columns are features, ids and targets."""

import pytest


def features(done):
    return [name.removeprefix("contribution_") for name in done.table.filter(like="contribution_")]


def table(**columns):
    rows = zip(*columns.values(), strict=True)
    return " / ".join(",".join(map(str, row)) for row in [columns, *rows])


VALUES = [row * 7 % 30 + 0.5 for row in range(30)]


@pytest.mark.parametrize(
    ("name", "cells", "first", "is_identifier"),
    [
        ("", VALUES, True, True),
        ("index", VALUES, False, True),
        ("policy_id", VALUES, False, True),
        ("PassengerId", VALUES, False, True),
        ("paid", VALUES, False, False),
        ("GRID", VALUES, False, False),
        ("row", range(1, 31), True, True),
        ("row", range(1, 31), False, False),
        ("year", range(1990, 2020), True, False),
        ("note", [f"text {row % 28}" for row in range(30)], False, True),
        ("town", [f"town {row % 20}" for row in range(30)], True, False),
    ],
)
def test_identifiers_are_left_out(knncli, write, name, cells, first, is_identifier):
    pairs = [(name, cells), ("x", VALUES)]
    write("t.csv", table(**dict(pairs if first else pairs[::-1])))
    done = knncli("neighbors t.csv --leave-one-out")
    assert (features(done) == ["x"]) == is_identifier == ("as identifiers" in done.err)


@pytest.mark.parametrize(
    "naming", ["--features x,shop_id", "-w shop_id=2", "--categorical shop_id", "--exclude x"]
)
def test_naming_an_identifier_or_leaving_no_other_makes_it_a_feature(knncli, write, naming):
    write("t.csv", table(x=VALUES, shop_id=VALUES))
    assert "shop_id" in features(knncli(f"neighbors t.csv --leave-one-out {naming}"))


def test_ids_and_extra_columns_come_out_as_written(knncli, write):
    write("t.csv", "id,distance,y / 007,1.50,u / 008,9.00,v")
    write("q.csv", "ID,distance,note / 0042,2.0,hi")
    found = knncli(
        "neighbors t.csv q.csv -t y -k 1 --show distance --keep note,distance"
    ).text_table.iloc[0]
    assert found[["query", "neighbor", "neighbor_distance", "query_distance", "note"]].tolist() == [
        "0042",
        "007",
        "1.50",
        "2.0",
        "hi",
    ]


def test_a_first_column_of_padded_row_numbers_keeps_its_zeros(knncli, write):
    write("t.csv", table(case=[f"{row:03}" for row in range(1, 31)], x=VALUES))
    assert knncli("neighbors t.csv --leave-one-out").text_table["query"][0] == "001"


def test_a_name_with_a_comma_can_be_quoted_in_a_list(knncli, write):
    write("t.csv", '"size, m2",b,y / 1,5,u / 2,0,v')
    done = knncli(
        "neighbors t.csv -t y --scale none -w", '"size, m2=4"', "--query", '"SIZE, m2=0",b=0'
    )
    assert list(done.table["contribution_size, m2"]) == [16, 4]


@pytest.mark.parametrize(
    ("targets", "task"),
    [
        ([0, 1], "classification"),
        ([2, 4, 2, 4], "classification"),
        ([8, 20], "regression"),
        ([1, 2, 3, 1, 2], "regression"),
        ([1, 2, 3, 1, 2, 3], None),
        ([*range(21)] * 2, "regression"),
        ([0.5, 1.5] * 5, "regression"),
    ],
)
def test_the_task_follows_from_the_target_or_is_asked_for(knncli, write, targets, task):
    write("t.csv", table(x=[row * 1.5 for row in range(len(targets))], y=targets))
    done = knncli("predict t.csv --query x=1 -t y")
    if task:
        assert ("confidence" in done.table) == (task == "classification")
    else:
        assert (done.status, "--task classification" in done.err) == (2, True)
        assert len(knncli("neighbors t.csv --query x=1 -t y").table) == 5


def test_a_column_that_is_named_as_the_id_gets_no_advice_on_its_type(knncli, write):
    write("t.csv", "PID,x / 0117,1.5 / 0118,2.5 / 0119,4.5")
    done = knncli("neighbors t.csv --leave-one-out -k 1 --id PID")
    assert done.text_table["query"][0] == "0117" and "--type" not in done.err
