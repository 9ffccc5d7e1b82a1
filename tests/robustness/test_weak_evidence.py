"""Noise, rare values and columns that coincide: what the rows do not show is not believed."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import log_loss

from skbnswarm import (
    AODEClassifier,
    NaiveBayesClassifier,
    OSIBayesClassifier,
    OSIBayesRegressor,
    PSOBayesClassifier,
    TANClassifier,
)
from skbnswarm._counts.smoothing import probabilities

CLASSIFIERS = [
    OSIBayesClassifier(random_state=0),
    PSOBayesClassifier(random_state=0),
    TANClassifier(),
    NaiveBayesClassifier(),
    AODEClassifier(),
]
every_classifier = pytest.mark.parametrize("model", CLASSIFIERS, ids=lambda m: type(m).__name__)


def chances(model, X):
    return model.predict_proba(X)[:, 1]


@pytest.mark.parametrize("n_networks", [1, 16])
def test_a_coin_flip_stays_near_a_half(n_networks):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1300, 100))
    model = OSIBayesClassifier(n_networks=n_networks, random_state=0)
    found = chances(model.fit(X[:300], rng.integers(2, size=300)), X[300:])
    assert np.abs(found - 0.5).max() < 0.2


def test_columns_of_noise_cost_no_more_than_without_edges():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3400, 60))
    y = rng.random(3400) < expit(X[:, 0] - X[:, 1])
    searched, naive = (
        log_loss(y[400:], chances(model.fit(X[:400], y[:400]), X[400:]))
        for model in (OSIBayesClassifier(max_parents=n, random_state=0) for n in (4, 0))
    )
    assert searched < 1.03 * naive < 0.62


@every_classifier
def test_a_category_seen_once_barely_moves_a_low_base_rate(model):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": rng.choice(list("abc"), 3000), "sum": rng.normal(size=3000)})
    y = rng.random(3000) < expit(X["sum"] + (X["shop"] == "a") - 5)
    X.loc[0, ["shop", "sum"]] = "new", 0.0
    y[0] = True
    assert chances(model.fit(X, y), X[:1])[0] < 0.05


@every_classifier
def test_two_gaps_in_training_leave_a_blank_column_about_unknown(model):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"job": rng.choice(list("abc"), 2000), "pay": rng.normal(size=2000)})
    y = rng.random(2000) < expit(X["pay"] + (X["job"] == "a") - 1.5)
    X.loc[np.flatnonzero(y)[:2], "job"] = None
    assert abs(chances(model.fit(X, y), X.assign(job=None)).mean() - y.mean()) < 0.07


@every_classifier
def test_a_rare_number_borrows_from_its_neighbour(model):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"calls": rng.integers(4, size=3000), "age": rng.normal(size=3000)})
    y = rng.random(3000) < expit(X["calls"] - 3)
    X.loc[np.flatnonzero(y)[:2], "calls"] = 9
    usual, rare = chances(model.fit(X, y), pd.DataFrame({"calls": [3, 9], "age": 0.0}))
    assert rare == pytest.approx(usual)


@every_classifier
@pytest.mark.parametrize("codes", [(-9, -8), (998, 999)])
@pytest.mark.parametrize("decimals", [0, 3])
def test_a_frequent_special_code_gets_its_own_rate(model, codes, decimals):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.uniform(0, 60, 6000).round(decimals), "z": rng.random(6000)})
    rates = expit(X["age"].to_numpy() / 30 - 2)
    X.loc[:239, "age"] = np.repeat(codes, 120)
    rates[:240] = np.repeat([0.9, 0.04], 120)
    y = rng.random(6000) < rates
    found = chances(model.fit(X, y), X[:240])
    assert_allclose(found.reshape(2, -1).mean(1), y[:240].reshape(2, -1).mean(1), atol=0.05)


def test_the_prior_on_rare_states_is_the_gamma_poisson_mean():
    counts = np.array([[900.0, 80, 0], [10, 9, 1]])
    root = (counts.sum(axis=0) + 1 / 3) / (counts.sum() + 1)
    prior = 20 / counts.sum(axis=0) / (1 + (root / 0.05) ** 2) + 3 * np.sqrt(3) * root
    expected = root * (counts + prior) / (counts.sum(axis=1, keepdims=True) * root + prior)
    expected /= expected.sum(axis=1, keepdims=True)
    assert_allclose(probabilities(counts, "backoff", rare_rows=20), expected)


def test_columns_that_nearly_coincide_share_one_reading():
    rng = np.random.default_rng(0)
    size, oval, depth = rng.normal(size=(3, 4000))
    X = pd.DataFrame({"x": size + oval / 30, "y": size - oval / 30, "depth": depth})
    model = OSIBayesClassifier(random_state=0).fit(X, rng.random(4000) < expit(oval + 2 * depth))
    scores = model.decision_function(X)
    assert np.corrcoef(scores - 2 * depth, oval)[0, 1] > 0.6  # The difference is still used.
    assert model.effects().query("column != 'depth'")["effect"].abs().max() < 1
    assert model.feature_importances_[2] > 0.6
    for rows in X, X.assign(depth=np.nan), X.assign(x=np.nan):
        reasons = model.reasons(rows)
        assert_allclose(reasons.sum(axis=1), model.decision_function(rows), atol=1e-8)
        assert reasons[["x", "y"]].std().max() < 1
        assert model.explain(rows)[["x", "y"]].std().max() < 1


def test_intervals_hold_the_true_effects_and_widen_where_rows_are_few():
    rng = np.random.default_rng(0)
    truth = np.array([0.0, 0.5, -0.5, 1.0])
    covered = []
    for _ in range(25):
        level = rng.choice(4, 1000, p=[0.5, 0.3, 0.17, 0.03])
        y = rng.random(1000) < expit(truth[level])
        effects = NaiveBayesClassifier().fit(pd.DataFrame({"level": level}), y).effects()
        centred = truth - truth[level].mean()
        covered += list((effects["lower"] < centred) & (centred < effects["upper"]))
    assert 0.88 <= np.mean(covered) <= 0.99
    assert (effects["upper"] - effects["lower"]).is_monotonic_increasing


def test_a_monotone_sign_for_the_other_class_draws_a_warning():
    income = np.random.default_rng(0).normal(size=(500, 1))
    y = np.where(income[:, 0] > 0, "good", "bad")
    with pytest.warns(UserWarning, match="'x0' can only lower the probability of 'good'"):
        TANClassifier(monotonic_cst=[-1]).fit(income, y)


def test_an_ordered_category_is_monotone_in_its_declared_order():
    rng = np.random.default_rng(0)
    grades = pd.CategoricalDtype(["low", "mid", "high", "top"], ordered=True)
    level = rng.integers(4, size=2000)
    X = pd.DataFrame(
        {"grade": pd.Categorical.from_codes(level, dtype=grades), "z": rng.random(2000)}
    )
    y = rng.random(2000) < np.array([0.1, 0.5, 0.3, 0.8])[level]
    model = OSIBayesClassifier(monotonic_cst={"grade": 1}, random_state=0).fit(X, y)
    found = chances(model, pd.DataFrame({"grade": grades.categories, "z": 0.5}))
    assert (np.diff(found) >= -1e-12).all()
    assert found[-1] - found[0] > 0.5


def test_other_libraries_ways_of_passing_rows():
    X = pd.DataFrame({"a": [1.0, 2, 3, 4] * 10, "b": list("xy") * 20})
    model = TANClassifier().fit(X, X["a"] > 2)
    assert_allclose(model.reasons(X.iloc[3]), model.reasons(X.iloc[[3]]))
    assert model.pair_effects("a", "b").index.tolist() == [1, 2, 3, 4]
    with pytest.raises(TypeError, match=r"X\.collect\(\)"):
        model.predict(pytest.importorskip("polars").from_pandas(X).lazy())
    expected = model.predict_proba(X)
    model.feature_names_in_ = None  # as shap does
    assert_allclose(model.predict_proba(X.to_numpy()), expected)


@pytest.mark.filterwarnings("ignore:Column")
@pytest.mark.parametrize("kind", [OSIBayesClassifier, OSIBayesRegressor])
def test_a_rare_gap_in_one_of_two_coinciding_columns_leaves_the_other_sane(kind):
    rng = np.random.default_rng(0)
    size, oval = rng.normal(size=(2, 4000))
    X = pd.DataFrame({"x": size + oval / 30, "y": size - oval / 30})
    X.loc[np.argsort(np.abs(size))[:2], "x"] = np.nan
    model = kind(random_state=0).fit(X, rng.random(4000) < expit(2 * oval))
    scores = getattr(model, "decision_function", model.predict)(X.assign(x=np.nan))
    assert scores.std() < 1  # Uncancelled, a slope would spread them over tens.


def test_more_columns_of_noise_than_rows_are_not_believed():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 300))
    y = rng.integers(2, size=600)
    model = OSIBayesClassifier(n_networks=4, random_state=0).fit(X[:100], y[:100])
    assert log_loss(y[100:], chances(model, X[100:])) < 0.73
