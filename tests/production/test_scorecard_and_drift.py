"""`scorecard`, `drift`, and the warnings of a large prediction."""

import warnings
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

import skbnswarm as bn
from skbnswarm._terms.scorecard import _best_steps


def scores_by_hand(card, X):
    totals = np.zeros(len(X))
    for row in card.itertuples():
        if row.column == "(base)":
            totals += row.points
        elif np.isnan(row.low):
            totals += row.points * (X[row.column].astype(object).fillna("(missing)") == row.value)
        else:
            totals += row.points * X[row.column].between(row.low, row.high, "right")
    return totals


def test_the_points_add_up_to_the_stated_odds(model, loans):
    X, y = loans
    additive = model.without(*map(tuple, model.interactions()[["first", "second"]].to_numpy()))
    card = additive.scorecard(X, y, points=500, odds=10, pdo=40, max_bins=20)
    assert list(card.columns) == ["column", "value", "low", "high", "points"]
    exact = 500 + 40 * (additive.reasons(X).sum(axis=1) - np.log(10)) / np.log(2)
    assert np.std(scores_by_hand(card, X) - exact) < 0.1 * np.std(exact)
    assert np.mean(scores_by_hand(card, X) - exact) == pytest.approx(0, abs=0.5)


def test_a_scorecard_is_short_and_says_what_it_loses(model, loans):
    X, y = loans
    card = model.scorecard(X, y, max_bins=4, label="good")
    assert card.dropna().groupby("column").size().max() == 4
    assert card.attrs["auc"] == pytest.approx(roc_auc_score(y == "good", scores_by_hand(card, X)))
    exact = roc_auc_score(y == "good", model.predict_proba(X)[:, 0])
    assert card.attrs["model_auc"] == pytest.approx(exact)
    assert card.attrs["model_log_loss"] < card.attrs["log_loss"]


def test_the_steps_are_the_best_that_there_are():
    rng = np.random.default_rng(0)
    values = rng.normal(size=9)
    shares = rng.dirichlet(np.ones(9))

    def error(cuts):
        runs = np.split(np.arange(9), cuts)
        return sum(shares[r] @ (values[r] - np.average(values[r], 0, shares[r])) ** 2 for r in runs)

    found = shares @ (values - _best_steps(values, shares, 4, 0.0)) ** 2
    assert found == pytest.approx(min(map(error, combinations(range(1, 9), 3))))


def test_drift_is_the_population_stability_index(model, loans):
    X = loans[0]
    assert model.drift(X)["psi"].max() < 1e-6
    assert model.with_effect("age", {pd.Interval(90, 99): 1}).drift(X).equals(model.drift(X))
    new = X.assign(income=1.5 * X["income"], region=["north"] * 1200 + ["south"] * 300)
    new.loc[:299, "job"] = "never seen"
    new.loc[:149, "age"] = np.nan
    drift = model.drift(new)
    old = X["region"].value_counts(normalize=True)[["north", "south"]].to_numpy()
    assert drift.loc["region", "psi"] == pytest.approx(
        ([0.8, 0.2] - old) @ np.log([0.8, 0.2] / old)
    )
    tenths = np.quantile(X["income"], np.arange(1, 10) / 10)
    shares = np.bincount(np.searchsorted(tenths, new["income"])) / len(X)
    assert drift.loc["income", "psi"] == pytest.approx((shares - 0.1) @ np.log(10 * shares), 0.1)
    assert_allclose(drift["missing"], new.isna().mean())
    assert drift["unseen"].tolist() == [0, 0, 0, 0.2, 0, 0]
    assert drift.loc[["age", "job"], "psi"].min() > 0.25


def test_gaps_that_training_had_too_are_no_drift(loans):
    model = bn.NaiveBayesClassifier(missing="unknown").fit(*loans)
    assert model.drift(loans[0])["psi"].max() < 1e-6


@pytest.mark.parametrize(
    ("column", "change", "message"),
    [
        ("income", lambda X: X["income"] * 1000, "has values around"),
        ("income", lambda X: X["income"] / 1000, "has values around"),
        ("debt", lambda X: X["debt"] - 100, "has values around"),
        ("income", np.nan, "is blank in all 1,500 rows"),
        ("job", None, "is blank in all 1,500 rows"),
        ("region", "east", "is ignored for 1,500 of 1,500"),
    ],
)
def test_a_large_batch_warns_of_a_broken_column(model, loans, column, change, message):
    for predict in model.predict, model.predict_proba:
        with pytest.warns(UserWarning, match=f"Column '{column}' {message}") as caught:
            predict(loans[0].assign(**{column: change}))
        assert len(caught) == 1


def test_a_change_of_unit_is_seen_in_a_column_of_mostly_zeros():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"debt": rng.lognormal(7, 1, 1000) * (rng.random(1000) < 0.2)})
    model = bn.NaiveBayesClassifier().fit(X, X["debt"] > 500)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.predict(X)
    with pytest.warns(UserWarning, match="'debt' has values around"):
        model.predict(X * 1000)


def test_ordinary_batches_and_idle_columns_draw_no_warning(model, loans):
    X = loans[0]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.predict(X.assign(income=X["income"] * 1.5))
        model.predict(X.assign(income=X["income"].max()))
        model.predict(X.assign(noise=np.nan))
        model.predict(X.head(20).assign(income=np.nan))
        model.without("income").predict(X.assign(income=1e9))
