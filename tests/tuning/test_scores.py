import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from knncli import KNN, evaluate, tune_k


def table(rows, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    return pd.DataFrame(
        {"x": x, "w": random.uniform(0.5, 3, rows), "y": x + random.normal(size=rows)}
    )


def test_weighted_class_scores_equal_scikit_learns():
    train, test = (
        t.assign(y=np.where(t["y"] > 0.5, "yes", "no")) for t in (table(300, 0), table(5000, 1))
    )
    found = evaluate(train, "y", test, row_weights="w", k=25)
    answers = KNN(row_weights="w", k=25).fit(train, "y").predict(test)
    truth, predicted, chance = test["y"], answers["prediction"], answers["probability_yes"]
    weight = {"sample_weight": test["w"]}
    credit = np.where(truth == "yes", chance, answers["probability_no"])
    assert found.loc["model"].to_dict() == pytest.approx(
        {
            "rows": 5000,
            "brier": 2 * metrics.brier_score_loss(truth == "yes", chance, **weight),
            "error_rate": 1 - metrics.accuracy_score(truth, predicted, **weight),
            "balanced_error": 1 - metrics.balanced_accuracy_score(truth, predicted, **weight),
            "log_loss": np.average(-np.log(np.maximum(credit, 1e-15)), weights=test["w"]),
            "auc": metrics.roc_auc_score(truth, chance.round(12), **weight),
        }
    )
    confusion = pd.DataFrame(found.attrs["confusion"]).T
    np.testing.assert_allclose(confusion, metrics.confusion_matrix(truth, predicted, **weight))
    assert found.attrs["recall"]["yes"] == pytest.approx(
        metrics.recall_score(truth, predicted, pos_label="yes", **weight)
    )
    assert found.loc["baseline", "auc"] == pytest.approx(0.5)


def test_number_scores_equal_scikit_learns_even_with_a_large_offset():
    train, test = (
        t.drop(columns="w").assign(y=t["y"] + 1e8) for t in (table(300, 0), table(5000, 1))
    )
    found = evaluate(train, "y", (test[["x"]], test["y"]), interval=0.8)
    answers = KNN(interval=0.8).fit(train, "y").predict(test)
    errors = (answers["prediction"] - test["y"]).abs()
    expected = [
        np.sqrt((errors**2).mean()),
        errors.mean(),
        metrics.r2_score(test["y"], answers["prediction"]),
    ]
    assert list(found.loc["model", ["rmse", "mae", "r2"]]) == pytest.approx(expected)
    assert found.loc["std_error", "mae"] == pytest.approx(errors.sem())
    assert found.loc["baseline", "mae"] == pytest.approx(
        (test["y"] - train["y"].mean()).abs().mean()
    )
    assert found.attrs["coverage"] == pytest.approx(
        test["y"].between(answers["low"], answers["high"]).mean()
    )


def test_a_test_target_given_as_values_replaces_the_column_of_that_name():
    train = table(50, 0)
    assert evaluate(train, "y", (train, train["y"] + 100), k=1).loc[
        "model", "mae"
    ] == pytest.approx(100)


def test_tuned_options_can_be_passed_back_beside_a_target_of_values():
    features, target = table(50, 0)[["x"]], table(50, 0)["y"]
    tuned = tune_k(features, target)
    assert evaluate(features, target, **tuned.attrs["options"]).loc[
        "model", "rmse"
    ] == pytest.approx(tuned["rmse"].min())


def test_a_test_class_that_training_lacks_is_an_error_and_an_empty_one_is_set_aside(knncli, write):
    write("t.csv", "x,y / 1,a / 5,b")
    write("test.csv", "X,Y / 1,A / 5,c / 5,")
    report = knncli("evaluate t.csv test.csv -t y -k 1 --format json").json
    assert (report["rows"], report["error_rate"], report["brier"]) == (2, 0.5, 1)
