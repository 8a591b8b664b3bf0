import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from knncli import outliers


@pytest.fixture
def points():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3)), columns=list("abc"))


@pytest.mark.parametrize("own", [True, False])
def test_scores_shares_and_medians_are_those_of_brute_force(points, own):
    queries = points if own else points[:9] + 0.3
    found = outliers(points, None if own else queries, scale="none", weights={"b": 4})
    distances = cdist(queries * [1, 2, 1], points * [1, 2, 1])
    nearest = np.argsort(distances)[:, own : 20 + own]
    np.testing.assert_allclose(found["score"], np.take_along_axis(distances, nearest, 1).mean(1))
    cells = points.to_numpy()[nearest]
    parts = ((cells - queries.to_numpy()[:, None]) ** 2).sum(axis=1) * [1, 4, 1]
    largest = np.arange(len(queries)), parts.argmax(axis=1)
    assert list(found["feature"]) == list(points.columns[largest[1]])
    np.testing.assert_allclose(found["share"], parts[largest] / parts.sum(axis=1))
    np.testing.assert_allclose(found["value"].astype(float), queries.to_numpy()[largest])
    np.testing.assert_allclose(found["typical"].astype(float), np.median(cells, axis=1)[largest])
    if own:
        np.testing.assert_allclose(found["unusual"], (found["score"].rank() - 1) / 80)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(1, 40))
def test_duplicates_give_finite_scores_whatever_the_order(seed, copies):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": random.integers(4, size=8), "kind": random.choice(["p", "q"], 8)})
    frame = pd.concat([frame.assign(y=frame["x"] / 3)] * copies, ignore_index=True)
    found = outliers(frame, target="y", task="regression")
    assert np.isfinite(found[["score", "unusual", "surprise"]]).all(axis=None)
    shuffled = outliers(frame.sample(frac=1, random_state=seed), target="y", task="regression")
    pd.testing.assert_frame_equal(shuffled.sort_index(), found)


def test_a_slip_of_the_decimal_point_comes_first(samples):
    sales = pd.read_csv(samples / "sales.csv")
    sales.loc[17, "size"] *= 100
    first = outliers(sales, top=3).iloc[0]
    assert (first["query"], first["feature"]) == (sales["sale_id"][17], "size")
    assert float(first["value"]) == sales["size"][17] and first["share"] > 0.9


def test_a_new_category_is_shown_beside_the_commonest(knncli, write):
    write("t.csv", "x,kind / 1,p / 2,q / 3,q / 90,p")
    write("q.csv", "x,kind,note / 2,new,007")
    found = knncli("outliers t.csv q.csv -k 3 --keep note").text_table.iloc[0]
    assert found[["feature", "value", "typical", "note"]].tolist() == ["kind", "new", "q", "007"]


def test_with_a_target_the_top_rows_are_the_mislabeled_ones(samples):
    iris = pd.read_csv(samples / "iris.csv")
    iris.loc[3, "species"] = "virginica"
    found = outliers(iris, target="species", top=2)
    assert list(found.columns[-3:]) == ["target", "prediction", "surprise"]
    assert found.loc[3].tolist()[-3:] == ["virginica", "setosa", 1]
    assert found.index[0] == 3


def test_a_numbers_surprise_is_its_error_in_spreads(knncli, write):
    write("t.csv", "x,y / 1,10.5 / 2,14.5 / 30,20.5")
    write("q.csv", "x,y / 1,20.5 / 1,")
    found = knncli("outliers t.csv q.csv -t y -k 2").table
    np.testing.assert_array_equal(found["surprise"], [4, np.nan])
    write("q.csv", "x / 1")
    assert knncli("outliers t.csv q.csv -t y -k 2").table["surprise"].isna().all()


def test_a_class_that_no_training_row_has_is_shown(knncli, write):
    write("t.csv", "x,y / 1,1 / 2,2 / 3,1 / 4,2")
    found = knncli("outliers t.csv - -t y", stdin="x,y\n1,7\n").table
    assert found[["target", "surprise"]].to_numpy().tolist() == [[7, 1]]


def test_the_top_is_taken_over_all_batches(knncli, points, small_chunks):
    points.to_csv("t.csv", index=False)
    every = knncli("outliers t.csv t.csv").table
    assert list(every["query"]) == list(range(1, 81))
    top = every.nlargest(5, "score").reset_index(drop=True)
    pd.testing.assert_frame_equal(knncli("outliers t.csv t.csv --top 5").table, top)


def test_a_row_with_no_eligible_neighbor_has_no_score(warned):
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5], "shop": list("NNS")})
    assert outliers(frame, same="shop")["score"].isna().tolist() == [False, False, True]
    assert "1 query had no eligible row" in warned()


def test_a_terminal_table_is_sorted_and_fits(knncli):
    lines = knncli("outliers penguins.csv -t species --format table").out.splitlines()
    surprises = [float(line.split()[3]) for line in lines[1:345]]
    assert surprises == sorted(surprises, reverse=True) and surprises[0] > 0
    assert max(map(len, lines)) <= 80
