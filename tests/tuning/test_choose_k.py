import numpy as np
import pandas as pd
import pytest

from knncli import KNN, evaluate, tune_k
from knncli.tuning.splits import in_folds


@pytest.fixture
def penguins(samples):
    return pd.read_csv(samples / "penguins.csv")


@pytest.mark.parametrize(
    "options",
    [
        {"target": "sex", "features": ["island", "year", "flipper_length_mm"]},
        {"target": "sex", "features": ["island", "year"], "ties": "first", "balance": True},
        {"target": "species", "neighbor_weights": "triangular", "different": "year"},
        {"target": "body_mass_g", "neighbor_weights": "gaussian", "adjust": True},
        {"target": "body_mass_g", "features": ["island", "sex"], "neighbor_weights": "distance"},
    ],
)
def test_one_search_scores_each_k_as_a_separate_evaluation_does(penguins, options):
    found = tune_k(penguins, max_k=30, **options).set_index("k")
    scores = found.columns[:2]
    for k in (1, 2, 7, 23, 30):
        assert list(found.loc[k, scores]) == pytest.approx(
            list(evaluate(penguins, k=k, **options).loc["model", scores])
        )


def test_the_best_k_is_the_largest_with_the_best_score():
    found = tune_k(np.r_[0:6, 100:106][:, None], ["a"] * 6 + ["b"] * 6)
    assert list(found["k"]) == list(range(1, 12))
    assert found.loc[found["best"], "k"].item() == found.attrs["options"]["k"] == 5


def test_k_grows_past_50_while_it_helps_and_a_note_says_when_the_last_is_best(warned):
    random = np.random.default_rng(0)
    points = random.normal(size=(3000, 1))
    target = 0.2 * points[:, 0] + random.normal(size=3000)
    found = tune_k(points, target)
    assert 50 < found.loc[found["best"], "k"].item() < found["k"].max()
    tune_k(points, target, max_k=5)
    assert "last one tried" in warned()


def test_folds_are_stratified_and_fit_their_scales_on_the_training_part(penguins):
    table = penguins.dropna().reset_index(drop=True)[["bill_depth_mm", "body_mass_g", "species"]]
    dataset = KNN().fit(table, "species").dataset
    splits = in_folds(dataset.rows, dataset.target, 3, seed=0)
    assert np.ptp([np.bincount(split.test.truth) for split in splits], axis=0).max() <= 1
    parts = [
        evaluate(table.loc[t.training], "species", table.drop(t.training), k=4).loc["model"]
        for t in splits
    ]
    expected = np.average(
        [part["brier"] for part in parts], weights=[part["rows"] for part in parts]
    )
    assert tune_k(table, "species", folds=3)["brier"][3] == pytest.approx(expected)
    assert tune_k(table[::-1], "species", folds=3)["brier"][3] == pytest.approx(expected)
    assert tune_k(table, "species", folds=3, seed=1)["brier"][3] != pytest.approx(expected)


def test_a_validation_table_replaces_leave_one_out(penguins):
    train, test = penguins[::2], penguins[1::2]
    expected = evaluate(train, "species", test, k=3).loc["model", "brier"]
    assert tune_k(train, "species", validation=test)["brier"][2] == pytest.approx(expected)


@pytest.mark.parametrize("target", ["species", "body_mass_g"])
def test_only_a_feature_that_gives_the_target_away_is_warned_of(penguins, warned, target):
    evaluate(penguins, target)
    assert "gives" not in warned()
    evaluate(penguins.assign(copy=penguins[target].rank() ** 2), target)
    assert f'"copy" alone all but gives "{target}" away' in warned()


def test_a_large_k_is_estimated_from_a_sample_that_ignores_the_order_of_the_rows(
    monkeypatch, notes
):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=3000), "y": random.normal(size=3000)})
    monkeypatch.setattr("knncli.tuning.choose_k.WORTHWHILE", 0)
    exact = tune_k(frame, "y").set_index("k")["rmse"]
    monkeypatch.setattr("knncli.tuning.choose_k.MOST_NEIGHBORS", 0)
    monkeypatch.setattr("knncli.tuning.choose_k.SAMPLED_ROWS", 1000)
    found, reversed_ = (tune_k(rows, "y").set_index("k")["rmse"] for rows in (frame, frame[::-1]))
    pd.testing.assert_series_equal(found, reversed_)
    assert found[50] == exact[50]
    assert found[100] != exact[100] and found[100] == pytest.approx(exact[100], abs=0.005)
    assert "beyond k=50 are estimated from 1,000" in notes.text
