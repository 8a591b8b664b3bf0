import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from knncli import KNN
from knncli.estimators import KNNClassifier, KNNImputer, KNNRegressor


@parametrize_with_checks(
    [KNNClassifier(), KNNRegressor(), KNNImputer(learn=False)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "A heavy row takes one of the k places."
    },
)
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


@pytest.fixture
def penguins(samples):
    return pd.read_csv(samples / "penguins.csv")


def test_categories_and_holes_work_in_a_pipeline_under_a_grid_search(penguins):
    features, species = penguins.drop(columns="species"), penguins["species"]
    pipeline = make_pipeline(FunctionTransformer(), KNNClassifier())
    search = GridSearchCV(pipeline, {"knnclassifier__k": [3, 200]}, error_score="raise").fit(
        features, species
    )
    assert search.best_params_ == {"knnclassifier__k": 3}
    assert list(search.predict(features)) == list(
        KNN(k=3).fit(features, species).predict(features)["prediction"]
    )


def test_the_imputer_fills_a_pipelines_numbers_and_categories_and_can_be_pickled(penguins):
    train, test = penguins[20:].copy(), penguins[:20][["sex", *penguins.columns.drop("sex")]]
    imputer = KNNImputer(fill=["sex", "body_mass_g"]).fit(train[test.columns])
    filled = imputer.transform(test)
    assert filled[["sex", "body_mass_g"]].notna().all(axis=None)
    pd.testing.assert_frame_equal(filled.mask(test.isna()), test)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(imputer)).transform(test), filled)


def test_the_imputer_gives_an_array_for_an_array_and_holds_its_own_copy():
    train = np.array([[0, 10], [1, 20], [9, 90.0]])
    imputer = KNNImputer(k=2, learn=False).fit(train)
    train[:] = 0
    np.testing.assert_array_equal(imputer.transform([[0.2, np.nan]]), [[0.2, 15]])


def test_the_regressor_cross_validates_with_rules(samples):
    sales = pd.read_csv(samples / "sales.csv", parse_dates=["sold"]).drop(columns="sale_id")
    model = KNNRegressor(same="district", different="parcel", adjust=True)
    assert cross_val_score(model, sales.drop(columns="price"), sales["price"]).min() > 0.9


def test_a_column_named_like_an_identifier_is_still_a_feature():
    features = pd.DataFrame({"shop_id": [1, 2, 3, 4], "x": 0})
    np.testing.assert_array_equal(
        KNNClassifier(k=1).fit(features, list("abcd")).predict(features), list("abcd")
    )


POINTS, PRICES = np.array([[0, 9], [1, 8], [9, 0.0]]), [10, 20, 90]


def test_arrays_and_frames_mix_by_position_with_scikit_learns_warning():
    frame = pd.DataFrame(POINTS, columns=["a", "b"])
    for train, queries in ((POINTS, frame), (frame, POINTS)):
        with pytest.warns(UserWarning, match="feature names"):
            assert list(KNNRegressor(k=1).fit(train, PRICES).predict(queries)) == PRICES
    with pytest.raises(ValueError, match="same order"):
        KNNRegressor(k=1).fit(frame, PRICES).predict(frame[["b", "a"]])


def test_sample_weights_multiply_the_votes():
    regressor = KNNRegressor(k=2).fit(POINTS, PRICES, sample_weight=[1, 3, 1])
    assert regressor.predict(POINTS[:1]) == pytest.approx([17.5])
    classifier = KNNClassifier(k=2).fit(POINTS, list("abc"), sample_weight=[0, 3, 1])
    np.testing.assert_allclose(classifier.predict_proba(POINTS[:1]), [[0, 0.75, 0.25]])


@pytest.mark.parametrize("queries", [None, POINTS + 0.25])
def test_kneighbors_takes_scikit_learns_arguments(queries):
    ours = KNNRegressor(k=1, scale="none").fit(POINTS, PRICES)
    theirs = KNeighborsRegressor(1).fit(POINTS, PRICES)
    np.testing.assert_allclose(ours.kneighbors(queries, 2), theirs.kneighbors(queries, 2))
    rows = ours.kneighbors(queries, n_neighbors=2, return_distance=False)
    np.testing.assert_array_equal(rows, theirs.kneighbors(queries, 2, False))


def test_frames_of_numbered_columns_are_matched_by_name():
    frame = pd.DataFrame(POINTS)
    assert list(KNNRegressor(k=1).fit(frame, PRICES).predict(frame[[1, 0]])) == PRICES
