import pandas as pd

from knncli import columns


def test_each_column_has_a_role_and_a_note(knncli):
    run = knncli("columns stores.csv -t visits --same size")
    found = run.text_table.set_index("column")
    assert list(found) == ["role", "type", "distinct", "empty", "example", "note"]
    roles = ["id", "left out", "left out", "feature", "feature", "rule", "feature", "target"]
    assert found["role"].tolist() == roles
    assert found.loc["size"].tolist() == ["rule", "category", "3", "0", "M", "for --same"]
    assert columns("stores.csv", "visits", same=["size"])["role"].tolist() == roles


def test_the_suggested_types_work(knncli):
    notes = knncli("columns stores.csv -t visits").text_table["note"]
    tried = notes.str.extract("try (.*)")[0].dropna().unique()
    found = knncli(f"columns stores.csv -t visits {' '.join(tried)}").table
    assert found["type"][1:7].tolist() == ["text", "text", "geo", "geo", "category", "cyclic"]
    assert knncli(f"evaluate stores.csv -t visits {' '.join(tried)}").status == 0


def test_a_column_that_would_stop_a_run_is_described():
    table = pd.DataFrame({"x": [*map(str, range(30)), "oops"], "y": None})
    x, y = columns(table).to_dict("records")
    assert (x["type"], y["empty"], y["note"]) == ("unclear", 31, "always empty")
    assert "oops" in x["note"]
    assert "--stray blank" in x["note"]


def test_what_a_given_type_would_refuse_is_noted():
    types = {"place": "geo:long,lat", "size": "ordered:S,M"}
    table = pd.DataFrame({"lat": [47], "long": [-122], "size": ["L"], "v": ["[1, 2]"]})
    notes = columns(table, types=types).set_index("column")["note"]
    assert "swapped" in notes["long"]
    assert "is not in the order" in notes["size"]
    assert "v=vector" in notes["v"]


def test_spellings_that_the_model_merges_count_as_one(knncli, write):
    write("t.csv", "x,color / 1.5,Red / 2,red / 3,red / 4,blue")
    assert knncli("columns t.csv").table["distinct"].tolist() == [4, 2]
    assert knncli("columns t.csv --type color=code").table["distinct"].tolist() == [4, 3]
