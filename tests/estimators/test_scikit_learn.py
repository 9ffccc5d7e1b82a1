import pickle

import numpy as np
import pytest
import zoo
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import skbnswarm

every = pytest.mark.parametrize("estimator", zoo.ESTIMATORS, ids=zoo.name)


def test_the_zoo_has_every_public_estimator():
    public = [
        getattr(own, name) for own in (skbnswarm, skbnswarm.baselines) for name in own.__all__
    ]
    expected = {own for own in public if isinstance(own, type) and issubclass(own, BaseEstimator)}
    expected.remove(skbnswarm.DynamicLearner)  # The checks take rows for independent.
    expected.remove(skbnswarm.OSIBayesRegressor)  # The zoo's tests need classes; it has its own.
    assert set(map(type, zoo.ESTIMATORS + zoo.GIVEN_A_GRAPH)) == expected


@parametrize_with_checks(zoo.ESTIMATORS + zoo.GIVEN_A_GRAPH)
@pytest.mark.slow
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@every
def test_a_grid_search_over_a_pipeline_is_the_same_on_two_processes(estimator, rows):
    X, y = rows
    columns = make_column_transformer(("drop", ["a"]), remainder="passthrough")
    pipeline = Pipeline([("columns", columns), ("model", estimator)])
    one, two = (
        GridSearchCV(
            pipeline,
            {"model__smoothing": [0.5, 1e4]},
            cv=2,
            n_jobs=n_jobs,
            scoring="neg_log_loss",
            error_score="raise",
        ).fit(X, y)
        for n_jobs in (None, 2)
    )
    scores = two.cv_results_["mean_test_score"]
    np.testing.assert_array_equal(scores, one.cv_results_["mean_test_score"])
    assert scores[0] != scores[1]
    assert set(two.predict(X)) <= set(y)


@every
def test_clones_and_pickles_predict_the_same(estimator, rows):
    X, y = rows
    model = clone(estimator).fit(X, y)
    assert not hasattr(clone(model), "classes_")
    for other in pickle.loads(pickle.dumps(model)), clone(model).fit(X, y):
        assert other.network_.edges == model.network_.edges
        np.testing.assert_array_equal(other.predict_proba(X), model.predict_proba(X))


@every
def test_a_weight_equals_that_many_copies_in_any_order(estimator, rows):
    (X, y), rng = rows, np.random.default_rng(0)
    X = X.assign(x=rng.normal(size=len(X)) + (y == "s1")).mask(rng.random((len(X), 7)) < 0.03)
    weights = rng.integers(4, size=len(X))
    copies = rng.permutation(np.repeat(np.arange(len(X)), weights))
    weighted = clone(estimator).fit(X, y, sample_weight=weights)
    repeated = clone(estimator).fit(X.iloc[copies], y.iloc[copies])
    assert weighted.network_.edges == repeated.network_.edges
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("estimator", zoo.having("n_jobs"), ids=zoo.name)
def test_threads_do_not_change_the_result(estimator, rows):
    options = {"random_state": 1} | ({"n_networks": 3} if estimator in zoo.CLASSIFIERS else {})
    one, two = (clone(estimator).set_params(n_jobs=n, **options).fit(*rows) for n in (1, 2))
    np.testing.assert_array_equal(one.predict_proba(rows[0]), two.predict_proba(rows[0]))


@pytest.mark.parametrize("learner", zoo.LEARNERS, ids=zoo.name)
def test_a_learner_without_y_scores_rows_and_does_not_predict(learner, rows):
    X = rows[0]
    model = clone(learner).fit(X)
    assert model.score(X) > clone(learner).set_params(max_parents=0).fit(X).score(X)
    assert model.score(X) == pytest.approx(model.score_samples(X).mean())
    with pytest.raises(ValueError, match=r"network_\.predict"):
        model.predict(X)
