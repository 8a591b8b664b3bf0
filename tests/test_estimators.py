import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from knncli import KNN
from knncli.estimators import KNNClassifier, KNNRegressor


@parametrize_with_checks([KNNClassifier(), KNNRegressor()])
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


def test_the_regressor_cross_validates_with_rules(samples):
    sales = pd.read_csv(samples / "sales.csv", parse_dates=["sold"]).drop(columns="sale_id")
    model = KNNRegressor(same="district", different="parcel", adjust=True)
    assert cross_val_score(model, sales.drop(columns="price"), sales["price"]).min() > 0.9


def test_a_column_named_like_an_identifier_is_still_a_feature():
    features = pd.DataFrame({"shop_id": [1, 2, 3, 4], "x": 0})
    np.testing.assert_array_equal(
        KNNClassifier(k=1).fit(features, list("abcd")).predict(features), list("abcd")
    )
